"""Plain data as a JSON document, for the practice tables in a handout.

Handouts outlive releases, so the codec must go on reading every tag that is written here.
`tests/released/` holds such a document.
"""

import base64
from typing import Any

from grader.sandbox.wire.codec import Codec
from grader.sandbox.wire.library_values import LibraryValues


class _StoredCodec(Codec):
    """For Python's `json`, which can write any text and any float, unlike the wire's JSON."""

    __slots__ = ()

    def encode(self, value: Any) -> Any:
        if type(value) in (float, str):
            return value
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self.encode_named_tuple(value)
        return super().encode(value)


def to_stored(value: object) -> tuple[Any, str]:
    """Return JSON data and, as text, the arrays that it points into. May raise Unsendable."""
    codec = _StoredCodec(LibraryValues())
    tree = codec.encode(value)
    return tree, base64.b64encode(codec.blob).decode()


def from_stored(tree: Any, arrays: str) -> Any:
    """Return the value that `to_stored` was given. Any exception means that it is damaged."""
    return Codec(LibraryValues(), blob=base64.b64decode(arrays)).decode(tree)
