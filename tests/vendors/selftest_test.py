"""`rdmactl selftest` on rxe, and on what the layers make of it."""

import json

import pytest

from tests.support.harness import RDMACTL, run

CHECKS = ["send", "write", "read", "uc", "reset", "timestamps", "capture", "rate"]


def selftest(vendor, status=0):
    result = run(*(["tests/vendors/through", vendor] if vendor else []),
                 RDMACTL, "--json", "selftest")
    assert result.returncode == status, result.stdout + result.stderr
    report = json.loads(result.stdout)
    (device,) = report["devices"]
    return report, device, device["checks"]


@pytest.mark.parametrize("vendor, lacks, qpn", [
    (None, ["timestamps", "capture"], "stays"),
    ("connectx", ["capture"], "stays"),
    ("broadcom", ["uc", "timestamps", "capture"], "changes"),
    ("intel", ["uc", "timestamps", "capture"], "changes")])
def test_it_tells_what_works_from_what_is_lacking(vendor, lacks, qpn):
    report, device, checks = selftest(vendor)
    assert {name: check["result"] for name, check in checks.items()} == {
        name: "unsupported" if name in lacks else "passed" for name in CHECKS}
    assert f"the QPN {qpn}" in checks["reset"]["text"]
    assert "4095, 4096, 4097" in checks["read"]["text"] and "Gbit/s" in checks["rate"]["text"]
    assert report["library"].startswith("libibverbs.so.1.") and report["kernel"]
    assert (device["device"], device["driver"]) == ("rxe0 port 1", "rdma_rxe")


def test_it_fails_on_one_wrong_byte():
    checks = selftest("corrupting", status=1)[2]
    assert [name for name in CHECKS if checks[name]["result"] == "FAILED"] == ["send", "uc"]
    assert checks["send"]["text"] == "a SEND of 4097 bytes: it arrived with wrong bytes"
