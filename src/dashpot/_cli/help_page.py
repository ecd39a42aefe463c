"""What every command does with its options: lists them in --help, and drops none."""

import re
from itertools import islice
from typing import Any

import typer
from typer.core import TyperCommand

from dashpot._cli.failures import fail


class PlainHelpCommand(TyperCommand):
    """Lists each parameter in words, without Python's types and ranges such as [x>=1]."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one: the parser would keep the last."""
        options = [p for p in self.get_params(ctx) if p.param_type_name == "option"]
        by_flag: dict[str, Any] = {
            flag: p for p in options for flag in (*p.opts, *p.secondary_opts)
        }
        given: dict[str, str] = {}
        words = iter(args)
        for word in words:
            flag, sign, value = word.partition("=")
            if (known := by_flag.get(flag)) is None:
                continue
            taken = [value] if sign else []
            taken += islice(words, 0 if known.is_flag else known.nargs - len(taken))
            said = " ".join([flag, *taken])
            if not known.multiple and given.setdefault(known.name, said) != said:
                hint = " For several records, use 'dashpot study'." * (flag == "--ground")
                fail(f"{given[known.name]} and {said} are both given, and only one can hold.{hint}")
        return super().parse_args(ctx, args)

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
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def option(usage: str, help: str, **checks: Any) -> Any:
    """An option that takes a value, from its flag and the name of that value: "--modes N"."""
    flag, metavar = usage.split(maxsplit=1)
    return typer.Option(flag, metavar=metavar, help=help, **checks)
