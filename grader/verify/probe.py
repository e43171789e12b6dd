"""Ask the course's own code some questions. That runs it, so it happens in a child process."""

from __future__ import annotations

import os
import pickle
import subprocess
import tempfile
from typing import TYPE_CHECKING

from msgspec import Struct

from grader.course.assignment import Assignment
from grader.errors import InputError
from grader.sandbox.launching import REPEATABLE, command_for
from grader.verify.findings import place

if TYPE_CHECKING:  # it brings NumPy, which publishing does without
    from grader.testing.markers import Misconception


class Facts(Struct, frozen=True):
    """What running the reference and importing the misconceptions showed."""

    examples: int = 0
    false_examples: list[str] = []  # a message for each
    misconceptions: dict[str, Misconception] = {}  # by their names in misconceptions.py
    practised: tuple[str, ...] = ()  # the functions that have practice inputs
    lookalikes: dict[Misconception, str] = {}  # what else gives all the same practice answers
    likely_answers: dict[str, list[str]] = {}  # `module:name`: values, as source


def probe(assignment: Assignment) -> Facts:
    """Return the facts, or raise InputError if the course's code breaks or hangs."""
    seconds = 3 * assignment.config.limits.wall_seconds + 10
    with tempfile.TemporaryDirectory(prefix="priorgrade-") as scratch:
        try:
            answer = subprocess.run(
                command_for("grader.verify.probe_child"),
                input=pickle.dumps((assignment, scratch)),
                stdout=subprocess.PIPE,
                env=os.environ | REPEATABLE,
                timeout=seconds,
            ).stdout
        except subprocess.TimeoutExpired:
            answer = b""
    if not answer:
        raise InputError(
            f"{place(assignment, assignment.solutions)}: a docstring's example, practice.py or "
            f"misconceptions.py crashed or ran for over {seconds:g} s. Run them to see which."
        )
    facts: Facts | InputError = pickle.loads(answer)
    if isinstance(facts, InputError):
        raise facts
    return facts
