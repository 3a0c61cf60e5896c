"""The README's Python, as it stands, on the default port."""

import pathlib
import sys

from tests.support.harness import Daemon, eventually, finish, pattern, start


def test_the_python(isolation):
    code = pathlib.Path("README.md").read_text().split("```python\n")[1].split("```")[0]
    with Daemon(listen="127.0.0.1:14791") as daemon:
        daemon.create("scope")
        reader = start(sys.executable, "-c", code)
        eventually(lambda: daemon.get("scope").readers or reader.poll())
        finish(daemon.start_pattern("scope", 5, 100))
        assert finish(reader) == (
            "".join(f"{n} {sum(pattern(n << 8, 100))}\n" for n in range(5)), "")
