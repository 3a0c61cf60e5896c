"""`rdmactl top` in a real terminal, which is tmux."""

import json
import re

import pytest

from tests.support.harness import PATIENCE, RDMACTL, Daemon, eventually, run


class Terminal:
    def __init__(self, socket, command):
        self._tmux = ["env", "LC_ALL=C.UTF-8", "tmux", "-f", "/dev/null", "-S", socket]
        self.tmux("new-session", "-d", "-x", "110", "-y", "12", "sh", "-c",
                  f"trap : INT; echo before; {command}; "
                  "echo ended $? $(stty -a | grep -o -- '-*icanon'); cat")

    def tmux(self, *arguments):
        return run(*self._tmux, *arguments, check=True, encoding="utf-8").stdout

    def await_screen(self, pattern):
        return eventually(lambda: re.search(pattern, self.tmux("capture-pane", "-p"), re.MULTILINE))


@pytest.fixture
def terminal(daemon, short_dir):
    opened = Terminal(short_dir / "tmux",
                      f"{RDMACTL} --server={daemon.target} top --interval=100ms")
    yield opened
    opened.tmux("kill-server")


def test_it_follows_rates_and_the_size_of_the_window(daemon, terminal):
    terminal.await_screen("no endpoints")
    daemon.create("idle", slot_count=4, readers=["disk"])
    daemon.create("cam")
    sender = daemon.start_pattern("cam", 10**6, 1024, "--rate=2000")
    terminal.await_screen(r"\ANAME +STATE +FRAMES/S.*HISTORY\n"
                          r"cam +RTS +[\d.]+k .*[▂-█]{3}\nidle +INIT +0 .*100% +▁+$")
    sender.kill()
    sender.communicate(timeout=PATIENCE)
    terminal.await_screen(r"^cam +RTS +0 .*[▂-█]▁+$")

    for number in range(20):
        daemon.create(f"more{number}", slot_count=4)
    terminal.tmux("resize-window", "-x", "40", "-y", "6")
    terminal.await_screen(r"\ANAME.*\n(\w+ +[A-Z]+ .*\n){4}and 18 more$")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_it_leaves_the_terminal_as_it_was(terminal, key):
    terminal.await_screen("no endpoints")
    terminal.tmux("send-keys", key)
    terminal.await_screen(r"\Abefore\nended 0 icanon$")


def test_into_a_pipe_it_prints_plain_tables(daemon):
    daemon.create("cam")
    out = daemon.ctl("top", "--count=2", "--interval=10ms").stdout
    assert out.count("cam ") == 2 and "\x1b" not in out


def test_several_servers_share_a_table_and_one_that_is_gone_hides_nothing(daemon, short_dir):
    daemon.create("cam")
    with Daemon() as other:
        other.create("cam")
        flags = [f"--server={other.target}", f"--server=unix:{short_dir}/none", "--count=1",
                 "--interval=10ms"]
        lines = daemon.ctl("top", *flags).stdout.splitlines()
        assert [line.split()[0] for line in lines[1:]] == [
            f"{daemon.target}/cam", f"{other.target}/cam", f"unix:{short_dir}/none:"]
        found = map(json.loads, daemon.ctl("--json", "top", *flags).stdout.splitlines())
        assert [("error" in each, each["server"]) for each in found] == [
            (False, daemon.target), (False, other.target), (True, f"unix:{short_dir}/none")]
        assert daemon.ctl("list", flags[0]).returncode == 2
