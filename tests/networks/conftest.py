import sys

import pytest

from tests.support.harness import eventually, run
from tests.support.hosts import Wire, sh

SENDER = """
import socket, sys
source, host, port, size = sys.argv[1:]
with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as out:
    out.bind(socket.getaddrinfo(source, 0)[0][4])
    out.sendto(bytes(int(size)), socket.getaddrinfo(host, port)[0][4])
"""


class Lab(Wire):
    """More cables to the same far host."""

    def cable(self, name, near, far):
        sh(f"ip link add name {name} type veth peer name far-{name} netns {self.pid}; "
           f"ip address add {near} dev {name} {'nodad' * (':' in near)}; ip link set dev {name} up")
        self.there(f"ip address add {far} dev far-{name} {'nodad' * (':' in far)}; "
                   f"ip link set far-{name} up")
        eventually(lambda: "state UP" in run("ip", "link", "show", "dev", name).stdout)

    def send(self, source, host, port, size=1):
        run(*self.launcher, sys.executable, "-c", SENDER, source, host, str(port), str(size),
            check=True)


@pytest.fixture
def lab(isolation):
    sh("for name in all default; do echo 0 >/proc/sys/net/ipv4/conf/$name/rp_filter; done")
    with Lab(1, mtu=1500) as lab:
        yield lab
        sh("ip link delete dev a || true; ip link delete dev b || true")
