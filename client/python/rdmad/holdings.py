"""What a lossless reader holds, and when it tells the daemon otherwise."""

import itertools
import time
import weakref
from collections.abc import Callable

from .channel import Channel
from .frames import Held
from .pages import PageWatch
from .source import Source
from .v1.data_pb2 import Attachment
from .weak import WeakSet

# A reader that takes this long over a batch tells of its progress on the way, so that little is
# sent again if it crashes.
_LONGEST_SILENCE_SECONDS = 0.01

_ALL: "WeakSet[Holdings]" = WeakSet()


def with_kept_views(endpoint_id: int | None = None) -> list["Holdings"]:
    """Those of this process, for that endpoint or any."""
    return [holdings for holdings in _ALL
            if holdings._kept and endpoint_id in (None, holdings.endpoint_id)
            and not holdings.source.channel.is_inherited]


def is_in_use(channel: Channel) -> bool:
    """Whether a reader on it has frames that the program may still release."""
    return any(holdings.source.channel is channel and holdings._is_needed()
               for holdings in _ALL)


def _first_turn(attachment: Attachment) -> int:
    return 0 if attachment.member else attachment.first_sequence


class Holdings:
    """No view ever shows a slot that was given back.

    A view that is kept holds its slot, and the stream stays open for that after the reading has
    ended. Views may be dropped on any thread, so what happens then takes no lock.

    Frames are counted by their sequence numbers, but a member's in the order that it got them.
    """

    def __init__(self, source: Source, attachment: Attachment) -> None:
        self.endpoint_id, self.reader = attachment.endpoint_id, attachment.reader
        self.current: Held | None = None
        #: The frames below this have been given out, or skipped.
        self.taken_before = _first_turn(attachment)
        #: Whether the loop is waiting, so that nothing else would tell of a view's end.
        self.is_waiting = False
        #: Otherwise the frames that a member leaves are blamed for its end. None until that.
        self.leaves_in_order: bool | None = None
        # The first frame of each root that is in use: its turn, and its sequence number.
        self._kept: dict[int, tuple[int, int]] = {}
        self._keys = itertools.count()
        # What waits to be released by hand. One that is dropped without that is never released.
        self._lent: dict[int, Callable[[], Held | None]] = {}
        self._is_member = bool(attachment.member)
        self._open(source, attachment)
        _ALL.add(self)

    @classmethod
    def of(cls, source: Source, attachment: Attachment) -> "Holdings":
        """A named reader that attaches again goes on holding the views of its earlier loop."""
        for earlier in with_kept_views(attachment.endpoint_id):
            if earlier.reader == attachment.reader and earlier._is_closed and not attachment.member:
                earlier.taken_before = max(earlier._passed, attachment.first_sequence)
                replaced = earlier.source
                earlier._open(source, attachment)
                replaced.close()
                return earlier
        return cls(source, attachment)

    def _open(self, source: Source, attachment: Attachment) -> None:
        self._is_closed = False
        self._passed = self._told = _first_turn(attachment)
        self._tell_by = 0.0
        self.source = source

    def first_kept(self) -> int | None:
        return min((sequence for _, sequence in self._kept.copy().values()), default=None)

    def count_held(self) -> int:
        return self.taken_before - self._told

    def has_lent(self) -> bool:
        return bool(self._lent)

    def lend(self, held: Held) -> None:
        """It is held until its `release`, which may come after the loop's end."""
        self._lent[held._turn] = weakref.ref(held, lambda _: self._settle())
        held._on_release = self._take_back
        self.pass_before(self.taken_before)

    def _take_back(self, held: Held) -> None:
        self._keep_views(held, stay_readable=False)
        self._lent.pop(held._turn, None)
        self._settle()

    def move_past(self, held: Held, tell_now: bool = True) -> None:
        self._keep(held, stay_readable=False)
        self.pass_before(self.taken_before, tell_now)

    def pass_before(self, sequence: int, tell_now: bool = True) -> None:
        self._passed = sequence
        if tell_now or self._is_prompt() or time.monotonic() >= self._tell_by:
            self.tell()

    def put_off_telling(self) -> None:
        self._tell_by = time.monotonic() + _LONGEST_SILENCE_SECONDS

    def tell(self) -> None:
        # In the order in which a frame goes from one to the next.
        before = min([self._passed, *self._lent.copy(),
                      *(turn for turn, _ in self._kept.copy().values())])
        if before > self._told:
            self._told = before
            self.source.tell(release_before=before)
            self.put_off_telling()

    def give_up_lent(self) -> None:
        """For a reader that ends by an exception: they are not waited for."""
        for turn, reference in self._lent.copy().items():
            if (held := reference()) is not None:
                self._lent[turn] = lambda: None
                self._keep_views(held, stay_readable=True)

    def close(self) -> None:
        if self.current is not None:
            self._keep(self.current, stay_readable=True)
        self._is_closed = True
        self._settle()

    def _keep(self, held: Held, stay_readable: bool) -> None:
        self.current = None
        self._keep_views(held, stay_readable)

    def _is_prompt(self) -> bool:
        return self.source.tells_cheaply or self._is_member

    def _keep_views(self, held: Held, stay_readable: bool) -> None:
        if (root := held._let_go(stay_readable)) is not None:
            key = next(self._keys)
            self._kept[key] = held._turn, held._first
            weakref.finalize(root, self._drop, key, held._watch)

    def _drop(self, key: int, watch: PageWatch | None) -> None:
        if watch is not None:
            watch.end()
        del self._kept[key]
        if self.is_waiting or self._is_closed or self._is_prompt():
            self._settle()

    def _settle(self) -> None:
        self.tell()
        if self._is_closed and not self._is_needed():
            if self.count_held() and not self.leaves_in_order:
                self.source.note_failure()
            self.source.close()

    def _is_needed(self) -> bool:
        lent = self._lent.copy().values()
        return any(held() is not None for held in lent) or bool(self._kept)
