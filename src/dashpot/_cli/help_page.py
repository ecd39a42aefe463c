"""The list of arguments and options in a command's --help."""

import re
from typing import Any

import typer
from typer.core import TyperCommand


class PlainHelpCommand(TyperCommand):
    """Lists each parameter in words, without Python's types and ranges such as [x>=1]."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            words = getattr(parameter, "help", None) or ""
            if parameter.param_type_name == "argument":
                sections["Arguments"].append((str(parameter.metavar), words))
            elif record := parameter.get_help_record(ctx):
                if parameter.required:
                    words += " Required."
                elif default := re.search(r"\[default: ([^;\]]+)", record[1]):
                    words += f" Default: {default[1]}."
                sections["Options"].append((record[0], words))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def option(usage: str, help: str, **checks: Any) -> Any:
    """An option that takes a value, from its flag and the name of that value: "--modes N"."""
    flag, metavar = usage.split()
    return typer.Option(flag, metavar=metavar, help=help, **checks)
