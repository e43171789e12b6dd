"""`priorgrade handout` and `priorgrade export`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.options import PATH, course_option, force_option

if TYPE_CHECKING:
    from grader.course.assignment import Assignment
    from grader.publish.writing import Checked

_HOLDS = "holds the solutions, the hidden tests and the seed"
_REPOSITORIES = (
    "{student} is for students.\n"
    f"SECRET: {{staff}} {_HOLDS}. Push it to a private repository that only staff can read, "
)
_NEXT = {
    "gradescope": f"SECRET: it {_HOLDS}. Upload it under Configure Autograder, and nowhere else.",
    "prairielearn": (
        f"SECRET: {{tests}} {_HOLDS}. Copy the question into the questions/ of a private course.\n"
        "Build its image from {image}."
    ),
    "github": _REPOSITORIES + "and add the secret STUDENT_REPOSITORIES_TOKEN there.",
    "gitlab": _REPOSITORIES + "and add the masked variable STUDENT_REPOSITORIES_TOKEN there.",
    "classroom50": (
        "All of it is for students, since Classroom 50 publishes its graders.\n"
        "Make {student} the assignment's template repository. Copy the files in {autograder} to "
        "CLASSROOM/autograders/ASSIGNMENT/ in your classroom50 repository."
    ),
}


@click.command("handout")
@click.argument("name")
@click.option(
    "--out", type=PATH, metavar="DIR", help="A folder or a .zip. Default: build/handouts/NAME."
)
@click.option("--notebook", is_flag=True, help="Add a notebook, for Jupyter and Colab.")
@course_option
@force_option
def handout_command(
    name: str, out: Path | None, notebook: bool, course: Path | None, force: bool
) -> None:
    """Verify the assignment NAME, then write what students get."""
    out = out or Path("build/handouts", name)
    verdict, assignment = _publish(name, course, force, partial(_handout, out, notebook))
    from grader.publish.writing import is_zip

    click.echo(f"Wrote {out} for students. {verdict}")
    has_notebook = notebook or any(unit.notebook_file for unit in assignment.units)
    if has_notebook and not is_zip(out):
        click.echo(f"Note: Students on Colab need it as a zip: add --out {name}.zip.")


def _handout(out: Path, notebook: bool, assignment: "Assignment") -> "Checked":
    from grader.publish.bundle import Bundle, under
    from grader.publish.handout import handout
    from grader.publish.notebooks import with_notebooks
    from grader.publish.writing import Destination, is_zip

    name = assignment.name
    destination = Destination(out, f"the handout of '{name}'", as_zip=is_zip(out))
    zip_name = out.name if is_zip(out) else f"{name}.zip"
    bundle = handout(assignment, zip_name)
    if notebook:
        bundle = with_notebooks(bundle, assignment, zip_name)
    if is_zip(out):
        bundle = Bundle(under(name, bundle.files), bundle.notes)
    return destination.checked(bundle, assignment)


@click.command("export")
@click.argument("platform", type=click.Choice(list(_NEXT)))
@click.argument("name")
@click.option(
    "--out", type=PATH, metavar="PATH", help="A folder or a .zip. Default: under build/PLATFORM/."
)
@click.option("--image", metavar="NAME", help="For PrairieLearn: your image on Docker Hub.")
@course_option
@force_option
def export_command(
    platform: str, name: str, out: Path | None, image: str | None, course: Path | None, force: bool
) -> None:
    """Verify the assignment NAME, then pack it for a platform.

    The output is secret, except for classroom50.
    """
    if image is not None and platform != "prairielearn":
        raise click.UsageError("--image is only for prairielearn.")
    out = _place_of_export(platform, name, out)
    verdict, _ = _publish(name, course, force, partial(_export, platform, out, image))
    places = {each: out / each for each in ("student", "staff", "tests", "image", "autograder")}
    click.echo(f"Wrote {out}.\n{_NEXT[platform].format_map(places)}\n{verdict}".strip())


def _export(platform: str, out: Path, image: str | None, assignment: "Assignment") -> "Checked":
    from grader.publish import exports
    from grader.publish.writing import Destination, is_zip

    # These two differ only in their pipelines, so one may take the other's place.
    kind = "github or gitlab" if platform in ("github", "gitlab") else platform
    as_zip = platform == "gradescope" or is_zip(out)
    destination = Destination(out, f"the {kind} export of '{assignment.name}'", as_zip=as_zip)
    if platform == "gradescope":
        bundle = exports.gradescope(assignment)
    elif platform == "prairielearn":
        bundle = exports.prairielearn(assignment, destination.remembered("--image", image))
    elif platform == "classroom50":
        bundle = exports.classroom50(assignment)
    else:
        bundle = exports.pipelines(assignment, platform)
    return destination.checked(bundle, assignment)


def _place_of_export(platform: str, name: str, out: Path | None) -> Path:
    from grader.publish.writing import is_zip

    if platform != "gradescope":
        return out or Path("build", platform, name)
    if out and is_zip(out):
        return out
    folder = out or Path("build/gradescope")
    return folder / f"{name}-autograder.zip"


def _publish(
    name: str, course: Path | None, force: bool, make: "Callable[[Assignment], Checked]"
) -> "tuple[str, Assignment]":
    """Make the files while verifying, and write them if both succeed. Return the verdict."""
    from grader.course.loading import find_course, load_assignment
    from grader.course.seeds import is_published, seed_to_grade_with
    from grader.grading.pool import in_background
    from grader.verify.checks import require_sound

    assignment = load_assignment(find_course(course), name)
    seed = seed_to_grade_with([assignment])
    making = in_background(partial(make, assignment))
    doubts = require_sound(assignment, seed)
    if is_published(seed):
        click.echo(
            "Warning: whoever has priorgrade's own repository has this course's seed. To grade for "
            "credit, make a copy with a fresh one: `priorgrade init DIR --from COURSE`.",
            err=True,
        )
    checked = making.result()
    try:
        verdict = checked.destination.write(checked, force, doubts)
    finally:  # staff must learn where their edits went, even if the folder then fails its check
        _tell(checked.destination.notes)
    _tell(checked.bundle.notes)
    return verdict, assignment


def _tell(notes: list[str]) -> None:
    for note in notes:
        click.echo(f"Note: {note}")
