from rdmad.v1 import endpoint_pb2 as _endpoint_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ConnectPeerRequest(_message.Message):
    __slots__ = ["caller", "first", "replace", "seen"]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    caller: PeerEndpoint
    first: bool
    replace: bool
    seen: PeerEndpoint
    def __init__(self, seen: _Optional[_Union[PeerEndpoint, _Mapping]] = ..., caller: _Optional[_Union[PeerEndpoint, _Mapping]] = ..., first: bool = ..., replace: bool = ...) -> None: ...

class DisconnectPeerRequest(_message.Message):
    __slots__ = ["caller_generation", "name"]
    CALLER_GENERATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    caller_generation: int
    name: str
    def __init__(self, name: _Optional[str] = ..., caller_generation: _Optional[int] = ...) -> None: ...

class DisconnectPeerResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetPeerRequest(_message.Message):
    __slots__ = ["name", "while_generation"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    WHILE_GENERATION_FIELD_NUMBER: _ClassVar[int]
    name: str
    while_generation: int
    def __init__(self, name: _Optional[str] = ..., while_generation: _Optional[int] = ...) -> None: ...

class PeerEndpoint(_message.Message):
    __slots__ = ["connected", "engine", "error", "error_is_lasting", "generation", "id", "local", "name", "other_addresses", "partition_key", "partner_generation", "partner_name", "state", "takes_any_address", "transport"]
    CONNECTED_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ERROR_IS_LASTING_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    LOCAL_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OTHER_ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    PARTITION_KEY_FIELD_NUMBER: _ClassVar[int]
    PARTNER_GENERATION_FIELD_NUMBER: _ClassVar[int]
    PARTNER_NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    TAKES_ANY_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    TRANSPORT_FIELD_NUMBER: _ClassVar[int]
    connected: bool
    engine: _endpoint_pb2.Endpoint.Engine
    error: str
    error_is_lasting: bool
    generation: int
    id: int
    local: _endpoint_pb2.Address
    name: str
    other_addresses: _containers.RepeatedScalarFieldContainer[str]
    partition_key: int
    partner_generation: int
    partner_name: str
    state: _endpoint_pb2.Endpoint.State
    takes_any_address: bool
    transport: _endpoint_pb2.Endpoint.Transport
    def __init__(self, name: _Optional[str] = ..., id: _Optional[int] = ..., generation: _Optional[int] = ..., state: _Optional[_Union[_endpoint_pb2.Endpoint.State, str]] = ..., transport: _Optional[_Union[_endpoint_pb2.Endpoint.Transport, str]] = ..., partition_key: _Optional[int] = ..., local: _Optional[_Union[_endpoint_pb2.Address, _Mapping]] = ..., error: _Optional[str] = ..., error_is_lasting: bool = ..., connected: bool = ..., partner_name: _Optional[str] = ..., partner_generation: _Optional[int] = ..., other_addresses: _Optional[_Iterable[str]] = ..., takes_any_address: bool = ..., engine: _Optional[_Union[_endpoint_pb2.Endpoint.Engine, str]] = ...) -> None: ...
