"""A second host in a network namespace, at the far end of a veth pair.

It takes a suite that is isolated, or in the guest. There the near end gets a device of its own.
"""

import contextlib
import os
import subprocess
import tempfile

from tests.support.harness import ENGINE, PATIENCE, Daemon, eventually, run, start

PEER_PORT = 14792


def sh(command, launcher=()):
    subprocess.run([*launcher, "sh", "-ec", command], check=True, timeout=PATIENCE)


class Wire:
    """The network 198.18.`number`.0/24, with this host as 1 and the other as 2."""

    def __init__(self, number, mtu=9000):
        self.near, self.far = f"198.18.{number}.1", f"198.18.{number}.2"
        self.network, self.interface = f"198.18.{number}.0/24", f"wire{number}"
        self.device = f"rxe_wire{number}" if ENGINE == "verbs" else ""
        self._sockets = tempfile.TemporaryDirectory(dir="/dev/shm")
        self._holder = start("unshare", "--net", "sh", "-c", "echo; read -r _",
                             stdin=subprocess.PIPE)
        self._holder.stdout.readline()
        #: Runs a command on the other host.
        self.launcher = ["nsenter", f"--net=/proc/{self._holder.pid}/ns/net"]
        self.pid = self._holder.pid
        # Runs of segments are cut up, as for a real wire.
        link = f"mtu {mtu} gso_max_segs 1"
        sh(f"ip link add name {self.interface} {link} type veth peer name far {link} "
           f"netns {self.pid}; ip link set {self.interface} up; "
           f"ip address add {self.near}/24 dev {self.interface}")
        self.there(f"ip address add {self.far}/24 dev far; ip link set far up; ip link set lo up")
        if self.device:
            sh(f"rdma link add {self.device} type rxe netdev {self.interface}")
            self.gid_index()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.device:
            sh(f"rdma link delete {self.device}")
        sh(f"ip link delete {self.interface}")
        self._holder.communicate("", timeout=PATIENCE)
        self._sockets.cleanup()

    def there(self, command):
        sh(command, self.launcher)

    def gids(self):
        """The indexes of the device's IPv4 addresses."""
        folder = f"/sys/class/infiniband/{self.device}/ports/1/gids"
        found = {}
        for index in range(8):
            with contextlib.suppress(OSError), open(f"{folder}/{index}") as file:
                gid = bytes.fromhex(file.read().replace(":", ""))
                if gid[10:12] == b"\xff\xff":
                    found[".".join(map(str, gid[12:]))] = index
        return found

    def gid_index(self):
        """The kernel fills the table in the background."""
        eventually(lambda: self.near in self.gids())
        return self.gids()[self.near]

    def daemon(self, *flags, far):
        """Only its Peer service faces the wire. The test reaches it through the file system."""
        socket = os.path.join(self._sockets.name, "far" if far else "near")
        return Daemon(f"--peer-listen={self.far if far else self.near}:{PEER_PORT}", "--insecure",
                      *flags, listen=f"unix:{socket}", launcher=self.launcher if far else ())


def await_tcp_listener(port):
    eventually(lambda: run("ss", "-Hltn", f"sport = {port}").stdout)
