"""A user's own profile: its standing, its overrides, and what is said of a wrong one."""

import os
import pathlib
import re
import sys

import numpy as np
import pytest
import rdmad

from tests.support.harness import RDMACTL, RDMAD, Daemon, run

AT = ["--transport=udp", "--destination=127.0.0.1:0"]


def test_a_copy_of_a_shipped_profile_makes_the_same_endpoint(daemon, tmp_path):
    copy = tmp_path / "mine.yaml"
    # As an editor on Windows saves it.
    copy.write_bytes(b"\xef\xbb\xbf" + run(RDMACTL, "profiles", "eiger").stdout.encode()
                     .replace(b"\n", b"\r\n"))
    for name, profile in (("ours", "eiger"), ("mine", copy)):
        daemon.ctl("create", name, f"--profile={profile}", "--set=bits=32", *AT, check=True)
    ours, mine = daemon.get("ours"), daemon.get("mine")
    assert (mine.image, mine.layout) == (ours.image, ours.layout) and mine.layout.dtype == "uint32"


def test_false_and_zero_override_a_profile_however_they_are_given(small, tmp_path):
    config = tmp_path / "rdmad.yaml"
    config.write_text("""endpoints:
      - {name: file, profile: small.yaml, transport: udp, destinations: ["127.0.0.1:0"],
         image: {fill: 0}}
      - {name: false, profile: eiger, parameters: {bits: 8}, destinations: ["127.0.0.1:0"],
         image: {fill: 0, frame: {skips_zero: false}}}""")
    with Daemon(f"--config={config}") as daemon:
        daemon.ctl("create", "flags", "--profile=eiger", "--set=image.fill=0",
                   "--set=image.frame.skips_zero=false", *AT, check=True)
        daemon.client.create_endpoint("python", profile="eiger", destinations=["127.0.0.1:0"],
                                      image={"fill": 0, "frame": {"skips_zero": False}})
        assert [(e.image.fill, e.image.frame.skips_zero, e.image.packet_bytes)
                for e in daemon.list()] == [(0, False, 4096)] * 4
        plain = daemon.client.create_endpoint("plain", profile="eiger",
                                              destinations=["127.0.0.1:0"])
        assert (plain.image.fill, plain.image.frame.skips_zero) == (0xff, True)


@pytest.mark.parametrize("right, wrong, line, words", [
    ("offset_bytes: 16", "offset_bytes: 41", 9, "header"),
    ("{field: packet}", "{field: pakcet}", 13, "number, packet, bunch, channel"),
    ("{field: packet}", "{field: packet, count: 5}", 13, "5 steps of 4096 bytes"),
    ("packet_bytes: 4096", "packet_byte: 4096", 14, "packet_bytes"),
    ("{field: packet}", "{field: number}", 13, "modulo: true"),
    ("fill: 0xff", "fill: 256", 15, "255"),
    ("uint16", "uint12", 1, "uint8 to uint64"),
    ("8, 1024", "$(rows), 1024", 2, "no parameter"),
    ("  frame:", "\tframe:", 10, ""),
    ("name: bunch", "name: packet", 9, "packet"),
])
def test_a_wrong_description_gets_its_file_line_and_cause(daemon, small, right, wrong, line, words):
    small.write_text(small.read_text().replace(right, wrong))
    result = daemon.ctl("create", "cam", f"--profile={small}", *AT)
    assert result.returncode != 0 and daemon.list() == []
    assert f"small.yaml:{line}:" in result.stderr and words in result.stderr
    config = small.with_name("rdmad.yaml")
    config.write_text("endpoints: [{name: cam, profile: small.yaml, transport: udp, "
                      "destinations: ['127.0.0.1:0']}]")
    assert f"small.yaml:{line}:" in run(RDMAD, f"--config={config}", "--check").stderr


@pytest.mark.parametrize("profile, fields, words", [
    ("jungfrau", {"parameters": {"module": 2}}, "it takes ports, modules, rows"),
    ("jungfrau", {"parameters": {"modules": 2}}, "from 2 destinations, and 1 is given"),
    ("jungfrau", {"parameters": {"rows": 7}}, "rows=7"),
    ("jungfrau", {"slot_bytes": 9000}, "leave it out"),
    ("jungfrau", {"slot_count": 4, "image": {"window": 8}}, "needs 18"),
    ("jungfrau", {"image": {"workers": 2}}, "a destination of its own"),
    ("spead", {}, "no default for heap_bytes"),
    ("spead", {"parameters": {"heap_bytes": 1 << 29}}, "262144"),
    ("jungfrau2", {}, "jungfrau, moench"),
])
def test_wrong_settings_are_refused_with_their_cure(daemon, profile, fields, words):
    with pytest.raises(rdmad.InvalidArgumentError, match=words):
        daemon.client.create_endpoint("cam", profile=profile, destinations=["127.0.0.1:0"],
                                      **fields)


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", pathlib.Path(f"docs/{page}.md").read_text())


@pytest.mark.parametrize("page", ["images", "profiles"])
def test_the_manuals_first_example(isolation, tmp_path, page):
    (tmp_path / "percival.yaml").write_text(blocks("profiles", "yaml")[0])
    env = {**os.environ, "PATH": f"{os.path.dirname(RDMACTL)}:{os.environ['PATH']}",
           "PYTHONPATH": os.pathsep.join(sys.path)}
    with Daemon(listen="127.0.0.1:14791") as daemon:
        run("bash", "-ec", blocks(page, "sh")[0], cwd=tmp_path, env=env, check=True)
        printed = run(sys.executable, "-c", blocks(page, "python")[0], env=env, check=True).stdout
        shape = tuple(daemon.list()[0].layout.shape)
        assert str(shape) in printed and np.prod(shape) > 1e6
        daemon.delete_all()
