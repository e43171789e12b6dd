"""One end of the pipe: send a request and wait for its reply, or answer the other side's.

The client and the worker are both a `Peer`. Each adds how bytes travel, and what it allows.

Arguments cross as copies, yet a test expects `sort(items)` to change its own `items`. So the side
that answers takes a snapshot of each container that it was sent, and its reply holds the new
contents of those that changed. The side that asked puts these into the originals:

    CallFunction("toy:sort", [], [["list", [2, 1]]])     the list is container number 0
    Reply(None, changes=[(0, [1, 2])])                   container 0 now holds 1 and 2
"""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.sandbox.wire import frames
from grader.sandbox.wire.changes import (
    check_unfolded_size,
    has_changed,
    plain_copy,
    refill,
    snapshot,
)
from grader.sandbox.wire.codec import Codec
from grader.sandbox.wire.exceptions import text_of
from grader.sandbox.wire.frames import Blob, ProtocolError, Unsendable
from grader.sandbox.wire.messages import CallOutput, CannotSend, Reply, Request
from grader.sandbox.wire.references import References


class Response(Struct):
    """What came of a request, in Python values."""

    value: Any
    raised: bool = False  # then `value` is the exception
    output: CallOutput | None = None
    notes: dict[str, Any] = {}
    values_before: Sequence[Any] | None = None  # a copy of the request's values, if they changed

    def result(self) -> Any:
        """Return the value, or raise it."""
        if self.raised:
            raise self.value
        return self.value


Send = Callable[[Request], Response]


class Peer:
    """What the two ends do alike."""

    references: References
    most_sent: int | None = None  # bytes in one frame; only the worker's are limited
    most_received: int | None = None

    def send(self, frame: list[Blob]) -> None:
        """Write one frame."""
        raise NotImplementedError

    def receive(self) -> tuple[Request | Reply | CannotSend, Blob]:
        """Read the next request or reply."""
        raise NotImplementedError

    def respond(self, request: Request) -> Response:
        """Carry out a request whose values have been decoded."""
        raise NotImplementedError

    def exchange(self, request: Request) -> Response:
        """Send a request, answer the other side's meanwhile, and return what came of it."""
        codec = Codec(self.references, self.most_sent)
        self.send(self.request_frame(request, codec))
        return self.await_response(request, codec)

    def request_frame(self, request: Request, codec: Codec) -> list[Blob]:
        """Encode a request."""
        references = self.references
        references.is_encoding_a_request = True
        try:
            encoded = replace(request, values=codec.encode_each(request.values))
            if request.notes:
                encoded.notes = {name: codec.encode(note) for name, note in request.notes.items()}
            if copies := references.support_copies.all_alive():
                encoded.support_copies = codec.encode_each(copies)
            encoded.released = references.take_released()
            return frames.pack(encoded, codec.blob, self.most_sent)
        except BaseException:
            references.describe_classes_again()
            raise
        finally:
            references.is_encoding_a_request = False

    def await_response(self, request: Request, codec: Codec) -> Response:
        """Answer the other side's requests until the reply comes. `codec` has encoded `request`."""
        message, blob = self.receive()
        while type(message) is not Reply:
            if isinstance(message, CannotSend):
                raise Unsendable(message.problem[:200])
            assert isinstance(message, Request)
            self.answer(message, blob)
            message, blob = self.receive()
        codec.restart(self.most_received, blob)
        response, changes = self._decode_reply(message, codec)
        if changes:
            response.values_before = plain_copy(tuple(request.values))
            for container, contents in changes:
                refill(container, contents)
        if codec.has_shared_parts:
            check_unfolded_size([response.value, *(container for container, _ in changes)])
        return response

    def answer(self, request: Request, blob: Blob) -> None:
        """Carry out one of the other side's requests, and reply to it."""
        codec = Codec(self.references, self.most_received, blob)
        try:
            request.values = codec.decode_each(request.values or [])
            if request.notes:
                request.notes = {name: codec.decode(note) for name, note in request.notes.items()}
            if request.support_copies:
                request.support_copies = codec.decode_each(request.support_copies)
            if request.released:
                self.references.release(request.released)
            if codec.has_shared_parts and self.most_received:
                check_unfolded_size(request.values)
        except Exception as error:
            raise ProtocolError from error
        snapshots = list(map(snapshot, codec.containers))
        response = self.respond(request)
        codec.restart(self.most_sent)
        self.send(self._reply_frame(response, codec, snapshots))

    def _reply_frame(self, response: Response, codec: Codec, snapshots: list[Any]) -> list[Blob]:
        try:
            # The other side decodes in this order too, so that both number containers alike.
            changes = []
            for number, before in enumerate(snapshots):
                if has_changed(codec.containers[number], before):
                    changes.append((number, codec.encode_contents(codec.containers[number])))
            reply = Reply(codec.encode(response.value), response.raised, changes, response.output)
            if response.notes:
                reply.notes = {name: codec.encode(note) for name, note in response.notes.items()}
            reply.released = self.references.take_released()
            return frames.pack(reply, codec.blob, self.most_sent)
        except Unsendable as error:
            problem = str(error)
        except MemoryError:
            problem = "is too large to send within the memory limit"
        except Exception as error:
            problem = f"could not be read ({type(error).__name__}: {text_of(error)})"
        self.references.describe_classes_again()
        return frames.pack(CannotSend(problem.encode(errors="backslashreplace").decode()))

    def _decode_reply(self, reply: Reply, codec: Codec) -> tuple[Response, list[tuple[Any, Any]]]:
        """Return the response, and each changed container with its new contents."""
        try:
            changes = []
            for number, contents in reply.changes:
                container = codec.containers[number]
                changes.append((container, codec.decode_contents(container, contents)))
            response = Response(codec.decode(reply.value), reply.raised, reply.output)
            if reply.notes:
                response.notes = {name: codec.decode(note) for name, note in reply.notes.items()}
            if reply.released:
                self.references.release(reply.released)
        except Unsendable:
            raise
        except Exception as error:
            raise ProtocolError from error
        if reply.raised and not isinstance(response.value, BaseException):
            raise ProtocolError
        return response, changes
