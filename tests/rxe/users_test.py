"""Which users of the host may call. Becoming another takes the guest, where the tests are root."""

import contextlib
import os
import shutil
import socket
import tempfile

import pytest

from tests.support.harness import FAR, PATIENCE, RDMACTL, RDMAD, Daemon, eventually, run
from tests.support.hosts import sh

LOOK, CHANGE = ("get", "cam"), ("reset", "cam")
STRANGER, OWNER, MEMBER, GROUP = 65534, 4001, 4002, 4000


def as_user(uid, gid=None):
    return ["setpriv", f"--reuid={uid}", f"--regid={gid or uid}", "--clear-groups"]


@pytest.fixture(scope="module")
def programs():
    assert "RDMAD_GUEST" in os.environ
    sh(f"echo 'daq:x:{GROUP}:ann' >>/etc/group; echo 'ann:x:{MEMBER}:{MEMBER}:::' >>/etc/passwd")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.chmod(folder, 0o777)
        for program in (RDMAD, RDMACTL):
            shutil.copy(program, folder)
        yield folder


@pytest.fixture
def ctl(programs):
    return lambda uid, daemon, *arguments: run(
        *as_user(uid), f"{programs}/rdmactl", f"--server={daemon.target}", *arguments, cwd="/")


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "[::1]:0"])
def test_by_default_a_stranger_can_do_nothing_and_is_told_the_cure(ctl, listen):
    with Daemon("--insecure", listen=listen) as daemon:
        before = daemon.create("cam", readers=["disk"])
        for command in (LOOK, ("watch", "cam", "--reader=disk"), ("delete", "cam", "--force"),
                        ("create", "low", "--transport=udp", "--destination=127.0.0.1:514")):
            result = ctl(STRANGER, daemon, *command)
            assert result.returncode == 1
            assert '"nobody" (uid 65534) lacks; start rdmad with --user-' in result.stderr
        assert daemon.list() == [before]
        eventually(lambda: 'refused a call: this needs the role full, which user "nobody"'
                   in daemon.log())


def test_root_the_daemons_user_and_its_group_may_do_anything(ctl, programs):
    with Daemon(launcher=as_user(OWNER, GROUP), program=f"{programs}/rdmad",
                shm_dir=programs) as daemon:
        daemon.create("cam")
        assert [ctl(uid, daemon, *CHANGE).returncode for uid in (OWNER, MEMBER)] == [0, 0]
        assert "add the user to the group daq" in ctl(STRANGER, daemon, *CHANGE).stderr
        eventually(lambda: 'user "ann" (uid 4002) at ipv4:127.0.0.1' in daemon.log())


@pytest.mark.parametrize("flags, stranger, member", [
    (["--user-read-only=*", "--user-full=@daq"], [0, 1], [0, 0]),
    (["--user-full=nobody", f"--user-peer={MEMBER}"], [0, 0], [1, 1])])
def test_a_setting_admits_others_by_role(ctl, flags, stranger, member):
    with Daemon(*flags) as daemon:
        daemon.create("cam")
        for uid, expected in ((STRANGER, stranger), (MEMBER, member)):
            assert [ctl(uid, daemon, *command).returncode for command in (LOOK, CHANGE)] == expected


def test_another_users_daemon_needs_the_role_peer(ctl, programs):
    with Daemon(launcher=as_user(OWNER), program=f"{programs}/rdmad", shm_dir=programs) as caller:
        caller.create("out", FAR)
        for flags, words in (([], "--user-peer=4001"), (["--user-peer=4001"], "RTS")):
            with Daemon(*flags) as callee:
                callee.create("out")
                result = caller.ctl("connect", "out", f"--peer={callee.target}", "--replace")
                assert words in result.stdout + result.stderr


@contextlib.contextmanager
def strangers_sockets():
    os.seteuid(STRANGER)
    try:
        yield
    finally:
        os.seteuid(0)


def test_a_stranger_cannot_use_up_the_descriptors():
    with Daemon(launcher=["prlimit", "--nofile=160"]) as daemon, contextlib.ExitStack() as stack:
        address = ("127.0.0.1", int(daemon.target.rsplit(":", 1)[1]))
        with strangers_sockets():
            for _ in range(200):
                stack.enter_context(socket.create_connection(address, PATIENCE))
        assert daemon.ctl("list").returncode == 0


def test_state_that_another_user_owns_is_left_alone(short_dir):
    with Daemon("--name=kept", shm_dir=short_dir) as daemon:
        daemon.create("cam", readers=["disk"])
        daemon.ctl_json("send", "cam", f"--from={FAR}", "--count=2")
    (folder,) = short_dir.iterdir()
    before = {file: file.read_bytes() for file in folder.iterdir()}
    os.chown(folder, STRANGER, STRANGER)
    with Daemon("--name=kept", shm_dir=short_dir) as daemon:
        assert daemon.list() == [] and "so it is left alone" in daemon.log()
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
    os.chown(folder, 0, 0)
    with Daemon("--name=kept", shm_dir=short_dir) as daemon:
        assert daemon.reader("cam").pending_count == 2
