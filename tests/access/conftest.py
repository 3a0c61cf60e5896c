import pytest
import rdmad

from tests.support.harness import Daemon, run

ROLES = ("--role-full=admin", "--role-read-only=viewer", "--role-peer=friend",
         "--role-peer=other.example")


class Authority:
    """Issues certificates with the openssl program."""

    def __init__(self, folder):
        self._folder = folder
        self.file = self._make("authority").cert

    def _make(self, name, *options):
        cert, key = (self._folder / f"{name}.{kind}" for kind in ("crt", "key"))
        if not cert.exists():
            run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                "-nodes", "-days", "2", "-subj", f"/CN={name}", "-out", cert, "-keyout", key,
                *options, check=True)
        return rdmad.Tls(self._folder / "authority.crt", cert, key)

    def issue(self, name, names="IP:127.0.0.1"):
        return self._make(name, "-CA", self.file, "-CAkey", self._folder / "authority.key",
                          "-addext", "basicConstraints=CA:FALSE",
                          "-addext", f"subjectAltName={names}")

    @staticmethod
    def flags(tls):
        return [f"--tls-{kind}={file}" for kind, file in vars(tls).items() if file]

    def daemon(self, name, *flags, **options):
        return Daemon(*self.flags(self.issue(name)), *ROLES, *flags, tls=self.issue("admin"),
                      **options)


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("ours"))


@pytest.fixture(scope="session")
def other_authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("theirs"))


@pytest.fixture(scope="session")
def guarded_daemon(authority):
    with authority.daemon("server") as daemon:
        yield daemon


@pytest.fixture
def guarded(guarded_daemon):
    yield guarded_daemon
    guarded_daemon.delete_all()
