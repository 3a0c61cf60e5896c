"""The tutorial, typed into one shell as it stands. .ci/run does its first step, which builds."""

import os
import pathlib
import re
import subprocess

from tests.support.harness import PATIENCE, RDMACTL, RDMAD, fetch, start

DONE = "the command is done"


def without_what_varies(text):
    return re.sub(r"(QPN|PSN) \d+| in [\d.]+ s(: .*)?|http://\S+", "", text)


def assert_shows(shown, real):
    pattern = "".join("(.*\n)*?" if line == "..." else re.escape(line) + "\n"
                      for line in without_what_varies(shown).splitlines())
    assert re.fullmatch(pattern, without_what_varies(real)), f"{shown}\nis not\n{real}"


def type_in(shell, command, shown):
    """Gives what a user would see before typing the next command."""
    in_background = command.endswith("&")
    shell.stdin.write(command + ("\n" if in_background else f"; echo {DONE}\n"))
    shell.stdin.flush()
    if in_background:
        return "".join(shell.stdout.readline() for _ in shown.splitlines())
    real = ""
    for line in shell.stdout:
        if line == DONE + "\n":
            break
        real += line
    return real


def test_the_tutorial(isolation, tmp_path):
    page = pathlib.Path("docs/tutorial.md").read_text()
    for name, code in re.findall(r"(?s)Save this as `(\S+)`:\n\n```python\n(.*?)```", page):
        (tmp_path / name).write_text(code)
    steps = [step.partition("\n")[::2] for block in re.findall(r"(?s)```console(.*?)\n```", page)
             for step in block.split("\n$ ")[1:]]
    assert len(steps) == page.count("\n$ ") > 10
    path = ":".join([os.path.dirname(RDMAD), os.path.dirname(RDMACTL), os.environ["PATH"]])
    # At its limit, timeout ends the daemon too.
    shell = start("timeout", str(PATIENCE), "bash", stdin=subprocess.PIPE, stderr=subprocess.STDOUT,
                  cwd=tmp_path, env={**os.environ, "PATH": path})
    url = None
    try:
        for command, shown in steps:
            if command.startswith("rdmactl delete jf"):
                assert '"frameNumber":"60"' in fetch(url + "frame?host=0&name=jf")
            assert_shows(shown, real := type_in(shell, command, shown))
            url = real.split()[-1] if real.startswith("the view") else url
        assert type_in(shell, "wait %rdmad; echo $?", "") == "0\n"
    finally:
        shell.terminate()
        shell.wait()
