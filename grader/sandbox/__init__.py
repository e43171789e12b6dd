"""Run student code in another, confined process. Other packages import only this module.

| Folder | Runs in | Job |
|---|---|---|
| `client` | the tests' process | `StudentCode`, time limits, and what student code may touch |
| `wire` | both | Messages, and how values cross the pipe |
| `worker` | the student's process | Load a submission, and answer requests |
| `launch` | the tests' process and the fork server | Start and stop workers |
| `confinement` | the fork server and the worker | Linux's limits on files, memory and calls |

Each name is imported at its first use. So a worker never loads the client, and a launcher can start
before NumPy is imported.
"""

import ast
import functools
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.sandbox.client.calls import (
        Call,
        CallLog,
        CallRefused,
        NoAnswer,
        NotDefined,
        Step,
        WorkerEnded,
    )
    from grader.sandbox.client.connection import GARBLED, run_job
    from grader.sandbox.client.given_objects import ObjectStates
    from grader.sandbox.client.modules import StudentModules
    from grader.sandbox.client.permissions import student_used_an_attribute
    from grader.sandbox.client.settings import CallWrapper, Sandbox, own_modules, starting_files
    from grader.sandbox.client.student_code import StudentCode
    from grader.sandbox.client.time_budget import OutOfTime, TimeBudget, cpu_alarm
    from grader.sandbox.client.workers import Loaded
    from grader.sandbox.confinement.kernel import die_with_parent, guard_this_process
    from grader.sandbox.launch import start_launcher
    from grader.sandbox.launch.fork_server import ForkServer, start_server
    from grader.sandbox.launch.launcher import CAN_FORK, Launcher, LaunchSettings, remove_folder
    from grader.sandbox.wire.frames import ProtocolError, Unsendable
    from grader.sandbox.wire.messages import (
        CallFunction,
        DrawFigure,
        FindNames,
        GetAttribute,
        Load,
        LoadProblem,
        ReadFile,
        Reload,
        Request,
        RestoreNames,
        SetName,
        StartRecording,
        TakeRecord,
        TracebackLine,
        TryVersions,
        UseSpecialMethod,
        UseVersion,
    )
    from grader.sandbox.wire.object_copies import text_of
    from grader.sandbox.wire.owners import is_library_class
    from grader.sandbox.wire.peer import Response, Send
    from grader.sandbox.wire.pickles import SecretRandomState
    from grader.sandbox.wire.plain_data import cells_in, from_stored, plain_copy, to_stored
    from grader.sandbox.wire.proxies import origin_of, real_type
    from grader.sandbox.worker.figures import png_of
    from grader.sandbox.worker.importer import SubmissionImporter
    from grader.sandbox.worker.recorder import Record, Value, is_recorded, nodes_of, value_of
    from grader.sandbox.worker.stand_ins import IDLE_PACKAGES, idle_import, kernel_names
    from grader.sandbox.worker.surroundings import NoKeyboard, Prints


@functools.cache
def _homes() -> dict[str, str]:
    """Return the module of each name that is listed above."""
    homes = {}
    for node in ast.walk(ast.parse(Path(__file__).read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                homes[alias.name] = node.module
    return homes


def __getattr__(name: str) -> object:
    if name not in _homes():
        raise AttributeError(name)
    return getattr(importlib.import_module(_homes()[name]), name)
