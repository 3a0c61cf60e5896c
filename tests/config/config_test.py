"""`rdmad --config` and `rdmactl create --file`."""

import pathlib
import re

import pytest

from tests.support.harness import RDMAD, SANITIZED, Daemon, Endpoint, Link, assert_carries, run

PAIR = """\
endpoints:
  - name: in
    address: 127.0.0.2
    slot_bytes: 8 KiB
    readers: [disk]
    options: {udp_port: 0}
  - name: out
    address: 127.0.0.3
    options: {udp_port: 0}
    peer: {target: "TARGET", name: in}
"""


@pytest.fixture
def file(short_dir):
    return short_dir / "rdmad.yaml"


def test_a_restart_brings_the_same_set_up_back(file, short_dir):
    target = f"unix:{short_dir}/api"
    file.write_text(f'listeners:\n  - address: "{target}"\nworkers: {{spin: 10us}}\n'
                    + PAIR.replace("TARGET", target))
    for _ in range(2):
        with Daemon(f"--config={file}", listen=None) as daemon:
            assert daemon.target == target
            daemon.await_link("out")
            assert_carries(daemon, "out", daemon, "in")
            assert daemon.get("in").slot_bytes == 8192
            assert daemon.reader("in", "disk").pending_count == 1
            daemon.process.kill()
            daemon.process.wait()


def test_a_declared_peer_may_start_later(file, short_dir):
    file.write_text(PAIR.replace("TARGET", f"unix:{short_dir}/later"))
    with Daemon(f"--config={file}") as daemon:
        assert daemon.get("out").link.state != Link.UP
        file.write_text(PAIR.partition("  - name: out")[0])
        with Daemon(f"--config={file}", listen=f"unix:{short_dir}/later") as later:
            daemon.await_link("out")
            assert_carries(daemon, "out", later, "in")


def test_a_flag_overrides_its_key(file):
    file.write_text("listeners: [{address: '192.0.2.1:1'}]\nlimits: {endpoint_count: 0}\n")
    with Daemon(f"--config={file}", "--max-endpoints=1") as daemon:
        assert daemon.create("cam").state == Endpoint.INIT


@pytest.mark.parametrize("old, new, words", [
    ("slot_bytes", "slot_byte", ':4: endpoints[0]: there is no key "slot_byte" here; did you mean'),
    ("8 KiB", "8 GiB", ":4: endpoints[0].slot_bytes: "),
    ("127.0.0.3", "127.0.0", ":8: endpoints[1].address: "),
    ("[disk]", "['a b']", ":5: endpoints[0].readers"),
    ("slot_bytes: 8 KiB", "region: {path: /a}", ":4: endpoints[0].region: path is the daemon's"),
    ("peer: {", "peer: {in_background: no, ", ":10: endpoints[1].peer: in_background is always"),
    ("TARGET", "no where", ":10: endpoints[1].peer"),
    ("peer: {", "remote: {qpn: 0x1000000, psn: 0, gid: 127.0.0.2} #", ":10: endpoints[1].remote"),
    ("endpoints:", "workers: {cpus: [0, 0]}\nendpoints:", ":1: workers.cpus: "),
    ("endpoints:", "limits: {endpoint_count: 1}\nendpoints:", ":8: endpoints[1]"),
    ("endpoints:", "roles: {read_only: []}\nendpoints:", ":1: roles: it has no names"),
    ("endpoints:", "metrics: 127.0.0.1:14791\nendpoints:", ":1: metrics: a listener has"),
    ("endpoints:", "listeners:\n- address: 0.0.0.0:1\nendpoints:", ":2: listeners[0]"),
])
def test_check_gives_file_line_and_key(isolation, file, old, new, words):
    file.write_text(PAIR.replace(old, new).replace("TARGET", "127.0.0.1:14791"))
    result = run(RDMAD, f"--config={file}", "--check")
    assert result.returncode == 2 and f"{file}{words}" in result.stderr


def test_check_touches_nothing_and_a_failed_start_leaves_nothing(isolation, file, short_dir):
    file.write_text(PAIR.replace("TARGET", "127.0.0.1:14791").replace(
        "127.0.0.3", "127.0.0.3\n    slot_bytes: 1GiB\n    slot_count: 1000000"))
    command = [RDMAD, f"--config={file}", f"--shm-dir={short_dir}", f"--listen=unix:{file}.api"]
    assert run(*command, "--check").stdout == "the settings are valid; listeners: 1, endpoints: 2\n"
    result = run(*command)
    assert result.returncode == 1 and f"{file}:7: endpoints[1]: " in result.stderr
    assert list(short_dir.iterdir()) == [file]


def test_an_empty_file_is_taken_for_an_accident(file):
    file.touch()
    assert "is empty" in run(RDMAD, f"--config={file}", "--check").stderr
    file.write_text("# All by default.\n")
    assert run(RDMAD, f"--config={file}", "--check").returncode == 0


def test_the_size_of_the_file_is_capped(file):
    file.write_text("#" * (3 << 20))
    assert "--max-config-bytes" in run(RDMAD, f"--config={file}", "--check").stderr
    assert "--max-config-bytes" in run(RDMAD, "--config=/dev/zero", "--check").stderr
    assert run(RDMAD, f"--config={file}", "--check", "--max-config-bytes=4MiB").returncode == 0


def test_create_takes_the_same_form_whole_or_not_at_all(daemon, file):
    whole = PAIR.replace("TARGET", daemon.target)
    file.write_text(whole.replace("127.0.0.3", "127.0.0"))
    result = daemon.ctl("create", f"--file={file}")
    assert result.returncode == 1 and f"{file}:8: endpoints[1].address: " in result.stderr
    assert daemon.list() == []

    file.write_text(whole)
    for _ in range(2):
        assert daemon.ctl("create", f"--file={file}").returncode == 0
        assert daemon.await_link("out").link.connection_count == 1
    file.write_text("name: lone\nslot_count: 0x10\naddress: 127.0.0.2\noptions: {udp_port: 0}")
    assert daemon.ctl_json("create", f"--file={file}")["slotCount"] == 16


def test_the_manuals_examples_are_valid(file):
    examples = re.findall(r"```yaml\n(.*?)```", pathlib.Path("docs/configuration.md").read_text(),
                          re.DOTALL)
    assert examples
    for example in examples:
        file.write_text(example)
        result = run(RDMAD, f"--config={file}", "--check")
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("text, words", [
    ("[" * 2_000_000, "keys and values"),
    ("endpoints: [" + "," * 2_000_000 + "]", "keys and values"),
    ("endpoints:\n" + "-\n" * 1_000_000, "keys and values"),
    ("endpoints: [&a {readers: [" + "a," * 1400 + "]}," + "*a," * 1400 + "]", "with its aliases"),
    ("listeners:\n" + "- address: localhost:0\n" * 90_000, "at most 4096"),
    ("listeners:\n" + "- address: localhost:0\n" * 4000, "from 1 to 256")],
    ids=["brackets", "commas", "dashes", "aliases", "list", "listeners"])
def test_a_file_within_the_size_limit_takes_bounded_memory(tmp_path, text, words):
    (tmp_path / "rdmad.yaml").write_text(text)
    limit = [] if SANITIZED else ["prlimit", f"--data={256 << 20}"]
    result = run(*limit, RDMAD, "--check", f"--config={tmp_path}/rdmad.yaml")
    assert result.returncode == 2 and words in result.stderr
