"""What all submissions to one assignment share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from grader.course.config import AssignmentConfig
from grader.course.stubs import Stub
from grader.sandbox.launch.launcher import Launcher
from grader.sandbox.wire.messages import Request
from grader.sandbox.wire.peer import Response, Send

if TYPE_CHECKING:
    from grader.sandbox.client.student_code import StudentCode


class CallWrapper(Protocol):
    """Adds to each request that a test makes, as adopted suites need. Others have none.

    It talks to its other half in the worker through `request.notes` and `response.notes`.
    """

    worker_module: str  # defines `worker_wrapper(worker)`, which returns that other half

    def around(self, request: Request, send: Send) -> Response:
        """Return the response to `request`, by way of `send`."""

    def forget_worker(self) -> None:
        """Note that the next request goes to a fresh worker."""


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    """How to run submissions to one assignment."""

    launcher: Launcher
    config: AssignmentConfig
    stubs: Mapping[str, Stub]  # by module
    provided: Mapping[str, bytes]  # the files of support modules and public data
    aliases: Mapping[str, str] = field(default_factory=dict)  # `src.hw`: the student's `hw`
    wrappers: Sequence[Callable[["StudentCode"], CallWrapper]] = ()  # makers, the outermost first
