"""Tells a program that waits for frames that its own views are why none come."""

import gc

import grpc

from .channel import Channel
from .errors import KeptViewsError
from .holdings import with_kept_views
from .v1.control_pb2 import GetEndpointRequest

#: How long a loop waits before it looks. Another thread may be about to drop them.
PATIENCE_SECONDS = 2.0


def check_views(channel: Channel, name: str) -> None:
    """Raises if the sender is waiting for a view that this process keeps."""
    try:
        endpoint = channel.call(channel.control.GetEndpoint, GetEndpointRequest(name=name),
                                PATIENCE_SECONDS)
    except grpc.RpcError:
        return
    awaited = {(reader.name, endpoint.stats.frame_count - reader.pending_count)
               for reader in endpoint.readers if reader.blocking}
    if awaited:
        gc.collect()
    for holdings in with_kept_views(endpoint.id):
        if (holdings.reader, first := holdings.first_kept()) in awaited:
            raise KeptViewsError(
                f"no frame can arrive, because this program keeps a view of frame {first}, "
                "which holds its slot and all after it; drop it, keep a .copy() in its place, "
                "or leave out copy=False") from None
