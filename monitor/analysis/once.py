"""Work something out once for a challenge or an analysis, neither of which ever changes."""

import threading
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from cachetools import cached

Subject = TypeVar("Subject")
T = TypeVar("T")


def once_for_each(work_out: Callable[[Subject], T]) -> Callable[[Subject], T]:
    """Keep the result for as long as its subject lives. The result must not refer to the subject.

    A worker keeps its challenges between refits, so only the one that changed is worked out again.
    """
    return cached(WeakKeyDictionary(), key=lambda subject: subject, lock=threading.Lock())(work_out)
