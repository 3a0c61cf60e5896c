"""Losses and other events in recordings, as `inspect` and `open_recording` give them."""

import json
import random

import pytest
import rdmad

from tests.support.harness import RDMACTL, count, run
from tests.support.rogue import write_recording

CONNECTED, FAILED, DROPPED = 1, 3, 4


def news_of(frame):
    return frame.sequence, frame.missed, frame.lost_before, [
        (event.kind, event.lost_count, event.text) for event in frame.events]


def test_iterating_indexing_and_inspect_agree_with_what_was_written(tmp_path):
    rng = random.Random(16)
    for round_number in range(count(15, 300)):
        path = tmp_path / f"run{round_number}"
        sequence, expected, gaps, waiting, lost = rng.randrange(5), [], [], [], 0
        for part in range(1, rng.randrange(2, 5)):
            frames, events = [], []
            for _ in range(rng.choice([0, 1, 60])):
                skips = expected and not waiting and rng.random() < .1
                missed = rng.randrange(1, 4) if skips else 0
                gaps += [range(sequence, sequence + missed)] * bool(missed)
                sequence += missed
                frames.append((sequence, 0, None, b"x" * rng.randrange(3)))
                lost_before = missed + sum(each for _, each, _ in waiting)
                expected.append((sequence, missed, lost_before, waiting))
                sequence, waiting, lost = sequence + 1, [], lost + missed
                for reason in "ab"[:rng.choice([0, 0, 0, 1, 2])]:
                    waiting.append((DROPPED, rng.randrange(1, 9), "y" * rng.randrange(400)))
                    events.append((sequence, DROPPED, waiting[-1][1], reason, waiting[-1][2]))
                    lost += waiting[-1][1]
            write_recording(tmp_path / f"{path.name}.{part}", frames, part=part, events=events)

        recording = rdmad.open_recording(path, strict=True, on_loss="ignore")
        assert list(map(news_of, recording)) == expected == list(map(news_of, recording[:]))
        assert (recording.gaps, recording.lost_count) == (gaps, lost)
        assert recording.index["sequence"].tolist() == [frame[0] for frame in expected]
        result = run(RDMACTL, "--json", "inspect", str(path))
        summary = json.loads(result.stdout)
        assert (result.returncode, summary["lostCount"]) == (3 if lost else 0, lost)
        assert [(e["sequence"], e["lostCount"], e["reason"], e["text"]) for e in summary["events"]
                ] == [(e.sequence, e.lost_count, e.reason, e.text) for e in recording.events]


def test_a_loop_is_told_as_a_live_one_is(tmp_path):
    path = write_recording(tmp_path / "run", [(n, 0, None, b"x") for n in (0, 1, 5)], events=[
        (0, CONNECTED, 0, "", "hello"), (1, DROPPED, 7, "too_large", "large \x1b[2J"),
        (6, FAILED, 0, "", "it broke")])
    with pytest.warns(rdmad.LossWarning) as caught:
        assert [frame.lost_before for frame in rdmad.open_recording(path)] == [0, 7, 3]
    told = " ".join(str(warning.message) for warning in caught)
    assert all(words in told for words in ("lost 7 frames", "lost 3 frames", "it broke"))
    frames = iter(rdmad.open_recording(path, on_loss="raise"))
    assert next(frames).sequence == 0
    with pytest.raises(rdmad.LossError, match="lost 7 frames"):
        next(frames)

    result = run(RDMACTL, "inspect", str(path), "--frames")
    assert result.returncode == 3 and "\x1b" not in result.stdout + result.stderr + told
    for words in ("-- hello", "10 frames that were counted", "before 6, ", "it broke"):
        assert words in result.stdout
    assert "lost 7 frames" in result.stderr and "3 frames are missing" in result.stderr


@pytest.mark.parametrize("version", [1, 2])
def test_len_indexing_and_gaps_read_few_entries(tmp_path, monkeypatch, version):
    frames = [(n + 5 * (n >= 7000), 0, None, b"") for n in range(20_000)]
    path = write_recording(tmp_path / "run", frames, version,
                           events=[(123, DROPPED, 2, "", "")] * (version > 1))
    reads, read = [], rdmad.recording_index.Index.read
    monkeypatch.setattr(rdmad.recording_index.Index, "read",
                        lambda *arguments: reads.append(None) or read(*arguments))
    recording = rdmad.open_recording(path)
    assert (len(recording), recording[-1].sequence, recording[7000].missed, recording.gaps,
            recording.lost_count) == (20_000, 20_004, 5, [range(7000, 7005)], 3 + 2 * version)
    assert 0 < len(reads) < 200
