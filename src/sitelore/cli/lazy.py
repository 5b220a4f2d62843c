"""A group of commands that imports only the one that is run."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import click


class LazyGroup(click.Group):
    """`commands` maps each name to "module:function", from `sitelore.cli`, in the help's order."""

    def __init__(self, *arguments: Any, commands: Mapping[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._places = commands

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._places)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._places:
            return None
        command: click.Command = resolve_name(f"sitelore.cli.{self._places[cmd_name]}")
        command.short_help = command.get_short_help_str(limit=200)  # wrapped, and not cut
        return command
