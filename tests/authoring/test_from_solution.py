"""The suite that `new --from-solution` drafts: what it accepts, what it catches, what it says."""

import textwrap

import pytest

from grader.course.assignment import Submission
from grader.course.loading import load_assignment
from grader.grading.suite import Suite
from tests.commands import grade, priorgrade, write_files

SOLUTION = '''
"""Decide with a table of chances."""

import numpy as np


def joint(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """Return the joint table. `prior` has shape (K,) and `likelihood` has shape (K, M).

    >>> joint(np.array([0.25, 0.75]), np.array([[0.5, 0.5], [0.2, 0.8]])).round(3).tolist()
    [[0.125, 0.125], [0.15, 0.6]]
    """
    return prior[:, None] * likelihood


def evidence(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """Return the chance of each value, as for `joint`.

    >>> evidence(np.array([0.25, 0.75]), np.array([[0.5, 0.5], [0.2, 0.8]])).round(3).tolist()
    [0.275, 0.725]
    """
    return joint(prior, likelihood).sum(axis=0)


def best(scores: list[int]) -> int:
    """Return the position of the largest score.

    >>> best([3, 9, 4])
    1
    """
    return scores.index(max(scores))


def precision(hits: int, alarms: int) -> float:
    """Return the share of hits among all that was flagged. Both counts are at least 0.

    >>> precision(3, 1)
    0.75
    """
    return hits / (hits + alarms) if hits + alarms else 0.0
'''
# Each pair is a part of the solution, and what a student has in its place.
RIGHT = {
    "the last of a tie": (
        "scores.index(max(scores))",
        "len(scores) - 1 - scores[::-1].index(max(scores))",
    ),
    "0/0 is 1": ("else 0.0", "else 1.0"),
    "0/0 raises": (" if hits + alarms else 0.0", ""),
    "other rounding": ("joint(prior, likelihood).sum(axis=0)", "prior @ likelihood"),
}
WRONG = {
    "wrong axis": ("sum(axis=0)", "sum(axis=1)"),
    "only the example": ("scores.index(max(scores))", "1"),
    "only three": ("max(scores))", "max(scores[:3]))"),
    "rounded": ("hits / (hits + alarms) if", "round(hits / (hits + alarms), 2) if"),
}
MISTAKE = '''
from grader.testing import misconception


@misconception(of="best")
def returns_the_score(scores):
    """Is it the score that is asked for, or its place?"""
    return max(scores)
'''


def drafted(folder, solution):
    write_files(folder, {"decide.py": solution})
    priorgrade("init", "course", cwd=folder)
    run = priorgrade("new", "decide", "--from-solution", "../decide.py", cwd=folder / "course")
    assert run.returncode == 0, run.stderr
    return folder / "course", run


def score(suite, solution, old="", new=""):
    assert old in solution
    code = textwrap.dedent(solution).replace(old, new).encode()
    return suite.grade(Submission({"decide.py": code})).score


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    return drafted(tmp_path_factory.mktemp("draft"), SOLUTION)


@pytest.fixture(scope="module")
def suite(draft):
    with Suite(load_assignment(draft[0], "decide")) as prepared:
        yield prepared


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_answer_earns_everything(suite, name):
    assert score(suite, SOLUTION, *RIGHT[name]) == 40


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_answer_loses_most_of_its_function(suite, name):
    assert score(suite, SOLUTION, *WRONG[name]) <= 36


def test_a_mistake_in_a_callee_is_charged_once(suite):
    assert score(suite, SOLUTION, "prior[:, None] * likelihood", "likelihood") == 30


def test_it_shows_progress_counts_mutants_and_asks_about_edges(draft):
    _, run = draft
    assert "Drafting tests for precision (4 of 4)" in run.stderr
    assert "mutants (your solution with one slip)" in run.stdout
    assert "off_test_best_ties: Who wins a tie?" in run.stdout
    assert (
        "off_test_precision_zero: What is 0/0 or log 0? Your precision(0, 0) gives 0" in run.stdout
    )


@pytest.mark.slow
def test_an_edge_can_be_switched_on_and_a_mistake_named(tmp_path):
    course, _ = drafted(tmp_path, SOLUTION)
    tests = course / "solutions/decide/test_hidden.py"
    tests.write_text(tests.read_text().replace("off_test_best_ties", "test_best_ties"))
    write_files(course, {"solutions/decide/misconceptions.py": MISTAKE})
    last = SOLUTION.replace(*RIGHT["the last of a tie"])
    write_files(tmp_path, {"last/decide.py": last})
    assert grade("decide", tmp_path / "last", tmp_path / "out", course=course)[1]["score"] == 40
    made = priorgrade("handout", "decide", "--out", "given", cwd=course)
    assert made.returncode == 0, made.stderr
    write_files(course / "given", {"decide.py": SOLUTION.replace("scores.index(max", "(max")})
    assert "the score that is asked for" in priorgrade("check", cwd=course / "given").stdout


