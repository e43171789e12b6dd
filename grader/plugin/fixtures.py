"""The fixtures that tests get under the grader."""

import functools
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import pytest

from grader.course.assignment import Assignment
from grader.course.importing import import_with_reference, seed_for
from grader.errors import InputError, did_you_mean
from grader.plugin.proxy import Proxies
from grader.sandbox.link import call_behind
from grader.sandbox.mutables import plain_copy
from grader.testing.assertions import ChangedArguments, assert_matches
from grader.testing.comparison import changed_argument
from grader.testing.numbers import DEFAULT, Tolerance

Arguments = tuple[Any, ...]
MakeCase = Callable[[np.random.RandomState, int], Arguments]


class Fixtures:
    """A pytest plugin."""

    def __init__(
        self, assignment: Assignment, seed: str, keys: dict[str, str], proxies: Proxies
    ) -> None:
        self._assignment, self._seed, self._keys, self._proxies = assignment, seed, keys, proxies
        self.references = functools.cache(self._import_references)

    def _import_references(self) -> dict[str, ModuleType]:
        assignment = self._assignment
        if assignment.solutions is None:
            raise InputError("Only tests under solutions/ can use the reference.")
        paths = [assignment.solutions / f"{module}.py" for module in assignment.modules]
        return dict(zip(assignment.modules, import_with_reference(assignment, paths), strict=True))

    @pytest.fixture
    def rng(self, request: pytest.FixtureRequest) -> np.random.RandomState:
        """Random numbers for this test alone. Unlike Generator's, they never change with NumPy."""
        test = request.node.nodeid.partition("::")[2]
        return np.random.RandomState(seed_for(self._seed, self._assignment.name, test))

    @pytest.fixture
    def reference(self) -> ModuleType:
        """The reference solution: with several modules, the first."""
        return self.references()[self._assignment.modules[0]]

    @pytest.fixture
    def matches_reference(self, rng: np.random.RandomState) -> Callable[..., None]:
        """Compare one function with the reference on generated or listed cases."""

        def check(
            name: str,
            make_case: MakeCase | Iterable[Arguments],
            sizes: Sequence[int] = (1, 2, 5),
            repeats: int = 3,
            rel: float = DEFAULT.relative,
            abs: float = DEFAULT.absolute,
        ) -> None:
            cases = make_case
            if callable(cases):
                make = cases
                cases = (make(rng, size) for size in sizes for _ in range(repeats))
            self._compare(name, cases, Tolerance(rel, abs))

        return check

    def _compare(self, name: str, cases: Iterable[Arguments], tolerance: Tolerance) -> None:
        if name not in self._keys:
            raise InputError(f"The stub has no '{name}'. {did_you_mean(name, self._keys)}")
        module, _, attribute = self._keys[name].partition(":")
        right = getattr(self.references()[module], attribute)
        link = self._proxies.live_link()
        function = link.function(self._keys[name])
        for case in cases:
            ours, theirs = plain_copy(tuple(case)), plain_copy(tuple(case))
            expected = right(*ours)
            try:
                actual = function(*theirs)
            except BaseException as error:
                if call := call_behind(error):
                    call.expected = (expected,)
                raise
            assert_matches(actual, expected, rel=tolerance.relative, abs=tolerance.absolute)
            changed = link.last_call and link.last_call.changed_arguments
            if changed and (found := changed_argument(theirs, ours)):
                raise ChangedArguments(found)
