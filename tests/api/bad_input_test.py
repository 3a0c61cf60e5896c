"""Each refusal has the right code, names the cause, and changes nothing."""

import pytest

from tests.support.harness import FAR, Code, eventually, refused

INVALID = Code.INVALID_ARGUMENT


@pytest.fixture
def unchanged(daemon):
    daemon.create("cam")
    eventually(lambda: daemon.footprint()["mappings"] == 1)
    before = daemon.resources()
    yield daemon
    assert daemon.resources() == before


@pytest.mark.parametrize("fields, code, words", [
    ({"name": ""}, INVALID, "1 to 63"),
    ({"name": "x" * 64}, INVALID, "1 to 63"),
    ({"name": "../x"}, INVALID, '"../x"'),
    ({"name": "a\n\x1b[2J"}, INVALID, r'"a\n\x1b[2J"'),
    ({"address": "a camera"}, INVALID, 'address: "a camera" is not an IP address'),
    ({"address": "0.0.0.0"}, INVALID, "all zeros"),
    ({"address": "239.1.1.1"}, INVALID, "multicast"),
    ({"address": "203.0.113.9"}, INVALID, "not an address of this host"),
    ({"address": "127.0.0.9", "engine": "VERBS"}, Code.FAILED_PRECONDITION, "no RDMA device"),
    ({"address": "2001:db8:9::9"}, Code.INVALID_ARGUMENT, "not an address of this host"),
    ({"engine": 9}, INVALID, "VERBS or SOFT"),
    ({"transport": 9}, INVALID, "give RC"),
    ({"slot_bytes": 2**63}, INVALID, "slot_bytes is 9223372036854775808"),
    ({"slot_count": 1}, INVALID, "slot_count is 1; give a value from 2"),
    ({"slot_count": 2**32 - 1}, INVALID, "slot_count"),
    ({"slot_bytes": 2**22, "slot_count": 2**24}, Code.RESOURCE_EXHAUSTED, "64 TiB"),
    ({"options": {"device": "nope0"}}, Code.NOT_FOUND, 'no RDMA device "nope0"'),
    ({"options": {"gid_index": 999}}, INVALID, "index 999"),
    ({"engine": "SOFT", "options": {"port": 1}}, INVALID, "soft engine has no device"),
    ({"options": {"udp_port": 65536}}, INVALID, "options.udp_port is 65536"),
    ({"options": {"mtu_bytes": 1500}}, INVALID, "carries 1024"),
    ({"options": {"receive_depth": 1024}}, INVALID, "leaves no slot"),
    ({"options": {"send_depth": 2**20}}, INVALID, "options.send_depth"),
    ({"options": {"worker": 1}}, INVALID, "from 0 to 0"),
    ({"options": {"retry_count": 8}}, INVALID, "from 0 to 7"),
    ({"options": {"rnr_retry_count": 263}}, INVALID, "from 0 to 7"),
    ({"options": {"rnr_timer": {"seconds": 1}}}, INVALID, "at most 655.36ms"),
    ({"options": {"ack_timeout": {"seconds": -1}}}, INVALID, "above 0"),
    ({"options": {"ack_timeout": {"seconds": 2**62}}}, INVALID, "at most"),
])
def test_create(unchanged, fields, code, words):
    with refused(code, words):
        unchanged.create(**{"name": "new", **fields})


@pytest.mark.parametrize("change, words", [
    ({"qpn": None}, "remote.qpn is missing"),
    ({"psn": None}, "the first PSN that the peer sends"),
    ({"gid": None}, "remote.gid is missing"),
    ({"qpn": 2**24}, "remote.qpn is 16777216 (0x1000000), which does not fit in 24 bits"),
    ({"psn": 2**32 - 1}, "remote.psn is 4294967295"),
    ({"gid": "1.2.3"}, 'remote.gid: "1.2.3" is not an IP address or GID'),
    ({"gid": "::"}, "all zeros"),
    ({"gid": "::1"}, "IPv4"),
    ({"gid": "255.255.255.255"}, "broadcast"),
    ({"gid": "00:00:00:00:00:00:00:00:00:00:00:00:00:00:00:10"}, "in decimal"),
    ({"gid": None, "lid": 4}, "IPv4"),
    ({"lid": 2**16}, "remote.lid"),
    ({"mtu_bytes": 9000}, "remote.mtu_bytes is 9000"),
    ({"udp_port": 2**16}, "remote.udp_port"),
    ({"text": "0000:11:22"}, "LID:QPN:PSN:GID"),
    ({"text": "0000:000011:000022:00000000000000000000ffff7f000003"}, "give one or the other"),
])
def test_connect(unchanged, change, words):
    with refused(INVALID, words):
        unchanged.connect("cam", remote={"qpn": 66, "psn": 0, "gid": FAR, **change})


def test_connect_to_nothing(unchanged):
    with refused(INVALID, "give remote"):
        unchanged.connect("cam")


def test_an_unknown_name(unchanged):
    for call in (unchanged.get, unchanged.connect, unchanged.reset, unchanged.delete,
                 unchanged.send, unchanged.watch_frames):
        with refused(Code.NOT_FOUND, '"ghost"', "create it"):
            call("ghost")
    with refused(INVALID, "1 to 63"):
        next(unchanged.watch_endpoints(name="no name"))


def test_send_in_the_wrong_state(unchanged):
    with refused(Code.FAILED_PRECONDITION, '"cam"', "connect it first"):
        unchanged.send("cam", payload=b"x")


def test_a_channel_past_255(unchanged):
    with refused(INVALID, "256"):
        unchanged.watch_frames("cam", channels=[1, 256])
