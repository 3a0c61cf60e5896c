"""Where a reader is to begin among the frames that have come."""

import datetime
import numbers
from typing import Literal

from .errors import InvalidArgumentError
from .v1.data_pb2 import SubscribeRequest

#: The oldest frame that is kept, a sequence number, a time, or so long ago.
Start = Literal["oldest"] | int | datetime.datetime | datetime.timedelta | None

_EPOCH = datetime.datetime.fromtimestamp(0, datetime.timezone.utc)


def start_of(start: Start) -> SubscribeRequest.Start | None:
    if start is None:
        return None
    place = SubscribeRequest.Start()
    if isinstance(start, datetime.datetime):
        # One without a zone is local, as datetime.now() gives it.
        since = start.astimezone() - _EPOCH
        place.time.FromMicroseconds(since // datetime.timedelta(microseconds=1))
    elif isinstance(start, datetime.timedelta):
        place.last_time.FromTimedelta(abs(start))
    elif start == "oldest":
        place.oldest = True
    elif (isinstance(start, numbers.Integral) and not isinstance(start, bool)
          and 0 <= int(start) < 1 << 64):
        place.sequence = int(start)
    else:
        raise InvalidArgumentError(
            f'start is {start!r}; give "oldest", a sequence number from 0, a datetime, or a '
            "timedelta for so long ago")
    return place
