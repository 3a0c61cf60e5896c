"""A declared endpoint that the host cannot have yet waits, and holds up no other."""

import pytest

from tests.support.harness import Code, Daemon, Endpoint, eventually, refused
from tests.support.hosts import sh

EARLY = "- {name: early, address: 127.0.0.2}\n"
LATE = "- {name: late, transport: udp, destinations: ['198.18.2.1:7148'], readers: [r]}\n"


@pytest.fixture
def start(lab, short_dir):
    def start(*entries, daemon=None):
        (short_dir / "rdmad.yaml").write_text("endpoints:\n" + "".join(entries))
        if daemon:
            return daemon.ctl_json("reload")
        return Daemon(f"--config={short_dir}/rdmad.yaml", "--name=lab", "--metrics=127.0.0.1:0",
                      shm_dir=short_dir)
    return start


def await_state(daemon, name, state):
    eventually(lambda: daemon.get(name).state == state)


@pytest.mark.parametrize("fields, words", [
    ("address: 198.18.2.1", "not an address of this host"),
    ("address: b", "nor the name of an interface"),
    ("address: 'fd00::1'", "is tentative"),
    ("networks: [198.18.2.0/24]", "no address in 198.18.2.0/24")])
def test_it_is_made_and_connected_when_it_can_be(lab, start, fields, words):
    sh("ip link add name a type veth peer name dark; ip address add fd00::1/64 dev a; "
       "ip link set dev a up")
    peer = "fd00::2" if "fd00" in fields else "198.18.2.2"
    with start(f"- {{name: late, {fields}, remote: {{qpn: 5, psn: 0, gid: '{peer}'}}}}\n",
               EARLY) as daemon:
        assert [(e.name, e.state) for e in daemon.list()] == [
            ("early", Endpoint.INIT), ("late", Endpoint.WAITING)]
        assert words in daemon.get("late").error and words in daemon.ctl("get", "late").stdout
        daemon.await_cause("late", "waiting", words)
        assert daemon.metrics()['endpoint_state{endpoint="late",state="WAITING"}'] == 1
        with refused(Code.NOT_FOUND, "is waiting", words):
            daemon.reset("late")
        changes = daemon.watch_endpoints(name="late")
        assert next(changes).endpoints[0].state == Endpoint.WAITING
        sh("ip link set dark up")
        lab.cable("b", "198.18.2.1/24", "198.18.2.2/24")
        await_state(daemon, "late", Endpoint.RTS)
        assert words in daemon.log()


def test_a_reload_or_a_delete_changes_what_waits(lab, start):
    with start(EARLY) as daemon:
        assert start(EARLY, LATE, daemon=daemon)["waiting"] == ["late"]
        assert start(LATE, daemon=daemon)["waiting"] == ["late"]
        assert start(EARLY, daemon=daemon)["deleted"] == ["late"]
        assert [endpoint.name for endpoint in daemon.list()] == ["early"]
        start(EARLY, LATE, daemon=daemon)
        assert daemon.delete("late").state == Endpoint.DELETED
        assert [endpoint.name for endpoint in daemon.list()] == ["early"]
        start(LATE, daemon=daemon)
        assert start(LATE.replace("198.18.2.1", lab.near), daemon=daemon)["created"] == ["late"]
        assert daemon.get("late").state == Endpoint.RTR


def test_one_with_frames_pending_gets_them_back(lab, start, short_dir):
    lab.cable("a", "198.18.2.1/24", "198.18.2.2/24")
    with start(LATE) as daemon:
        lab.send("198.18.2.2", "198.18.2.1", 7148)
        eventually(lambda: daemon.get("late").stats.frame_count == 1)
        before = daemon.get("late").id
    sh("ip link delete dev a")
    with start(LATE) as daemon:
        assert daemon.get("late").state == Endpoint.WAITING
        with refused(Code.FAILED_PRECONDITION, "with 1 frames"):
            daemon.delete("late")
        (short_dir / "rdmad.yaml").write_text("endpoints:\n" + EARLY)
        assert "with 1 frames" in daemon.ctl("reload").stderr
        lab.cable("a", "198.18.2.1/24", "198.18.2.2/24")
        await_state(daemon, "late", Endpoint.RTR)
        assert (daemon.get("late").id, daemon.reader("late").pending_count) == (before, 1)


def test_one_that_is_deleted_while_it_waits_stays_away(lab, start):
    lab.cable("a", "198.18.2.1/24", "198.18.2.2/24")
    with start(EARLY) as daemon:
        daemon.create("called", "198.18.2.1", readers=["r"])
    sh("ip link delete dev a")
    with start(EARLY) as daemon:
        assert daemon.get("called").state == Endpoint.WAITING
        daemon.delete("called")
    with start(EARLY) as daemon:
        assert [endpoint.name for endpoint in daemon.list()] == ["early"]


@pytest.mark.parametrize("is_late", [False, True])
def test_none_waits_for_an_address_that_was_only_picked_for_it(lab, start, is_late):
    entry = "- {name: cam, route_to: 198.18.2.2, readers: [r]}\n"
    lab.cable("a", "198.18.2.1/24", "198.18.2.2/24")
    with start(entry) as daemon:
        assert daemon.get("cam").local.gid == "::ffff:198.18.2.1"
    sh("ip address flush dev a")
    if not is_late:
        sh("ip address add 198.18.2.7/24 dev a")
    with start(entry) as daemon:
        sh("ip address replace 198.18.2.7/24 dev a")
        eventually(lambda: daemon.get("cam").local.gid == "::ffff:198.18.2.7")


@pytest.mark.parametrize("reloads", [False, True])
def test_a_region_or_a_zone_may_be_late(lab, start, reloads):
    entries = ["- {name: maker, address: 198.18.2.1, region: {name: x, size_bytes: 4096}}\n",
               "- {name: joiner, address: 127.0.0.2, region: {name: x}}\n",
               "- {name: sky, transport: udp, destinations: ['239.1.1.1%a:7148']}\n"]
    with start(EARLY, *([] if reloads else entries)) as daemon:
        assert start(EARLY, *entries, daemon=daemon)["waiting"] == ["maker", "joiner", "sky"]
        lab.cable("a", "198.18.2.1/24", "198.18.2.2/24")
        await_state(daemon, "joiner", Endpoint.INIT)
        await_state(daemon, "sky", Endpoint.RTR)
