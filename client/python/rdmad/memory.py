"""Where a frame's bytes are: in the daemon's slots, or in a copy."""

import ctypes
import mmap
import os
import stat
import weakref
from collections.abc import Iterable

import numpy as np

from .v1.data_pb2 import Attachment

_TRAILER_BYTES = 16

# The mmap module would hold a descriptor for each mapping, and arrays may keep many alive.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t] + [ctypes.c_int] * 3 + [ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_MAP_FAILED = ctypes.c_void_p(-1).value


def map_file(descriptor: int, size: int, protection: int, flags: int) -> memoryview:
    """The mapping lasts as long as any view of it."""
    address = _libc.mmap(None, size, protection, flags, descriptor, 0)
    if address == _MAP_FAILED:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    owner = (ctypes.c_ubyte * size).from_address(address)
    weakref.finalize(owner, _libc.munmap, address, size).atexit = False
    return memoryview(owner).cast("B")


class Memory:
    """Bytes of this process's own."""

    def __init__(self, content: bytes | memoryview) -> None:
        self.view = memoryview(content).toreadonly()

    def oldest(self) -> int:
        """The frames below this may have been overwritten."""
        return 0

    def freeze(self, spans: Iterable[tuple[int, int]]) -> None:
        """Makes these (offset, length) stay as they are."""


class Slots(Memory):
    """One mapping of the slots.

    It is private: Linux shows the daemon's writes in a page until this process writes to it.
    """

    def __init__(self, descriptor: int, trailer_offset: int) -> None:
        whole = map_file(descriptor, trailer_offset + _TRAILER_BYTES,
                         mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE)
        super().__init__(whole[:trailer_offset])
        self._writable = np.frombuffer(whole, np.uint8)
        self._trailer = whole[trailer_offset:].cast("Q")

    def endpoint_id(self) -> int:
        return self._trailer[0]

    def oldest(self) -> int:
        return self._trailer[1]

    def freeze(self, spans: Iterable[tuple[int, int]]) -> None:
        """Other slots on those pages freeze too, so new frames need a new mapping."""
        for offset, length in spans:
            first_bytes = self._writable[offset - offset % mmap.PAGESIZE:offset + length:
                                         mmap.PAGESIZE]
            first_bytes[:] = first_bytes.copy()


class SlotsFile:
    """Raises OSError unless the daemon is on this host, and shares its files with this user."""

    def __init__(self, attachment: Attachment) -> None:
        self._descriptor = os.open(attachment.slots_path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        self.close = weakref.finalize(self, os.close, self._descriptor)
        self.close.atexit = False
        self._trailer_offset = attachment.trailer_offset_bytes
        info = os.fstat(self._descriptor)
        if not (stat.S_ISREG(info.st_mode) and info.st_size >= self._trailer_offset + _TRAILER_BYTES
                and self.map_again().endpoint_id() == attachment.endpoint_id):
            raise OSError("it is not this endpoint's file")

    def map_again(self) -> Slots:
        self.mapping = Slots(self._descriptor, self._trailer_offset)
        return self.mapping
