"""A weak set that threads can share."""

import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class WeakSet(Generic[_Item]):
    """A loop over the standard one fails when another thread adds to it.

    A lock would not do, since finalizers and forked children use these too.
    """

    def __init__(self) -> None:
        self._items: weakref.WeakKeyDictionary[_Item, None] = weakref.WeakKeyDictionary()

    def add(self, item: _Item) -> None:
        self._items[item] = None

    def __iter__(self) -> Iterator[_Item]:
        references = self._items.keyrefs()
        return (item for reference in references if (item := reference()) is not None)
