"""Options, regions and profiles: what is refused, and what comes back."""

import pytest
from google.protobuf import json_format

from tests.support.harness import FAR, Code, refused

PAGED = {"page_bytes": 4096, "page_count": 4}


@pytest.mark.parametrize("fields, words", [
    ({"region": {}}, "the region has no size"),
    ({"region": {"name": "a/b", "size_bytes": 1}}, "region.name"),
    ({"region": {"size_bytes": 2**64 - 1}}, "region.size_bytes"),
    ({"region": {"size_bytes": 100, "page_bytes": 101}}, "has 0 pages"),
    ({"region": {"size_bytes": 2**25, "page_bytes": 1}}, "1 to 16777216"),
    ({"region": {"size_bytes": 4096, **PAGED}}, "give one or the other"),
    ({"region": {"page_count": 2}}, "needs region.page_bytes"),
    ({"region": {"page_bytes": 2**30 + 1, "page_count": 1}}, "region.page_bytes"),
    ({"region": {"size_bytes": 1, "iova": 1}}, "a multiple of 4096"),
    ({"region": {"size_bytes": 4097, "iova": 2**64 - 4096}}, "below 2^64"),
    ({"region": PAGED, "options": {"page_bits": "0:0"}}, "too few to name the region's 4 pages"),
    ({"options": {"page_bits": "7:0"}}, "need a region with pages"),
    ({"options": {"channel_bits": "8:0"}}, "at most 8 bits"),
    ({"options": {"counter_bits": "8:31"}}, 'options.counter_bits: "8:31" is no bit field'),
    ({"options": {"counter_modulus": 5}}, "give options.counter_bits"),
    ({"options": {"counter_bits": "3:0", "counter_modulus": 17}}, "from 2 to 16"),
    ({"options": {"check_frame_crc": True}}, "give options.metadata"),
    ({"options": {"huge_page_bytes": 4096}}, "give 2 MiB"),
    ({"options": {"huge_pages": 9}}, "give OFF or PREFERRED or REQUIRED"),
    ({"options": {"numa_node": 4000}}, "no NUMA node 4000"),
    ({"options": {"traffic_class": 256}}, "options.traffic_class"),
    ({"options": {"hop_limit": 256}}, "options.hop_limit"),
    ({"options": {"partition_key": 0x8000}}, "not all 0"),
    ({"options": {"packet_bytes": 1408, "mtu_bytes": 1024}}, "more than options.mtu_bytes"),
    ({"options": {"packet_bytes": 4097}}, "options.packet_bytes"),
    ({"profile": "holoscan", "region": {"page_count": 2}}, "options.frame_bytes"),
    ({"options": {"qpn": 0xFFFFFF}}, "options.qpn"),
    ({"options": {"psn": 1 << 24}}, "options.psn"),
    ({"options": {"rkey": 8}}, "is a region's"),
    ({"profile": "rogue\x1b"}, "surf, vdif or a YAML file"),
    ({"profile": "holoscan"}, "page_count"),
    ({"profile": "holoscan", "region": {"size_bytes": 4096}}, "options.frame_bytes"),
    ({"profile": "holoscan", "region": PAGED, "options": {"frame_bytes": 3969}}, "need 4224"),
])
def test_a_bad_setting_is_named_and_leaves_nothing(daemon, fields, words):
    before = daemon.resources()
    with refused(Code.INVALID_ARGUMENT, words):
        daemon.create("cam", **fields)
    assert daemon.resources() == before


def test_a_region_larger_than_memory_is_refused(daemon):
    with refused(Code.RESOURCE_EXHAUSTED, "region: 1 PiB"):
        daemon.create("cam", region={"size_bytes": 1 << 50})


