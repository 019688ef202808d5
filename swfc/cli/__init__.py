"""The `swfc` command. One file a subcommand."""

from importlib import import_module

import click

from swfc_runtime.version import VERSION

_COMMANDS = ("check", "compile", "run", "build", "graph", "runs", "worker", "serve")


class _Commands(click.Group):
    """Imports only the subcommand that is used, so that none pays for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f".{cmd_name}", __name__), cmd_name) if cmd_name in _COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="swfc")
def main() -> None:
    """Compile workflow YAML to typed asyncio Python, and run it."""
