from google.protobuf import duration_pb2 as _duration_pb2
from rdmad.v1 import control_pb2 as _control_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Config(_message.Message):
    __slots__ = ["endpoints", "group", "insecure", "limits", "listeners", "log", "metrics", "roles", "shm_dir", "socket_buffer_bytes", "tls", "workers"]
    class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Limits(_message.Message):
        __slots__ = ["endpoint_count", "memory_bytes", "reader_count", "request_bytes", "stream_count"]
        ENDPOINT_COUNT_FIELD_NUMBER: _ClassVar[int]
        MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
        READER_COUNT_FIELD_NUMBER: _ClassVar[int]
        REQUEST_BYTES_FIELD_NUMBER: _ClassVar[int]
        STREAM_COUNT_FIELD_NUMBER: _ClassVar[int]
        endpoint_count: int
        memory_bytes: int
        reader_count: int
        request_bytes: int
        stream_count: int
        def __init__(self, endpoint_count: _Optional[int] = ..., reader_count: _Optional[int] = ..., stream_count: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., request_bytes: _Optional[int] = ...) -> None: ...
    class Listener(_message.Message):
        __slots__ = ["address", "plaintext", "role"]
        ADDRESS_FIELD_NUMBER: _ClassVar[int]
        PLAINTEXT_FIELD_NUMBER: _ClassVar[int]
        ROLE_FIELD_NUMBER: _ClassVar[int]
        address: str
        plaintext: bool
        role: Config.Role
        def __init__(self, address: _Optional[str] = ..., role: _Optional[_Union[Config.Role, str]] = ..., plaintext: bool = ...) -> None: ...
    class Log(_message.Message):
        __slots__ = ["format", "level"]
        class Format(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = []
        class Level(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = []
        DEBUG: Config.Log.Level
        ERROR: Config.Log.Level
        FORMAT_FIELD_NUMBER: _ClassVar[int]
        FORMAT_UNSPECIFIED: Config.Log.Format
        INFO: Config.Log.Level
        JSON: Config.Log.Format
        LEVEL_FIELD_NUMBER: _ClassVar[int]
        LEVEL_UNSPECIFIED: Config.Log.Level
        TEXT: Config.Log.Format
        WARNING: Config.Log.Level
        format: Config.Log.Format
        level: Config.Log.Level
        def __init__(self, level: _Optional[_Union[Config.Log.Level, str]] = ..., format: _Optional[_Union[Config.Log.Format, str]] = ...) -> None: ...
    class Roles(_message.Message):
        __slots__ = ["full", "peer", "read_only"]
        FULL_FIELD_NUMBER: _ClassVar[int]
        PEER_FIELD_NUMBER: _ClassVar[int]
        READ_ONLY_FIELD_NUMBER: _ClassVar[int]
        full: _containers.RepeatedScalarFieldContainer[str]
        peer: _containers.RepeatedScalarFieldContainer[str]
        read_only: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, peer: _Optional[_Iterable[str]] = ..., read_only: _Optional[_Iterable[str]] = ..., full: _Optional[_Iterable[str]] = ...) -> None: ...
    class Tls(_message.Message):
        __slots__ = ["ca_file", "cert_file", "key_file"]
        CA_FILE_FIELD_NUMBER: _ClassVar[int]
        CERT_FILE_FIELD_NUMBER: _ClassVar[int]
        KEY_FILE_FIELD_NUMBER: _ClassVar[int]
        ca_file: str
        cert_file: str
        key_file: str
        def __init__(self, cert_file: _Optional[str] = ..., key_file: _Optional[str] = ..., ca_file: _Optional[str] = ...) -> None: ...
    class Workers(_message.Message):
        __slots__ = ["cpus", "spin"]
        CPUS_FIELD_NUMBER: _ClassVar[int]
        SPIN_FIELD_NUMBER: _ClassVar[int]
        cpus: _containers.RepeatedScalarFieldContainer[str]
        spin: _duration_pb2.Duration
        def __init__(self, cpus: _Optional[_Iterable[str]] = ..., spin: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...
    ENDPOINTS_FIELD_NUMBER: _ClassVar[int]
    FULL: Config.Role
    GROUP_FIELD_NUMBER: _ClassVar[int]
    INSECURE_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    LISTENERS_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    PEER: Config.Role
    READ_ONLY: Config.Role
    ROLES_FIELD_NUMBER: _ClassVar[int]
    ROLE_UNSPECIFIED: Config.Role
    SHM_DIR_FIELD_NUMBER: _ClassVar[int]
    SOCKET_BUFFER_BYTES_FIELD_NUMBER: _ClassVar[int]
    TLS_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    endpoints: _containers.RepeatedCompositeFieldContainer[Declaration]
    group: str
    insecure: bool
    limits: Config.Limits
    listeners: _containers.RepeatedCompositeFieldContainer[Config.Listener]
    log: Config.Log
    metrics: str
    roles: Config.Roles
    shm_dir: str
    socket_buffer_bytes: int
    tls: Config.Tls
    workers: Config.Workers
    def __init__(self, listeners: _Optional[_Iterable[_Union[Config.Listener, _Mapping]]] = ..., insecure: bool = ..., workers: _Optional[_Union[Config.Workers, _Mapping]] = ..., shm_dir: _Optional[str] = ..., socket_buffer_bytes: _Optional[int] = ..., group: _Optional[str] = ..., metrics: _Optional[str] = ..., tls: _Optional[_Union[Config.Tls, _Mapping]] = ..., roles: _Optional[_Union[Config.Roles, _Mapping]] = ..., limits: _Optional[_Union[Config.Limits, _Mapping]] = ..., log: _Optional[_Union[Config.Log, _Mapping]] = ..., endpoints: _Optional[_Iterable[_Union[Declaration, _Mapping]]] = ...) -> None: ...

class Declaration(_message.Message):
    __slots__ = ["connect", "create"]
    CONNECT_FIELD_NUMBER: _ClassVar[int]
    CREATE_FIELD_NUMBER: _ClassVar[int]
    connect: _control_pb2.ConnectEndpointRequest
    create: _control_pb2.CreateEndpointRequest
    def __init__(self, create: _Optional[_Union[_control_pb2.CreateEndpointRequest, _Mapping]] = ..., connect: _Optional[_Union[_control_pb2.ConnectEndpointRequest, _Mapping]] = ...) -> None: ...
