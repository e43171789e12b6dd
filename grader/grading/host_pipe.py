"""The host's end of the pipe to its `Suite`."""

import contextlib
import io
import os
import pickle
import traceback
from typing import Any

from grader.errors import GraderError, InputError, machine_fault


class HostPipe:
    """Takes over standard input and output, so that nothing a test prints can get into them."""

    def __init__(self) -> None:
        self._requests = io.BufferedReader(io.FileIO(os.dup(0)))
        self._answers = os.fdopen(os.dup(1), "wb")
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)

    def fileno(self) -> int:
        """Return the descriptor that hangs up when the `Suite` has gone."""
        return self._requests.fileno()

    def receive(self) -> Any:
        """Return the next request, or None if the `Suite` has gone."""
        try:
            return pickle.load(self._requests)
        except (EOFError, pickle.UnpicklingError):
            return None

    def send(self, answer: object) -> None:
        """Answer the latest request."""
        self._answers.write(pickle.dumps(answer))
        self._answers.flush()

    def send_error(self, error: BaseException) -> None:
        """Answer with an error that staff can read."""
        if isinstance(error, OSError):
            error = machine_fault(error)
        elif not isinstance(error, InputError | GraderError):
            error = GraderError("".join(traceback.format_exception(error)))
        with contextlib.suppress(OSError):
            self.send(error)