AWKWARD = '''
def steps(n: int) -> int:
    """Return how often 3 is taken from `n` to reach 0.

    >>> steps(6)
    2
    """
    count = 0
    while n != 0:
        n -= 3
        count += 1
    return count


def twice(function, x: int) -> int:
    """Apply a function twice.

    >>> twice(abs, -2)
    2
    """
    return function(function(x))
'''


@pytest.mark.slow
def test_a_loop_is_not_waited_for_and_what_has_no_draft_is_named(tmp_path):
    course, run = drafted(tmp_path, AWKWARD)
    assert "In steps, the solution loops or runs long on some inputs" in run.stdout
    assert "No hidden test was drafted for twice: `function` takes a function" in run.stdout
    with Suite(load_assignment(course, "decide")) as suite:
        assert score(suite, AWKWARD, "    count = 0\n", "    return n // 3\n") == 20
        assert score(suite, AWKWARD, "    count = 0\n", "    return 2\n") < 12


RANDOM = '''
import math
import random

import numpy as np


def split(n: int, dev_fraction: float, test_fraction: float, seed: int) -> tuple:
    """Return shuffled indices `(train, dev, test)`. Round the sizes as you like.

    >>> [len(part) for part in split(8, 0.25, 0.125, seed=0)]
    [5, 2, 1]
    """
    order = np.random.default_rng(seed).permutation(n)
    dev, test = round(n * dev_fraction), round(n * test_fraction)
    return order[dev + test :], order[:dev], order[dev : dev + test]
'''


@pytest.mark.slow
def test_any_draw_is_right(tmp_path):
    course, run = drafted(tmp_path, RANDOM)
    assert "shows one draw" not in run.stdout
    shuffle = "np.random.default_rng(seed).permutation(n)"
    otherwise = RANDOM.replace("round(", "math.ceil(")
    for seed in "abc":
        with Suite(load_assignment(course, "decide"), seed=seed) as suite:
            assert score(suite, otherwise, shuffle, "random.Random(seed).sample(range(n), n)") == 10
            assert score(suite, RANDOM, shuffle, "np.arange(n)") < 7
            assert score(suite, RANDOM, "order[dev + test :]", "order[: n - dev - test]") < 7


ORDERS = '''
import numpy as np


def nearest(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the labels, the nearest first.

    >>> nearest(np.array([0.5, 0.25, 2.0]), np.array([0, 1, 1])).tolist()
    [1, 0, 1]
    """
    return labels[distances.argsort()]


def oldest_first(people: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """Return the people, with the older ones at the front.

    >>> oldest_first([("M", 3), ("F", 1), ("M", 4)])
    [('M', 4), ('M', 3), ('F', 1)]
    """
    people = list(people)
    for i in range(len(people)):
        for j in range(i + 1, len(people)):
            if people[i][1] < people[j][1]:
                people[i], people[j] = people[j], people[i]
    return people


def best_share(counts: list[int]) -> int:
    """Return the position whose share of the rest is nearest to a third.

    >>> best_share([1, 2, 5])
    1
    """
    gaps = [abs(count / sum(counts) - 1 / 3) for count in counts]
    return int(np.argmin(gaps))


def sizes(groups: np.ndarray, K: int) -> list[int]:
    """Return the size of each of the K groups.

    >>> sizes(np.array([0, 1, 1]), 2)
    [1, 2]
    """
    return [int((groups == k).sum()) for k in range(K)]


def margin(scores: list[int], label: int) -> int:
    """Return the sum of the scores, times the label, which is 1 or -1.

    >>> margin([2, 3], 1)
    5
    """
    return label * sum(scores)


def count_on(day: str, birthdays: tuple[tuple[str, str], ...]) -> int:
    """Return how many birthdays are on this day.

    >>> count_on("15", (("May", "15"), ("May", "19"), ("June", "15")))
    2
    """
    return sum(birthday[1] == day for birthday in birthdays)
'''
OTHER_ORDERS = """
import numpy as np

def nearest(distances, labels):
    return labels[np.argsort(distances, kind="stable")]

def oldest_first(people):
    return sorted(people, key=lambda person: person[1])[::-1]

def best_share(counts):
    gaps = [abs(3 * count - sum(counts)) for count in counts]
    return len(gaps) - 1 - gaps[::-1].index(min(gaps))

def sizes(groups, K):
    return np.bincount(groups, minlength=K)

def margin(scores, label):
    return sum(scores) if label == 1 else -sum(scores)

def count_on(day, birthdays):
    return sum(int(day) == int(number) for _, number in birthdays)
"""


