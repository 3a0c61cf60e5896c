"""How long one small frame takes."""

from collections.abc import Callable

from baselines import plain_grpc, sockperf
from processes import daemon, probe
from table import Measure, Part, Ratio

BYTES = 64
PACED, PAUSE_US = 1000, 1000


def _delays(name: str, measure: Callable[[], list[float]]) -> Measure:
    return lambda: dict(zip((f"{name}, median", f"{name}, p99"), measure()))


def _to_reader() -> list[float]:
    with daemon() as rdmad:
        return probe("pace", server=rdmad.client.target, count=PACED, bytes=BYTES,
                     pause_us=PAUSE_US)


def latency() -> Part:
    return Part("soft engine, loopback: microseconds for a frame of 64 bytes, one way", 7, [
        _delays("sockperf", lambda: sockperf(BYTES)),
        _delays("callback", lambda: probe("echo", count=50_000, bytes=BYTES)),
        _delays("paced callback",
                lambda: probe("pace", count=PACED, bytes=BYTES, pause_us=PAUSE_US)),
        _delays("paced gRPC message", lambda: plain_grpc(PACED, BYTES, PAUSE_US)),
        _delays("paced Subscribe", _to_reader),
    ], [Ratio("callback, median", ["sockperf, median"], 1.5, at_most=True),
        Ratio("callback, p99", ["sockperf, p99"], 2, at_most=True),
        Ratio("paced Subscribe, median", ["paced callback, median", "paced gRPC message, median"],
              1.3, at_most=True, combine=sum)])
