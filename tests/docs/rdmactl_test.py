"""The README's rdmactl commands, as they stand, and the links between the manual's pages."""

import os
import pathlib
import re

from tests.support.harness import RDMACTL, Daemon, run


def test_the_commands(isolation, tmp_path):
    section = pathlib.Path("README.md").read_text().split("## With rdmactl")[1]
    daemon_command, script = section.split("```sh\n")[1].split("```")[0].split("\n", 1)
    assert daemon_command.startswith("rdmad & ")
    path = f"{os.path.dirname(RDMACTL)}:{os.environ['PATH']}"
    with Daemon(listen=None) as daemon:
        result = run("bash", "-ec", script, cwd=tmp_path, env={**os.environ, "PATH": path})
        assert result.returncode == 0, result.stdout + result.stderr
        assert daemon.ctl_json("inspect", tmp_path / "run.dat")["checkedCount"] == 5


def test_each_link_to_a_page_finds_its_heading():
    pages = [pathlib.Path("README.md"), *pathlib.Path("docs").glob("*.md")]
    for page in pages:
        for name, anchor in re.findall(r"\]\(([\w/-]+\.md|)(?:#([^)]+))?\)", page.read_text()):
            text = (page.parent / name if name else page).read_text()
            headings = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                        for heading in re.findall(r"(?m)^#+ (.*)", text)]
            assert anchor in ("", *headings), (page, name, anchor)
    assert all(f"]({page})" in pages[0].read_text() for page in pages[1:])


def test_the_manual_explains_each_drop_reason_and_no_other():
    reasons = set(re.findall(r'{Drop::k\w+, "(\w+)"', pathlib.Path("base/drops.cc").read_text()))
    explained = set()
    for page in ("troubleshooting", "udp"):
        table = pathlib.Path(f"docs/{page}.md").read_text().split("\n| Drop |")[1].split("\n\n")[0]
        for row in table.splitlines()[2:]:
            explained.update(re.findall(r"`(\w+)`", row.split("|")[1]))
    assert explained == reasons
