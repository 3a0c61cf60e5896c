from rdmad.v1 import image_pb2 as _image_pb2
from rdmad.v1 import link_pb2 as _link_pb2
from rdmad.v1 import options_pb2 as _options_pb2
from rdmad.v1 import reader_pb2 as _reader_pb2
from rdmad.v1 import region_pb2 as _region_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Address(_message.Message):
    __slots__ = ["gid", "iova", "lid", "max_message_bytes", "mtu_bytes", "psn", "qpn", "region_bytes", "rkey", "text", "udp_port"]
    GID_FIELD_NUMBER: _ClassVar[int]
    IOVA_FIELD_NUMBER: _ClassVar[int]
    LID_FIELD_NUMBER: _ClassVar[int]
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MTU_BYTES_FIELD_NUMBER: _ClassVar[int]
    PSN_FIELD_NUMBER: _ClassVar[int]
    QPN_FIELD_NUMBER: _ClassVar[int]
    REGION_BYTES_FIELD_NUMBER: _ClassVar[int]
    RKEY_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    UDP_PORT_FIELD_NUMBER: _ClassVar[int]
    gid: str
    iova: int
    lid: int
    max_message_bytes: int
    mtu_bytes: int
    psn: int
    qpn: int
    region_bytes: int
    rkey: int
    text: str
    udp_port: int
    def __init__(self, qpn: _Optional[int] = ..., psn: _Optional[int] = ..., gid: _Optional[str] = ..., lid: _Optional[int] = ..., mtu_bytes: _Optional[int] = ..., text: _Optional[str] = ..., max_message_bytes: _Optional[int] = ..., udp_port: _Optional[int] = ..., rkey: _Optional[int] = ..., iova: _Optional[int] = ..., region_bytes: _Optional[int] = ...) -> None: ...

