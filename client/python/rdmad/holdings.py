"""What a lossless reader holds, and when it tells the daemon otherwise."""

import collections
import time
import warnings
import weakref
from typing import NamedTuple

from .frames import Bytes, Held
from .memory import Memory, Slots, SlotsFile
from .stream import Stream

# A reader that takes this long over a batch tells of its progress on the way, so that little is
# sent again if it crashes.
_LONGEST_SILENCE_SECONDS = 0.01


class _Kept(NamedTuple):
    """Frames that the loop has moved past, while an array still shows them."""

    first: int
    root: "weakref.ref[Bytes]"
    memory: Memory
    spans: list[tuple[int, int]]


class Holdings:
    """No array ever shows a slot that was given back.

    An array that is kept holds its slot. If that would stop the sender, its pages are copied from
    under it first.
    """

    def __init__(self, stream: Stream, slots: SlotsFile | None, slot_count: int) -> None:
        self._stream = stream
        self._slots = slots
        self._slot_count = slot_count
        self.current: Held | None = None
        self._kept: collections.deque[_Kept] = collections.deque()
        self._passed = self._told = 0
        self._tell_by = 0.0

    def move_past(self, held: Held, tell_now: bool = True) -> None:
        memory, root = held._memory, held._let_go()
        if root and isinstance(memory, Slots):
            self._kept.append(_Kept(held._first, root, memory, held._spans()))
        self.current = None
        self._passed = held._last + 1
        if tell_now or time.monotonic() >= self._tell_by:
            self._tell()

    def prepare_to_wait(self, end_sequence: int) -> None:
        """`end_sequence` is how far the daemon has got in the ring, as far as is known."""
        self._tell()
        if self._slots and self._kept and end_sequence - self._kept[0].first > self._slot_count / 2:
            self._slots.map_again()
            self.freeze_kept()

    def put_off_telling(self) -> None:
        self._tell_by = time.monotonic() + _LONGEST_SILENCE_SECONDS

    def freeze_kept(self) -> None:
        in_use = [kept for kept in self._kept if kept.root() is not None]
        for kept in in_use:
            kept.memory.freeze(kept.spans)
        too_late = in_use and self._slots and self._slots.mapping.oldest() > in_use[0].first
        self._kept.clear()
        self._tell()
        if too_late:
            warnings.warn(f"the arrays kept from frame {in_use[0].first} on may have been "
                          "overwritten, because the reader was deleted or taken over",
                          RuntimeWarning)

    def close(self) -> None:
        if (current := self.current) is not None:
            if not current._outlive_stream() and self._slots:
                memory, root = current._memory, current._let_go()
                if root and memory:
                    self._kept.append(_Kept(current._first, root, memory, []))
            self.current = None
        try:
            self.freeze_kept()
        finally:
            self._stream.close()
            if self._slots:
                self._slots.close()

    def _tell(self) -> None:
        while self._kept and self._kept[0].root() is None:
            self._kept.popleft()
        before = self._kept[0].first if self._kept else self._passed
        if before > self._told:
            self._told = before
            self._stream.tell(release_before=before)
            self.put_off_telling()
