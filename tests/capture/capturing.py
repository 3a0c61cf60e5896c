"""What the tests of this folder share."""

import sys

from tests.support.harness import PATIENCE, eventually, run

SENDER = """
import socket
for source, host, port, payload in {!r}:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as s:
        s.bind((source, 1000))
        s.sendto(payload, (host, port))
"""


def capture(daemon, *destinations, name="udp", readers=("r",), **fields):
    return daemon.client.create_endpoint(name, transport="udp", destinations=destinations,
                                         readers=readers, **fields)


def address_of(endpoint, channel=0):
    host, port = endpoint.destinations[channel].rsplit(":", 1)
    return host.strip("[]"), int(port)


def send_from_afar(wire, datagrams):
    """Each is its source's address, the host, the port and the payload."""
    run(*wire.launcher, sys.executable, "-", input=SENDER.format(datagrams), check=True)


def take(daemon, count, name="udp"):
    with daemon.client.subscribe(name, reader="r", timeout=PATIENCE) as frames:
        return [(f.channel, f.source, bytes(f.data)) for f in frames.frames(count)]


def accounted_for(stats):
    return stats.frame_count + sum(stats.drops.values())


def await_all(daemon, sent, name="udp"):
    eventually(lambda: accounted_for(daemon.get(name).stats) >= sent)
    return daemon.get(name).stats
