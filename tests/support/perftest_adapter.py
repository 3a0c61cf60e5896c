"""Plays the server's side of ib_send_bw's TCP handshake for an endpoint of rdmad."""

import ipaddress
import socket

import rdmad

KEY_BYTES = 108


def _key(address: rdmad.Address) -> bytes:
    gid = "".join(f"{byte:02x}:" for byte in ipaddress.IPv6Address(address.gid).packed)
    # After the LID: READs in flight. After the PSN: rkey and address. Last: a shared receive queue.
    line = f"{address.lid:04x}:0001:{address.qpn:06x}:{address.psn:06x}:{0:08x}:{0:016x}:{gid}"
    return f"{line}{0:08x}:".encode().ljust(KEY_BYTES, b"\0")


def serve(listener: socket.socket, client: rdmad.Client, name: str) -> None:
    """Connects the endpoint to one caller, and returns when that has finished."""
    connection, _ = listener.accept()
    with connection:
        def hear(size: int) -> bytes:
            return connection.recv(size, socket.MSG_WAITALL)

        # Its version, its cycle buffer and its cache line: agreeing is enough.
        for size in (16, 4, 4):
            connection.sendall(hear(size))
        local = client.get_endpoint(name).local
        mtu = min(128 << int(hear(2)[:1]), local.mtu_bytes)
        connection.sendall(b"%d\0" % (mtu.bit_length() - 8))

        lid, _, qpn, psn, _, _, *gid = hear(KEY_BYTES).decode().split(":")[:22]
        client.connect_endpoint(name, remote={"lid": int(lid, 16), "qpn": int(qpn, 16),
                                              "psn": int(psn, 16), "gid": "".join(gid),
                                              "mtu_bytes": mtu})
        # The same message serves as each barrier, until it says "done".
        connection.sendall(_key(local))
        while len(hear(KEY_BYTES)) == KEY_BYTES:
            connection.sendall(_key(local))
