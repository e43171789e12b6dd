"""Containers that both sides hold, between two ends in this process."""

import random
from unittest import mock

import pytest

from grader.adoption.running.patches import can_travel
from grader.adoption.running.shared_containers import (
    ContainerTable,
    SharedContainers,
    SharedContainersInWorker,
)
from tests.sandbox.peers import connected

STUDENT = """
    ITEMS, KEPT = [], []
    def size(): return len(ITEMS)
    def push(x): ITEMS.append(x)
    def copy(): return ITEMS[:]
    def keep(values): KEPT[:] = [values]
    def touch_kept(): KEPT and KEPT[0].append(0)
    def touch_first(rows): rows[0].append(1)
"""


@pytest.fixture
def student(module_from):
    wrappers = SharedContainers(), SharedContainersInWorker()
    with connected(module_from("stateful", STUDENT), wrappers=wrappers) as (student, _, _):
        yield student


def test_reference_counts_tell_which_containers_are_held():
    table, held = ContainerTable(), [1]
    table.store(0, held)
    table.store(1, [2])
    assert table.drop_unused(most=9) == [1]


def test_a_mock_that_wraps_a_function_is_recognised():
    assert can_travel("os.remove", mock.Mock(return_value=1))
    assert not can_travel("os.remove", mock.Mock(wraps=print))


def test_a_container_that_the_student_did_not_keep_is_copied_back_exactly(student):
    row = []
    rows = [row]
    for _ in range(2):
        student.touch_first(rows)
    assert rows[0] is row and row == [1, 1]


def test_many_passing_containers_do_not_push_out_a_held_one(student):
    items = student.ITEMS
    for _ in range(100):
        student.copy()
    items.append(1)
    assert student.size() == 1


def test_random_uses_give_what_one_process_would(student, module_from):
    def play(module):
        rng, mine, seen = random.Random(1), [[], []], []
        steps = [
            lambda: module.ITEMS.append(rng.random()),
            lambda: module.push(rng.random()),
            lambda: module.copy().append(1),
            lambda: module.keep(rng.choice(mine)),
            lambda: module.touch_kept(),
            lambda: rng.choice(mine).append(2),
            lambda: mine.__setitem__(0, rng.choice([[], module.ITEMS])),
        ]
        for _ in range(400):
            rng.choice(steps)()
            seen.append((module.size(), repr(mine)))
        return seen

    assert play(student) == play(module_from("local", STUDENT))


def test_a_table_that_the_test_holds_shows_the_students_later_change(module_from):
    source = """
        import pandas as pd
        SCORES = pd.DataFrame({"a": [1, 2]})
        def double(): SCORES["a"] *= 2
    """
    wrappers = SharedContainers(), SharedContainersInWorker()
    with connected(module_from("tables", source), wrappers=wrappers) as (student, _, _):
        scores = student.SCORES
        student.double()
        assert scores["a"].tolist() == [2, 4]
