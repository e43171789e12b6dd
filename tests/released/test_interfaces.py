"""The released commands, flags and importable names are all still there."""

import importlib.util
import inspect
import re

import pytest

import grader.testing
from tests.in_process import priorgrade_here

RELEASES = "after_due_date after_published"
# Each command's flags, then the choices that its help must still offer.
COMMANDS = {
    "check": ("--function=x -f x --watch --out=x --course=x", ""),
    "grade": (
        "--out=x --course=x --seed=x --min-score=1 --staff --release=after_due_date "
        "--require-protection",
        RELEASES,
    ),
    "list": ("--course=x", ""),
    "verify": ("--strict --mutate --course=x --seed=x", ""),
    "init": ("--force", ""),
    "new": ("--from-solution=x --from-gradescope=x --solution=x --course=x --force", ""),
    "handout": ("--out=x --course=x --force", ""),
    "export": ("--out=x --image=x --course=x --force", "gradescope prairielearn github gitlab"),
    "batch": (
        "--out=x --roster=x --column=x --release=after_due_date --jobs=1 --dask=x --course=x "
        "--seed=x --require-protection --force",
        RELEASES,
    ),
    "quiz make": (
        "--count=1 --seed=x --format=md --out=x --versions=1 --roster=x --kind=recall --course=x "
        "--force",
        "html latex md json practice qti moodle prairielearn",
    ),
    "quiz mark": ("--out=x --force", ""),
    "quiz practice": ("--count=1 --seed=x --kind=recall --course=x", ""),
    "quiz solve": (
        "--prevalence=1% --sensitivity=1% --specificity=1% --json --out=x --course=x --force",
        "",
    ),
}
# Each name's parameters, in order. More may follow them.
TESTING = {
    "Curve": "label x y role",
    "Mark": "label x y role",
    "Mistake": "name evidence hint picture",
    "Plot": "caption x_label y_label curves marks",
    "Strips": "caption item_label size members",
    "assert_matches": "actual expected rel abs",
    "misconception": "of name breaks",
    "practice": "of rel abs",
    "show": "picture",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_accepts_its_flags(command):
    flags, choices = COMMANDS[command]
    # An unknown flag is refused before the help is shown.
    run = priorgrade_here(*command.split(), *flags.split(), "--help")
    assert run.returncode == 0, run.stderr
    assert set(choices.split()) <= set(re.findall(r"\w+", run.stdout))


def test_an_unknown_flag_is_refused():
    assert priorgrade_here("list", "--never-released", "--help").returncode == 2


def test_the_version_is_printed():
    assert re.search(r"\d+\.\d+", priorgrade_here("--version").stdout)


@pytest.mark.parametrize("name", TESTING)
def test_grader_testing_keeps_a_name_and_its_parameters(name):
    assert name in grader.testing.__all__
    released = TESTING[name].split()
    parameters = list(inspect.signature(getattr(grader.testing, name)).parameters)
    assert parameters[: len(released)] == released


@pytest.mark.parametrize("module", ["on_gradescope", "on_prairielearn"])
def test_a_module_that_exports_run_keeps_its_name(module):
    assert importlib.util.find_spec(f"grader.publish.{module}")
