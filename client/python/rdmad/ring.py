"""Reads the daemon's ring, by way of the library behind <rdmad/reader.h>."""

import asyncio
import ctypes
import functools
import pathlib
import time
import weakref
from ctypes import (POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint8, c_uint64, c_void_p)
from typing import Any

import numpy as np

from .columns import Columns, Kind, absent
from .errors import AbortedError, UnavailableError
from .events import Certainty, Event, EventKind
from .source import Arrival, Silence
from .stream import Stream
from .v1.data_pb2 import FrameMetadata

_END = 1
_MOST_FRAMES = 1024
# A signal may go to another thread, and Python's handler runs only between two calls.
_LONGEST_CALL_SECONDS = 0.25
# The stream's end follows the socket's at once, unless the daemon hangs.
_STATUS_SECONDS = 30

_FRAME = np.dtype([("sequence", "u8"), ("lost_before", "u8"), ("data", "uintp"), ("offset", "u8"),
                   ("receive_time_ns", "i8"), ("length", "u4"), ("immediate", "u4"),
                   ("channel", "u2"), ("has_immediate", "?"), ("kind", "u1"), ("integrity", "u1"),
                   ("overwritten", "?")], align=True)
_METADATA_FIELDS = [("seconds", "u8"), ("written_bytes", "u8"), ("nanoseconds", "u4"),
                    ("flags", "u4"), ("psn", "u4"), ("crc", "u4"), ("frame_number", "u4")]
_METADATA = np.dtype(_METADATA_FIELDS, align=True)
_SOURCE = np.dtype([("address", "V16"), ("port", "u2")])


class _Event(ctypes.Structure):
    _fields_ = [("sequence", c_uint64), ("time_ns", c_int64), ("lost_count", c_uint64),
                ("repeat_count", c_uint64), ("reason", c_char_p), ("text", c_char_p),
                ("kind", c_uint8), ("certainty", c_uint8)]


class _Batch(ctypes.Structure):
    _fields_ = [("frames", c_void_p), ("frame_count", c_size_t), ("metadata", c_void_p),
                ("sources", c_void_p), ("events", POINTER(_Event)), ("event_count", c_size_t),
                ("missed", c_uint64), ("end_sequence", c_uint64), ("image_records", c_void_p),
                ("image_record_bytes", c_size_t), ("repeated", c_int)]


