"""`StudentCode`: one submission, as the tests reach it.

Every use of student code goes through `StudentCode._attempt`, which returns its record, a `Call`:

    with StudentCode(sandbox, submission, TimeBudget(60)) as student:
        with student.charging("recall") as log:       # whose time this is
            call = student.attempt(FunctionName("metrics", "recall"), (matrix,))
            test_recall()                              # its proxies call `student.request`
        log.last                                       # the test's last call

A worker is started when one is first needed, and again after each crash. Whatever goes wrong on the
way becomes one of three things: the student's own exception; `NoAnswer`, which is the student's
fault too; or `GraderError`, which is ours and leaves the submission without a grade.
"""

import contextlib
import errno
import functools
import os
import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from grader.course.recipes import Recipe, answer_of
from grader.course.stubs import FunctionName, function_names
from grader.course.submission import Submission
from grader.errors import GraderError, machine_fault
from grader.sandbox.client.calls import (
    Call,
    CallLog,
    CallRefused,
    NoAnswer,
    NotDefined,
    WorkerEnded,
)
from grader.sandbox.client.connection import Connection
from grader.sandbox.client.histories import Histories
from grader.sandbox.client.loading import Loaded, load
from grader.sandbox.client.permissions import ClientReferences
from grader.sandbox.client.read_tables import ReadTables
from grader.sandbox.client.settings import Sandbox
from grader.sandbox.client.time_budget import TimeBudget
from grader.sandbox.client.work_folder import make_work_folder, own_modules
from grader.sandbox.wire.changes import plain_copy
from grader.sandbox.wire.frames import ProtocolError, Unsendable
from grader.sandbox.wire.kept_values import KeptValues
from grader.sandbox.wire.library_values import is_table
from grader.sandbox.wire.messages import (
    CallFunction,
    CallOutput,
    GetAttribute,
    GetModuleValue,
    Load,
    Reload,
    Request,
)
from grader.sandbox.wire.peer import Response, Send
from grader.sandbox.wire.proxies import FunctionProxy, Origin, Proxy, new_proxy, origin_of
from grader.sandbox.wire.references import LostObject

Case = tuple[tuple[Any, ...], tuple[Any, ...]]  # the arguments, and `Call.expected`

_MOST_AHEAD = 32  # cases
_QUICK_SECONDS = 0.25  # a function that has taken longer gains nothing from being sent ahead
_READING_REQUESTS = (CallFunction, GetAttribute, GetModuleValue)
_MOST_FAILED_CALLS = 100  # whose records are kept
_MOST_LINES = 8  # of a traceback


