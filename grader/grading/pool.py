"""Use suites from several threads at once. Each thread has a seat, which it lends to its suites."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from grader.course.assignment import Assignment
from grader.grading.seats import Seat
from grader.grading.suite import Suite
from grader.processes import usable_cores

T = TypeVar("T")

_MOST_WAITING = 2  # tasks for one job, so that it never idles and little is held in memory
_CLOSING_SECONDS = 2


@dataclass(frozen=True)
class SuiteTask(Generic[T]):
    """Something to do with an assignment's suite."""

    assignment: Assignment
    seed: str
    work: Callable[[Suite], T]
    job: int | None = None  # which job must do it; by default, the least busy one


class _Outcome(NamedTuple):
    job: int
    value: Any = None
    error: Exception | None = None


class SuitePool:
    """Each job is a thread. Nothing starts until it is needed."""

    def __init__(
        self, jobs: int, *, require_protection: bool = False, private: tuple[str, ...] = ()
    ) -> None:
        self._require_protection = require_protection
        self._private = private
        self._queues = [SimpleQueue[SuiteTask[Any] | None]() for _ in range(jobs)]
        self._threads: dict[int, threading.Thread] = {}
        self._waiting = [0] * jobs  # how many outcomes each job owes
        self._outcomes: SimpleQueue[_Outcome] = SimpleQueue()
        self._is_closed = False

    def __enter__(self) -> "SuitePool":
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        for queue in self._queues:
            queue.put(None)
        # A job that is still in a slow submission is left; its processes end when we do.
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def submit(self, task: SuiteTask[Any]) -> None:
        """Start a task without waiting. Its value will come from `results`."""
        job = task.job
        if job is None:
            job = self._waiting.index(min(self._waiting))
        if job not in self._threads:
            self._threads[job] = threading.Thread(target=self._serve, args=[job], daemon=True)
            self._threads[job].start()
        self._waiting[job] += 1
        self._queues[job].put(task)

    def results(self, tasks: Iterable[SuiteTask[T]] = ()) -> Iterator[T]:
        """Yield the values of all tasks as they finish. What a task raises is raised here."""
        for task in tasks:
            self.submit(task)
            while min(self._waiting) >= _MOST_WAITING or not self._outcomes.empty():
                yield self._next_value()
        while any(self._waiting):
            yield self._next_value()

    def cancel(self) -> None:
        """Drop the tasks that have not started, and whatever comes of the others."""
        for job, queue in enumerate(self._queues):
            with suppress(Empty):
                while queue.get_nowait():
                    self._waiting[job] -= 1
        while any(self._waiting):
            self._next_outcome()

    def _next_outcome(self) -> _Outcome:
        outcome = self._outcomes.get()
        self._waiting[outcome.job] -= 1
        return outcome

    def _next_value(self) -> Any:
        outcome = self._next_outcome()
        if outcome.error:
            raise outcome.error
        return outcome.value

    def _serve(self, job: int) -> None:
        _settle_on_a_core(job, len(self._queues))
        suites: dict[tuple[str, str], Suite] = {}  # each remembers what its reference fails
        with closing(Seat()) as seat:
            while True:
                task = self._queues[job].get()
                if task is None or self._is_closed:
                    return
                key = (task.assignment.name, task.seed)
                try:
                    if key not in suites:
                        suites[key] = self._suite_for(task, seat)
                    outcome = _Outcome(job, task.work(suites[key]))
                except Exception as error:
                    outcome = _Outcome(job, error=error)
                self._outcomes.put(outcome)

    def _suite_for(self, task: SuiteTask[Any], seat: Seat) -> Suite:
        return Suite(
            task.assignment,
            seed=task.seed,
            require_protection=self._require_protection,
            private=self._private,
            seat=seat,
        )


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start `work` in a thread. Not in an executor's, for which Ctrl-C would have to wait."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _settle_on_a_core(job: int, jobs: int) -> None:
    """Tell the scheduler about this thread. Its suites and their workers follow it."""
    # Tests and worker take turns, which is quicker on one core.
    if hasattr(os, "sched_getaffinity") and jobs == usable_cores():
        with suppress(OSError):
            cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, {cores[job]})
    if hasattr(os, "SCHED_BATCH"):  # so that a worker's each reply does not interrupt it
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
