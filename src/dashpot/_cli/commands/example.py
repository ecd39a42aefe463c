"""`dashpot example`: list the bundled models, or print one."""

import tomllib
from typing import Annotated

import typer

from dashpot._cli.options.model import complete_example
from dashpot._cli.output import print_text
from dashpot._files.examples import example_names, example_text


def example(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", autocompletion=complete_example, help="The model to print."),
    ] = None,
) -> None:
    """List the bundled models, or print one to start from.

    \b
    Examples:
      dashpot example
      dashpot example building > tower.toml
    """
    if name is not None:
        # TOML is UTF-8, whatever the encoding of the terminal.
        typer.echo(example_text(name).encode(), nl=False)
        return
    titles = {key: tomllib.loads(example_text(key)).get("title", "") for key in example_names()}
    width = max(map(len, titles))
    print_text("\n".join(f"{key:<{width}}  {title}" for key, title in titles.items()))
