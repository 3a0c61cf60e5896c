"""Captures from a real NIC what another host sends, and checks every byte.

Usage: bazel run //tests/capture:hardware -- INTERFACE SENDER_IP COMMAND...

COMMAND runs its arguments on the host that has SENDER_IP, like `ssh HOST`, and that needs python3.
This one needs CAP_NET_RAW. It sends 2,000 datagrams to INTERFACE and to each of 32 groups.
"""

import json
import sys

from tests.support.harness import PATIENCE, Daemon, Endpoint, eventually, run

GROUPS, PORT, SIZE = "239.77.0.0+31", 7148, 1024

SENDER = """
import socket, time
out = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
out.bind(({sender!r}, 0))
for number in range({rounds}):
    for channel, host in enumerate({hosts!r}):
        out.sendto(number.to_bytes(4, "big") + bytes([channel]) * {size}, (host, {port}))
    time.sleep(0.001)
"""


def check(interface, sender, command, rounds=2000, engine="verbs"):
    (link,) = json.loads(run("ip", "-4", "-json", "address", "show", interface).stdout)
    address = link["addr_info"][0]["local"]
    with Daemon() as daemon:
        endpoint = daemon.client.create_endpoint(
            "nic", transport="udp", engine=engine, slot_bytes=SIZE + 4, slot_count=4096,
            destinations=[f"{address}:{PORT}", f"{GROUPS}:{PORT}"], readers=["r"],
            options={"counter_bytes": 4})
        print(endpoint.engine_reason, "\nclock:", Endpoint.Clock.Name(endpoint.clock))
        hosts = [destination.split(":")[0] for destination in endpoint.destinations]
        seen = [0] * len(hosts)
        # Each part fits the slots, so that a slow reader loses nothing.
        for done in range(0, rounds, 100):
            part = min(100, rounds - done)
            script = SENDER.format(sender=sender, rounds=f"{done}, {done + part}", hosts=hosts,
                                   size=SIZE, port=PORT)
            run(*command, "python3", "-", input=script, check=True)
            with daemon.client.subscribe("nic", reader="r", timeout=PATIENCE) as frames:
                for frame in frames.frames(part * len(hosts)):
                    number, channel = seen[frame.channel], frame.channel
                    assert bytes(frame.data) == number.to_bytes(4, "big") + bytes([channel]) * SIZE
                    assert frame.source[0] == sender
                    seen[channel] += 1
        eventually(lambda: daemon.reader("nic").pending_count == 0)
        stats = daemon.get("nic").stats
        assert seen == list(stats.destination_frame_counts) == [rounds] * len(hosts)
        assert not any(stats.drops.values()) and stats.counter_gap_count == 0, stats
        assert daemon.reset("nic").state == Endpoint.RTR
    print(f"{sum(seen)} datagrams arrived whole, each on its channel")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    check(sys.argv[1], sys.argv[2], sys.argv[3:])