@pytest.mark.slow
def test_no_point_hangs_on_equals_a_last_digit_or_mixed_fields(tmp_path):
    course, _ = drafted(tmp_path, ORDERS)
    for seed in "abcde":
        with Suite(load_assignment(course, "decide"), seed=seed) as suite:
            assert score(suite, OTHER_ORDERS) == 60
            assert score(suite, OTHER_ORDERS, "[1])[::-1]", "[0])[::-1]") < 52


PROMISES = '''
import math

import numpy as np


def worth(lottery: list[tuple[int, float]]) -> float:
    """Return the mean prize of (prize, chance) pairs.

    >>> worth([(0, 0.25), (100, 0.75)])
    75.0
    """
    return sum(prize * chance for prize, chance in lottery)


def shares(counts: dict[str, int], vocabulary: list[str]) -> list[float]:
    """Return each word's share of the counts. The vocabulary has no repeats.

    >>> shares({"win": 3, "cash": 1}, ["win", "cash", "hi"])
    [0.75, 0.25, 0.0]
    """
    return [counts.get(word, 0) / sum(counts.values()) for word in vocabulary]


def fold_size(n: int, k: int) -> int:
    """Return the size of the smallest of k folds, 2 <= k <= n.

    >>> fold_size(5, 2)
    2
    """
    return n // k


def gain(y: np.ndarray, p: np.ndarray) -> float:
    """Return the sum of y times p. All of p are different.

    >>> gain(np.array([1, 0, 1]), np.array([0.5, 0.4, 0.25]))
    0.75
    """
    return float(np.sum(y * p))


def first_best(scores: list[int]) -> int:
    """Return the position of the largest score. Ties go to the first.

    >>> first_best([3, 9, 4])
    1
    """
    return scores.index(max(scores))
'''
CHECKS = {
    "return sum(prize": "assert math.isclose(sum(chance for _, chance in lottery), 1)",
    "return [counts": "assert set(counts) <= set(vocabulary)",
    "return n // k": "assert 2 <= k <= n",
    "return float(": "assert len(y) == len(p)",
}


@pytest.mark.slow
def test_what_examples_and_docstrings_promise_is_kept_and_a_tie_costs_one_point(tmp_path):
    course, _ = drafted(tmp_path, PROMISES)
    careful = PROMISES
    for line, check in CHECKS.items():
        careful = careful.replace(line, f"{check}\n    {line}")
    for seed in "abc":
        with Suite(load_assignment(course, "decide"), seed=seed) as suite:
            assert score(suite, careful) == 50
            assert score(suite, PROMISES, *RIGHT["the last of a tie"]) == 49


# A function's contract, its example, its body, and what a student may take for granted.
CONDITIONS = [
    (
        "Merge two lists, each already in ascending order.",
        ([1, 4, 6], [2, 3]),
        "sorted(a + b)",
        "a == sorted(a) and b == sorted(b)",
    ),
    (
        "a is positive, and b[i] is between 0 and a[i].",
        ([10, 4, 8], [2, 1, 3]),
        "[x - y for x, y in zip(a, b)]",
        "all(y <= x for x, y in zip(a, b))",
    ),
    (
        "a is a probability vector. b is positive.",
        ([1.0, 0.0], 3),
        "max(a) * b",
        "abs(sum(a) - 1) < 1e-9",
    ),
    ("Here a[0] <= b <= a[-1].", ([1, 4, 6], 3), "sum(a) * b", "a[0] <= b <= a[-1]"),
    ("Share a among b (>= 0). All shares are positive.", ([1, 4, 2], 3), "sum(a) + b", "min(a)"),
    ("b is prime, and a is less than b.", (3, 7), "pow(a, b - 2, b)", "pow(a, -1, b) and a < b"),
    ("a has an even length. b is positive.", ([1, 5, 2, 4], 3), "sum(a) * b", "len(a) % 2 == 0"),
    ("a holds only lowercase letters and spaces.", ("hi you", 2), "a * b", "a == a.lower()"),
    ("a is a balanced string.", ("(())()", 2), "len(a) * b", "a.count('(') == a.count(')')"),
    (
        "Each number in a appears twice, but for one.",
        ([4, 1, 4], 2),
        "(2 * sum(set(a)) - sum(a)) * b",
        "len(a) == 2 * len(set(a)) - 1",
    ),
    (
        "Map each of a to its partner in b.",
        (["x", "y"], ["p", "q"]),
        "dict(zip(a, b))",
        "dict(zip(a, b)) == dict(zip(a[::-1], b[::-1]))",
    ),
    ("Search a bitonic list a.", ([1, 5, 2], 2), "a.count(b)", "a == [1, 5, 2]"),
    ("Cut a.\n\n    :param b: never exceeds len(a)", ([4, 5, 6], 1), "a[b:]", "b <= len(a)"),
    ("Add.\n\n    Precondition: len(set(a)) >= 3", ([4, 5, 6], 1), "sum(a) + b", "len(set(a)) > 2"),
    ("Add. Both a and b are between 2 and 7.", (3, 5), "a + b", "2 <= min(a, b) <= max(a, b) <= 7"),
    ("Pay b with a. The last coin is 1.", ([5, 1], 7), "b // a[0]", "a[-1] == 1"),
    (
        "Score each action of a under the beliefs b.",
        ({"go": [1.0, 2.5], "stay": [0.5, 1.5]}, [0.25, 0.75]),
        "[sum(u * p for u, p in zip(row, b)) for _, row in sorted(a.items())]",
        "all(len(row) == len(b) for row in a.values())",
    ),
]


