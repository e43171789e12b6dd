"""Time limits. Waiting for a busy machine counts against none of them."""

import contextlib
import functools
import signal
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from grader.course.config import Limits
from grader.sandbox.client.calls import CallRefused
from grader.sandbox.launch.launcher import CAN_FORK, LOOK_SECONDS, WorkerProcess

MOST_TIME_OUTS = 3
_STALE_SECONDS = 0.005


class CallClock:
    """Times one call at a time. The worker's clocks are read from outside, so it cannot lie.

    Reading the worker's CPU clock takes as long as a small call, so it is read only when the last
    reading is older than `_STALE_SECONDS`. Quick calls are thus charged in groups.
    """

    def __init__(self, process: WorkerProcess, limits: Limits) -> None:
        self._process, self._limits = process, limits
        self._cpu, self._read_at = process.cpu_seconds(), time.monotonic()
        self._uncharged = 0.0
        self.start()

    def start(self, cpu_limit: float | None = None) -> None:
        """Begin timing, with the assignment's limit unless another is given."""
        if time.monotonic() - self._read_at > _STALE_SECONDS:
            self._uncharged += self._cpu_since_last_reading()
        self._cpu_limit = cpu_limit or self._limits.cpu_seconds
        self._waited = 0.0
        self._queued_start: float | None = None

    def stop(self) -> float:
        """Return the seconds to charge now."""
        if time.monotonic() - self._read_at <= _STALE_SECONDS:
            return 0.0
        earlier, self._uncharged = self._uncharged, 0.0
        return earlier + max(self._cpu_since_last_reading(), self._wall_seconds())

    def _cpu_since_last_reading(self) -> float:
        before, self._cpu, self._read_at = self._cpu, self._process.cpu_seconds(), time.monotonic()
        return self._cpu - before

    def add_wait(self, seconds: float, calls: int = 1) -> str:
        """Count time spent waiting for the worker. Return which limit is passed now, if any."""
        self._waited += seconds
        if self._waited < LOOK_SECONDS and self._waited < self._cpu_limit:
            return ""
        if self._process.cpu_seconds() - self._cpu > calls * self._cpu_limit + _STALE_SECONDS:
            return self.too_slow()
        if self._wall_seconds() > self._limits.wall_seconds:
            return (
                f"was still waiting when the time limit of {self._limits.wall_seconds:g} s ran "
                "out. Does it sleep, or wait for something?"
            )
        return ""

    def too_slow(self) -> str:
        """Say that the limit on computing was passed."""
        return (
            f"went over the time limit of {self._cpu_limit:g} s of computing. "
            "Look for a loop that never ends, or for a quicker method."
        )

    def _wall_seconds(self) -> float:
        if self._waited < LOOK_SECONDS:
            return 0.0
        if self._queued_start is None:
            # Most calls end sooner, and never pay for this reading. We cannot tell how much of the
            # wait so far was for a core, so none of it counts.
            self._queued_start, self._waited = self._process.queued_seconds(), LOOK_SECONDS
        queued = self._process.queued_seconds() - self._queued_start
        return self._waited - LOOK_SECONDS - queued


class TimeBudget:
    """Each function's share of a submission's time, so that a slow one starves no other."""

    def __init__(self, share: float, classes: Mapping[str, str] | None = None) -> None:
        """`classes` gives the class of each method. Its methods have one share together."""
        self._share, self._classes = share, classes or {}
        self.function = ""  # which is being charged
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._time_outs: Counter[str] = Counter()

    def charge(self, seconds: float) -> None:
        """Add a call's time."""
        owner = self._classes.get(self.function, self.function)
        for name in {owner, *(name for name, its in self._classes.items() if its == owner)}:
            self._spent[name] += seconds

    def add_time_out(self) -> None:
        """Count a call that went over its own limit."""
        self._time_outs[self.function] += 1

    def forget_time_outs(self, function: str) -> None:
        """Let a function be called again, if it has time left."""
        del self._time_outs[function]

    def spent(self) -> float:
        """Return the seconds that the current function has used."""
        return self._spent[self.function]

    def has_time(self, function: str) -> bool:
        """Say whether anything is left of a function's share."""
        return self._spent[function] <= self._share

    def check(self) -> None:
        """Raise CallRefused if no more calls may be made."""
        if self._time_outs and self._time_outs[self.function] >= MOST_TIME_OUTS:
            raise CallRefused(
                f"Not run: this code went over the time limit {MOST_TIME_OUTS} times."
            )
        if self._spent[self.function] > self._share:
            raise CallRefused(
                f"Not run: this code has used up the {self._share:.3g} s that all its tests "
                "may take together. Make it faster."
            )


class OutOfTime(BaseException):
    """The test itself has computed for too long, as when an answer sends it into a loop."""


@contextlib.contextmanager
def cpu_alarm(seconds: float) -> Iterator[None]:
    """Raise OutOfTime once this process has computed for `seconds`, where the system can tell."""
    if not CAN_FORK:
        yield
        return
    _install_alarm()
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@functools.cache
def _install_alarm() -> None:
    def ring(*_: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGPROF, ring)
