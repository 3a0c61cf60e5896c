"""Creating, connecting, listing, watching, resetting and deleting endpoints."""

from concurrent.futures import ThreadPoolExecutor

from rdmad.v1 import control_pb2

from tests.support.harness import ENGINE, FAR, NEAR, Code, Endpoint, count, refused


def changes(stream, wanted):
    seen = []
    while len(seen) < wanted:
        seen += [(each.name, Endpoint.State.Name(each.state)) for each in next(stream).endpoints]
    return seen


def test_create_picks_the_engine_and_reports_what_is_in_force(daemon):
    endpoint = daemon.create("cam")
    assert (endpoint.state, endpoint.transport) == (Endpoint.INIT, Endpoint.RC)
    assert Endpoint.Engine.Name(endpoint.engine) == ENGINE.upper()
    assert "RDMA device" in endpoint.engine_reason
    assert bool(endpoint.options.device) == (ENGINE == "verbs")
    assert (endpoint.slot_bytes, endpoint.slot_count) == (4096, 1024)
    assert endpoint.options.rnr_timer.ToMicroseconds() == 640
    local = endpoint.local
    assert local.gid == f"::ffff:{NEAR}"
    gid = "00" * 10 + "ffff" + bytes(map(int, NEAR.split("."))).hex()
    assert local.text == f"0000:{local.qpn:06x}:{local.psn:06x}:{gid}"
    assert [file.stat().st_size for file in daemon.slot_files()] == [(4 << 20) + 139_584]


def test_options_come_back_rounded(daemon):
    options = daemon.create("cam", options={
        "mtu_bytes": 512, "receive_depth": 7, "send_depth": 9, "retry_count": 0,
        "rnr_retry_count": 0, "rnr_timer": {"nanos": 1_000_000}, "ack_timeout": {"seconds": 1},
    }).options
    assert (options.mtu_bytes, options.receive_depth, options.send_depth) == (512, 7, 9)
    assert (options.retry_count, options.rnr_retry_count) == (0, 0)
    assert options.rnr_timer.ToMicroseconds() == 1280
    assert options.ack_timeout.ToNanoseconds() == 4096 << 18


def test_a_count_that_the_engine_cannot_observe_is_absent(daemon):
    stats = daemon.create("cam").stats
    assert stats.drops["too_large"] == 0
    assert ("bad_icrc" in stats.drops) == (ENGINE == "soft")
    assert stats.HasField("retransmitted_packet_count") == (ENGINE == "soft")


def test_repeating_a_create_changes_nothing(daemon):
    with ThreadPoolExecutor(8) as pool:
        first, *rest = pool.map(lambda _: daemon.create("cam"), range(8))
    assert rest == [first] * 7
    assert daemon.create("cam", slot_bytes=4096, transport="RC") == first
    with refused(Code.ALREADY_EXISTS, "cam", "other settings"):
        daemon.create("cam", slot_bytes=8192)


def test_connect_takes_an_address_in_each_form(daemon):
    other = daemon.create("other", FAR).local
    daemon.create("cam")
    fields = {"qpn": other.qpn, "psn": other.psn, "gid": FAR, "udp_port": other.udp_port}
    first = daemon.connect("cam", remote=fields)
    assert (first.state, first.remote.text) == (Endpoint.RTS, other.text)
    assert first.path_mtu_bytes == first.local.mtu_bytes
    assert "gave no MTU" in first.notes[0]
    for same in (other, {"text": other.text.upper(), "udp_port": other.udp_port}):
        assert daemon.connect("cam", remote=same) == first


def test_zero_is_a_real_qpn_and_psn(daemon):
    daemon.create("cam")
    remote = daemon.connect("cam", remote={"qpn": 0, "psn": 0, "gid": FAR}).remote
    assert remote.HasField("qpn") and remote.HasField("psn")


