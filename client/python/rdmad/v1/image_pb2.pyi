from google.protobuf import duration_pb2 as _duration_pb2
from rdmad.v1 import options_pb2 as _options_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Image(_message.Message):
    __slots__ = ["axes", "byte_order", "fields", "fill", "frame", "header_bytes", "ignore", "incomplete", "match", "packet_bytes", "payload_offset_bytes", "readout", "spead", "timeout", "window", "workers"]
    class Incomplete(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Axis(_message.Message):
        __slots__ = ["count", "divisor", "field", "first", "is_offset", "modulo", "rounds_down", "stride_bytes"]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        DIVISOR_FIELD_NUMBER: _ClassVar[int]
        FIELD_FIELD_NUMBER: _ClassVar[int]
        FIRST_FIELD_NUMBER: _ClassVar[int]
        IS_OFFSET_FIELD_NUMBER: _ClassVar[int]
        MODULO_FIELD_NUMBER: _ClassVar[int]
        ROUNDS_DOWN_FIELD_NUMBER: _ClassVar[int]
        STRIDE_BYTES_FIELD_NUMBER: _ClassVar[int]
        count: int
        divisor: int
        field: str
        first: int
        is_offset: bool
        modulo: bool
        rounds_down: bool
        stride_bytes: int
        def __init__(self, field: _Optional[str] = ..., first: _Optional[int] = ..., divisor: _Optional[int] = ..., count: _Optional[int] = ..., stride_bytes: _Optional[int] = ..., modulo: bool = ..., rounds_down: bool = ..., is_offset: bool = ...) -> None: ...
    class Condition(_message.Message):
        __slots__ = ["field", "value"]
        FIELD_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        field: str
        value: int
        def __init__(self, field: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class Field(_message.Message):
        __slots__ = ["bits", "byte_order", "immediate", "name", "offset_bytes", "spead_item", "width_bytes"]
        BITS_FIELD_NUMBER: _ClassVar[int]
        BYTE_ORDER_FIELD_NUMBER: _ClassVar[int]
        IMMEDIATE_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
        SPEAD_ITEM_FIELD_NUMBER: _ClassVar[int]
        WIDTH_BYTES_FIELD_NUMBER: _ClassVar[int]
        bits: str
        byte_order: _options_pb2.Options.ByteOrder
        immediate: bool
        name: str
        offset_bytes: int
        spead_item: int
        width_bytes: int
        def __init__(self, name: _Optional[str] = ..., offset_bytes: _Optional[int] = ..., width_bytes: _Optional[int] = ..., byte_order: _Optional[_Union[_options_pb2.Options.ByteOrder, str]] = ..., bits: _Optional[str] = ..., spead_item: _Optional[int] = ..., immediate: bool = ...) -> None: ...
    class Numbering(_message.Message):
        __slots__ = ["divisor", "factor", "field", "high_field", "may_skip", "skips_zero"]
        DIVISOR_FIELD_NUMBER: _ClassVar[int]
        FACTOR_FIELD_NUMBER: _ClassVar[int]
        FIELD_FIELD_NUMBER: _ClassVar[int]
        HIGH_FIELD_FIELD_NUMBER: _ClassVar[int]
        MAY_SKIP_FIELD_NUMBER: _ClassVar[int]
        SKIPS_ZERO_FIELD_NUMBER: _ClassVar[int]
        divisor: int
        factor: int
        field: str
        high_field: str
        may_skip: bool
        skips_zero: bool
        def __init__(self, field: _Optional[str] = ..., divisor: _Optional[int] = ..., high_field: _Optional[str] = ..., factor: _Optional[int] = ..., skips_zero: bool = ..., may_skip: bool = ...) -> None: ...
    class Readout(_message.Message):
        __slots__ = ["count", "first", "period"]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        FIRST_FIELD_NUMBER: _ClassVar[int]
        PERIOD_FIELD_NUMBER: _ClassVar[int]
        count: int
        first: int
        period: int
        def __init__(self, first: _Optional[int] = ..., count: _Optional[int] = ..., period: _Optional[int] = ...) -> None: ...
    AXES_FIELD_NUMBER: _ClassVar[int]
    BYTE_ORDER_FIELD_NUMBER: _ClassVar[int]
    DROP: Image.Incomplete
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    FILL_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    HEADER_BYTES_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_UNSPECIFIED: Image.Incomplete
    KEEP: Image.Incomplete
    MATCH_FIELD_NUMBER: _ClassVar[int]
    PACKET_BYTES_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    READOUT_FIELD_NUMBER: _ClassVar[int]
    SPEAD_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    axes: _containers.RepeatedCompositeFieldContainer[Image.Axis]
    byte_order: _options_pb2.Options.ByteOrder
    fields: _containers.RepeatedCompositeFieldContainer[Image.Field]
    fill: int
    frame: Image.Numbering
    header_bytes: int
    ignore: _containers.RepeatedCompositeFieldContainer[Image.Condition]
    incomplete: Image.Incomplete
    match: _containers.RepeatedCompositeFieldContainer[Image.Condition]
    packet_bytes: int
    payload_offset_bytes: int
    readout: Image.Readout
    spead: bool
    timeout: _duration_pb2.Duration
    window: int
    workers: int
    def __init__(self, header_bytes: _Optional[int] = ..., payload_offset_bytes: _Optional[int] = ..., spead: bool = ..., byte_order: _Optional[_Union[_options_pb2.Options.ByteOrder, str]] = ..., fields: _Optional[_Iterable[_Union[Image.Field, _Mapping]]] = ..., match: _Optional[_Iterable[_Union[Image.Condition, _Mapping]]] = ..., ignore: _Optional[_Iterable[_Union[Image.Condition, _Mapping]]] = ..., frame: _Optional[_Union[Image.Numbering, _Mapping]] = ..., axes: _Optional[_Iterable[_Union[Image.Axis, _Mapping]]] = ..., packet_bytes: _Optional[int] = ..., readout: _Optional[_Union[Image.Readout, _Mapping]] = ..., fill: _Optional[int] = ..., window: _Optional[int] = ..., timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., incomplete: _Optional[_Union[Image.Incomplete, str]] = ..., workers: _Optional[int] = ...) -> None: ...

class ImageInfo(_message.Message):
    __slots__ = ["frame_number", "header", "packet_mask", "raw_header"]
    class HeaderEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    FRAME_NUMBER_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    PACKET_MASK_FIELD_NUMBER: _ClassVar[int]
    RAW_HEADER_FIELD_NUMBER: _ClassVar[int]
    frame_number: int
    header: _containers.ScalarMap[str, int]
    packet_mask: bytes
    raw_header: bytes
    def __init__(self, frame_number: _Optional[int] = ..., packet_mask: _Optional[bytes] = ..., header: _Optional[_Mapping[str, int]] = ..., raw_header: _Optional[bytes] = ...) -> None: ...

class ImageStats(_message.Message):
    __slots__ = ["ignored_packet_count", "missing_packet_count", "packet_count", "restart_count", "uncopied_packet_count"]
    IGNORED_PACKET_COUNT_FIELD_NUMBER: _ClassVar[int]
    MISSING_PACKET_COUNT_FIELD_NUMBER: _ClassVar[int]
    PACKET_COUNT_FIELD_NUMBER: _ClassVar[int]
    RESTART_COUNT_FIELD_NUMBER: _ClassVar[int]
    UNCOPIED_PACKET_COUNT_FIELD_NUMBER: _ClassVar[int]
    ignored_packet_count: int
    missing_packet_count: int
    packet_count: int
    restart_count: int
    uncopied_packet_count: int
    def __init__(self, packet_count: _Optional[int] = ..., missing_packet_count: _Optional[int] = ..., ignored_packet_count: _Optional[int] = ..., restart_count: _Optional[int] = ..., uncopied_packet_count: _Optional[int] = ...) -> None: ...

class Layout(_message.Message):
    __slots__ = ["dtype", "header_bytes", "header_fields", "packet_count", "shape"]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    HEADER_BYTES_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELDS_FIELD_NUMBER: _ClassVar[int]
    PACKET_COUNT_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    dtype: str
    header_bytes: int
    header_fields: _containers.RepeatedScalarFieldContainer[str]
    packet_count: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, dtype: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., packet_count: _Optional[int] = ..., header_bytes: _Optional[int] = ..., header_fields: _Optional[_Iterable[str]] = ...) -> None: ...

class MetadataLayout(_message.Message):
    __slots__ = ["alignment_bytes", "byte_order", "crc", "crc_mask", "flags", "frame_number", "nanoseconds", "psn", "record_bytes", "seconds", "written"]
    class Field(_message.Message):
        __slots__ = ["offset_bytes", "width_bytes"]
        OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
        WIDTH_BYTES_FIELD_NUMBER: _ClassVar[int]
        offset_bytes: int
        width_bytes: int
        def __init__(self, offset_bytes: _Optional[int] = ..., width_bytes: _Optional[int] = ...) -> None: ...
    ALIGNMENT_BYTES_FIELD_NUMBER: _ClassVar[int]
    BYTE_ORDER_FIELD_NUMBER: _ClassVar[int]
    CRC_FIELD_NUMBER: _ClassVar[int]
    CRC_MASK_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    FRAME_NUMBER_FIELD_NUMBER: _ClassVar[int]
    NANOSECONDS_FIELD_NUMBER: _ClassVar[int]
    PSN_FIELD_NUMBER: _ClassVar[int]
    RECORD_BYTES_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    alignment_bytes: int
    byte_order: _options_pb2.Options.ByteOrder
    crc: MetadataLayout.Field
    crc_mask: int
    flags: MetadataLayout.Field
    frame_number: MetadataLayout.Field
    nanoseconds: MetadataLayout.Field
    psn: MetadataLayout.Field
    record_bytes: int
    seconds: MetadataLayout.Field
    written: MetadataLayout.Field
    def __init__(self, record_bytes: _Optional[int] = ..., alignment_bytes: _Optional[int] = ..., byte_order: _Optional[_Union[_options_pb2.Options.ByteOrder, str]] = ..., crc_mask: _Optional[int] = ..., flags: _Optional[_Union[MetadataLayout.Field, _Mapping]] = ..., psn: _Optional[_Union[MetadataLayout.Field, _Mapping]] = ..., crc: _Optional[_Union[MetadataLayout.Field, _Mapping]] = ..., seconds: _Optional[_Union[MetadataLayout.Field, _Mapping]] = ..., nanoseconds: _Optional[_Union[MetadataLayout.Field, _Mapping]] = ..., written: _Optional[_Union[MetadataLayout.Field, _Mapping]] = ..., frame_number: _Optional[_Union[MetadataLayout.Field, _Mapping]] = ...) -> None: ...
