"""Where the host starts: the trusted process that holds pytest, the tests and the reference.

This module is light. It starts the launcher of workers first, so that the fork server imports NumPy
while `serve.py` is being imported here.
"""

import importlib
import os
import tempfile

from grader.course.assignment import Assignment
from grader.grading.host_messages import SuiteRequest
from grader.grading.host_pipe import HostPipe
from grader.sandbox import Launcher, LaunchSettings, start_launcher


def main() -> None:
    """Collect the suite that standard input names, then answer requests until that closes."""
    pipe = HostPipe()
    importlib.import_module("pytest")  # while the command is still reading the course
    request: SuiteRequest | None = pipe.receive()
    if request is None:  # the command failed before it had a suite for us
        return
    launcher = None
    try:
        launcher = _start_launcher(request.assignment)
        from grader.grading.serve import serve

        serve(request, launcher, pipe)
    except BaseException as error:
        pipe.send_error(error)
    if launcher:
        launcher.close()
    os._exit(0)


def _start_launcher(assignment: Assignment) -> Launcher:
    course = assignment.course
    secrets = [course / "solutions", course / ".git"] if course else []
    settings = LaunchSettings(
        packages=assignment.config.imports,
        limits=assignment.config.limits,
        secrets=[str(path) for path in secrets if path.exists()],
        scratch=os.path.realpath(tempfile.mkdtemp(prefix="priorgrade-")),
    )
    return start_launcher(settings)