def test_every_flag_reaches_its_option_and_what_comes_back_can_be_sent_again(daemon):
    given = {"psn": 1, "packet_bytes": 1000, "traffic_class": 2, "hop_limit": 3, "qpn": 0x800000,
             "partition_key": 0x1234, "rkey": 0, "channel_bits": "15:12", "counter_bits": "31:16",
             "counter_modulus": "100", "page_bits": "3:0", "frame_bytes": "1000", "icrc": "COUNT",
             "metadata": "HOLOSCAN", "huge_pages": "OFF"}
    daemon.ctl_json("create", "cam", "--udp-port=0", "--transport=uc", "--region=r",
                    "--iova=0x1000", "--page-count=3", "--remote-write", "--check-frame-crc",
                    "--on-demand-paging",
                    *(f"--{key.replace('_', '-')}={value}" for key, value in given.items()))
    made = daemon.delete("cam")
    in_force = json_format.MessageToDict(made.options, preserving_proto_field_name=True)
    assert dict(given, check_frame_crc=True, on_demand_paging=True).items() <= in_force.items()
    assert (made.transport, made.clock, made.region.size_bytes) == (made.UC, made.HOST, 3 * 1152)
    assert (made.local.qpn, made.local.psn, made.local.rkey, made.local.iova) == (
        0x800000, 1, 0, 0x1000)
    again = daemon.client.create_endpoint("cam", region=made.region, options=made.options)
    assert again.options == made.options


def test_a_request_overrides_its_profile(daemon):
    endpoint = daemon.create("cam", profile="SURF", slot_count=8, options={"counter_bits": "none"})
    assert (endpoint.profile, endpoint.slot_bytes, endpoint.slot_count) == ("surf", 9000, 8)
    assert (endpoint.options.counter_bits, endpoint.options.channel_bits) == ("none", "7:0")
    assert not endpoint.stats.HasField("counter_gap_count")


def test_a_profile_keeps_its_slots_beside_a_region(daemon):
    fields = {"profile": "surf", "slot_bytes": 100_000, "region": {"size_bytes": 4096}}
    made = daemon.create("cam", **fields)
    assert (made.slot_count, made.options.receive_depth) == (256, 64)
    assert daemon.create("cam", slot_count=256, **fields).id == made.id
    assert daemon.create("paged", profile="surf", region=PAGED).slot_count == 256


def test_a_chosen_qpn_or_rkey_that_clashes_is_refused(daemon):
    port = daemon.create("a", options={"qpn": 2, "rkey": 8},
                         region={"name": "r", "size_bytes": 1}).local.udp_port
    with refused(Code.FAILED_PRECONDITION, "options.qpn is 2, which another endpoint"):
        daemon.create("b", options={"qpn": 2, "udp_port": port})
    with refused(Code.ALREADY_EXISTS, "another options.rkey"):
        daemon.create("b", options={"rkey": 9}, region={"name": "r"})


def test_sides_that_do_not_match_are_refused_before_either_changes(daemon):
    daemon.create("uc", transport="UC")
    daemon.create("rc", FAR)
    daemon.create("six", "::1")
    daemon.create("apart", options={"partition_key": 0x1234})
    before = daemon.list()
    with refused(Code.FAILED_PRECONDITION, "0xffff here and 0x1234 at the peer"):
        daemon.connect("rc", peer={"target": daemon.target, "name": "apart"})
    with refused(Code.FAILED_PRECONDITION, "the same transport"):
        daemon.connect("rc", peer={"target": daemon.target, "name": "uc"})
    with refused(Code.INVALID_ARGUMENT, "needs the peer's IPv6 address"):
        daemon.connect("six", peer={"target": daemon.target, "name": "rc"})
    with refused(Code.INVALID_ARGUMENT, "remote.psn is missing"):
        daemon.connect("rc", remote={"qpn": 1, "gid": FAR})
    with refused(Code.INVALID_ARGUMENT, "remote.rkey is missing"):
        daemon.connect("uc", remote={"qpn": 1, "gid": FAR, "iova": 0})
    assert daemon.list() == before
    assert daemon.connect("uc", remote={"qpn": 0, "gid": FAR}).path_mtu_bytes == 4096


@pytest.mark.parametrize("slot_bytes, slot_count", [
    (64, 4096), (4096, 1024), (32 << 10, 256), (1 << 20, 16), (8 << 20, 4)])
def test_large_slots_get_more_memory_by_default(daemon, slot_bytes, slot_count):
    assert daemon.create("cam", slot_bytes=slot_bytes).slot_count == slot_count
