import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from tests.support.harness import SANITIZED


def pytest_collection_modifyitems(items):
    # The page is the same whatever has served it.
    if SANITIZED:
        items[:] = [item for item in items if "browser" not in item.fixturenames]


@pytest.fixture(scope="session")
def browser(isolation, tmp_path_factory):
    home = tmp_path_factory.mktemp("browser")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "no-proxy-server",
                 "window-size=1400,900", f"user-data-dir={home}",
                 *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    options.ignore_local_proxy_environment_variables()
    # The path of its own socket must be short.
    service = Service(shutil.which("chromedriver"),
                      env={**os.environ, "HOME": str(home), "TMPDIR": "/dev/shm"})
    with webdriver.Chrome(service=service, options=options) as opened:
        yield opened
