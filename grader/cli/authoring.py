"""`priorgrade init` and `priorgrade new`."""

from pathlib import Path

import click

from grader.cli.options import PATH, course_option, force_option


@click.command("init")
@click.argument("folder", metavar="DIR", type=PATH)
@force_option
def init_command(folder: Path, force: bool) -> None:
    """Start a course in DIR, with one small, complete example."""
    from grader.authoring.starter import start_course

    click.echo(start_course(folder, force=force))


@click.command("new")
@click.argument("name")
@course_option
@force_option
def new_command(name: str, course: Path | None, force: bool) -> None:
    """Add the assignment NAME to the course."""
