from rdmad.v1 import device_pb2 as _device_pb2
from rdmad.v1 import diagnosis_pb2 as _diagnosis_pb2
from rdmad.v1 import endpoint_pb2 as _endpoint_pb2
from rdmad.v1 import image_pb2 as _image_pb2
from rdmad.v1 import options_pb2 as _options_pb2
from rdmad.v1 import reader_pb2 as _reader_pb2
from rdmad.v1 import region_pb2 as _region_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CheckFullAccessRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class CheckFullAccessResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ConnectEndpointRequest(_message.Message):
    __slots__ = ["dial", "generation", "listen", "name", "peer", "remote", "replace"]
    class Peer(_message.Message):
        __slots__ = ["in_background", "name", "target"]
        IN_BACKGROUND_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        TARGET_FIELD_NUMBER: _ClassVar[int]
        in_background: bool
        name: str
        target: str
        def __init__(self, target: _Optional[str] = ..., name: _Optional[str] = ..., in_background: bool = ...) -> None: ...
    DIAL_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    LISTEN_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    REMOTE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    dial: str
    generation: int
    listen: str
    name: str
    peer: ConnectEndpointRequest.Peer
    remote: _endpoint_pb2.Address
    replace: bool
    def __init__(self, name: _Optional[str] = ..., remote: _Optional[_Union[_endpoint_pb2.Address, _Mapping]] = ..., peer: _Optional[_Union[ConnectEndpointRequest.Peer, _Mapping]] = ..., listen: _Optional[str] = ..., dial: _Optional[str] = ..., replace: bool = ..., generation: _Optional[int] = ...) -> None: ...

class CreateEndpointRequest(_message.Message):
    __slots__ = ["address", "allowed_peers", "cleared", "destinations", "dtype", "engine", "groups", "image", "metadata_layout", "name", "networks", "options", "parameters", "profile", "profile_text", "readers", "region", "route_to", "shape", "slot_bytes", "slot_count", "transport"]
    class ParametersEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_PEERS_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    DESTINATIONS_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    METADATA_LAYOUT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NETWORKS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_TEXT_FIELD_NUMBER: _ClassVar[int]
    READERS_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    ROUTE_TO_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    SLOT_BYTES_FIELD_NUMBER: _ClassVar[int]
    SLOT_COUNT_FIELD_NUMBER: _ClassVar[int]
    TRANSPORT_FIELD_NUMBER: _ClassVar[int]
    address: str
    allowed_peers: _containers.RepeatedScalarFieldContainer[str]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    destinations: _containers.RepeatedScalarFieldContainer[str]
    dtype: str
    engine: _endpoint_pb2.Endpoint.Engine
    groups: _containers.RepeatedScalarFieldContainer[str]
    image: _image_pb2.Image
    metadata_layout: _image_pb2.MetadataLayout
    name: str
    networks: _containers.RepeatedScalarFieldContainer[str]
    options: _options_pb2.Options
    parameters: _containers.ScalarMap[str, int]
    profile: str
    profile_text: bytes
    readers: _containers.RepeatedScalarFieldContainer[str]
    region: _region_pb2.Region
    route_to: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    slot_bytes: int
    slot_count: int
    transport: _endpoint_pb2.Endpoint.Transport
    def __init__(self, name: _Optional[str] = ..., address: _Optional[str] = ..., engine: _Optional[_Union[_endpoint_pb2.Endpoint.Engine, str]] = ..., transport: _Optional[_Union[_endpoint_pb2.Endpoint.Transport, str]] = ..., slot_bytes: _Optional[int] = ..., slot_count: _Optional[int] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., readers: _Optional[_Iterable[str]] = ..., region: _Optional[_Union[_region_pb2.Region, _Mapping]] = ..., profile: _Optional[str] = ..., networks: _Optional[_Iterable[str]] = ..., route_to: _Optional[str] = ..., destinations: _Optional[_Iterable[str]] = ..., allowed_peers: _Optional[_Iterable[str]] = ..., profile_text: _Optional[bytes] = ..., parameters: _Optional[_Mapping[str, int]] = ..., cleared: _Optional[_Iterable[str]] = ..., dtype: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., image: _Optional[_Union[_image_pb2.Image, _Mapping]] = ..., metadata_layout: _Optional[_Union[_image_pb2.MetadataLayout, _Mapping]] = ..., groups: _Optional[_Iterable[str]] = ...) -> None: ...

