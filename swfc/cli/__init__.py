"""The `swfc` command. One file a subcommand."""

from importlib import import_module

import click

from swfc_runtime.version import VERSION

from ..source.suggest import suggest

_COMMANDS = ("check", "compile", "run", "build", "graph", "runs", "worker", "serve")


class _Commands(click.Group):
    """Imports only the subcommand that is used, so that none pays for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f".{cmd_name}", __name__), cmd_name) if cmd_name in _COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click suggests only among commands that are loaded.
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"there is no command `{args[0]}`: {suggest(args[0], _COMMANDS)}")
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="swfc")
def main() -> None:
    """Compile workflow YAML to typed asyncio Python, and run it.

    \b
    Example:
      swfc check workflows
      swfc run workflows/order.yaml --input '{"total": 250}'
    """
