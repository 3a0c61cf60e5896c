"""The parts that measure frames a second through an engine."""

from collections.abc import Callable
from functools import partial

from baselines import bare_udp, plain_grpc, ucx_over_tcp
from perftest import Perftest
from processes import FRAME_BYTES, daemon, probe
from table import Measure, Part, Ratio, figure
from transfers import RXE, SOFT, Link, Transfer, transfer

LARGE_BYTES = 64 << 10
SIZES = (64, 256, 1024, 4096, 16384, 65536, 256 << 10, 1 << 20, 4 << 20)


def _through(link: Link, frames: int, how: Callable[[Transfer], float],
             size: int = FRAME_BYTES, pins: bool = True) -> float:
    with transfer(link, frames, size, pins) as ready:
        return how(ready)


def soft() -> Part:
    many, few = 1_000_000, 200_000
    ours, unpinned, singly = "rdmad and reader", "nothing pinned by hand", "no offload or checksum"
    ucx = "ucx_perftest over TCP"
    return Part("soft engine, loopback: frames of 4 KiB a second", 9, [
        figure(ours, partial(_through, SOFT, many, Transfer.lossless)),
        figure("bare UDP with offload", partial(bare_udp, many, offload=True)),
        figure(unpinned, partial(_through, SOFT, many, Transfer.lossless, pins=False)),
        figure(ucx, partial(ucx_over_tcp, few // 2)),
        figure("gRPC, a message each", lambda: plain_grpc(few // 4, FRAME_BYTES)[0]),
        figure(singly, partial(_through, SOFT, few, lambda run: run.lossless("--no-checksum"))),
        figure("bare UDP", partial(bare_udp, few)),
    ], [Ratio(ours, [ucx], 4), Ratio(unpinned, [ucx], 4),
        Ratio(ours, ["bare UDP with offload"], 0.5), Ratio(ours, ["gRPC, a message each"], 3),
        Ratio(singly, ["bare UDP"], 0.9)])


def readers(link: Link) -> Part:
    frames, written = (600_000, 100_000) if link == SOFT else (15_000, 15_000)
    rows: dict[str, Callable[[Transfer], float]] = {
        "no reader": Transfer.alone, "C++ reader": Transfer.lossless,
        "Python's batches": Transfer.python, "C++ reader with a memcpy": Transfer.copying,
        "Python's batches with copies": lambda run: run.python("copy")}

    def lossy() -> dict[str, float]:
        with transfer(link, frames) as run:
            return {"lossy reader": run.lossy(), "  skipped, %": 100 * run.missed / frames}

    where = "soft engine, loopback" if link == SOFT else "verbs engine on rxe, emulated"
    return Part(f"{where}: frames of 4 KiB a second", 21 if link == SOFT else 7, [
        *(figure(name, partial(_through, link, frames, how)) for name, how in rows.items()),
        figure("recording to tmpfs", partial(_through, link, written, Transfer.record)),
        lossy,
    ], [Ratio("Python's batches", ["C++ reader"], 0.9),
        Ratio("Python's batches with copies", ["C++ reader with a memcpy"], 0.8),
        Ratio("recording to tmpfs", ["no reader"])])


def beside_perftest(where: str, perftest: Perftest, small_frames: int) -> Part:
    measures: list[Measure] = []
    ratios = []
    for size, frames in ((FRAME_BYTES, small_frames), (LARGE_BYTES, small_frames // 8)):
        own, ours = (f"into {whom}, {size >> 10} KiB" for whom in ("its own", "rdmad and reader"))
        measures += [figure(own, partial(perftest.alone, "ib_send_bw", frames, size)),
                     figure(ours, partial(perftest.into_reader, frames, size))]
        ratios.append(Ratio(ours, [own], 0.95))
    return Part(f"{where}: frames a second from ib_send_bw", 7, measures, ratios)


def writes() -> Part:
    count = 4000

    def ours(page_count: int) -> float:
        pages = {"page_bytes": LARGE_BYTES, "page_count": page_count, "remote_write": True}
        with transfer(RXE, count, LARGE_BYTES, region=pages) as run:
            return run.alone("--write")

    perftest = Perftest.on(RXE.receiver_address)
    return Part("verbs engine on rxe, emulated: WRITEs of 64 KiB a second", 5, [
        figure("ib_write_bw", partial(perftest.alone, "ib_write_bw", count, LARGE_BYTES)),
        *(figure(f"into {pages} pages", partial(ours, pages)) for pages in (256, 16))],
        [Ratio(f"into {pages} pages", ["ib_write_bw"], 0.95) for pages in (256, 16)])


def endpoints() -> Part:
    def flood(busy: int, idle: int) -> float:
        with daemon() as rdmad:
            return probe("flood", server=rdmad.client.target, count=1_280_000, bytes=FRAME_BYTES,
                         busy=busy, idle=idle)[0]

    return Part("soft engine, loopback: frames of 4 KiB a second, with a reader on each endpoint",
                5, [figure("one endpoint", partial(flood, 1, 0)),
                    figure("1,000 with one busy", partial(flood, 1, 999)),
                    figure("1,000 with 100 busy", partial(flood, 100, 900))],
                [Ratio("1,000 with one busy", ["one endpoint"], 0.9),
                 Ratio("1,000 with 100 busy", ["one endpoint"], 0.8)])


def sizes() -> Part:
    def at(size: int) -> dict[str, float]:
        frames = min(400_000, (2 << 30) // size)
        rates = {"rdmad and reader": _through(SOFT, frames, Transfer.lossless, size),
                 "the same, no offload": _through(
                     SOFT, frames // 8, lambda run: run.lossless("--no-checksum"), size),
                 "ucx_perftest over TCP": ucx_over_tcp(min(frames, 50_000), size)}
        return {f"{name} @ {size}": rate * size * 8e-9 for name, rate in rates.items()}

    return Part("soft engine, loopback: Gbit/s by bytes in a frame", 5,
                [partial(at, size) for size in SIZES],
                [Ratio(f"rdmad and reader @ {size}", [f"ucx_perftest over TCP @ {size}"], 1)
                 for size in SIZES if size >= LARGE_BYTES])


def memory() -> Part:
    def peaks(label: str, frames: int) -> dict[str, float]:
        with transfer(SOFT, frames) as reading, transfer(SOFT, frames // 5) as recording:
            reading.lossless()
            recording.record()
            return {f"daemon, {label}": reading.daemon_peak_kib() / 1024,
                    f"reader, {label}": reading.reader_peak_kib / 1024,
                    f"recorder, {label}": recording.reader_peak_kib / 1024}

    return Part("soft engine, loopback: peak memory in MiB", 5,
                [partial(peaks, "short run", 200_000), partial(peaks, "ten times", 2_000_000)],
                [Ratio(f"{who}, ten times", [f"{who}, short run"], 1.05, at_most=True)
                 for who in ("daemon", "reader", "recorder")])
