"""Requests and replies. Either side may ask, and may be asked in turn while it waits."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from grader.sandbox import wire
from grader.sandbox.handles import SPECIAL_METHODS
from grader.sandbox.mutables import check_unfolded_size, has_changed, refill, snapshot
from grader.sandbox.objects import SharedObjects, text_of
from grader.sandbox.values import Codec
from grader.sandbox.wire import Garbled, Unsendable

OPERATIONS: dict[str, Callable[..., Any]] = {
    "call": lambda function, args, kwargs: function(*args, **kwargs),
    "special": lambda target, name, args: SPECIAL_METHODS[name](target, *args),
    "getattr": getattr,
    "setattr": setattr,
    "delattr": delattr,
    # An object that equals a brand-new one equals everything, so its word is worth nothing.
    "equals": lambda one, other: bool(one == other) and not operator.eq(one, object()),
    "plain": lambda target: NotImplemented,
}


class Reply(NamedTuple):
    """The answer to one request. Changes to the arguments are not applied yet."""

    value: Any
    raised: bool
    changes: list[tuple[Any, Any]]
    remarks: Any
    shares: bool

    def finish(self) -> Any:
        """Apply the changes, then return the value or raise it."""
        self.apply_changes()
        if self.raised:
            raise self.value
        return self.value

    def apply_changes(self) -> None:
        """Change the caller's arguments as the other side changed its copies."""
        for target, contents in self.changes:
            refill(target, contents)
        if self.shares:
            check_unfolded_size([self.value, *(target for target, _ in self.changes)])


class Peer:
    """One end of the pipe. Each side supplies the transport and its own policy."""

    objects: SharedObjects
    operations = OPERATIONS
    most_sent: int | None = None
    most_received: int | None = None

    def send(self, frame: bytes) -> None:
        """Write one frame."""
        raise NotImplementedError

    def receive(self) -> tuple[list[Any], bytes]:
        """Read the next request or reply."""
        raise NotImplementedError

    def remarks(self, error: BaseException | None) -> Any:
        """Return JSON data to send along with a reply."""
        return None

    def exchange(self, operation: str, *payload: object) -> Reply:
        """Send a request, serve the other side meanwhile, and return the reply."""
        codec = Codec(self.objects)
        codec.start(most_bytes=self.most_sent)
        self.objects.asking = True
        try:
            trees = codec.encode_each((payload, tuple(self.objects.twins.values())))
            frame = self._pack(["ask", operation, trees], codec)
        except BaseException:
            self.objects.forget_descriptions()
            raise
        finally:
            self.objects.asking = False
        self.send(frame)
        while (received := self.receive())[0][0] == "ask":
            self.answer(*received)
        message, blob = received
        if message[0] == "unsendable":
            raise Unsendable(str(message[1])[:200])
        codec.start(blob, self.most_received)
        try:
            outcome, changed, tree, remarks, released = message
            self.objects.release(released)
            changes = []
            for number, contents in changed:
                target = codec.mutables[number]
                changes.append((target, codec.decode_contents(target, contents)))
            value = codec.decode(tree)
        except Unsendable:
            raise
        except Exception as error:
            raise Garbled from error
        if outcome == "raised" and not isinstance(value, BaseException):
            raise Garbled
        return Reply(value, outcome == "raised", changes, remarks, codec.shares)

    def answer(self, message: list[Any], blob: bytes) -> None:
        """Carry out one request and reply to it."""
        codec = Codec(self.objects)
        codec.start(blob, self.most_received)
        try:
            _, name, trees, released = message
            operation = self.operations[name]
            payload, _twins = codec.decode_each(trees)
            self.objects.release(released)
            if codec.shares and self.most_received:
                check_unfolded_size(payload)
        except Exception as error:
            raise Garbled from error
        before = [snapshot(value) for value in codec.mutables]
        failure = None
        try:
            result = operation(*payload)
        except BaseException as error:
            if self.must_stop(error):
                raise
            failure = result = error
        self.send(self._reply(codec, before, result, failure))

    def must_stop(self, error: BaseException) -> bool:
        """Say whether an exception ends the conversation instead of being its answer."""
        return False

    def _reply(
        self, codec: Codec, before: list[Any], result: Any, failure: BaseException | None
    ) -> bytes:
        remarks = self.remarks(failure)
        codec.start(most_bytes=self.most_sent)
        try:
            changed = [
                [number, codec.encode_contents(codec.mutables[number])]
                for number, earlier in enumerate(before)
                if has_changed(codec.mutables[number], earlier)
            ]
            outcome = "returned" if failure is None else "raised"
            return self._pack([outcome, changed, codec.encode(result), remarks], codec)
        except Unsendable as error:
            problem = str(error)
        except MemoryError:
            problem = "is too large to send within the memory limit"
        except Exception as error:
            problem = f"could not be read ({type(error).__name__}: {text_of(error)})"
        self.objects.forget_descriptions()
        return wire.pack(["unsendable", problem])

    def _pack(self, message: list[Any], codec: Codec) -> bytes:
        frame = wire.pack([*message, self.objects.released_keys()], codec.blob)
        if self.most_sent is not None and len(frame) > self.most_sent:
            raise wire.too_big(self.most_sent)
        return frame