class Endpoint(_message.Message):
    __slots__ = ["allowed_peers", "clock", "destinations", "engine", "engine_reason", "error", "events", "first_sequence", "generation", "history_count", "id", "image", "interface", "layout", "link", "local", "max_send_bytes", "metadata_layout", "name", "notes", "options", "path_mtu_bytes", "profile", "readers", "region", "remote", "slot_bytes", "slot_count", "state", "stats", "transport"]
    class Clock(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Engine(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Transport(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ALLOWED_PEERS_FIELD_NUMBER: _ClassVar[int]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    CLOCK_UNSPECIFIED: Endpoint.Clock
    DELETED: Endpoint.State
    DESTINATIONS_FIELD_NUMBER: _ClassVar[int]
    DEVICE: Endpoint.Clock
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    ENGINE_REASON_FIELD_NUMBER: _ClassVar[int]
    ENGINE_UNSPECIFIED: Endpoint.Engine
    ERROR: Endpoint.State
    ERROR_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FIRST_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    HISTORY_COUNT_FIELD_NUMBER: _ClassVar[int]
    HOST: Endpoint.Clock
    ID_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    INIT: Endpoint.State
    INTERFACE_FIELD_NUMBER: _ClassVar[int]
    KERNEL: Endpoint.Clock
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    LOCAL_FIELD_NUMBER: _ClassVar[int]
    MAX_SEND_BYTES_FIELD_NUMBER: _ClassVar[int]
    METADATA_LAYOUT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PATH_MTU_BYTES_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    RC: Endpoint.Transport
    READERS_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    REMOTE_FIELD_NUMBER: _ClassVar[int]
    RESET: Endpoint.State
    RTR: Endpoint.State
    RTS: Endpoint.State
    SLOT_BYTES_FIELD_NUMBER: _ClassVar[int]
    SLOT_COUNT_FIELD_NUMBER: _ClassVar[int]
    SOFT: Endpoint.Engine
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_UNSPECIFIED: Endpoint.State
    STATS_FIELD_NUMBER: _ClassVar[int]
    STOPPED: Endpoint.State
    TRANSPORT_FIELD_NUMBER: _ClassVar[int]
    TRANSPORT_UNSPECIFIED: Endpoint.Transport
    UC: Endpoint.Transport
    UDP: Endpoint.Transport
    VERBS: Endpoint.Engine
    WAITING: Endpoint.State
    allowed_peers: _containers.RepeatedScalarFieldContainer[str]
    clock: Endpoint.Clock
    destinations: _containers.RepeatedScalarFieldContainer[str]
    engine: Endpoint.Engine
    engine_reason: str
    error: str
    events: _containers.RepeatedCompositeFieldContainer[_reader_pb2.Event]
    first_sequence: int
    generation: int
    history_count: int
    id: int
    image: _image_pb2.Image
    interface: str
    layout: _image_pb2.Layout
    link: _link_pb2.Link
    local: Address
    max_send_bytes: int
    metadata_layout: _image_pb2.MetadataLayout
    name: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    options: _options_pb2.Options
    path_mtu_bytes: int
    profile: str
    readers: _containers.RepeatedCompositeFieldContainer[_reader_pb2.Reader]
    region: _region_pb2.Region
    remote: Address
    slot_bytes: int
    slot_count: int
    state: Endpoint.State
    stats: Stats
    transport: Endpoint.Transport
    def __init__(self, name: _Optional[str] = ..., state: _Optional[_Union[Endpoint.State, str]] = ..., engine: _Optional[_Union[Endpoint.Engine, str]] = ..., engine_reason: _Optional[str] = ..., transport: _Optional[_Union[Endpoint.Transport, str]] = ..., generation: _Optional[int] = ..., local: _Optional[_Union[Address, _Mapping]] = ..., remote: _Optional[_Union[Address, _Mapping]] = ..., path_mtu_bytes: _Optional[int] = ..., error: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., slot_bytes: _Optional[int] = ..., slot_count: _Optional[int] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., stats: _Optional[_Union[Stats, _Mapping]] = ..., readers: _Optional[_Iterable[_Union[_reader_pb2.Reader, _Mapping]]] = ..., id: _Optional[int] = ..., region: _Optional[_Union[_region_pb2.Region, _Mapping]] = ..., profile: _Optional[str] = ..., clock: _Optional[_Union[Endpoint.Clock, str]] = ..., link: _Optional[_Union[_link_pb2.Link, _Mapping]] = ..., max_send_bytes: _Optional[int] = ..., first_sequence: _Optional[int] = ..., destinations: _Optional[_Iterable[str]] = ..., allowed_peers: _Optional[_Iterable[str]] = ..., interface: _Optional[str] = ..., layout: _Optional[_Union[_image_pb2.Layout, _Mapping]] = ..., image: _Optional[_Union[_image_pb2.Image, _Mapping]] = ..., metadata_layout: _Optional[_Union[_image_pb2.MetadataLayout, _Mapping]] = ..., history_count: _Optional[int] = ..., events: _Optional[_Iterable[_Union[_reader_pb2.Event, _Mapping]]] = ...) -> None: ...

class Stats(_message.Message):
    __slots__ = ["byte_count", "counter_backward_count", "counter_gap_count", "counter_missing_count", "damaged_count", "destination_frame_counts", "drops", "expected_psn", "frame_count", "image", "joined_interfaces", "offloaded_packet_count", "peer_read_byte_count", "peer_written_byte_count", "read_byte_count", "retransmitted_packet_count", "reused_page_count", "rnr_nak_received_count", "rnr_nak_sent_count", "seen_psn", "sent_byte_count", "sent_count", "unread_count"]
    class DropsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    BYTE_COUNT_FIELD_NUMBER: _ClassVar[int]
    COUNTER_BACKWARD_COUNT_FIELD_NUMBER: _ClassVar[int]
    COUNTER_GAP_COUNT_FIELD_NUMBER: _ClassVar[int]
    COUNTER_MISSING_COUNT_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_COUNT_FIELD_NUMBER: _ClassVar[int]
    DESTINATION_FRAME_COUNTS_FIELD_NUMBER: _ClassVar[int]
    DROPS_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_PSN_FIELD_NUMBER: _ClassVar[int]
    FRAME_COUNT_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    JOINED_INTERFACES_FIELD_NUMBER: _ClassVar[int]
    OFFLOADED_PACKET_COUNT_FIELD_NUMBER: _ClassVar[int]
    PEER_READ_BYTE_COUNT_FIELD_NUMBER: _ClassVar[int]
    PEER_WRITTEN_BYTE_COUNT_FIELD_NUMBER: _ClassVar[int]
    READ_BYTE_COUNT_FIELD_NUMBER: _ClassVar[int]
    RETRANSMITTED_PACKET_COUNT_FIELD_NUMBER: _ClassVar[int]
    REUSED_PAGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    RNR_NAK_RECEIVED_COUNT_FIELD_NUMBER: _ClassVar[int]
    RNR_NAK_SENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    SEEN_PSN_FIELD_NUMBER: _ClassVar[int]
    SENT_BYTE_COUNT_FIELD_NUMBER: _ClassVar[int]
    SENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    UNREAD_COUNT_FIELD_NUMBER: _ClassVar[int]
    byte_count: int
    counter_backward_count: int
    counter_gap_count: int
    counter_missing_count: int
    damaged_count: int
    destination_frame_counts: _containers.RepeatedScalarFieldContainer[int]
    drops: _containers.ScalarMap[str, int]
    expected_psn: int
    frame_count: int
    image: _image_pb2.ImageStats
    joined_interfaces: _containers.RepeatedScalarFieldContainer[str]
    offloaded_packet_count: int
    peer_read_byte_count: int
    peer_written_byte_count: int
    read_byte_count: int
    retransmitted_packet_count: int
    reused_page_count: int
    rnr_nak_received_count: int
    rnr_nak_sent_count: int
    seen_psn: int
    sent_byte_count: int
    sent_count: int
    unread_count: int
    def __init__(self, frame_count: _Optional[int] = ..., byte_count: _Optional[int] = ..., drops: _Optional[_Mapping[str, int]] = ..., unread_count: _Optional[int] = ..., sent_count: _Optional[int] = ..., sent_byte_count: _Optional[int] = ..., retransmitted_packet_count: _Optional[int] = ..., rnr_nak_sent_count: _Optional[int] = ..., rnr_nak_received_count: _Optional[int] = ..., read_byte_count: _Optional[int] = ..., peer_written_byte_count: _Optional[int] = ..., peer_read_byte_count: _Optional[int] = ..., damaged_count: _Optional[int] = ..., reused_page_count: _Optional[int] = ..., counter_gap_count: _Optional[int] = ..., counter_missing_count: _Optional[int] = ..., counter_backward_count: _Optional[int] = ..., expected_psn: _Optional[int] = ..., seen_psn: _Optional[int] = ..., destination_frame_counts: _Optional[_Iterable[int]] = ..., offloaded_packet_count: _Optional[int] = ..., joined_interfaces: _Optional[_Iterable[str]] = ..., image: _Optional[_Union[_image_pb2.ImageStats, _Mapping]] = ...) -> None: ...
