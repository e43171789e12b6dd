"""One end of the pipe: send a request and wait for its reply, or answer the other side's.

The client and the worker are both a `Peer`. Each adds how bytes travel, and what it allows.

Arguments cross as copies, yet a test expects `sort(items)` to change its own `items`. So the side
that answers takes a snapshot of each container that it was sent, and its reply holds the new
contents of those that changed. The side that asked puts these into the originals:

    CallFunction("toy:sort", [], [["list", [2, 1]]])     the list is container number 0
    Reply(None, changes=[(0, [1, 2])])                   container 0 now holds 1 and 2

A message that holds only numbers and the like needs no codec, and then none is made.
"""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.sandbox.wire import frames
from grader.sandbox.wire.changes import has_changed, plain_copy, refill, snapshot
from grader.sandbox.wire.codec import Codec
from grader.sandbox.wire.exceptions import text_of
from grader.sandbox.wire.flat_values import are_decoded, is_json
from grader.sandbox.wire.frames import Blob, ProtocolError, Unsendable, UnsendableArgument
from grader.sandbox.wire.messages import CallOutput, CannotSend, Reply, Request
from grader.sandbox.wire.references import References
from grader.sandbox.wire.shared_parts import check_unfolded_size


class Response(Struct):
    """What came of a request, in Python values."""

    value: Any
    raised: bool = False  # then `value` is the exception
    output: CallOutput | None = None
    notes: dict[str, Any] = {}
    values_before: Sequence[Any] | None = None  # a copy of the request's values, if they changed
    same_methods: Sequence[int] = ()  # only the worker sets this; see `worker/methods.py`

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
        references, codec = self.references, None
        request.released = references.take_released()
        if request.notes or references.support_copies.were_made or not is_json(request.values):
            codec = Codec(references, self.most_sent)
            self.send(self.request_frame(request, codec))
        else:
            self.send(frames.pack(request, b"", self.most_sent))
        return self.await_response(request, codec)

    def await_response(self, request: Request, codec: Codec | None) -> Response:
        """Wait for the reply to a request that has been sent, and was encoded by `codec`."""
        references = self.references
        reply, blob = self.receive()
        while type(reply) is not Reply:
            if isinstance(reply, CannotSend):
                raise Unsendable(reply.problem[:200])
            assert isinstance(reply, Request)
            self.answer(reply, blob)
            reply, blob = self.receive()
        if reply.raised or reply.changes or reply.notes or not are_decoded((reply.value,)):
            codec = codec or Codec(references)
            codec.restart(self.most_received, blob)
            response = self._decode_reply(reply, codec, request)
        else:
            response = Response(reply.value, False, reply.output)
        if reply.released:
            references.release(reply.released)
        return response

    def answer(self, request: Request, blob: Blob) -> None:
        """Carry out one of the other side's requests, and reply to it."""
        references, codec, snapshots = self.references, None, []
        if request.notes or request.support_copies or not are_decoded(request.values):
            codec = Codec(references, self.most_received, blob)
            self._decode_request(request, codec)
            snapshots = [snapshot(each, codec.cells.get(id(each))) for each in codec.containers]
        if request.released:
            references.release(request.released)
        response = self.respond(request)
        reply, blob = Reply(response.value, response.raised, (), response.output), b""
        reply.same_methods = response.same_methods
        try:
            if snapshots or response.notes or not is_json((response.value,)):
                codec = codec or Codec(references)
                codec.restart(self.most_sent)
                self._encode_reply(reply, response, codec, snapshots)
                blob = codec.blob
            reply.released = references.take_released()
            frame = frames.pack(reply, blob, self.most_sent)
        except Exception as error:
            references.describe_classes_again()
            frame = frames.pack(CannotSend(_why_unsendable(error)))
        self.send(frame)

    def request_frame(self, request: Request, codec: Codec) -> list[Blob]:
        """Encode a request."""
        references = self.references
        references.is_encoding_a_request = True
        try:
            encoded = replace(request, values=codec.encode_each(request.values))
            if request.notes:
                encoded.notes = {name: codec.encode(note) for name, note in request.notes.items()}
            if references.support_copies.were_made:
                encoded.support_copies = codec.encode_each(references.support_copies.all_alive())
            return frames.pack(encoded, codec.blob, self.most_sent)
        except BaseException as error:
            references.describe_classes_again()
            if isinstance(error, Unsendable):
                raise UnsendableArgument(*error.args) from None
            raise
        finally:
            references.is_encoding_a_request = False

    def _decode_request(self, request: Request, codec: Codec) -> None:
        try:
            request.values = codec.decode_each(request.values)
            if request.notes:
                request.notes = {name: codec.decode(note) for name, note in request.notes.items()}
            if request.support_copies:
                request.support_copies = codec.decode_each(request.support_copies)
            if codec.has_shared_parts and self.most_received:
                check_unfolded_size(request.values)
        except Exception as error:
            raise ProtocolError from error

    def _encode_reply(
        self, reply: Reply, response: Response, codec: Codec, snapshots: list[Any]
    ) -> None:
        # The other side decodes in this order too, so that both number containers alike.
        changes = reply.changes = []
        for number, before in enumerate(snapshots):
            if has_changed(codec.containers[number], before):
                changes.append((number, codec.encode_contents(codec.containers[number])))
        reply.value = codec.encode(response.value)
        if response.notes:
            reply.notes = {name: codec.encode(note) for name, note in response.notes.items()}

    def _decode_reply(self, reply: Reply, codec: Codec, request: Request) -> Response:
        try:
            changes = []
            for number, contents in reply.changes:
                container = codec.containers[number]
                changes.append((container, codec.decode_contents(container, contents)))
            response = Response(codec.decode(reply.value), reply.raised, reply.output)
            if reply.notes:
                response.notes = {name: codec.decode(note) for name, note in reply.notes.items()}
        except Unsendable:
            raise
        except Exception as error:
            raise ProtocolError from error
        if reply.raised and not isinstance(response.value, BaseException):
            raise ProtocolError
        if changes:
            response.values_before = plain_copy(tuple(request.values))
            for container, contents in changes:
                refill(container, contents)
        if codec.has_shared_parts:
            check_unfolded_size([response.value, *(container for container, _ in changes)])
        return response


def _why_unsendable(error: Exception) -> str:
    if isinstance(error, Unsendable):
        return str(error)
    if isinstance(error, MemoryError):
        return "is too large to send within the memory limit"
    problem = f"could not be read ({type(error).__name__}: {text_of(error)})"
    return problem.encode(errors="backslashreplace").decode()
