"""TLS in each client, and between daemons."""

import pytest
import rdmad

from tests.support.harness import (FAR, RDMACTL, RDMAD, Code, Daemon, assert_carries, finish,
                                   refused, run, start)


def test_rdmactl_and_node(guarded, authority):
    tls = authority.issue("admin")
    flags = authority.flags(tls)
    assert guarded.ctl(*flags, "create", "cam", "--address=127.0.0.2", "--udp-port=0",
                       "--reader=r").returncode == 0
    node = start("node", "examples/node/read_frames.js", guarded.target, "cam", "r", tls.ca,
                 tls.cert, tls.key)
    finish(guarded.start_ctl(*flags, "send", "cam", f"--from={FAR}", "--count=3", "--size=8"))
    guarded.client.stop_endpoint("cam")
    assert len(finish(node)[0].splitlines()) == 3


def test_a_client_says_what_tls_may_lack(guarded, authority, other_authority):
    assert "whether it needs TLS" in guarded.ctl("list").stderr
    for tls in (rdmad.Tls(authority.file), other_authority.issue("admin")):
        result = guarded.ctl(*authority.flags(tls), "list")
        assert result.returncode == 1 and "from the other's authority" in result.stderr
        with rdmad.Client(guarded.target, tls=tls) as client:
            with pytest.raises(rdmad.UnavailableError, match="TLS"):
                client.list_endpoints()


def test_a_daemon_whose_certificate_names_another_host_is_not_trusted(authority):
    elsewhere = authority.issue("elsewhere", "IP:127.0.0.9")
    with Daemon(*authority.flags(elsewhere)) as daemon:
        result = daemon.ctl(*authority.flags(authority.issue("admin")), "list")
    assert result.returncode == 1 and "names that host" in result.stderr


def test_only_certificates_or_insecure_open_an_address_to_others(isolation, authority):
    own = authority.issue("server")
    one_way = authority.flags(rdmad.Tls(None, own.cert, own.key))
    for flag in ("--listen=0.0.0.0:0", "--peer-listen=0.0.0.0:0", "--metrics=0.0.0.0:0"):
        result = run(RDMAD, "--check", flag, *one_way)
        assert result.returncode == 2 and "--insecure" in result.stderr
    with Daemon(*one_way, tls=rdmad.Tls(authority.file)) as daemon:
        assert daemon.list() == []
    with authority.daemon("server", listen="0.0.0.0:0") as daemon:
        target = daemon.target.replace("0.0.0.0", "127.0.0.1")
        with rdmad.Client(target, tls=authority.issue("admin")) as client:
            assert client.list_endpoints() == []


def test_files_that_are_not_what_they_should_be(authority):
    own, other = authority.issue("server"), authority.issue("admin")
    for tls, words in ((rdmad.Tls(own.ca, own.cert, other.key), "is not the key of"),
                       (rdmad.Tls(own.ca, own.key, own.key), "holds no certificate"),
                       (rdmad.Tls(own.ca, own.cert, own.cert), "holds no private key"),
                       (rdmad.Tls(own.ca, own.cert), "go together"),
                       (rdmad.Tls("/no/such", own.cert, own.key), "No such file")):
        for command in ([RDMAD, "--check"], [RDMACTL, "--server=unix:/no/such", "list"]):
            result = run(*command, *authority.flags(tls))
            assert result.returncode != 0 and words in result.stderr
    assert "--tls-ca" in run(RDMAD, "--check", "--role-full=admin").stderr
    assert "it is empty" in run(RDMAD, "--check", "--tls-ca", "").stderr


def test_an_endpoint_takes_only_its_allowed_peers(guarded, authority):
    guarded.create("open")
    guarded.create("ours", allowed_peers=["friend"])
    guarded.create("theirs", allowed_peers=["other.example"])
    with authority.daemon("friend") as friend:
        for name in ("open", "ours"):
            friend.create(name, FAR)
            friend.dial(name, guarded, name)
            assert_carries(friend, name, guarded, name)
        friend.create("out", FAR)
        with refused(Code.PERMISSION_DENIED, "friend", "allowed_peers"):
            friend.dial("out", guarded, "theirs")
    assert not guarded.get("theirs").HasField("remote")
    assert "other.example" in guarded.ctl(*authority.flags(authority.issue("viewer")), "get",
                                          "theirs").stdout


def test_a_daemon_without_the_role_or_the_authority_is_no_peer(guarded, authority, other_authority):
    guarded.create("in")
    for issuer, name, code in ((authority, "viewer", Code.PERMISSION_DENIED),
                               (other_authority, "friend", Code.UNAVAILABLE)):
        with issuer.daemon(name) as caller:
            caller.create("out", FAR)
            with refused(code):
                caller.dial("out", guarded, "in")
    assert not guarded.get("in").HasField("remote")