@pytest.mark.slow
def test_no_input_breaks_a_condition_that_the_docstring_states(tmp_path):
    solution = ""
    careful = ""
    for number, (contract, example, body, check) in enumerate(CONDITIONS):
        answer = eval(body, dict(zip("ab", example, strict=True)))
        shown = f">>> f{number}{example}\n    {answer!r}"
        heading = f'def f{number}(a, b):\n    """{contract}\n\n    {shown}\n    """\n'
        solution += f"{heading}    return {body}\n\n\n"
        careful += f"{heading}    assert {check}\n    return {body}\n\n\n"
    course, run = drafted(tmp_path, solution)
    assert "No hidden test" not in run.stdout
    for seed in "abc":
        with Suite(load_assignment(course, "decide"), seed=seed) as suite:
            assert score(suite, careful) == 10 * len(CONDITIONS)


PEAK = '''
def peak(xs: list[int], offset: int) -> int:
    """Return the highest of xs, plus the offset. You may assume that xs is a mountain.

    >>> peak([1, 5, 2], 1)
    6
    """
    return max(xs) + offset
'''


@pytest.mark.slow
def test_an_unclear_promise_is_named_and_one_line_draws_more(tmp_path):
    course, run = drafted(tmp_path, PEAK)
    said = " ".join(run.stdout.split())
    assert (
        '`xs` only takes the examples\' values, since others might break "xs is a mountain"' in said
    )
    with Suite(load_assignment(course, "decide")) as suite:
        assert score(suite, PEAK, "max(xs)", "xs[1]") == 10
        assert score(suite, PEAK, "+ offset", "+ 1") < 2
    cases = course / "solutions/decide/cases.py"
    lines = cases.read_text().split("\n")
    del lines[1 + next(i for i, line in enumerate(lines) if "delete the next line" in line)]
    cases.write_text("\n".join(lines))
    with Suite(load_assignment(course, "decide")) as suite:
        assert score(suite, PEAK) == 10
        assert score(suite, PEAK, "max(xs)", "xs[1]") < 2


RARELY = '''
def repeated(xs: list[float]) -> float | None:
    """Return the value that makes up all of xs, or None.

    >>> repeated([1.5, 2.5, 4.0])
    >>> repeated([2.5])
    2.5
    """
    return xs[0] if len(set(xs)) == 1 else None
'''


def test_none_as_every_answer_does_not_make_it_work_in_place(tmp_path):
    course, _ = drafted(tmp_path, RARELY)
    with Suite(load_assignment(course, "decide")) as suite:
        assert score(suite, RARELY, "    return xs[0]", "    xs.sort()\n    return xs[0]") == 10


SEARCH = '''
def find(xs: list[int], target: int) -> int:
    """Return the first place of target in the sorted list xs, or -1.

    >>> find([1, 3, 5, 8], 5)
    2
    """
    place = sum(x < target for x in xs)
    return place if xs[place : place + 1] == [target] else -1
'''


def test_one_answer_for_every_input_earns_little(tmp_path):
    course, _ = drafted(tmp_path, SEARCH)
    with Suite(load_assignment(course, "decide")) as suite:
        assert score(suite, SEARCH, "return place if", "return -1 if") == 0


