"""The `swfc` command. One file a subcommand."""

import click

from swfc_runtime.version import VERSION

from .check import check
from .compile import compile_
from .run import run


@click.group(commands=[check, compile_, run], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="swfc")
def main() -> None:
    """Compile workflow YAML to typed asyncio Python, and run it."""