@functools.cache
def library() -> Any:
    """None if the package was installed without a compiler."""
    path = pathlib.Path(__file__).with_name("_ring.abi3.so")
    if not path.exists():
        return None
    loaded = ctypes.CDLL(str(path))
    signatures: dict[str, tuple[Any, ...]] = {
        "rdmad_ring_open": (c_void_p, c_char_p, c_char_p, c_size_t),
        "rdmad_ring_note_missed": (None, c_void_p, c_uint64),
        "rdmad_ring_hang_up": (None, c_void_p),
        "rdmad_ring_keep_alive": (None, c_void_p),
        "rdmad_ring_has_hung": (c_int, c_void_p),
        "rdmad_reader_read": (c_int, c_void_p, POINTER(_Batch), c_size_t, c_int64),
        "rdmad_reader_release": (None, c_void_p, c_uint64),
        "rdmad_reader_prepare_to_wait": (c_int, c_void_p),
        "rdmad_reader_interrupt": (None, c_void_p),
        "rdmad_reader_close": (None, c_void_p),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def _table(address: int | None, count: int, dtype: "np.dtype[Any]") -> Any:
    return np.frombuffer(ctypes.string_at(address or 0, count * dtype.itemsize), dtype)


def _columns_of(batch: _Batch) -> tuple[Columns, Kind]:
    count = batch.frame_count
    frames = _table(batch.frames, count, _FRAME)
    metadata, addresses, ports = absent("O", count), absent("V16", count), absent("<u4", count)
    if batch.metadata:
        metadata = np.empty(count, np.object_)
        metadata[:] = [FrameMetadata(**{name: value for (name, _), value in
                                        zip(_METADATA_FIELDS, row)})
                       for row in _table(batch.metadata, count, _METADATA).tolist()]
    if batch.sources:
        sources = _table(batch.sources, count, _SOURCE)
        addresses, ports = sources["address"].copy(), sources["port"].astype(np.uint32)
    records = absent("V0", count)
    if batch.image_records:
        records = _table(batch.image_records, count, np.dtype(f"V{batch.image_record_bytes}"))
    return Columns(frames["sequence"].copy(), frames["offset"], frames["length"].copy(),
                   frames["immediate"].copy(), frames["has_immediate"].copy(),
                   frames["channel"].astype(np.uint32), frames["receive_time_ns"].copy(),
                   frames["integrity"].copy(), frames["overwritten"], metadata, addresses,
                   ports, records), Kind(int(frames["kind"][0]) if count else Kind.MESSAGE)


def _text_of(raw: bytes) -> str:
    return raw.decode("ascii", "backslashreplace")


def _event_of(raw: Any) -> Event:
    return Event(EventKind(raw.kind), raw.sequence, raw.time_ns, raw.lost_count,
                 Certainty(raw.certainty), raw.repeat_count, _text_of(raw.reason),
                 _text_of(raw.text))


class Ring:
    """`stream` brought the ticket, and is the lease. Raises OSError if that cannot be redeemed."""

    tells_cheaply = True

    def __init__(self, stream: Stream, ticket: str) -> None:
        self.channel, self._stream, self._library = stream.channel, stream, library()
        error = ctypes.create_string_buffer(4096)
        self._reader = self._library.rdmad_ring_open(ticket.encode(), error, len(error))
        if not self._reader:
            raise OSError(_text_of(error.value))
        # Views that are dropped on other threads release frames even after `close`.
        weakref.finalize(self, self._library.rdmad_reader_close, self._reader).atexit = False
        self._batch = _Batch()
        self._is_at_end = self._has_given_last = self._is_closed = False

    def receive(self, timeout: float | None) -> Arrival | None:
        if self._has_given_last:
            # That makes the daemon look at the cursor, and say how the log has ended.
            self._stream.tell()
            return self._end()
        batch = self._batch
        deadline = None if timeout is None else time.monotonic() + timeout
        while not (batch.frame_count or batch.event_count or batch.missed or self._is_at_end):
            if timeout is not None and timeout < 0:
                raise Silence
            seconds = _LONGEST_CALL_SECONDS if timeout is None else min(timeout,
                                                                        _LONGEST_CALL_SECONDS)
            status = self._library.rdmad_reader_read(self._reader, batch, _MOST_FRAMES,
                                                     int(seconds * 1e9))
            if status < 0:
                return self._fail()
            self._is_at_end = status == _END
            timeout = None if deadline is None else deadline - time.monotonic()
        events = [_event_of(batch.events[i]) for i in range(batch.event_count)]
        return Arrival(*_columns_of(batch), batch.missed, events, self._is_at_end,
                       batch.end_sequence, is_repeat=bool(batch.repeated))

    def acknowledge(self) -> None:
        self._batch.frame_count = self._batch.event_count = self._batch.missed = 0
        self._has_given_last = self._is_at_end

    async def await_news(self) -> None:
        descriptor = self._library.rdmad_reader_prepare_to_wait(self._reader)
        if descriptor < 0:
            return await asyncio.sleep(0)
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(descriptor)

    def tell(self, release_before: int = 0, overwritten_count: int = 0) -> None:
        if overwritten_count:
            self._library.rdmad_ring_note_missed(self._reader, overwritten_count)
        self._library.rdmad_reader_release(self._reader, release_before)

    def keep_alive(self) -> None:
        self._library.rdmad_ring_keep_alive(self._reader)

    def has_hung(self) -> bool:
        return bool(self._library.rdmad_ring_has_hung(self._reader))

    def note_failure(self) -> None:
        self._stream.note_failure()

    def close(self) -> None:
        self._is_closed = True
        self._library.rdmad_reader_interrupt(self._reader)
        self._stream.close()
        self._library.rdmad_ring_hang_up(self._reader)

    def _fail(self) -> Arrival | None:
        if self._is_closed:
            return None
        self._end()
        raise AbortedError("rdmad has ended this reader; attach again")

    def _end(self) -> Arrival | None:
        try:
            return self._stream.receive(_STATUS_SECONDS)
        except Silence:
            raise UnavailableError(
                f"no answer from rdmad at {self.channel.target}; check that it runs") from None
