"""Memory for copies of frames, which is used again once the program has dropped its array.

malloc gives large blocks back to the system, and then each page of the next one is a fault, which
costs several times as much as filling it.
"""

import collections
import weakref

import numpy as np
from numpy.typing import NDArray

# malloc keeps smaller blocks by itself.
_LEAST_BYTES = 128 << 10
_MOST_BYTES = 64 << 20
# A loop has the last batch while the next is copied, and batches differ in size.
_MOST_SPARE = 4


class Recycler:
    """For one thread, though its arrays may be dropped on any."""

    def __init__(self) -> None:
        self._spare: collections.deque[NDArray[np.uint8]] = collections.deque(maxlen=_MOST_SPARE)

    def array(self, size: int) -> NDArray[np.uint8]:
        """Like `np.empty`."""
        if not _LEAST_BYTES <= size <= _MOST_BYTES:
            return np.empty(size, np.uint8)
        block = self._block(size)
        # NumPy looks no further than an array over a buffer, so every view keeps `root` alive.
        root = np.frombuffer(block.data, np.uint8, size)
        weakref.finalize(root, _give_back, weakref.ref(self._spare), block).atexit = False
        return root

    def _block(self, size: int) -> NDArray[np.uint8]:
        for _ in range(len(self._spare)):
            block = self._spare.pop()
            # An array that is kept should not hold much more memory than its own.
            if size <= len(block) <= 2 * size:
                return block
            self._spare.appendleft(block)
        # Pages that are never touched cost nothing.
        return np.empty(1 << (size - 1).bit_length(), np.uint8)


def _give_back(spare: "weakref.ref[collections.deque[NDArray[np.uint8]]]",
               block: NDArray[np.uint8]) -> None:
    if (blocks := spare()) is not None:
        blocks.append(block)
