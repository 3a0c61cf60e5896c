from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Device(_message.Message):
    __slots__ = ["error", "guid", "limits", "name", "ports"]
    class Limits(_message.Message):
        __slots__ = ["completion_queue_depth", "queue_depth", "queue_pair_count", "region_bytes"]
        COMPLETION_QUEUE_DEPTH_FIELD_NUMBER: _ClassVar[int]
        QUEUE_DEPTH_FIELD_NUMBER: _ClassVar[int]
        QUEUE_PAIR_COUNT_FIELD_NUMBER: _ClassVar[int]
        REGION_BYTES_FIELD_NUMBER: _ClassVar[int]
        completion_queue_depth: int
        queue_depth: int
        queue_pair_count: int
        region_bytes: int
        def __init__(self, queue_pair_count: _Optional[int] = ..., queue_depth: _Optional[int] = ..., completion_queue_depth: _Optional[int] = ..., region_bytes: _Optional[int] = ...) -> None: ...
    ERROR_FIELD_NUMBER: _ClassVar[int]
    GUID_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PORTS_FIELD_NUMBER: _ClassVar[int]
    error: str
    guid: str
    limits: Device.Limits
    name: str
    ports: _containers.RepeatedCompositeFieldContainer[Port]
    def __init__(self, name: _Optional[str] = ..., guid: _Optional[str] = ..., limits: _Optional[_Union[Device.Limits, _Mapping]] = ..., ports: _Optional[_Iterable[_Union[Port, _Mapping]]] = ..., error: _Optional[str] = ...) -> None: ...

class GidEntry(_message.Message):
    __slots__ = ["gid", "index", "interface", "type"]
    class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    GID_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    INFINIBAND: GidEntry.Type
    INTERFACE_FIELD_NUMBER: _ClassVar[int]
    ROCE_V1: GidEntry.Type
    ROCE_V2: GidEntry.Type
    TYPE_FIELD_NUMBER: _ClassVar[int]
    TYPE_UNSPECIFIED: GidEntry.Type
    gid: str
    index: int
    interface: str
    type: GidEntry.Type
    def __init__(self, index: _Optional[int] = ..., gid: _Optional[str] = ..., type: _Optional[_Union[GidEntry.Type, str]] = ..., interface: _Optional[str] = ...) -> None: ...

class Port(_message.Message):
    __slots__ = ["gids", "interface", "lid", "link_layer", "max_message_bytes", "mtu_bytes", "number", "state"]
    class LinkLayer(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ACTIVE: Port.State
    ARMED: Port.State
    DOWN: Port.State
    ETHERNET: Port.LinkLayer
    GIDS_FIELD_NUMBER: _ClassVar[int]
    INFINIBAND: Port.LinkLayer
    INIT: Port.State
    INTERFACE_FIELD_NUMBER: _ClassVar[int]
    LID_FIELD_NUMBER: _ClassVar[int]
    LINK_LAYER_FIELD_NUMBER: _ClassVar[int]
    LINK_LAYER_UNSPECIFIED: Port.LinkLayer
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MTU_BYTES_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_UNSPECIFIED: Port.State
    gids: _containers.RepeatedCompositeFieldContainer[GidEntry]
    interface: str
    lid: int
    link_layer: Port.LinkLayer
    max_message_bytes: int
    mtu_bytes: int
    number: int
    state: Port.State
    def __init__(self, number: _Optional[int] = ..., state: _Optional[_Union[Port.State, str]] = ..., link_layer: _Optional[_Union[Port.LinkLayer, str]] = ..., mtu_bytes: _Optional[int] = ..., lid: _Optional[int] = ..., interface: _Optional[str] = ..., max_message_bytes: _Optional[int] = ..., gids: _Optional[_Iterable[_Union[GidEntry, _Mapping]]] = ...) -> None: ...
