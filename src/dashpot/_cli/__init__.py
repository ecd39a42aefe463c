"""The `dashpot` command: its list of subcommands and the options common to them."""

import io
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dashpot._cli.failures import reported
from dashpot._cli.help_page import PlainHelpCommand
from dashpot._cli.options.presenting import ARGUMENTS, WARNINGS
from dashpot._cli.output import print_text
from dashpot._cli.progress_bar import progress_bars
from dashpot._files.paths import guarding_inputs
from dashpot._messages import using_flags

# Each is the function of that name in the module of that name. It is imported only when it is
# wanted, since loading them all takes longer than a small analysis.
COMMANDS = (
    *("analyze", "respond", "spectrum", "frf", "random", "sweep"),
    *("lagrangian", "equivalent", "optimize", "study", "example"),
)
# The flags that are not simply named after their argument in Python.
_ARGUMENT_OF = {
    "--modes": "count",
    "--input": "inputs",
    "--output": "outputs",
    "--ground": "records",
    "--range": "values",
    "--max-hz": "max_frequency_hz",
}


def _by_argument(flags: list[str]) -> dict[str, str]:
    named = (flag for flag in flags if flag.startswith("--"))
    return {_ARGUMENT_OF.get(flag, flag[2:].replace("-", "_")): flag for flag in named}


class _ReportingGroup(TyperGroup):
    """Gives every subcommand the same warnings, error messages and exit codes."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # A mistyped name loads them all, so that the nearest can be suggested.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            if name not in self.commands:
                single = typer.Typer(add_completion=False, rich_markup_mode=None)
                function = getattr(import_module(f"dashpot._cli.commands.{name}"), name)
                summary = (function.__doc__ or "").partition("\n")[0]  # whole, however narrow
                single.command(cls=PlainHelpCommand, short_help=summary)(function)
                self.add_command(typer.main.get_command(single))
        return super().get_command(ctx, cmd_name)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        flags = [flag for option in getattr(command, "params", ()) for flag in option.opts]
        ctx.with_resource(using_flags(_by_argument(flags)))
        return name, command, rest

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[ARGUMENTS] = list(args)
        if not args:  # Typer shows the help by raising a usage error
            return super().parse_args(ctx, args)
        with reported():  # --help and --version print while the arguments are parsed
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with reported(ctx.meta.setdefault(WARNINGS, [])), progress_bars(), guarding_inputs():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_ReportingGroup,
    no_args_is_help=True,
    # Plain help and usage errors: nothing that the user typed can be taken for markup.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print_text(f"dashpot {version('dashpot')}")
        raise typer.Exit


@app.callback()
def _dashpot(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Damped vibration: M q'' + C q' + K q = f.

    \b
    Examples:
      dashpot analyze --example building
      dashpot respond --help
    """


def main() -> None:
    """Run the command line and exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal cannot encode must not cost the user the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    # On Windows, Typer would turn a quoted pattern into many words.
    app(prog_name="dashpot", windows_expand_args=False)
