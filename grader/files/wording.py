"""Counts and lists, as messages word them."""

from collections.abc import Sequence


def counted(count: float, noun: str) -> str:
    """Return `1 test` or `2 tests`."""
    return f"{count:.12g} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 5) -> str:
    """Name the first few, and count the rest."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
