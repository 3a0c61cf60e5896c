"""Causes that either engine can see. Each is brought about, and must be named."""

from tests.support.harness import ENGINE, FAR, NEAR, Code, refused
from tests.support.hosts import Wire, sh


def test_a_healthy_endpoint(daemon):
    daemon.pair()
    daemon.send("out", payload=b"x")
    diagnosis = daemon.client.diagnose("in")
    assert diagnosis.cause == "" and "nothing is wrong" in diagnosis.summary
    findings = {finding.check: finding for finding in diagnosis.findings}
    assert f"from {NEAR} to {FAR}" in findings["route"].text
    assert findings["mtu"].severity == findings["mtu"].OK
    assert diagnosis.HasField("last_frame_time") and diagnosis.nic_counters
    assert diagnosis.HasField("last_packet_time") == (ENGINE == "soft")
    if ENGINE == "verbs":
        for hidden in (findings["last_packet"], findings["hidden_drops"]):
            assert hidden.severity == hidden.UNKNOWN and "unknown" in hidden.text


def test_no_peer_and_then_a_silent_one(daemon):
    near, far = daemon.create("in"), daemon.create("out", FAR)
    result = daemon.ctl("doctor", "in")
    assert result.returncode == 1 and "likely cause: the endpoint has no peer" in result.stdout
    daemon.connect("in", remote=far.local)
    daemon.await_finding("in", "silence", f"QPN {near.local.qpn}")


def test_a_message_larger_than_the_slot(daemon):
    near, far = daemon.create("in", slot_bytes=1000), daemon.create("out", FAR)
    near.local.max_message_bytes = 0
    daemon.connect("in", remote=far.local)
    daemon.connect("out", remote=near.local)
    with refused(Code.FAILED_PRECONDITION):
        daemon.send("out", payload=bytes(3000))
    daemon.await_cause("in", "too_large", "a slot holds 1000",
                       "3000 bytes" if ENGINE == "soft" else "does not tell its size")


def test_a_reader_that_holds_all_slots_and_the_rnr_storm_of_its_sender(daemon):
    daemon.pair(slot_count=4, readers=["disk"])
    sends = [daemon.start_send("out", payload=b"x") for _ in range(5)]
    daemon.await_cause("in", "blocked_reader", '"disk" holds all 4 slots')
    daemon.await_finding("in", "rnr_storm", "sends", "RNR NAKs a second")
    daemon.await_finding("out", "rnr_storm", "gets", "the peer has no receive posted")
    daemon.client.delete_reader("in", "disk", force=True)
    for send in sends:
        send.result()
    # All that is left is the loss of what the reader had pending.
    assert daemon.client.diagnose("in").cause == "unread"


def test_a_peer_that_does_not_acknowledge(daemon):
    far = daemon.create("out", FAR)
    daemon.create("in", options={"ack_timeout": {"nanos": 10**7}, "retry_count": 1})
    daemon.connect("in", remote=far.local)
    with refused(Code.UNAVAILABLE):
        daemon.send("in")
    daemon.await_cause("in", "unreachable_peer", "did not acknowledge", "2 tries")


def test_a_path_that_breaks_after_the_connect(isolation, daemon):
    with Wire(7) as wire:
        daemon.create("cam", wire.near)
        daemon.connect("cam", remote={"qpn": 66, "psn": 0, "gid": wire.far, "mtu_bytes": 4096})
        sh(f"ip route add {wire.far} dev {wire.interface} mtu 1500")
        daemon.await_cause("cam", "mtu", "path MTU of 4096", "carries 1500")
        sh(f"ip route replace unreachable {wire.far}")
        daemon.await_cause("cam", "unreachable_peer", f"no route from {wire.near} to {wire.far}")
        sh(f"ip route delete {wire.far}")
        daemon.delete("cam")
