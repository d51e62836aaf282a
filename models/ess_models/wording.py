"""Small pieces of messages."""

from collections.abc import Iterable


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if words[most:] else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
