"""The protocol of a job: one piece of work, in a worker of its own that may start programs.

The client sends one line, the request. The worker then sends these, one line of JSON each, and the
client believes none of them.
"""

from msgspec import Struct


class SendSignal(Struct, tag=True):
    """Signal one of the job's programs, or all of them if `pid` is 0. The worker itself may not."""

    pid: int
    signal: int


class Interrupted(Struct, tag=True):
    """The last message when time has run out."""

    lines: list[tuple[str, int, str]]  # whole path, line number and function; outermost first


class JobDone(Struct, tag=True):
    """What the job returned."""

    data: bytes


FromJob = SendSignal | Interrupted | JobDone
