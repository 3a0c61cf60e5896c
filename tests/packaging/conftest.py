import os
import pathlib
import tempfile

import pytest

from tests.support.harness import run


@pytest.fixture(scope="session")
def scratch():
    """Every user can reach it, unlike pytest's folders."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield pathlib.Path(folder)


def make(*command):
    made = run(*command)
    assert made.returncode == 0, made.stderr
    return pathlib.Path(made.stdout.strip())


@pytest.fixture(scope="session")
def deb(scratch):
    return make("packaging/make-deb", "packaging/rdmad.tar", scratch)


@pytest.fixture(scope="session")
def wheel(scratch):
    return make("packaging/make-wheel", scratch)


@pytest.fixture(scope="session")
def root(scratch, deb):
    run("dpkg-deb", "--extract", deb, scratch / "root", check=True)
    return scratch / "root"


@pytest.fixture(scope="session")
def prefix(root):
    return root / "usr"
