"""Run an autograder once on its own solution, under JSONTestRunner, and watch what both do."""

import os
import subprocess
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct

from grader.authoring.drafts import write_new
from grader.authoring.dry_run import scratch_folder
from grader.errors import InputError
from grader.grading.adopted import Adopted, discovered, empty_packages, relocated
from grader.sandbox.launching import REPEATABLE, command_for

_MOST_SECONDS = 1200


class Plan(Struct):
    """What the child needs to know."""

    modules: list[str]
    support: list[str]
    tests: dict[str, str]
    adopted: Adopted


class Findings(Struct):
    """What it saw. Files are named relative to the autograder."""

    broken: str = ""  # why the tests could not run
    score: float = 0
    slowest_seconds: float = 0
    seconds: float = 0
    memory_mb: int = 0
    read_by_solution: set[str] = set()
    written_by_solution: set[str] = set()
    read_by_tests: set[str] = set()
    written_by_tests: set[str] = set()
    passed_names: set[str] = set()  # files that a call named
    passed_classes: set[str] = set()  # modules whose instances a call was given
    checked: set[str] = set()  # by check_submitted_files
    patched: set[str] = set()
    starts: set[str] = set()  # tests that start the student's file as a program
    impostors: set[str] = set()  # other files imported under the name of the student's
    reads: set[str] = set()  # tests that read it as text
    stranded: dict[str, str] = {}  # test: a patch that cannot reach the student's code
    shared: dict[str, str] = {}  # test: a support module's variable that it uses, and that changed


def run_trial(
    files: Mapping[str, bytes], modules: Sequence[str], support: Sequence[str], adopted: Adopted
) -> Findings:
    """Return what happens when the tests among `files` meet the solution among them."""
    with scratch_folder() as scratch:
        folder = scratch / "source"
        copies = {n: relocated(d, folder) if n.endswith(".py") else d for n, d in files.items()}
        write_new(folder, empty_packages(files, adopted) | copies)
        plan = Plan([*modules], [*support], discovered(files, adopted), adopted)
        try:
            child = subprocess.run(
                command_for(
                    "grader.adoption.importing.observe_child", msgspec.json.encode(plan).decode()
                ),
                cwd=folder,
                env=os.environ | REPEATABLE | {"MPLBACKEND": "agg"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=_MOST_SECONDS,
            )
            last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            problem = f"ended early ({last_words or f'status {child.returncode}'})"
        except subprocess.TimeoutExpired:
            problem = f"did not finish in {_MOST_SECONDS // 60} minutes"
        report = scratch / "findings.json"
        if not report.exists():
            raise InputError(
                f"With your solution, the tests {problem}. Get them to pass under JSONTestRunner, "
                "then try again."
            )
        findings = msgspec.json.decode(report.read_bytes(), type=Findings)
        findings.broken = findings.broken.replace(f"{folder}{os.sep}", "")
        return findings
