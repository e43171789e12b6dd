"""`priorgrade batch`."""

from pathlib import Path

import click

from grader.cli.options import PATH, course_option, require_protection_option, seed_option


@click.command("batch")
@click.argument("name")
@click.argument("source", type=PATH)
@course_option
@seed_option
@require_protection_option
def batch_command(
    name: str, source: Path, course: Path | None, seed: str | None, require_protection: bool
) -> None:
    """Grade a whole class."""
    raise NotImplementedError
