"""Every call, by every kind of caller."""

import grpc
import pytest
import rdmad
from rdmad.v1 import control_pb2, control_pb2_grpc, data_pb2, peer_pb2

from tests.support.harness import PATIENCE, Code, Daemon, eventually, open_channel

METHODS = {method.name: method for file in (control_pb2, data_pb2, peer_pb2)
           for service in file.DESCRIPTOR.services_by_name.values() for method in service.methods}
LOOKING = {"ListDevices", "Diagnose", "GetEndpoint", "ListEndpoints", "WatchEndpoints",
           "WatchFrames", "Subscribe", "GetVersion"}
HANDSHAKE = {"GetPeer", "ConnectPeer", "DisconnectPeer"}


def outcomes(target, tls=None):
    """The code of each call's first answer to a request that names the endpoint "cam"."""
    codes = {}
    with open_channel(target, tls) as channel:
        for name, method in METHODS.items():
            request = b"\x0a\x05" * (name == "ConnectPeer") + b"\x0a\x03cam"
            call = channel.stream_stream(f"/{method.containing_service.full_name}/{name}")(
                iter([request]), timeout=PATIENCE)
            try:
                next(call, None)
                codes[name] = Code.OK
            except grpc.RpcError as error:
                codes[name] = error.code()
            call.cancel()
    return codes


def assert_allows(daemon, allowed, refusals, *caller):
    before = daemon.create("cam")
    codes = outcomes(*caller)
    assert {name for name, code in codes.items() if code not in refusals} == allowed
    assert not {Code.UNAVAILABLE, Code.UNIMPLEMENTED} & {codes[name] for name in allowed}
    if allowed != set(METHODS):
        after = daemon.get("cam")
        assert (after.generation, after.state) == (before.generation, before.state)


@pytest.mark.parametrize("name, allowed", [
    ("admin", set(METHODS)), ("viewer", LOOKING), ("friend", HANDSHAKE), ("nobody", set())])
def test_a_role_by_certificate(guarded, authority, name, allowed):
    assert_allows(guarded, allowed, {Code.PERMISSION_DENIED}, guarded.target, authority.issue(name))


def test_a_role_by_an_alternative_name(guarded, authority):
    assert_allows(guarded, HANDSHAKE, {Code.PERMISSION_DENIED}, guarded.target,
                  authority.issue("unlisted", "DNS:other.example"))


def test_callers_that_cannot_prove_who_they_are(guarded, authority, other_authority):
    forged = other_authority.issue("admin")
    for tls in (None, rdmad.Tls(authority.file),
                rdmad.Tls(authority.file, forged.cert, forged.key)):
        assert_allows(guarded, set(), {Code.UNAVAILABLE}, guarded.target, tls)


def test_a_role_by_listener(short_dir):
    (short_dir / "rdmad.yaml").write_text("listeners:\n" + "".join(
        f"  - {{address: 'unix:{short_dir}/{role}', role: {role}}}\n"
        for role in ("full", "read_only", "peer")))
    with Daemon(f"--config={short_dir}/rdmad.yaml", listen=None) as daemon:
        assert_allows(daemon, LOOKING, {Code.PERMISSION_DENIED}, f"unix:{short_dir}/read_only")
        assert_allows(daemon, HANDSHAKE, {Code.UNIMPLEMENTED}, f"unix:{short_dir}/peer")
        assert_allows(daemon, set(METHODS), {Code.PERMISSION_DENIED}, daemon.target)


def test_a_viewer_cannot_hold_up_the_sender(guarded, authority):
    guarded.pair(readers=["disk"])
    with rdmad.Client(guarded.target, tls=authority.issue("viewer")) as viewer:
        for how in ({}, {"reader": "disk"}, {"reader": "new"}):
            with pytest.raises(rdmad.PermissionDeniedError, match='full.*"127.0.0.1, viewer"'):
                viewer.subscribe("in", **how)
        frames = viewer.frames("in", lossy=True)
        guarded.send("out", payload=b"seen")
        assert bytes(next(frames).data) == b"seen"
    assert guarded.reader("in", "disk").pending_count == 1


def test_a_recorder_that_is_refused_touches_no_file(guarded, authority, tmp_path):
    guarded.create("cam")
    (tmp_path / "run.dat").write_text("precious")
    result = guarded.ctl(*authority.flags(authority.issue("viewer")), "record", "cam",
                         tmp_path / "run.dat", "--overwrite")
    assert result.returncode == 1 and "the role full" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_a_viewers_calls_cannot_keep_an_operator_out(authority):
    with authority.daemon("server", "--max-streams=4") as daemon:
        daemon.create("cam")
        with open_channel(daemon.target, authority.issue("viewer")) as channel:
            diagnose = control_pb2_grpc.ControlStub(channel).Diagnose
            calls = [diagnose.future(control_pb2.DiagnoseRequest(name="cam")) for _ in range(40)]
            eventually(lambda: any(call.done() and call.code() == Code.RESOURCE_EXHAUSTED
                                   for call in calls))
            daemon.delete("cam")
