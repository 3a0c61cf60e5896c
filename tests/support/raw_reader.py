"""A Subscribe client with nothing but the generated stubs, as one in another language would be."""

import mmap
import queue
import struct

from rdmad.v1 import data_pb2

from tests.support.harness import PATIENCE


class RawReader:
    def __init__(self, daemon, name, **fields):
        self._requests = queue.SimpleQueue()
        self.say(name=name, **fields)
        self.stream = daemon.data.Subscribe(iter(self._requests.get, None), timeout=10 * PATIENCE)
        self.attachment = next(self.stream).attachment
        with open(self.attachment.slots_path, "rb") as file:
            self.slots = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def say(self, **fields):
        self._requests.put(data_pb2.SubscribeRequest(**fields))

    def close_own_side(self):
        self._requests.put(None)

    def kill(self):
        self.stream.cancel()
        self.close_own_side()

    def trailer(self):
        """The endpoint's id, and its oldest intact frame."""
        return struct.unpack_from("=QQ", self.slots, self.attachment.trailer_offset_bytes)

    def take(self, wanted):
        """Reads at least `wanted` frames; returns (sequence, bytes in the slot) for each."""
        frames = []
        while len(frames) < wanted:
            batch = next(self.stream)
            frames += [(sequence, self.slots[offset:offset + length]) for sequence, offset, length
                       in zip(batch.sequences, batch.offsets_bytes, batch.lengths_bytes)]
        return frames
