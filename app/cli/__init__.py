"""The `chipboard` command. Each of its parts imports heavy libraries only when it runs."""

import typer

from app.cli import database, projects, serve, tokens, up
from workers.commands import commands

SERVICE = "On the service's machine"


main = typer.Typer(
    help="A dashboard for GPU test results, and the tools that feed it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
main.add_typer(commands)
main.command(rich_help_panel=SERVICE)(up.up)
main.command(rich_help_panel=SERVICE)(serve.serve)
main.command(rich_help_panel=SERVICE)(projects.project)
main.command(rich_help_panel=SERVICE)(projects.relabel)
main.add_typer(tokens.commands, name="token", rich_help_panel=SERVICE)
main.add_typer(database.commands, name="db", rich_help_panel=SERVICE)
