"""What the daemon and its clients say of themselves, and how they are addressed."""

import pathlib
import socket

import pytest
import rdmad

from tests.support.harness import FAR, PATIENCE, RDMACTL, RDMAD, Daemon, eventually, run


def test_there_is_one_version(daemon):
    version = pathlib.Path("VERSION").read_text().strip()
    assert run(RDMAD, "--version").stdout == f"rdmad {version}\n"
    assert run(RDMACTL, "--version").stdout == f"rdmactl {version}\n"
    assert daemon.ctl("version").stdout == f"rdmactl {version}\nrdmad {version}\n"
    assert daemon.ctl_json("version") == {"version": version}
    assert daemon.client.get_version() == rdmad.__version__ == version


@pytest.mark.parametrize("abstract", ["", "@"])
def test_systemd_hears_when_it_serves_and_when_it_stops(short_dir, abstract):
    name = f"{abstract}{short_dir}/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(PATIENCE)
        with Daemon(launcher=["env", f"NOTIFY_SOCKET={name}"]):
            assert systemd.recv(100) == b"READY=1"
        assert systemd.recv(100) == b"STOPPING=1"


def test_it_serves_although_systemd_does_not_listen(short_dir):
    with Daemon(launcher=["env", f"NOTIFY_SOCKET={short_dir}/none"]) as daemon:
        eventually(lambda: "cannot tell the service manager READY=1" in daemon.log())
        assert daemon.list() == []


def test_listen_may_be_repeated(short_dir):
    with Daemon(f"--listen=unix:{short_dir}/api") as daemon:
        daemon.create("cam")
        with rdmad.Client(daemon.next_address("rdmad is listening on ")) as second:
            assert second.target != daemon.target and second.get_endpoint("cam").name == "cam"


def test_a_timeout_ends_the_wait_for_a_daemon_that_hangs(daemon):
    daemon.create("cam")
    with daemon.paused():
        for command in (["list"], ["watch", "cam"]):
            result = daemon.ctl("--timeout=100ms", *command)
            assert result.returncode == 1 and "no answer from rdmad" in result.stderr


def test_a_send_outlasts_the_clients_timeout_unless_it_has_its_own(daemon):
    daemon.pair(readers=["absent"], slot_count=2)
    with rdmad.Client(daemon.target, timeout=1e-9) as hasty:
        for _ in range(2):
            hasty.send("out")
        with pytest.raises(rdmad.DeadlineExceededError, match="^outcome unknown.*every slot"):
            hasty.send("out", timeout=0.05)


@pytest.mark.parametrize("arguments, words", [
    (["--tls-ca", "", "list"], "--tls-ca: it is empty"),
    (["--timeout=0s", "list"], "timeout"),
    (["connect", "cam"], "give either"),
    (["craete", "cam"], 'there is no command "craete"'),
    (["pingpong", "--listen=127.0.0.1:0", "--transport=udp"], "give rc or uc"),
    (["record", "cam", "file", "--resume", "--overwrite"], "give one"),
])
def test_flags_that_cannot_work_exit_with_2(daemon, arguments, words):
    result = daemon.ctl(*arguments)
    assert result.returncode == 2 and words in result.stderr


def test_a_peers_endpoint_has_the_same_name_by_default(daemon):
    with Daemon() as other:
        daemon.create("cam")
        other.create("cam", FAR)
        assert daemon.connect("cam", peer={"target": other.target}).link.peer_name == "cam"


def test_python_takes_an_enum_by_value_or_by_name(daemon):
    first = daemon.client.create_endpoint("a", transport="uc", options={"udp_port": 0})
    second = daemon.client.create_endpoint("b", transport=first.transport, engine=first.engine,
                                           options={"udp_port": 0})
    assert second.transport == rdmad.Endpoint.UC


def test_pythons_options_take_names_in_any_case_and_seconds(daemon):
    options = daemon.client.create_endpoint("cam", options={
        "udp_port": 0, "icrc": "ignore", "rnr_timer": 0.00128}).options
    assert (options.icrc, options.rnr_timer.ToMicroseconds()) == (options.IGNORE, 1280)


def test_a_variable_names_the_daemon_unless_the_caller_does(daemon, monkeypatch):
    daemon.create("cam")
    monkeypatch.setenv("RDMAD_SERVER", daemon.target)
    assert run(RDMACTL, "get", "cam").returncode == 0
    with rdmad.Client() as client:
        assert client.get_endpoint("cam").name == "cam"
    monkeypatch.setenv("RDMAD_SERVER", "non/sense")
    assert daemon.ctl("get", "cam").returncode == 0
    assert '"non/sense"' in run(RDMACTL, "list").stderr


def test_push_keeps_to_its_own_sides_limit_if_the_peer_names_none(isolation):
    assert run("ip", "link", "set", "lo", "mtu", "1500").returncode == 0
    try:
        with Daemon() as daemon:
            near = daemon.create("in", readers=["cat"], options={"packet_bytes": 1400})
            far = daemon.create("out", FAR, options={"packet_bytes": 1400})
            for name, other in (("in", far), ("out", near)):
                other.local.ClearField("max_message_bytes")
                daemon.connect(name, remote=other.local)
            assert daemon.get("out").max_send_bytes < 4096
            assert daemon.ctl("push", "out", input="x" * 5000).returncode == 0
            assert daemon.ctl("cat", "in").stdout == "x" * 5000
    finally:
        run("ip", "link", "set", "lo", "mtu", "65536")


def test_lists_of_large_endpoints_stay_within_grpcs_limit(daemon):
    peers = [f"{number:0250}" for number in range(256)]
    names = [f"e{number:03}" for number in range(80)]
    for name in names:
        daemon.create(name, slot_count=2, allowed_peers=peers)
    listed = daemon.client.list_endpoints()
    assert [endpoint.name for endpoint in listed] == names
    assert sum(endpoint.ByteSize() for endpoint in listed) > 4 << 20
    watched = daemon.client.watch_endpoints()
    assert [next(watched).name for _ in names] == names