FALLBACKS = '''
def first_gap(seats: list[int]) -> int:
    """Return the place of the first 0.

    >>> first_gap([1, 0, 1])
    1
    """
    for place, seat in enumerate(seats):
        if not seat:
            return place
    return -1


def podium(times: list[int]) -> list[int]:
    """Return the three lowest times, in order.

    >>> podium([9, 4, 7, 5])
    [4, 5, 7]
    """
    return sorted(times)[:3]


def after_drop(xs: list[int]) -> int:
    """Return the largest number that follows a negative one.

    >>> after_drop([4, -1, 2, -3, 1])
    2
    """
    return max((b for a, b in zip(xs, xs[1:]) if a < 0), default=0)


def losses(xs: list[int]) -> list[int]:
    """Return the negative numbers. If there are none, return an empty list.

    >>> losses([4, -1, 2, -3])
    [-1, -3]
    """
    return [x for x in xs if x < 0]
'''
OTHER_FALLBACKS = """
def first_gap(seats):
    return seats.index(0)

def podium(times):
    first, second, third, *_ = sorted(times)
    return [first, second, third]

def after_drop(xs):
    return max(xs[i + 1] for i in range(len(xs) - 1) if xs[i] < 0)

def losses(xs):
    return list(filter(lambda x: x < 0, xs))
"""


@pytest.mark.slow
def test_what_the_solution_falls_back_on_is_a_question_unless_the_docstring_says_it(tmp_path):
    course, run = drafted(tmp_path, FALLBACKS)
    assert "off_test_first_gap_nothing: What if nothing is found? Your first_gap([1])" in run.stdout
    assert "off_test_after_drop_nothing" in run.stdout
    assert "off_test_podium_few: What if there are too few items?" in run.stdout
    assert "off_test_losses_nothing" not in run.stdout
    for seed in "abc":
        with Suite(load_assignment(course, "decide"), seed=seed) as suite:
            assert score(suite, OTHER_FALLBACKS) == 40
            assert score(suite, OTHER_FALLBACKS, "< 0, xs))", "< 0, xs)) or None") == 39


COINCIDENCES = '''
def dominates(a: list[float], b: list[float]) -> bool:
    """Say whether a pays at least as much as b in every state.

    >>> dominates([3.0, 5.0], [1.0, 4.0]), dominates([3.0, 2.0], [1.0, 4.0])
    (True, False)
    """
    return all(x >= y for x, y in zip(a, b))


def best_payoff(payoffs: list[float]) -> float:
    """Return the highest one.

    >>> best_payoff([2.5, 7.0, 1.0])
    7.0
    """
    return max(payoffs)


def penalty(gap: float) -> float:
    """Return twice the size of the gap.

    >>> penalty(1.5)
    3.0
    """
    return 2 * abs(gap)


def runner_up(scores: list[int]) -> int:
    """Return the second highest distinct score.

    >>> runner_up([3, 9, 5])
    5
    """
    return sorted(set(scores))[-2]
'''
SLIPS = [
    ("x >= y", "x > y"),
    ("max(payoffs)", "max(0, *payoffs)"),
    ("abs(gap)", "gap"),
    ("set(", "("),
]


@pytest.mark.slow
def test_slips_that_need_equal_negative_or_repeated_values_lose_points(tmp_path):
    course, _ = drafted(tmp_path, COINCIDENCES)
    for seed in "abc":
        with Suite(load_assignment(course, "decide"), seed=seed) as suite:
            assert score(suite, COINCIDENCES) == 40
            for old, new in SLIPS:
                assert score(suite, COINCIDENCES, old, new) < 40, new


SCORES = '''
import numpy as np


def predict(X: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return the label, 1 or -1, that the linear model gives each row.

    >>> predict(np.array([[1, 2], [-4, 1]]), np.array([1, 1])).tolist()
    [1, -1]
    """
    scores = X @ w
    return np.where(scores > 0, 1, -1)


def pair_with(nums: list[int], total: int) -> tuple[int, int] | None:
    """Find i < j with nums[i] + nums[j] == total. Return any one such pair, or None.

    >>> pair_with([5, 1, 9], 10)
    (1, 2)
    """
    seen = {}
    for j, value in enumerate(nums):
        if total - value in seen:
            return seen[total - value], j
        seen[value] = j
    return None
'''


@pytest.mark.slow
def test_a_score_of_zero_and_any_one_of_several_pairs_cost_nothing(tmp_path):
    course, run = drafted(tmp_path, SCORES)
    assert "off_test_predict_equal" in run.stdout
    assert "No hidden test was drafted for pair_with: its docstring allows several" in run.stdout
    for seed in "abc":
        with Suite(load_assignment(course, "decide"), seed=seed) as suite:
            assert score(suite, SCORES, "scores > 0", "scores >= 0") == 20