class StudentCode:
    """One submission behind the pipe."""

    def __init__(self, sandbox: Sandbox, submission: Submission, budget: TimeBudget) -> None:
        self.sandbox, self.submission, self.budget = sandbox, submission, budget
        self._own = own_modules(sandbox, submission)
        self._loaded: Loaded | None = None
        self._defined: set[str] = set()  # the keys of all that `_loaded` defines
        self._kept = KeptValues()
        self._connection: Connection | None = None
        self._depth = 0  # above 0 while student code is calling back into a test
        self._log = CallLog()
        self._histories = Histories()
        self._tables = ReadTables()
        self._failed: deque[Call] = deque(maxlen=_MOST_FAILED_CALLS)
        self._fault: GraderError | None = None  # kept, since a test may have caught it
        self._own_output: object = sys.stdout
        self._last_attribute: tuple[Origin | None, str] = (None, "")  # and its name in reports
        self._wrappers = [make(self) for make in sandbox.wrappers]

    def __enter__(self) -> "StudentCode":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop_worker()
        if self._fault:
            raise self._fault

    @property
    def own_modules(self) -> list[str]:
        """The submission's Python files that a worker can import, without `.py`."""
        return self._own

    @property
    def was_started(self) -> bool:
        """Whether anything has needed a worker so far."""
        return self._loaded is not None

    @property
    def loaded(self) -> Loaded:
        """What the first worker found in the files, before any test had given it anything."""
        if self._loaded is None:
            with contextlib.suppress(WorkerEnded):
                self._connect()
        assert self._loaded
        return self._loaded

    @contextlib.contextmanager
    def charging(self, function: str, log: CallLog | None = None) -> Iterator[CallLog]:
        """Charge the calls made within to a function's time, and collect them and all prints."""
        outer = self.budget.function, self._log, self._own_output
        self.budget.function, self._log = function, log or CallLog()
        self._own_output = printed = self._log.printed
        self._kept = KeptValues()  # what one test does to its copy must not reach the next
        self._tables = ReadTables()
        try:
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                yield self._log
        finally:
            self.budget.function, self._log, self._own_output = outer

    def is_captured(self, stream: object) -> bool:
        """Say whether `sys.stdout` or `sys.stderr` is one that the test has put in place."""
        return stream is not self._own_output

    def attempt(
        self, function: FunctionName, args: tuple[Any, ...], expected: tuple[Any, ...] = ()
    ) -> Call:
        """Call one of the stub's functions. What it raises is returned, in the record.

        A method's first argument is the `Recipe` for its object.
        """
        if function.method:
            call = self._attempt_method(function, args[0], args[1:])
        else:
            call = self._attempt(self.function(function), CallFunction(str(function), values=args))
        call.expected = expected
        return call

    def attempt_each(self, function: FunctionName, cases: Iterable[Case]) -> Iterator[Call]:
        """Do as `attempt` for each case, on copies of its arguments. The caller may stop early.

        Where that cannot change any result, several cases are sent before the first is answered,
        which spares both processes the taking of turns.
        """
        if function.method:  # each case takes several requests
            yield from (self.attempt(function, plain_copy(args), right) for args, right in cases)
            return
        proxy, key = self.function(function), str(function)
        waiting: deque[Case] = deque()  # taken from `cases`, and not yet attempted
        remaining = iter(cases)
        sent: deque[Request] = deque()

        def requests() -> Iterator[Request]:
            for index in range(_MOST_AHEAD):
                if index == len(waiting):
                    if (case := next(remaining, None)) is None:
                        return
                    waiting.append(case)
                yield CallFunction(key, values=plain_copy(waiting[index][0]))

        while True:
            if not (sent and self._is_next(sent[0])):
                sent = self._send_ahead(key, requests())
            request = sent.popleft() if sent else next(requests(), None)
            if request is None:
                return
            call = self._attempt(proxy, request)
            call.expected = waiting.popleft()[1]
            yield call

    def request(self, proxy: object, request: Request) -> Any:
        """Do what a proxy asks. Return the value, or raise the error."""
        if self._tables.held:
            self._tables.write_back()
        call = self._attempt(proxy, request)
        if call.error is not None:
            raise call.error
        if (
            type(request) is not CallFunction
            and is_table(type(call.value))
            and isinstance(request, GetAttribute | GetModuleValue)
        ):
            self._tables.keep(proxy, request.name, call.value)
        return call.value

    def module_value(self, module: str, name: str) -> Any:
        """Return `module.name`."""
        key = f"{module}:{name}"
        copy = self._kept.unchanged(key)
        request = GetModuleValue(f"{module}:", name, has_copy=copy is not None)
        call = self._attempt(self.module(module), request)
        if call.value is NotImplemented and copy is not None:
            return copy
        self._kept.keep(key, call.value)  # after an error too, which forgets the old copy
        if call.error is not None:
            raise call.error
        return call.value

    def reload(self, module: str) -> None:
        """Run one of the student's files again."""
        self.request(self.module(module), Reload(f"{module}:"))

    def function(self, function: FunctionName) -> Any:
        """Return the proxy for one of the stub's functions."""
        return new_proxy(FunctionProxy, Origin(str(function), self.request))

    def module(self, name: str) -> Any:
        """Return the proxy for a whole module."""
        return new_proxy(Proxy, Origin(f"{name}:", self.request))

    def call_that_raised(self, error: BaseException) -> Call | None:
        """Return the use of student code that raised `error`, or None if a test raised it."""
        return next((call for call in self._failed if call.error is error), None)

    def check_disk(self, error: BaseException) -> None:
        """Note a fault of ours if a test may have failed because the machine's disk is full."""
        launcher = self.sandbox.launcher
        no_space = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        if no_space and not self.call_that_raised(error):
            is_full = True
        elif "disk" in launcher.protections().layers:
            is_full = False
        else:  # student code can raise any error, so its word alone is not enough
            needed_mb = self.sandbox.config.limits.files_mb if no_space else 1
            is_full = shutil.disk_usage(launcher.scratch).free < needed_mb << 20
        if is_full:
            reason = os.strerror(errno.ENOSPC)
            self._fault = machine_fault(OSError(errno.ENOSPC, reason, launcher.scratch))

    def stop_worker(self) -> None:
        """End the worker. The next request starts a fresh one, in an empty folder."""
        connection, self._connection = self._connection, None
        if connection:
            for wrapper in self._wrappers:
                wrapper.forget_worker()
            connection.end("was stopped.")

    def _is_next(self, request: Request) -> bool:
        ahead = self._connection.sent_ahead if self._connection else None
        return bool(ahead and ahead[0][0] is request)

    def _send_ahead(self, key: str, requests: Iterator[Request]) -> deque[Request]:
        """Send the first requests together, if that is safe. Return those that were sent."""
        self._skip_replies()
        connection = self._connection
        if (
            connection is None
            or not connection.is_stateless
            or connection.references.has_borrowed()  # a case that nobody needs may end the worker
            or key not in self._defined
            or self._wrappers
            or self._depth
            or self.budget.spent() > _QUICK_SECONDS
        ):
            return deque()
        try:
            return deque(connection.send_ahead(requests))
        except WorkerEnded:
            self.stop_worker()
            return deque()

    def _skip_replies(self) -> None:
        try:
            if self._connection:
                self._connection.skip_replies()
        except (WorkerEnded, ProtocolError):  # in a case that no test has asked for
            self.stop_worker()

    def _attempt_method(self, method: FunctionName, recipe: Recipe, args: tuple[Any, ...]) -> Call:
        try:
            value = answer_of(self.function(method.owner), method.method, recipe, args)
        except (Exception, NoAnswer, SystemExit) as error:
            # With no record, the test could not call what it got, such as a list in place of `fit`.
            return self.call_that_raised(error) or Call(method.name, args, error=error)
        call = self._log.last or Call(method.name, args)
        call.value = value
        if recipe.attributes:
            call.read = ("", value)
        return call

    def _attempt(self, proxy: object, request: Request) -> Call:
        origin = origin_of(proxy)
        assert origin
        call = Call(self._name_in_reports(proxy, origin))
        try:
            if self._wrappers and self._depth == 0:
                send: Send = functools.partial(self._send, proxy, origin, call)
                for wrapper in reversed(self._wrappers):
                    send = functools.partial(wrapper.around, send=send)
                response = send(request)
            else:
                response = self._send(proxy, origin, call, request)
            call.value = response.result()
        except ProtocolError as error:  # in a wrapper's notes
            call.error = self._lose_worker(self._connect(), call, error)
        except BaseException as error:
            call.error = error
        if type(origin.key) is int or isinstance(call.value, Proxy):
            self._histories.note(origin, request, call)
        if call.error is not None:
            self._failed.append(call)
            if isinstance(call.error, GraderError):
                self._fault = self._fault or call.error
        if call.error is not None or type(request) is CallFunction:
            self._log.add(call)
        elif isinstance(request, GetAttribute) and (found := origin_of(call.value)):
            self._last_attribute = (found, f"{call.name}.{request.name}")
        elif call.step and call.step.kind == "get" and self._log.last:
            self._log.last.read = (call.step.name, call.value)
        return call

    def _name_in_reports(self, proxy: object, origin: Origin) -> str:
        if isinstance(origin.key, str):
            module, _, name = origin.key.partition(":")
            return name or module
        attribute, name = self._last_attribute
        return name if origin is attribute else type(proxy).__name__

    def _send(self, proxy: object, origin: Origin, call: Call, request: Request) -> Response:
        """Send a request within the limits, and add what the worker reports to `call`."""
        if type(request) is CallFunction:
            call.args, call.kwargs = request.arguments()
        if self._fault:
            raise self._fault
        self.budget.check()
        is_sent = False
        if (
            self._connection
            and self._connection.sent_ahead
            and not (is_sent := self._is_next(request))
        ):
            self._skip_replies()
        connection = self._connection or self._connect()
        if type(request) not in _READING_REQUESTS:
            connection.is_stateless = False
        if type(proxy) is FunctionProxy and origin.key not in self._defined:
            raise NotDefined(FunctionName.parse(str(origin.key)))
        if self._depth == 0:
            connection.clock.start()
        self._depth += 1
        try:
            connection.references.check_alive(origin)
            if is_sent:
                response = connection.await_response(*connection.sent_ahead.popleft())
            else:
                response = connection.exchange(request)
        except Unsendable as error:
            connection.references.describe_classes_again()
            raise CallRefused(f"The value that {call.name} gave back {error}.") from None
        except LostObject:
            message = "An object that this test needs was lost in an earlier crash."
            raise CallRefused(message) from None
        except BaseException as error:
            raise self._lose_worker(connection, call, error) from None
        finally:
            self._depth -= 1
            if self._depth == 0 and not connection.ending and (seconds := connection.clock.stop()):
                self.budget.charge(seconds)
        if response.values_before is not None and type(request) is CallFunction:
            call.args_after = call.args
            call.args, call.kwargs = replace(request, values=response.values_before).arguments()
        if response.output:
            self._take_output(call, response.output)
        return response

    def _lose_worker(
        self, connection: Connection, call: Call, error: BaseException
    ) -> BaseException:
        if isinstance(error, MemoryError):  # replies are limited, so the machine is short of it
            error = machine_fault(OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)))
        elif isinstance(error, Exception) and not isinstance(error, GraderError):
            # Whatever else a reply does to us is the sender's doing.
            error = connection.end("wrote to the grader's connection, which garbled its answer.")
        if connection is self._connection:
            self.stop_worker()
            self._log.lost_the_worker = True
            if isinstance(error, WorkerEnded) and error.timed_out:
                self.budget.add_time_out()
        if isinstance(error, WorkerEnded) and error.output:
            self._take_output(call, error.output)
        return error

    def _take_output(self, call: Call, output: CallOutput) -> None:
        call.printed = output.printed
        call.lines = [
            (file, line, function[:100], variables)
            for file, line, function, variables in output.lines[-_MOST_LINES:]
            if file.removesuffix(".py") in self._own
        ]
        if self.is_captured(sys.stdout):  # the test wants to see what was printed
            sys.stdout.write(output.printed)

    def _connect(self) -> Connection:
        if self._connection is None:
            self._histories = Histories()  # each worker numbers its objects anew
            try:
                self._connection, loaded = load(self._start_worker, self._load(), self._loaded)
            except OSError as error:
                raise machine_fault(error) from None
            if self._loaded is None:
                self._loaded = loaded
                self._defined = {
                    f"{m}:{name}" for m, names in loaded.names.items() for name in names
                }
            if self._connection is None:
                raise WorkerEnded(loaded.failure)
        return self._connection

    def _load(self) -> Load:
        config, stubs = self.sandbox.config, self.sandbox.stubs
        return Load(
            "",
            own=self._own,
            modules=[module for module in stubs if module in self._own],
            graded=[str(function) for function in function_names(stubs).values()],
            classes=[name for stub in stubs.values() for name in stub.classes],
            support=config.support,
            packages=config.imports,
            wrappers=[wrapper.worker_module for wrapper in self._wrappers],
            most_bytes=config.limits.reply_mb << 20,
        )

    def _start_worker(self) -> Connection:
        sandbox, config = self.sandbox, self.sandbox.config
        classes = {name: body for s in sandbox.stubs.values() for name, body in s.classes.items()}
        references = ClientReferences(
            self.request, config.support, config.imports, classes, config.limits.reply_mb << 20
        )
        modules = [wrapper.worker_module for wrapper in self._wrappers]
        process = sandbox.launcher.start(make_work_folder(sandbox, self.submission), modules)
        return Connection(process, references, config.limits)
