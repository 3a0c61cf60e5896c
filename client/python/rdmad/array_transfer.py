"""An array of any size, as messages. docs/links.md has the format."""

import ast
import dataclasses
import secrets
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import ArrayLike, NDArray

from .columns import Bytes, Integrity
from .errors import InvalidArgumentError
from .frames import Frame
from .losses import Losses

# The magic, the message's own immediate, and the length of the description.
_OPENING = struct.Struct("<8sII")
_MAGIC = b"RDMADNP1"
_LARGEST_PIECE_BYTES = 1 << 20
_LONGEST_DESCRIPTION_BYTES = 1 << 20
# Senders that share an endpoint may interleave their arrays.
_MOST_UNFINISHED = 64
_LONGEST_PAUSE_NS = 60 * 10**9


def _bytes_of(array: NDArray[Any]) -> Bytes:
    return array.reshape(-1).view(np.uint8) if array.nbytes else np.empty(0, np.uint8)


def _following(immediate: int) -> int:
    return (immediate + 1) % (1 << 32)


def _plain(descr: Any) -> Any:
    """Without the metadata, which may be any object."""
    if isinstance(descr, list):
        return [(name, _plain(kind), *shape) for name, kind, *shape in descr]
    return _plain(descr[0]) if isinstance(descr, tuple) else descr


def _describe(dtype: "np.dtype[Any]") -> Any:
    try:
        return _plain(dtype.descr) if dtype.names else dtype.str
    except ValueError:
        raise InvalidArgumentError("the array's fields overlap or are out of order; send "
                                   "numpy.lib.recfunctions.repack_fields(array)") from None


def messages_of(given: ArrayLike, most_bytes: int) -> Iterator[tuple[int, Any]]:
    """Each with its immediate."""
    array = np.asarray(given, order="C")
    if array.dtype.hasobject or isinstance(given, np.ma.MaskedArray):
        raise InvalidArgumentError("Python objects and masks are not bytes of an array; send "
                                   "numbers, text or records, and a mask as an array of its own")
    if most_bytes < _OPENING.size:
        raise InvalidArgumentError(f"the peer's slots have {most_bytes} bytes, and arrays need "
                                   f"{_OPENING.size}; create it with a larger slot_bytes")
    description = repr((_describe(array.dtype), array.shape)).encode()
    if len(description) > _LONGEST_DESCRIPTION_BYTES:
        raise InvalidArgumentError("the dtype has too many fields; send them as several arrays")
    immediate, step = secrets.randbits(32), min(most_bytes, _LARGEST_PIECE_BYTES)
    yield immediate, _OPENING.pack(_MAGIC, immediate, len(description))
    for part in (memoryview(description), _bytes_of(array).data):
        for start in range(0, len(part), step):
            yield (immediate := _following(immediate)), part[start:start + step]


@dataclasses.dataclass
class _Unfinished:
    #: What is left to fill: of the description, and then of the array.
    rest: Bytes
    description: Bytes
    array: NDArray[Any] | None = None
    grown_at_ns: int = 0


class Assembler:
    """It never gives an array that lacks a byte."""

    def __init__(self, losses: Losses) -> None:
        #: Those of the present loop. A named reader's next loop goes on with the same arrays.
        self.losses = losses
        # By the immediate that is next.
        self._unfinished: dict[int, _Unfinished] = {}
        self._next_stray: int | None = None

    def take(self, frame: Frame) -> NDArray[Any] | None:
        """Returns the array that this frame ends."""
        data, immediate = frame.data, frame.immediate or 0
        unfinished = self._unfinished.pop(immediate, None)
        if unfinished and len(data) <= len(unfinished.rest):
            unfinished.rest[:len(data)] = data
            unfinished.rest = unfinished.rest[len(data):]
        else:
            unfinished = self._begin(data, immediate)
        if (unfinished is None or frame.integrity is Integrity.DAMAGED
                or not self._describe(unfinished)):
            self._skip(frame)
            return None
        if not len(unfinished.rest):
            return unfinished.array
        unfinished.grown_at_ns = frame.receive_time_ns
        self._unfinished[_following(immediate)] = unfinished
        key, oldest = next(iter(self._unfinished.items()))
        if (len(self._unfinished) > _MOST_UNFINISHED
                or frame.receive_time_ns - oldest.grown_at_ns > _LONGEST_PAUSE_NS):
            del self._unfinished[key]
            self.losses.alarm("lost an array whose end has not come; did its sender die?")
        return None

    def end(self) -> None:
        """It never raises, which would cost the program an array that is whole."""
        if count := len(self._unfinished):
            self._unfinished = {}
            self.losses.alarm(f"lost {count} arrays whose ends had not come", may_raise=False)

    @staticmethod
    def _begin(data: Bytes, immediate: int) -> _Unfinished | None:
        if len(data) != _OPENING.size:
            return None
        magic, own, length = _OPENING.unpack(data.data)
        if (magic, own) != (_MAGIC, immediate) or length > _LONGEST_DESCRIPTION_BYTES:
            return None
        description = np.empty(length, np.uint8)
        return _Unfinished(description, description)

    @staticmethod
    def _describe(unfinished: _Unfinished) -> bool:
        """Makes the array once its description is whole. Returns False if that is none."""
        if unfinished.array is not None or len(unfinished.rest):
            return True
        try:
            descr, shape = ast.literal_eval(unfinished.description.tobytes().decode())
            dtype = descr_to_dtype(descr)  # type: ignore[no-untyped-call]
            # Its bytes would be taken for pointers.
            if dtype.hasobject:
                return False
            unfinished.array = np.empty(shape, dtype)
        except (ValueError, TypeError, SyntaxError, RecursionError):
            return False
        unfinished.rest = _bytes_of(unfinished.array)
        return True

    def _skip(self, frame: Frame) -> None:
        is_told = frame.immediate is not None and frame.immediate == self._next_stray
        self._next_stray = _following(frame.immediate or 0)
        if not is_told:
            self.losses.alarm(
                f"skipping from frame {frame.sequence} on what is no whole array: its start or a "
                "piece is lost, or it is not from send_array; to have every start, create the "
                "endpoint with a named reader")
