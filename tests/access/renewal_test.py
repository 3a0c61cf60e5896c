"""A reload takes new certificates, for the listeners and for dialling peers."""

import shutil

import pytest
import rdmad

from tests.support.harness import FAR, Daemon, Link, assert_carries


def install(tls, folder):
    for name, file in vars(tls).items():
        shutil.copy(file, folder / name)
    (folder / "rdmad.yaml").write_text("tls: {ca_file: ca, cert_file: cert, key_file: key}")


def version_for(daemon, tls):
    with rdmad.Client(daemon.target, tls=tls) as client:
        return client.get_version()


def test_new_connections_get_the_new_ones_and_open_ones_stay(authority, other_authority, tmp_path):
    old, new = authority.issue("admin"), other_authority.issue("admin")
    install(authority.issue("friend"), tmp_path)
    with (Daemon(f"--config={tmp_path}/rdmad.yaml", tls=old) as daemon,
          other_authority.daemon("server") as peer):
        daemon.create("out", FAR)
        peer.create("in")
        daemon.dial("out", peer, "in", in_background=True)
        assert not daemon.client.reload().certificates_changed

        shutil.copy(other_authority.issue("friend").cert, tmp_path / "cert")
        with pytest.raises(rdmad.InvalidArgumentError, match="is not the key of"):
            daemon.client.reload()
        assert version_for(daemon, old) and daemon.get("out").link.state == Link.WAITING

        install(other_authority.issue("friend"), tmp_path)
        assert daemon.client.reload().certificates_changed
        assert version_for(daemon, new)
        with pytest.raises(rdmad.UnavailableError):
            version_for(daemon, old)
        daemon.await_link("out")
        assert_carries(daemon, "out", peer, "in")

        (tmp_path / "rdmad.yaml").write_text("{}")
        assert daemon.client.reload().needs_restart == ["tls"] and version_for(daemon, new)
