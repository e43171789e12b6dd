"""Show that a change to the grader changes no result in this course.

    python benchmarks/same_results.py write build/submissions
    python benchmarks/same_results.py record build/submissions old.json --program OLD/priorgrade
    python benchmarks/same_results.py record build/submissions new.json
    python benchmarks/same_results.py compare old.json new.json

`write` makes a student's folder of every reference, stub, alternative and misconception. `record`
grades them with `batch` and imports nothing from the grader, so it works with any version.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

VERSION = 1
COURSE = Path(__file__).resolve().parent.parent
PROGRAM = Path(sys.executable).with_name("priorgrade")
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

# The rest of a test or a diagnosis counts as wording.
TEST_RESULTS = ("function", "visibility", "score", "max_score", "status")
DIAGNOSIS_RESULTS = ("kind", "name", "cause", "fingerprint", "visibility")


@click.group(help=__doc__.splitlines()[0])
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--course", type=FOLDER, default=COURSE, help="Default: this repository.")
def write(folder: Path, course: Path) -> None:
    """Write the submissions into a new FOLDER, as ASSIGNMENT/SUBMISSION/."""
    if folder.exists():
        raise click.UsageError(f"{folder} exists. Use it as it is, or name a new folder.")
    for place, files in submissions_of(course.resolve()):
        for name, contents in files.items():
            path = folder / place / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)
    click.echo(f"Wrote {len(list(folder.glob('*/*')))} submissions into {folder}.")


def submissions_of(course: Path) -> Iterator[tuple[str, dict[str, bytes]]]:
    """Yield the place and the files of each submission, made as `verify` makes them."""
    from grader.course.assignment import reference_submission
    from grader.course.loading import assignment_names, load_assignment
    from grader.course.stubs import function_names, read_stubs
    from grader.verify.inspect_solutions import inspect_solutions
    from grader.verify.submissions import alternatives, stub_submission, with_misconceptions

    for name in assignment_names(course):
        assignment = load_assignment(course, name)
        yield f"{name}/reference", reference_submission(assignment).files
        for part in assignment.parts or (assignment,):
            yield f"{name}/stub", stub_submission(part).files
        if assignment.parts:
            continue
        for path, submission in alternatives(assignment).items():
            yield f"{name}/alternative-{path.stem}", submission.files
        keys = function_names(read_stubs(assignment))
        replaced = {
            wrong: keys[mark.of]
            for wrong, mark in inspect_solutions(assignment).misconceptions.items()
        }
        for wrong, submission in with_misconceptions(assignment, replaced).items():
            yield f"{name}/misconception-{wrong}", submission.files


@main.command()
@click.argument("submissions", type=FOLDER)
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--program", type=FILE, default=PROGRAM, help="Default: this Python's priorgrade.")
@click.option("--course", type=FOLDER, default=COURSE, help="Default: this repository.")
@click.option("--only", multiple=True, metavar="ASSIGNMENT", help="May be repeated.")
@click.option("--jobs", type=click.IntRange(1), help="As for batch.")
def record(
    submissions: Path, out: Path, program: Path, course: Path, only: list[str], jobs: int | None
) -> None:
    """Grade SUBMISSIONS, and write their results to the JSON file OUT."""
    recorded = {}
    for name in only or sorted(path.name for path in submissions.iterdir()):
        with tempfile.TemporaryDirectory() as graded:
            command = [program.absolute(), "batch", name, submissions / name]
            command += ["--course", course, "--out", graded]
            if jobs:
                command += ["--jobs", str(jobs)]
            run = subprocess.run(command, capture_output=True, text=True)
            if run.returncode != 0:
                raise click.ClickException(f"batch {name} failed:\n{run.stdout}{run.stderr}")
            # results.json lacks the fingerprints, so read the full results that batch keeps.
            recorded[name] = {
                path.stem: split(json.loads(path.read_bytes())["result"])
                for path in sorted(Path(graded, ".priorgrade-batch", "results").glob("*.json"))
            }
        if recorded[name].keys() != {path.name for path in (submissions / name).iterdir()}:
            raise click.ClickException(f"batch {name} did not keep one result for each folder.")
        click.echo(f"{name}: {len(recorded[name])} submissions")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps({"version": VERSION, "assignments": recorded}), encoding="utf-8")


def split(result: dict[str, Any]) -> dict[str, Any]:
    """Separate what the grader decided from how it was put."""
    results = {
        "status": result["status"],
        "files": result["files"],
        "leaderboard": result["leaderboard"],
        "test order": " ".join(test["id"] for test in result["tests"]),
        "diagnosis order": " ".join(found["function"] for found in result["diagnoses"]),
    }
    wording = {"notices": result["notices"]}
    for items, named_by, decided in (
        (result["tests"], "id", TEST_RESULTS),
        (result["diagnoses"], "function", DIAGNOSIS_RESULTS),
    ):
        for item in items:
            name = item[named_by]
            results[name] = {key: item[key] for key in item if key in decided}
            wording[name] = {key: item[key] for key in item if key not in decided}
    return {"results": results, "wording": wording}


@main.command()
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.option("--only", multiple=True, metavar="ASSIGNMENT", help="May be repeated.")
@click.option("--allow-wording", is_flag=True, help="Do not fail for changed wording.")
@click.option("--show", default=20, show_default=True, help="Differences to print of each sort.")
def compare(old: Path, new: Path, only: list[str], allow_wording: bool, show: int) -> None:
    """Compare two recordings. The exit status is 1 if they differ."""
    before, after = load(old, only), load(new, only)
    changed = {}
    for sort in ("results", "wording"):
        found = list(differences(select(before, sort), select(after, sort)))
        changed[sort] = bool(found)
        click.echo(f"{sort.capitalize()}: {len(found)} differences in {len(before)} submissions")
        # One changed sentence shows in many submissions, so print each change once.
        counts = Counter(change for _, change in found)
        first_place = {change: place for place, change in reversed(found)}
        for change, count in counts.most_common(show):
            click.echo(f"  {count} x, as at {first_place[change]}\n{change}")
        if len(counts) > show:
            click.echo(f"  Raise --show to see the other {len(counts) - show}.")
    sys.exit(int(changed["results"] or (changed["wording"] and not allow_wording)))


def load(path: Path, only: list[str]) -> dict[str, Any]:
    """Return a recording's entries, by ASSIGNMENT/SUBMISSION."""
    try:
        document = json.loads(path.read_bytes())
    except ValueError:
        document = None
    if not isinstance(document, dict) or document.get("version") != VERSION:
        raise click.UsageError(f"{path} is not a recording of version {VERSION}. Record it again.")
    recorded = document["assignments"]
    if lacking := sorted(set(only) - recorded.keys()):
        raise click.UsageError(f"{path} has no {lacking[0]}. It has: {', '.join(recorded)}.")
    return {
        f"{name}/{submission}": entry
        for name in only or recorded
        for submission, entry in recorded[name].items()
    }


def select(entries: dict[str, Any], sort: str) -> dict[str, Any]:
    return {name: entry[sort] for name, entry in entries.items()}


def differences(old: Any, new: Any, place: str = "") -> Iterator[tuple[str, str]]:
    """Yield the place of each difference, and its two sides as text."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key), new.get(key), f"{place} {key}".strip())
    elif old != new:
        yield place, f"    - {old!r:.600}\n    + {new!r:.600}"


if __name__ == "__main__":
    main()
