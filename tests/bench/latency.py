"""How long one small frame takes."""

from baselines import sockperf
from processes import daemon, probe
from table import Part, Ratio, delays

BYTES = 64
PACED, PAUSE_US = 1000, 1000


def _to_reader() -> list[float]:
    with daemon() as rdmad:
        return probe("pace", server=rdmad.client.target, count=PACED, bytes=BYTES,
                     pause_us=PAUSE_US)


def latency() -> Part:
    return Part("soft engine, loopback: microseconds for a frame of 64 bytes, one way", 7, [
        delays("sockperf", lambda: sockperf(BYTES)),
        delays("callback", lambda: probe("echo", count=50_000, bytes=BYTES)),
        delays("paced callback",
               lambda: probe("pace", count=PACED, bytes=BYTES, pause_us=PAUSE_US)),
        delays("paced reader", _to_reader),
    ], [Ratio("callback, median", ["sockperf, median"], 1.3, at_most=True),
        Ratio("callback, p99", ["sockperf, p99"], 2, at_most=True),
        Ratio("paced reader, median", ["paced callback, median"])])
