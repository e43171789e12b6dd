"""`priorgrade handout` and `priorgrade export`."""

from pathlib import Path

import click

from grader.cli.options import PATH, course_option, force_option, seed_option


@click.command("handout")
@click.argument("name")
@click.option(
    "--out", type=PATH, metavar="DIR", help="A folder or a .zip. Default: build/handouts/NAME."
)
@course_option
@force_option
def handout_command(name: str, out: Path | None, course: Path | None, force: bool) -> None:
    """Verify the assignment NAME, then write what students get."""
    raise click.UsageError("not written yet")


@click.command("export")
@click.argument("platform", type=click.Choice(["gradescope", "prairielearn", "github", "gitlab"]))
@click.argument("name")
@click.option("--out", type=PATH, metavar="PATH", help="Default: under build/PLATFORM/.")
@course_option
@seed_option
@force_option
def export_command(
    platform: str, name: str, out: Path | None, course: Path | None, seed: str | None, force: bool
) -> None:
    """Verify the assignment NAME, then pack it for a platform."""
    raise click.UsageError("not written yet")
