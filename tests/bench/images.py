"""Packets into images, beside a bare loop and beside the detectors' own receivers."""

import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

from detectors import JUNGFRAU, SPEAD, Sink, Stream, rdmad, sls_receiver, spead2_recv
from processes import RECEIVER_CPU, SENDER_CPU, cpu_seconds, output_of, program
from table import Measure, Part, Ratio

IMAGES = 2000
#: Packets a second, which every receiver keeps up with.
EASY_RATES = {"jungfrau": 24_000, "spead": 300_000}
PEER_PROGRAMS = ("slsReceiver", "sls_detector_put", "sls_detector_get",
                 "jungfrauDetectorServer_virtual", "spead2_recv")

Opener = Callable[[], AbstractContextManager[Sink]]


def _send(stream: Stream, images: int, to: object, rate: float = 0) -> float:
    return float(output_of(program("tests/bench/bare_udp"), images * stream.packets_in_an_image,
                           stream.datagram_bytes, SENDER_CPU, to, *stream.words(), f"rate={rate}"))


def _flooded(stream: Stream) -> dict[str, float]:
    with rdmad(stream) as sink:
        seconds = _send(stream, IMAGES, f":{sink.port}")
        sent_at = time.monotonic()
        whole = sink.finish()
        seconds += time.monotonic() - sent_at
    return {f"bare loop, {stream.profile}": _send(stream, IMAGES, RECEIVER_CPU),
            f"rdmad and reader, {stream.profile}": whole * stream.packets_in_an_image / seconds,
            f"  images not whole, {stream.profile}, %": 100 - 100 * whole / IMAGES}


def images() -> Part:
    return Part("images on sockets, loopback: packets a second, for rdmad those of whole images", 9,
                [partial(_flooded, stream) for stream in (JUNGFRAU, SPEAD)],
                [Ratio(f"rdmad and reader, {name}", [f"bare loop, {name}"], aim)
                 for name, aim in (("jungfrau", 0.9), ("spead", 0.7))])


def _microseconds_a_packet(stream: Stream, opener: Opener) -> float:
    count = 2 * EASY_RATES[stream.profile] // stream.packets_in_an_image
    with opener() as sink:
        before = sum(map(cpu_seconds, sink.pids))
        _send(stream, count, f":{sink.port}", EASY_RATES[stream.profile])
        used = sum(map(cpu_seconds, sink.pids)) - before
        return 1e6 * used / (sink.finish() * stream.packets_in_an_image)


def _best_rate(stream: Stream, opener: Opener) -> float:
    """From flat out, down by a tenth at a time until every image is whole."""
    rate = 0.0
    while True:
        with opener() as sink:
            rate = IMAGES * stream.packets_in_an_image / _send(stream, IMAGES, f":{sink.port}",
                                                               0.9 * rate)
            if sink.finish() == IMAGES:
                return rate
        if rate < EASY_RATES[stream.profile]:
            return 0


def _rows(name: str, stream: Stream, opener: Opener) -> dict[str, float]:
    return {f"{name}: us of CPU a packet": _microseconds_a_packet(stream, opener),
            f"{name}: best rate without loss": _best_rate(stream, opener)}


def peers() -> Part:
    if missing := [name for name in PEER_PROGRAMS if not shutil.which(name)]:
        raise SystemExit(f"bench: put {', '.join(missing)} on the PATH, from slsDetectorPackage "
                         "and spead2")
    measures: list[Measure] = []
    ratios = []
    # slsReceiver takes real-time priority by itself.
    for stream, name, opener, priority in ((JUNGFRAU, "slsReceiver", sls_receiver, 10),
                                           (SPEAD, "spead2_recv", spead2_recv, 0)):
        ours = f"rdmad, {stream.profile}"
        measures += [partial(_rows, name, stream, opener),
                     partial(_rows, ours, stream, partial(rdmad, stream, priority))]
        ratios += [Ratio(f"{ours}: {row}", [f"{name}: {row}"], 1, at_most=row.startswith("us"))
                   for row in ("us of CPU a packet", "best rate without loss")]
    return Part("images on sockets, loopback, beside the detectors' own receivers", 5, measures,
                ratios)
