"""What a lossless reader holds, and when it tells the daemon otherwise."""

import itertools
import time
import weakref

from .frames import Held
from .pages import PageWatch
from .source import Source
from .v1.data_pb2 import Attachment

# A reader that takes this long over a batch tells of its progress on the way, so that little is
# sent again if it crashes.
_LONGEST_SILENCE_SECONDS = 0.01

_ALL: "weakref.WeakSet[Holdings]" = weakref.WeakSet()


def with_kept_views(endpoint_id: int | None = None) -> list["Holdings"]:
    """Those of this process, for that endpoint or any."""
    return [holdings for holdings in list(_ALL)
            if holdings._kept and endpoint_id in (None, holdings.endpoint_id)
            and not holdings.source.channel.is_inherited]


class Holdings:
    """No view ever shows a slot that was given back.

    A view that is kept holds its slot, and the stream stays open for that after the reading has
    ended. Views may be dropped on any thread, so what happens then takes no lock.
    """

    def __init__(self, source: Source, attachment: Attachment) -> None:
        self.endpoint_id, self.reader = attachment.endpoint_id, attachment.reader
        self.current: Held | None = None
        #: The frames below this have been given out, or skipped.
        self.taken_before = attachment.first_sequence
        #: Whether the loop is waiting, so that nothing else would tell of a view's end.
        self.is_waiting = False
        # The first frame of each root that is in use.
        self._kept: dict[int, int] = {}
        self._keys = itertools.count()
        self._open(source, attachment)
        _ALL.add(self)

    @classmethod
    def of(cls, source: Source, attachment: Attachment) -> "Holdings":
        """A named reader that attaches again goes on holding the views of its earlier loop."""
        for earlier in with_kept_views(attachment.endpoint_id):
            if earlier.reader == attachment.reader and earlier._is_closed:
                earlier.taken_before = max(earlier._passed, attachment.first_sequence)
                replaced = earlier.source
                earlier._open(source, attachment)
                replaced.close()
                return earlier
        return cls(source, attachment)

    def _open(self, source: Source, attachment: Attachment) -> None:
        self._is_closed = False
        self._passed = self._told = attachment.first_sequence
        self._tell_by = 0.0
        self.source = source

    def first_kept(self) -> int | None:
        return min(self._kept.copy().values(), default=None)

    def move_past(self, held: Held, tell_now: bool = True) -> None:
        self._keep(held, stay_readable=False)
        self.pass_before(self.taken_before, tell_now)

    def pass_before(self, sequence: int, tell_now: bool = True) -> None:
        self._passed = sequence
        if tell_now or self.source.tells_cheaply or time.monotonic() >= self._tell_by:
            self.tell()

    def put_off_telling(self) -> None:
        self._tell_by = time.monotonic() + _LONGEST_SILENCE_SECONDS

    def tell(self) -> None:
        before = min([self._passed, *self._kept.copy().values()])
        if before > self._told:
            self._told = before
            self.source.tell(release_before=before)
            self.put_off_telling()

    def close(self) -> None:
        if self.current is not None:
            self._keep(self.current, stay_readable=True)
        self._is_closed = True
        self._settle()

    def _keep(self, held: Held, stay_readable: bool) -> None:
        self.current = None
        if (root := held._let_go(stay_readable)) is not None:
            key = next(self._keys)
            self._kept[key] = held._first
            weakref.finalize(root, self._drop, key, held._watch)

    def _drop(self, key: int, watch: PageWatch | None) -> None:
        if watch is not None:
            watch.end()
        del self._kept[key]
        if self.is_waiting or self._is_closed or self.source.tells_cheaply:
            self._settle()

    def _settle(self) -> None:
        self.tell()
        if self._is_closed and not self._kept:
            self.source.close()
