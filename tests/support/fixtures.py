"""The pytest plug-in that every suite loads."""

import os
import pathlib
import signal
import tempfile

import pytest
import rdmad

pytest.register_assert_rewrite("tests.support.harness")

from tests.support.harness import SANITIZED, Daemon, eventually  # noqa: E402
from tests.support.restarting import Host  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--without-ring", action="store_true",
                     help="as if the package had been installed without a compiler")


def pytest_configure(config):
    if config.getoption("--without-ring"):
        rdmad.ring.library = lambda: None
    config.addinivalue_line("markers", "unsanitized: left out of tools/test --asan")


def pytest_collection_modifyitems(items):
    if SANITIZED:
        items[:] = [item for item in items if not item.get_closest_marker("unsanitized")]


@pytest.fixture(scope="session")
def shared_daemon():
    with Daemon() as daemon:
        yield daemon


@pytest.fixture
def daemon(shared_daemon):
    """A daemon with no endpoints. Whatever a test does, deleting them must free everything."""
    before = shared_daemon.resources()
    yield shared_daemon
    shared_daemon.delete_all()
    after = shared_daemon.resources()
    assert {**after, "mappings": []} == {**before, "mappings": []}
    # A stream that is still open keeps the slots of a deleted endpoint mapped, until it has ended.
    if after != before:
        shared_daemon.reconnect()
        eventually(lambda: shared_daemon.resources() == before)


@pytest.fixture(scope="session")
def isolation():
    if not {"RDMAD_TEST_ISOLATED", "RDMAD_GUEST"} & os.environ.keys():
        pytest.skip("this user may not create user and network namespaces")


@pytest.fixture
def short_dir():
    """pytest's own folders have paths too long for a Unix socket."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield pathlib.Path(folder)


@pytest.fixture
def host(short_dir):
    host = Host(short_dir)
    yield host
    if host.daemon:
        host.stop()


@pytest.fixture(params=["SIGTERM", "SIGKILL"])
def how(request):
    return getattr(signal, request.param)