class DeleteEndpointRequest(_message.Message):
    __slots__ = ["force", "generation", "name"]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    force: bool
    generation: int
    name: str
    def __init__(self, name: _Optional[str] = ..., generation: _Optional[int] = ..., force: bool = ...) -> None: ...

class DeleteReaderRequest(_message.Message):
    __slots__ = ["force", "generation", "name", "reader"]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    READER_FIELD_NUMBER: _ClassVar[int]
    force: bool
    generation: int
    name: str
    reader: str
    def __init__(self, name: _Optional[str] = ..., reader: _Optional[str] = ..., force: bool = ..., generation: _Optional[int] = ...) -> None: ...

class DiagnoseRequest(_message.Message):
    __slots__ = ["name"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class GetEndpointRequest(_message.Message):
    __slots__ = ["event_count", "generation", "name"]
    EVENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    event_count: int
    generation: int
    name: str
    def __init__(self, name: _Optional[str] = ..., generation: _Optional[int] = ..., event_count: _Optional[int] = ...) -> None: ...

class GetVersionRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetVersionResponse(_message.Message):
    __slots__ = ["version"]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    version: str
    def __init__(self, version: _Optional[str] = ...) -> None: ...

class ListDevicesRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListDevicesResponse(_message.Message):
    __slots__ = ["devices"]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    devices: _containers.RepeatedCompositeFieldContainer[_device_pb2.Device]
    def __init__(self, devices: _Optional[_Iterable[_Union[_device_pb2.Device, _Mapping]]] = ...) -> None: ...

class ListEndpointsRequest(_message.Message):
    __slots__ = ["page_size", "page_token"]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListEndpointsResponse(_message.Message):
    __slots__ = ["endpoints", "next_page_token"]
    ENDPOINTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    endpoints: _containers.RepeatedCompositeFieldContainer[_endpoint_pb2.Endpoint]
    next_page_token: str
    def __init__(self, endpoints: _Optional[_Iterable[_Union[_endpoint_pb2.Endpoint, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ReloadRequest(_message.Message):
    __slots__ = ["force"]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    force: bool
    def __init__(self, force: bool = ...) -> None: ...

class ReloadResponse(_message.Message):
    __slots__ = ["certificates_changed", "created", "deleted", "needs_restart", "readers_changed", "reconnected", "replaced", "waiting"]
    CERTIFICATES_CHANGED_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    NEEDS_RESTART_FIELD_NUMBER: _ClassVar[int]
    READERS_CHANGED_FIELD_NUMBER: _ClassVar[int]
    RECONNECTED_FIELD_NUMBER: _ClassVar[int]
    REPLACED_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    certificates_changed: bool
    created: _containers.RepeatedScalarFieldContainer[str]
    deleted: _containers.RepeatedScalarFieldContainer[str]
    needs_restart: _containers.RepeatedScalarFieldContainer[str]
    readers_changed: _containers.RepeatedScalarFieldContainer[str]
    reconnected: _containers.RepeatedScalarFieldContainer[str]
    replaced: _containers.RepeatedScalarFieldContainer[str]
    waiting: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, created: _Optional[_Iterable[str]] = ..., replaced: _Optional[_Iterable[str]] = ..., reconnected: _Optional[_Iterable[str]] = ..., deleted: _Optional[_Iterable[str]] = ..., certificates_changed: bool = ..., needs_restart: _Optional[_Iterable[str]] = ..., readers_changed: _Optional[_Iterable[str]] = ..., waiting: _Optional[_Iterable[str]] = ...) -> None: ...

class ResetEndpointRequest(_message.Message):
    __slots__ = ["generation", "name"]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    generation: int
    name: str
    def __init__(self, name: _Optional[str] = ..., generation: _Optional[int] = ...) -> None: ...

class StopEndpointRequest(_message.Message):
    __slots__ = ["generation", "name"]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    generation: int
    name: str
    def __init__(self, name: _Optional[str] = ..., generation: _Optional[int] = ...) -> None: ...

class WatchEndpointsRequest(_message.Message):
    __slots__ = ["name"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class WatchEndpointsResponse(_message.Message):
    __slots__ = ["endpoints"]
    ENDPOINTS_FIELD_NUMBER: _ClassVar[int]
    endpoints: _containers.RepeatedCompositeFieldContainer[_endpoint_pb2.Endpoint]
    def __init__(self, endpoints: _Optional[_Iterable[_Union[_endpoint_pb2.Endpoint, _Mapping]]] = ...) -> None: ...