def test_replace_resets_for_the_same_remote_once_a_packet_has_been_taken(daemon):
    daemon.pair()
    before = daemon.get("in")
    assert daemon.connect("in", remote=before.remote, replace=True).generation == before.generation
    daemon.send("out")
    assert daemon.connect("in", remote=before.remote).generation == before.generation
    after = daemon.connect("in", remote=before.remote, replace=True)
    assert (after.state, after.first_sequence) == (Endpoint.RTS, 1)


def test_another_remote_needs_replace(daemon):
    daemon.create("cam")
    first = daemon.connect("cam", remote={"qpn": 66, "psn": 1, "gid": FAR})
    restarted = {"qpn": 66, "psn": 2, "gid": FAR, "mtu_bytes": 256}
    with refused(Code.FAILED_PRECONDITION, "already connected", "QPN 66", "replace"):
        daemon.connect("cam", remote=restarted)
    assert daemon.get("cam") == first
    second = daemon.connect("cam", remote=restarted, replace=True)
    assert (second.remote.psn, second.path_mtu_bytes, list(second.notes)) == (2, 256, [])
    assert second.generation != first.generation


def test_a_generation_is_stale_after_a_reset_and_after_creating_again(daemon):
    first = daemon.create("cam")
    second = daemon.reset("cam", generation=first.generation)
    assert (second.state, second.local.qpn) == (Endpoint.INIT, first.local.qpn)
    assert daemon.delete("cam", generation=second.generation).state == Endpoint.DELETED
    third = daemon.create("cam")
    for stale in (first.generation, second.generation):
        for call in (daemon.get, daemon.reset, daemon.delete, daemon.send, daemon.watch_frames):
            with refused(Code.ABORTED, str(stale), str(third.generation)):
                call("cam", generation=stale)
        with refused(Code.ABORTED, "stale"):
            daemon.connect("cam", remote={"qpn": 1, "psn": 1, "gid": FAR}, generation=stale)
    assert daemon.get("cam", generation=third.generation) == third


def test_list_pages_in_the_order_of_names(daemon):
    for name in "cabed":
        daemon.create(name, slot_count=2)
    pages, token = [], ""
    while not pages or token:
        request = control_pb2.ListEndpointsRequest(page_size=2, page_token=token)
        page = daemon.control.ListEndpoints(request)
        pages.append("".join(endpoint.name for endpoint in page.endpoints))
        token = page.next_page_token
    assert pages == ["ab", "cd", "e"]


def test_watch_shows_what_is_there_and_then_every_change(daemon):
    daemon.create("old")
    everything, only_cam = daemon.watch_endpoints(), daemon.watch_endpoints(name="cam")
    assert changes(everything, 1) == [("old", "INIT")]
    assert not next(only_cam).endpoints
    daemon.delete("old")
    daemon.create("cam")
    daemon.connect("cam", remote={"qpn": 66, "psn": 0, "gid": FAR})
    daemon.reset("cam")
    daemon.delete("cam")
    cam = [("cam", state) for state in ("INIT", "RTR", "RTS", "RESET", "INIT", "DELETED")]
    assert changes(everything, 7) == [("old", "DELETED")] + cam
    assert changes(only_cam, 6) == cam


def test_clients_that_race_on_one_name_leak_nothing(daemon):
    remote = {"qpn": 66, "psn": 0, "gid": FAR}
    steps = [
        lambda: daemon.create("cam", slot_count=4),
        lambda: daemon.connect("cam", remote=remote),
        lambda: daemon.watch_frames("cam").cancel(),
        lambda: daemon.reset("cam"),
        lambda: daemon.send("cam", payload=b"x"),
        lambda: daemon.delete("cam"),
        lambda: daemon.get("cam"),
    ]
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(step) for step in steps * count(20, 1000)]
    codes = {call.exception().code() if call.exception() else Code.OK for call in calls}
    assert Code.OK in codes
    assert codes <= {Code.OK, Code.NOT_FOUND, Code.FAILED_PRECONDITION, Code.ABORTED,
                     Code.UNAVAILABLE}
