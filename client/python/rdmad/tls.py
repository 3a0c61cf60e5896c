"""TLS for a client."""

import os
from dataclasses import dataclass
from pathlib import Path

import grpc

from .errors import InvalidArgumentError

#: The authority, the key and the certificate.
Pems = tuple[bytes | None, bytes | None, bytes | None]


@dataclass(frozen=True)
class Tls:
    """PEM files: the authority to trust, by default gRPC's own list, and one's own certificate."""

    ca: "str | os.PathLike[str] | None" = None
    cert: "str | os.PathLike[str] | None" = None
    key: "str | os.PathLike[str] | None" = None

    def credentials(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(*self.read())

    def read(self) -> Pems:
        if (self.cert is None) != (self.key is None):
            raise InvalidArgumentError("a TLS certificate and its key go together; give both")
        return (_pem(self.ca, "CERTIFICATE"), _pem(self.key, "PRIVATE KEY"),
                _pem(self.cert, "CERTIFICATE"))


def _pem(path: "str | os.PathLike[str] | None", kind: str) -> bytes | None:
    if path is None:
        return None
    text = Path(path).read_bytes()
    if f"{kind}-----".encode() not in text:
        raise InvalidArgumentError(f"{os.fspath(path)!r} holds no {kind.lower()}; give a PEM file")
    return text
