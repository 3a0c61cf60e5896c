"""The daemon's API as blocking calls. The .proto files describe each field."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import grpc
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .array_transfer import Assembler, messages_of
from .channel import Channel
from .columns import Bytes
from .errors import (NO_ANSWER, FailedPreconditionError, InvalidArgumentError,
                     PermissionDeniedError, from_grpc)
from .fields import (Enum, Size, bytes_of, check_seconds, cleared_in, dtype_of, enum_of, fields_of,
                     many, profile_of)
from .frames import Batch, Frame
from .holdings import is_in_use
from .losses import OnLoss
from .memory import map_region, why_not_mapped
from .sender import Sender, ranges_of
from .start import Start, start_of
from .subscription import Manner, Payloads, Release, Subscription, whole_count
from .tls import Tls
from .v1 import control_pb2 as control
from .v1 import data_pb2
from .v1.device_pb2 import Device
from .v1.diagnosis_pb2 import Diagnosis
from .v1.endpoint_pb2 import Address, Endpoint
from .v1.image_pb2 import Image, MetadataLayout
from .v1.options_pb2 import Options
from .v1.reader_pb2 import Reader
from .v1.region_pb2 import Region
from .weak import WeakSet

DEFAULT_TARGET = "127.0.0.1:14791"

_Item = TypeVar("_Item")


class Client:
    """A connection to rdmad at "HOST", "HOST:PORT" or "unix:PATH". Thread-safe and fork-safe.

    With no `target` it is the variable RDMAD_SERVER, or else DEFAULT_TARGET.

    Calls raise `Error`, with the daemon's message. A `generation` makes a call fail unless the
    endpoint is still at it. `timeout` is the seconds for each call that waits only for the daemon.
    """

    def __init__(self, target: str | None = None, timeout: float = 120, *,
                 tls: Tls | None = None) -> None:
        check_seconds(timeout=timeout)
        if target is None:
            target = os.environ.get("RDMAD_SERVER") or DEFAULT_TARGET
        if target.lower().startswith(("http://", "https://", "grpc://", "tcp://")):
            raise InvalidArgumentError(f"{target!r} is not a gRPC address; write HOST or "
                                       f"HOST:PORT, like {DEFAULT_TARGET}, or unix:PATH")
        if target and (":" not in target or target.endswith("]")) and not target.isdigit():
            target += DEFAULT_TARGET[DEFAULT_TARGET.rindex(":"):]
        self.target = target
        self._timeout = timeout
        self._pems = None if tls is None or target.startswith("unix:") else tls.read()
        self._open = Channel(target, self._pems)
        self._subscriptions: WeakSet[Subscription] = WeakSet()
        self._assemblers: dict[tuple[int, str], Assembler] = {}
        weakref.finalize(self, _end_all, self._assemblers)

    @property
    def _channel(self) -> Channel:
        if self._open.is_inherited:
            self._open = Channel(self.target, self._pems)
            self._subscriptions = WeakSet()
        return self._open

    @property
    def _control(self) -> Any:
        return self._channel.control

    @property
    def _data(self) -> Any:
        return self._channel.data

    def close(self) -> None:
        for subscription in self._subscriptions:
            subscription.close()
        _end_all(self._assemblers)
        # Otherwise it closes when they have gone.
        if not is_in_use(self._open):
            self._open.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            for subscription in self._subscriptions:
                subscription._note_end(failure)
        self.close()

    def frames(self, name: str, *, count: int | None = None, reader: str = "", lossy: bool = False,
               channels: Iterable[int] = (), payloads: Payloads = "best", copy: bool = True,
               timeout: float | None = None, gather_time: float | None = None,
               generation: int = 0, on_loss: OnLoss = "warn",
               create_reader: bool = False, restart_timeout: float = 60,
               start: Start = None, group: str = "", release: Release = "auto",
               most_held: int = 0, hold_timeout: float | None = None) -> Iterator[Frame]:
        """Attaches at once, and gives frames until `count`, or until the endpoint is stopped.

        Each frame is released when the loop moves on. One that the loop is left at, by `break` or
        an exception, is not, so a named reader gets it again. See `subscribe` for the rest.
        """
        count = whole_count(count)
        subscription = self.subscribe(name, reader=reader, lossy=lossy, channels=channels,
                                      payloads=payloads, copy=copy, timeout=timeout,
                                      gather_time=gather_time, generation=generation,
                                      on_loss=on_loss, create_reader=create_reader,
                                      restart_timeout=restart_timeout, start=start, group=group,
                                      release=release, most_held=most_held,
                                      hold_timeout=hold_timeout)
        return _closing(subscription, subscription.frames(count))

    def batches(self, name: str, *, count: int | None = None, reader: str = "", lossy: bool = False,
                channels: Iterable[int] = (), payloads: Payloads = "best", copy: bool = True,
                timeout: float | None = None, gather_time: float = 0.05,
                generation: int = 0, on_loss: OnLoss = "warn",
                create_reader: bool = False, restart_timeout: float = 60,
                start: Start = None, group: str = "", release: Release = "auto",
                most_held: int = 0, hold_timeout: float | None = None) -> Iterator[Batch]:
        """The same for high rates: many frames at a time, as columns. `count` is in frames."""
        count = whole_count(count)
        subscription = self.subscribe(name, reader=reader, lossy=lossy, channels=channels,
                                      payloads=payloads, copy=copy, timeout=timeout,
                                      gather_time=gather_time, generation=generation,
                                      on_loss=on_loss, create_reader=create_reader,
                                      restart_timeout=restart_timeout, start=start, group=group,
                                      release=release, most_held=most_held,
                                      hold_timeout=hold_timeout)
        return _closing(subscription, subscription.batches(count))

    def subscribe(self, name: str, *, reader: str = "", lossy: bool = False,
                  channels: Iterable[int] = (), payloads: Payloads = "best", copy: bool = True,
                  timeout: float | None = None, gather_time: float | None = None,
                  generation: int = 0, on_loss: OnLoss = "warn",
                  create_reader: bool = False, restart_timeout: float = 60,
                  start: Start = None, group: str = "", release: Release = "auto",
                  most_held: int = 0, hold_timeout: float | None = None) -> Subscription:
        """Attaches a reader, which slows the sender rather than miss a frame.

        reader: a named reader, which keeps its frames when this process dies.
        lossy: skip frames instead of slowing the sender. They are always copies.
        channels: only these.
        payloads: by "shared" memory, in the "stream", whichever is "best", or "none".
        copy: False gives read-only views of shared memory. One that is kept holds its slot.
        timeout: seconds without a frame, after which reading raises DeadlineExceededError.
        gather_time: seconds that frames may wait, while they flow, to share a batch.
        on_loss: for lost frames and failures, "warn" with LossWarning, "raise" or "ignore".
        create_reader: make `reader` even if its name is nearly that of one with frames waiting.
        restart_timeout: seconds that a named reader waits for a daemon that has gone to come back.
        start: for a new reader, "oldest", a sequence number, a datetime, or a timedelta for so long
            ago. If frames from there on are gone, that is a loss.
        group: in place of `reader`, join this group, whose members each get some of the frames.
        release: "manual" holds each frame until its `release`, for work that is handed on.
        most_held: the most frames that a member holds, 64 by default.
        hold_timeout: seconds that a member may hold frames and release none, 30 by default.
        """
        check_seconds(timeout=timeout, gather_time=gather_time, restart_timeout=restart_timeout,
                      hold_timeout=hold_timeout)
        request = data_pb2.SubscribeRequest(name=name, lossless=not lossy, reader=reader,
                                            channels=channels, generation=generation,
                                            create_reader=create_reader, start=start_of(start),
                                            group=group, most_held_count=most_held)
        if hold_timeout is not None:
            request.hold_timeout.FromNanoseconds(round(min(hold_timeout, 1e9) * 1e9))
        channel = self._channel
        if gather_time is not None:
            request.gather_time.FromNanoseconds(round(min(gather_time, 1e9) * 1e9))
        # The daemon would end it anyway, but too late for its views to be kept safe.
        for earlier in self._subscriptions:
            if reader and (earlier._request.name, earlier._request.reader) == (name, reader):
                earlier.close()
        subscription = Subscription(
            channel, request, Manner(payloads, copy, timeout, on_loss, restart_timeout, release),
            self._timeout)
        self._subscriptions.add(subscription)
        return subscription

    def get_version(self) -> str:
        """The daemon's. This package's is `rdmad.__version__`."""
        return str(self._call(self._control.GetVersion, control.GetVersionRequest()).version)

    def list_devices(self) -> list[Device]:
        return list(self._call(self._control.ListDevices, control.ListDevicesRequest()).devices)

    def check_full_access(self) -> None:
        """Raises PermissionDeniedError unless this client has the full role."""
        self._call(self._control.CheckFullAccess, control.CheckFullAccessRequest())

    def diagnose(self, name: str = "") -> Diagnosis:
        """Why nothing arrives at an endpoint, or without a name what is wrong with its host."""
        found: Diagnosis = self._call(self._control.Diagnose, control.DiagnoseRequest(name=name))
        return found

    def create_endpoint(self, name: str, *, address: str = "", engine: Enum = None,
                        transport: Enum = None, slot_bytes: Size | None = None,
                        slot_count: int | None = None, readers: Iterable[str] = (),
                        groups: Iterable[str] = (),
                        profile: str | os.PathLike[str] = "",
                        parameters: Mapping[str, Size] | None = None,
                        dtype: DTypeLike = None, shape: int | Iterable[int] = (),
                        image: Image | Mapping[str, Any] | None = None,
                        metadata_layout: MetadataLayout | Mapping[str, Any] | None = None,
                        networks: Iterable[str] = (), route_to: str = "",
                        destinations: Iterable[str] = (), allowed_peers: Iterable[str] = (),
                        region: Region | Mapping[str, Any] | None = None,
                        options: Options | Mapping[str, Any] | None = None) -> Endpoint:
        """`engine` is "verbs" or "soft". `readers` and `groups` hold every frame from the first.

        In `options`, an enum may be its name in either case, and a duration a number of seconds.
        Any size may be text, like "8KiB". `profile` is a name or a YAML file, and the other
        arguments override it.
        """
        given = {"slot_bytes": slot_bytes, "slot_count": slot_count, "region": region,
                 "options": options, "image": image, "metadata_layout": metadata_layout}
        return self._endpoint_from(self._control.CreateEndpoint, control.CreateEndpointRequest(
            name=name, address=address, engine=enum_of(engine),
            transport=enum_of(transport), slot_bytes=bytes_of(slot_bytes or 0),
            slot_count=slot_count, readers=many(readers), networks=many(networks),
            groups=many(groups),
            route_to=route_to, destinations=many(destinations), **profile_of(profile),
            parameters={key: int(bytes_of(value)) for key, value in (parameters or {}).items()},
            cleared=cleared_in(given) if profile else (), dtype=dtype_of(dtype),
            shape=[shape] if isinstance(shape, int) else shape, image=fields_of(Image, image),
            metadata_layout=fields_of(MetadataLayout, metadata_layout),
            region=fields_of(Region, region), allowed_peers=many(allowed_peers),
            options=fields_of(Options, options)))

    def connect_endpoint(self, name: str, *, remote: Address | Mapping[str, Any] | None = None,
                         peer: str = "", peer_name: str = "", in_background: bool = False,
                         listen: str | None = None, dial: str | None = None, replace: bool = False,
                         generation: int = 0) -> Endpoint:
        """Connects to `remote`, or to an endpoint, by default `name`, of the rdmad at `peer`.

        `listen` and `dial` are "IP:PORT" for rdma_cm.
        """
        if sum(side is not None for side in (remote, peer or None, listen, dial)) > 1:
            raise TypeError("give only one of remote, peer, listen and dial")
        called = {"target": peer, "name": peer_name, "in_background": in_background}
        return self._endpoint_from(self._control.ConnectEndpoint, control.ConnectEndpointRequest(
            name=name, remote=fields_of(Address, remote), peer=called if peer else None,
            listen=listen, dial=dial, replace=replace, generation=generation))

    def get_endpoint(self, name: str, *, generation: int = 0, event_count: int = 0) -> Endpoint:
        return self._endpoint_from(self._control.GetEndpoint, control.GetEndpointRequest(
            name=name, generation=generation, event_count=event_count))

    def list_endpoints(self) -> list[Endpoint]:
        endpoints: list[Endpoint] = []
        request = control.ListEndpointsRequest()
        while True:
            page = self._call(self._control.ListEndpoints, request)
            endpoints += page.endpoints
            if not page.next_page_token:
                return endpoints
            request.page_token = page.next_page_token

    def watch_endpoints(self, name: str = "") -> Iterator[Endpoint]:
        """The endpoints as they are now, and then each again at every change."""
        responses = self._stream(self._control.WatchEndpoints,
                                 control.WatchEndpointsRequest(name=name))
        first = next(responses)
        return (endpoint for part in ([first], responses) for response in part
                for endpoint in response.endpoints)

    def reset_endpoint(self, name: str, *, generation: int = 0) -> Endpoint:
        return self._endpoint_from(self._control.ResetEndpoint, control.ResetEndpointRequest(
            name=name, generation=generation))

    def stop_endpoint(self, name: str, *, generation: int = 0) -> Endpoint:
        """Takes no more frames. Loops over them end after the last."""
        return self._endpoint_from(self._control.StopEndpoint, control.StopEndpointRequest(
            name=name, generation=generation))

    def delete_endpoint(self, name: str, *, force: bool = False, generation: int = 0) -> Endpoint:
        """Without `force`, refuses to discard frames that a lossless reader has not released."""
        return self._endpoint_from(self._control.DeleteEndpoint, control.DeleteEndpointRequest(
            name=name, force=force, generation=generation))

    def delete_reader(self, name: str, reader: str, *, force: bool = False,
                      generation: int = 0) -> Reader:
        last: Reader = self._call(self._control.DeleteReader, control.DeleteReaderRequest(
            name=name, reader=reader, force=force, generation=generation))
        return last

    def reload(self, *, force: bool = False) -> control.ReloadResponse:
        """Makes the daemon read its configuration and certificates again."""
        done: control.ReloadResponse = self._call(self._control.Reload,
                                                  control.ReloadRequest(force=force))
        return done

    def map_region(self, name: str, *, writable: bool = False) -> Bytes:
        """The endpoint's region itself, on this host. Writing takes one with `local_write`."""
        endpoint = self.get_endpoint(name)
        if not endpoint.HasField("region"):
            raise FailedPreconditionError(f"{name!r} has no region; create it with one")
        if writable and not endpoint.region.local_write:
            raise PermissionDeniedError(
                f"the region of {name!r} is not for clients to write; create it with local_write")
        try:
            return np.frombuffer(map_region(endpoint.region, writable), np.uint8)
        except OSError as error:
            raise FailedPreconditionError(why_not_mapped(error)) from None

    def send(self, name: str, payload: Any = b"", *, immediate: int | None = None,
             local_offset: int | None = None, length: int = 0,
             ranges: Iterable[tuple[int, int]] = (), timeout: float | None = None,
             generation: int = 0) -> None:
        """Sends one message, and returns when the peer has acknowledged it.

        It is bytes or an array, or else `length` bytes at `local_offset` in the endpoint's region,
        or several `ranges` of that, each an offset and a length. Without a `timeout`, it waits for
        as long as the peer makes it.
        """
        self._transfer(self._data.Send, timeout, data_pb2.SendRequest(
            name=name, payload=memoryview(payload).tobytes(), immediate=immediate,
            local_offset_bytes=local_offset, length_bytes=length, ranges=ranges_of(ranges),
            generation=generation))

    def send_stream(self, name: str, *, generation: int = 0) -> Sender:
        """For many messages, with no wait between them. Use it in a `with` block."""
        return Sender(self._channel, data_pb2.SendStreamRequest(name=name, generation=generation))

    def send_array(self, name: str, array: ArrayLike, *, generation: int = 0) -> None:
        """Sends an array of any size with its shape and dtype, for the peer's `receive_array`.

        It returns when the peer has acknowledged all of it.
        """
        endpoint = self.get_endpoint(name, generation=generation)
        with self.send_stream(name, generation=endpoint.generation) as sender:
            if not endpoint.max_send_bytes:
                # It has no peer, and the daemon says so best.
                return sender.send()
            for immediate, payload in messages_of(array, endpoint.max_send_bytes):
                sender.send(payload, immediate=immediate)

    def arrays(self, name: str, *, reader: str = "", count: int | None = None,
               timeout: float | None = None, on_loss: OnLoss = "warn",
               payloads: Payloads = "best") -> Iterator[NDArray[Any]]:
        """Attaches at once, and gives what `send_array` has sent, until `count` or a stop.

        `timeout` is the seconds without a message. See `subscribe` for the rest.
        """
        count = whole_count(count)
        subscription = self.subscribe(name, reader=reader, copy=False, timeout=timeout,
                                      on_loss=on_loss, payloads=payloads)
        assembler = Assembler(subscription._losses)
        if reader:
            place = subscription.attachment.endpoint_id, reader
            assembler = self._assemblers.setdefault(place, assembler)
            assembler.losses = subscription._losses
        return _closing(subscription, _arrays_of(subscription, assembler, count, bool(reader)))

    def receive_array(self, name: str, *, reader: str = "", timeout: float | None = None,
                      on_loss: OnLoss = "warn", payloads: Payloads = "best") -> NDArray[Any]:
        """The next one. Only a named reader has what was sent before this call."""
        for array in list(self.arrays(name, reader=reader, count=1, timeout=timeout,
                                      on_loss=on_loss, payloads=payloads)):
            return array
        raise FailedPreconditionError(f"{name!r} is stopped, and has no more arrays")

    def write(self, name: str, payload: Any = b"", *, remote_offset: int = 0,
              immediate: int | None = None, local_offset: int | None = None, length: int = 0,
              timeout: float | None = None, generation: int = 0) -> None:
        """Writes into the peer's region what `send` would send. `immediate` makes a frame there."""
        self._transfer(self._data.Write, timeout, data_pb2.WriteRequest(
            name=name, payload=memoryview(payload).tobytes(), immediate=immediate,
            local_offset_bytes=local_offset, length_bytes=length,
            remote_offset_bytes=remote_offset, generation=generation))

    def read(self, name: str, length: int, *, remote_offset: int = 0,
             local_offset: int | None = None, timeout: float | None = None,
             generation: int = 0) -> bytes:
        """Reads from the peer's region: up to 3 MiB to return, or any amount to `local_offset`."""
        payload: bytes = self._transfer(self._data.Read, timeout, data_pb2.ReadRequest(
            name=name, length_bytes=length, remote_offset_bytes=remote_offset,
            local_offset_bytes=local_offset, generation=generation)).payload
        return payload

    def watch_frames(self, name: str, *, include_payload: bool = False,
                     channels: Iterable[int] = (),
                     generation: int = 0) -> Iterator[data_pb2.FrameBatch]:
        """WatchFrames' own messages, once it is attached. `frames(lossy=True)` is faster."""
        batches = self._stream(self._data.WatchFrames, data_pb2.WatchFramesRequest(
            name=name, include_payload=include_payload, channels=channels, generation=generation))
        next(batches)
        return batches

    def sniff(self, name: str) -> Iterator[data_pb2.SniffResponse]:
        """Copies of the soft engine's packets to and from an endpoint, from now on."""
        responses = self._stream(self._data.Sniff, data_pb2.SniffRequest(name=name))
        next(responses)
        return responses

    def _call(self, method: Callable[..., Any], request: object) -> Any:
        try:
            return self._channel.call(method, request, self._timeout)
        except grpc.RpcError as failure:
            raise from_grpc(failure, self.target) from None

    def _transfer(self, method: Callable[..., Any], timeout: float | None, request: object) -> Any:
        check_seconds(timeout=timeout)
        try:
            return self._channel.call(method, request, timeout)
        except grpc.RpcError as failure:
            error = from_grpc(failure, self.target)
        if error.code == "DEADLINE_EXCEEDED":
            error.args = (f"outcome unknown: it had not ended after {timeout} s; the peer's "
                          "readers may hold every slot",)
        elif str(error).startswith(NO_ANSWER):
            error.args = (f"outcome unknown: {error}",)
        raise error

    def _endpoint_from(self, method: Callable[..., Any], request: object) -> Endpoint:
        endpoint: Endpoint = self._call(method, request)
        return endpoint

    def _stream(self, method: Callable[..., Any], request: object) -> Iterator[Any]:
        channel = self._channel
        call = channel.start(method, request)
        try:
            for response in call:
                yield response
                channel.check()
        except grpc.RpcError as failure:
            raise from_grpc(failure, self.target) from None
        finally:
            if not channel.is_inherited:
                call.cancel()


def _closing(subscription: Subscription, items: Iterator[_Item]) -> Iterator[_Item]:
    with subscription:
        yield from items


def _end_all(assemblers: dict[tuple[int, str], Assembler]) -> None:
    while assemblers:
        assemblers.popitem()[1].end()


def _arrays_of(subscription: Subscription, assembler: Assembler, count: int | None,
               is_named: bool) -> Iterator[NDArray[Any]]:
    given = 0
    for frame in subscription.frames(0 if count == 0 else None):
        try:
            array = assembler.take(frame)
        finally:
            # Or a named reader would get the end of an array again, without its start.
            frame.release()
        if array is not None:
            yield array
            if (given := given + 1) == count:
                break
    if given != count or not is_named:
        assembler.end()
