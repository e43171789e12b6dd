"""Grade submissions on this machine, several at a time."""

import os
import threading
import time
import traceback
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from queue import SimpleQueue

from msgspec import Struct

from grader.batch.homework_order import Done, Task, Work, joined_results, tasks
from grader.course.assignment import Assignment
from grader.errors import GraderError, InputError
from grader.grading.suite import Suite
from grader.processes import usable_cores
from grader.reports.files import warm_up
from grader.results.model import Result

_Finished = tuple[Task, Result]


class Grading(Struct, frozen=True):
    """What every job is told."""

    assignment: Assignment
    seed: str
    require_protection: bool


def fault(assignment: Assignment, error: BaseException) -> Result:
    """Return the result for a submission on which we failed, so that the others go on."""
    reason = str(error)
    if not isinstance(error, GraderError):
        detail = "".join(traceback.format_exception_only(error)).strip()
        reason = f"The grader failed while it graded this submission ({detail})."
    return Result(
        assignment=assignment.name,
        title=assignment.config.title,
        status="grader_fault",
        fault=reason,
    )


def grade_here(work: Iterable[Work], grading: Grading, jobs: int) -> Generator[Done, None, None]:
    """Yield results as they come."""
    with closing(_share_out(tasks(work, grading.assignment), grading, jobs)) as finished:
        yield from joined_results(finished, grading.assignment)


def _share_out(
    work: Iterable[Task], grading: Grading, jobs: int
) -> Generator[_Finished, None, None]:
    """Keep the jobs busy, taking only a few tasks ahead."""
    waiting: SimpleQueue[Task | None] = SimpleQueue()
    finished: SimpleQueue[_Finished | Exception] = SimpleQueue()
    stop = threading.Event()
    threads: list[threading.Thread] = []
    pending = 0
    try:
        for item in work:
            waiting.put(item)
            pending += 1
            if len(threads) < jobs:  # so a rerun with nothing to grade starts no suite
                arguments = (grading, waiting, finished, stop, _core_for(len(threads), jobs))
                threads.append(threading.Thread(target=_job, args=arguments, daemon=True))
                threads[-1].start()
                if len(threads) == jobs:
                    warm_up(grading.assignment.course)
            while pending > 2 * jobs or not finished.empty():
                pending -= 1
                yield _next_result(finished)
        for _ in range(pending):
            yield _next_result(finished)
    finally:
        stop.set()
        for _ in threads:
            waiting.put(None)
        # A job that is still in a slow submission is left; its processes end when we do.
        deadline = time.monotonic() + 2
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


def _core_for(job: int, jobs: int) -> int | None:
    """Give each job a core if they match: tests and worker take turns quicker on one."""
    if not hasattr(os, "sched_getaffinity") or jobs != usable_cores():
        return None
    return sorted(os.sched_getaffinity(0))[job]


def _next_result(finished: SimpleQueue[_Finished | Exception]) -> _Finished:
    outcome = finished.get()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _job(
    grading: Grading,
    waiting: SimpleQueue[Task | None],
    finished: SimpleQueue[_Finished | Exception],
    stop: threading.Event,
    core: int | None,
) -> None:
    if core is not None:
        with suppress(OSError):
            os.sched_setaffinity(0, {core})  # this thread's, which its processes inherit
    seed, protected = grading.seed, grading.require_protection
    suites: dict[str, Suite] = {}  # a closed one keeps what it has learnt about the reference
    running = None
    try:
        while (task := waiting.get()) and not stop.is_set():
            name = task.part.name
            if running and running is not suites.get(name):
                running.close()
            if name not in suites:
                suites[name] = Suite(task.part, seed=seed, require_protection=protected)
            running = suites[name]
            try:
                finished.put((task, running.grade(task.submission)))
            except InputError:
                raise
            except Exception as error:
                finished.put((task, fault(task.part, error)))
                del suites[name]  # the next submission gets a new one
    except Exception as error:
        finished.put(error)
    finally:
        if running:
            running.close()
