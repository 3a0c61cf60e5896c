import socket

import pytest

from tests.support.hosts import Wire


@pytest.fixture(scope="session")
def wire(isolation):
    with Wire(6) as wire:
        wire.there("ip address add 198.18.6.3/24 dev far")
        yield wire


@pytest.fixture
def out(isolation):
    """A socket on loopback."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
        out.bind(("127.0.0.9", 0))
        yield out
