"""What a process has decoded from stored rows, kept for as long as each row keeps its stamp."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class StampCache(Generic[T]):
    """One value for each key. Threads share the values, so treat them as read-only."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[str, T]] = {}
        self._decoding = threading.Lock()  # a crowd of readers decodes a new row once

    def get(self, key: Hashable, stamp: str, decode: Callable[[], T]) -> T:
        with self._decoding:
            kept = self._kept.get(key)
            if kept is None or kept[0] != stamp:
                kept = self._kept[key] = (stamp, decode())
            return kept[1]

    def put(self, key: Hashable, stamp: str, value: T) -> None:
        self._kept[key] = (stamp, value)

    def clear(self) -> None:
        self._kept.clear()
