"""A running daemon takes a changed file, or says why not and stays as it is."""

import json
import signal
import socket

import pytest
import rdmad

from tests.support.harness import FAR, NEAR, Daemon, Endpoint, eventually, finish

PEER = {"qpn": 5, "psn": 0, "gid": FAR}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "rdmad.yaml"


def declare(file, others=None, **endpoints):
    file.write_text(json.dumps({**(others or {}), "endpoints": [
        {"name": name, **({} if "destinations" in fields else {
            "address": NEAR, "options": {"udp_port": 0}}), **fields}
        for name, fields in endpoints.items()]}, indent=1))


def identities(daemon):
    return {endpoint.name: (endpoint.id, endpoint.generation) for endpoint in daemon.list()}


def test_only_what_has_changed_is_touched(file):
    declare(file, same={"remote": PEER}, spelt={}, grown={}, moved={"remote": PEER}, gone={})
    with Daemon(f"--config={file}") as daemon:
        daemon.create("by_hand")
        before = identities(daemon)
        declare(file, {"limits": {"reader_count": 5}}, same={"remote": PEER},
                spelt={"slot_bytes": "4KiB"}, grown={"slot_count": 8},
                moved={"remote": {**PEER, "qpn": 6}}, new={"remote": PEER})
        assert daemon.ctl_json("reload") == {
            "created": ["new"], "replaced": ["grown"], "reconnected": ["moved"],
            "deleted": ["gone"], "certificatesChanged": False, "needsRestart": ["limits"],
            "readersChanged": [], "waiting": []}
        after = identities(daemon)
        assert {name for name in after if after[name] == before.get(name)} == {
            "same", "spelt", "by_hand"}
        assert (after["moved"][0], daemon.get("moved").remote.qpn) == (before["moved"][0], 6)
        assert (daemon.get("grown").slot_count, daemon.get("new").state) == (8, Endpoint.RTS)
        assert daemon.ctl("reload").stdout == "not applied until a restart  limits\n"
        assert identities(daemon) == after


@pytest.mark.parametrize("launcher", [["env", "--default-signal"], ["nohup"]], ids=str)
def test_sighup_reloads(file, launcher):
    declare(file, old={})
    with Daemon(f"--config={file}", launcher=launcher) as daemon:
        file.write_text("endpoints: [")
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: "cannot reload" in daemon.log())
        declare(file, new={})
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: "1 endpoints created" in daemon.log())
        assert list(identities(daemon)) == ["new"]


def test_a_bad_file_changes_nothing(file):
    declare(file, cam={}, gone={})
    with Daemon(f"--config={file}", "--max-memory=64MiB") as daemon:
        daemon.create("by_hand")
        before = identities(daemon)
        for endpoints, words in (
                ({"cam": {"slot_byte": 8}}, "did you mean slot_bytes"),
                ({"new": {}, "cam": {"engine": "verbs"}}, "the verbs engine was asked for"),
                ({"new": {}, "cam": {"address": "198.18.7.7"}}, "198.18.7.7"),
                ({"cam": {}, "gone": {}, "new": {}, "big": {"slot_bytes": "1GiB"}}, "--max-memory"),
                ({"by_hand": {"slot_count": 8}}, "a call has made an endpoint of this name")):
            declare(file, **endpoints)
            result = daemon.ctl("reload")
            assert result.returncode == 1 and words in result.stderr and "yaml:" in result.stderr
            assert identities(daemon) == before
        file.unlink()
        assert "No such file" in daemon.ctl("reload").stderr


def test_a_port_goes_to_its_successor_and_a_late_failure_is_undone(file):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind((NEAR, 0))
        udp = {"transport": "udp", "destinations": [f"{NEAR}:{probe.getsockname()[1]}"]}
    declare(file, old=udp)
    with Daemon(f"--config={file}", "--max-memory=64MiB") as daemon:
        declare(file, new=udp)
        assert daemon.client.reload().created == ["new"]
        declare(file, new={**udp, "slot_count": 1 << 20})
        with pytest.raises(rdmad.ResourceExhaustedError,
                           match="new had been deleted, with any frames"):
            daemon.client.reload()
        assert daemon.get("new").state == Endpoint.RTR


def test_pending_frames_are_deleted_only_by_force(file):
    declare(file, cam={"readers": ["disk"]})
    with Daemon(f"--config={file}") as daemon:
        finish(daemon.start_pattern("cam", 3, 8))
        for endpoints in ({"cam": {}, "new": {}}, {"new": {}}):
            declare(file, **endpoints)
            assert 'reader "disk" has 3 frames' in daemon.ctl("reload").stderr
            assert list(identities(daemon)) == ["cam"]
        assert daemon.ctl_json("reload", "--force")["deleted"] == ["cam"]


def test_readers_come_and_go_while_the_endpoint_runs(file):
    declare(file, cam={"readers": ["disk", "old"]})
    with Daemon(f"--config={file}") as daemon:
        finish(daemon.start_pattern("cam", 3, 8))
        before = identities(daemon)
        declare(file, cam={"readers": ["disk", "new"]})
        assert 'reader "old" has 3 frames' in daemon.ctl("reload").stderr
        assert daemon.ctl_json("reload", "--force")["readersChanged"] == ["cam"]
        assert {reader.name: reader.pending_count for reader in daemon.get("cam").readers} == {
            "disk": 3, "new": 0}
        assert identities(daemon) == before
        assert daemon.ctl("reload").stdout == "nothing has changed\n"


def test_there_must_be_a_file_to_read_again(daemon):
    assert "started without --config" in daemon.ctl("reload").stderr
    with Daemon(launcher=["bash", "-c", 'exec "$@" --config=<(echo "# empty")', "-"]) as other:
        assert "no plain file" in other.ctl("reload").stderr
