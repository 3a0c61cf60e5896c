"""The examples of docs/links.md, as they stand, on the ports that they name."""

import contextlib
import pathlib
import random
import shlex
import sys

from tests.support.harness import PATIENCE, RDMACTL, RDMAD, finish, start

PROGRAMS = {"rdmad": RDMAD, "rdmactl": RDMACTL}


def first_block(language):
    return pathlib.Path("docs/links.md").read_text().split(f"```{language}\n")[1].split("```")[0]


def test_a_file_crosses_and_python_sends(isolation, tmp_path):
    data = random.Random(1).randbytes(300_000)
    (tmp_path / "data.bin").write_bytes(data)
    with contextlib.ExitStack() as stack:
        for program, *words in filter(None, (shlex.split(line, comments=True)
                                             for line in first_block("sh").splitlines())):
            if words[-1] != "&":
                finish(start(PROGRAMS[program], *words, cwd=tmp_path))
            elif program == "rdmad":
                daemon = start(RDMAD, *words[:-1])
                stack.callback(daemon.wait, PATIENCE)
                stack.callback(daemon.terminate)
                assert daemon.stdout.readline().startswith("rdmad is listening")
            else:
                assert words[-3:] == [">", "copy.bin", "&"]
                copy = stack.enter_context(open(tmp_path / "copy.bin", "wb"))
                cat = start(RDMACTL, *words[:-3], stdout=copy)
        finish(cat)
        assert (tmp_path / "copy.bin").read_bytes() == data
        assert finish(start(sys.executable, "-c", first_block("python"))) == ("50\n", "")
