"""Kernel rxe's own refusal of a raw-packet queue pair."""

import socket

import pytest
import rdmad

from tests.support.harness import NEAR, PATIENCE, Daemon, Endpoint

NO_NET_RAW = ["setpriv", "--bounding-set=-net_raw"]


@pytest.mark.parametrize("launcher, why", [([], "rxe0 has no raw-packet queue pairs"),
                                           (NO_NET_RAW, "would need CAP_NET_RAW")])
def test_sockets_take_over_unless_verbs_was_asked_for(launcher, why):
    with Daemon(launcher=launcher) as daemon, socket.socket(type=socket.SOCK_DGRAM) as out:
        fields = {"transport": "udp", "destinations": f"{NEAR}:7148", "readers": "r"}
        with pytest.raises(rdmad.FailedPreconditionError, match=why):
            daemon.client.create_endpoint("udp", engine="verbs", **fields)
        endpoint = daemon.client.create_endpoint("udp", **fields)
        assert endpoint.engine == Endpoint.SOFT and why in endpoint.engine_reason
        out.sendto(b"hello", (NEAR, 7148))
        frames = daemon.client.frames("udp", reader="r", count=1, timeout=PATIENCE)
        assert [bytes(frame.data) for frame in frames] == [b"hello"]
