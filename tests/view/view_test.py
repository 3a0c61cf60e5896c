"""`rdmactl view`, over HTTP and in Chromium."""

import contextlib
import json
import re
import signal
import urllib.error

import numpy as np
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.select import Select

from tests.support.harness import RDMACTL, Daemon, eventually, fetch, finish, run, start


@contextlib.contextmanager
def serving(*arguments):
    view = start("env", "--default-signal", RDMACTL, "--json", *arguments)
    try:
        yield json.loads(view.stdout.readline())["url"]
    finally:
        view.send_signal(signal.SIGINT)
        finish(view)


def viewing(*targets):
    return serving("view", *(f"--server={target}" for target in targets))


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get("about:blank")
        browser.get_log("browser")
        browser.get(url)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.browser.execute_script(
            "return document.querySelector(arguments[0]).innerText", selector)

    def await_text(self, selector, words):
        eventually(lambda: words in self.text(selector))

    def choose(self, name):
        self.await_text("#hosts", name)
        self.browser.find_element("xpath", f"//button[.//b='{name}']").click()

    def pixels(self):
        width, values = self.browser.execute_script("""
            const canvas = document.getElementById("picture");
            const context = canvas.getContext("2d");
            const { data } = context.getImageData(0, 0, canvas.width, canvas.height);
            return [canvas.width, new Uint8Array(data.buffer).toHex()];""")
        return np.frombuffer(bytes.fromhex(values), np.uint8).reshape(-1, width, 4)

    def point(self, across=0, down=0):
        """From the middle of the picture."""
        ActionChains(self.browser, duration=0).move_to_element_with_offset(
            self.find("#picture"), across, down).perform()
        return self.text("#pointer")

    def errors(self):
        return [entry["message"] for entry in self.browser.get_log("browser")]


def test_nothing_is_served_without_the_token(daemon):
    daemon.create("cam")
    with viewing(daemon.target) as url, viewing(daemon.target) as other:
        root, token = re.fullmatch(r"(http://127.0.0.1:\d+)/([0-9a-f]{32})/", url).groups()
        for path in ("/", "/hosts", "/main.js", f"/{token[:-1]}/hosts", f"/{other[-33:]}hosts"):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                fetch(root + path)
        for path in ("frame?host=1&name=cam", "frame?host=-1", "../../etc/passwd"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                fetch(url + path)
        assert fetch(url.rstrip("/")) == fetch(url)
        eventually(lambda: json.loads(fetch(url + "hosts"))[0]["endpoints"])
        port = root.rsplit(":", 1)[1]
        assert "another --port" in daemon.ctl("view", f"--port={port}").stderr
        assert run("ss", "-Hltn", f"sport = {port}").stdout.split()[3] == f"127.0.0.1:{port}"


def test_a_frame_is_fetched_without_leaving_a_reader(daemon):
    daemon.pair("cam")
    for payload in (b"first", b"second"):
        daemon.send("out", payload=payload)
    with viewing(daemon.target) as url:
        eventually(lambda: fetch(url + "frame?host=0&name=cam").endswith("second"))
        assert fetch(url + f"frame?host=0&name=cam&known={daemon.get('cam').id}-1") == ""
        eventually(lambda: not daemon.get("cam").readers)


def test_an_image_has_its_values_colours_and_zoom(browser, daemon):
    image = np.add.outer(np.arange(31) * 100, np.arange(41)).astype(">u2")
    daemon.pair("cam", dtype=">u2", shape=image.shape, readers=["disk"])
    daemon.send("out", payload=image.tobytes())
    with viewing(daemon.target) as url:
        page = Page(browser, url)
        page.await_text("#caption", ">u2 31 × 41")
        assert page.point() == "[15, 20] = 1520" and page.text("#integrity") == "VERIFIED"
        page.await_text("#readers", "disk named, not attached")
        page.await_text("#events", "before frame 0")
        eventually(lambda: page.text("#verdict"))

        def middle():
            pixels = page.pixels()
            return pixels[len(pixels) // 2, pixels.shape[1] // 2, :3].tolist()

        Select(page.find("#colours")).select_by_visible_text("grey")
        assert middle() == [128] * 3
        page.find("#log").click()
        assert middle() == [round(255 * np.log1p(1520) / np.log1p(3040))] * 3
        page.find("#most").send_keys("1520")
        assert middle() == [255] * 3

        before = page.point(150, 100)
        for _ in range(8):
            ActionChains(browser).scroll_from_origin(
                ScrollOrigin.from_element(page.find("#picture"), 150, 100), 0, -100).perform()
        eventually(lambda: page.point() != "[15, 20] = 1520")
        assert page.point(150, 100) == before
        page.find("#fit").click()
        assert page.point() == "[15, 20] = 1520"

        page.find("#pause").click()
        daemon.send("out", payload=(image + 1).astype(">u2").tobytes())
        eventually(lambda: re.search(r"frames\s+2", page.text("#facts")))
        assert page.point() == "[15, 20] = 1520"
        page.find("#pause").click()
        eventually(lambda: page.point() == "[15, 20] = 1521")
        assert page.errors() == []


def test_missing_packets_are_marked_where_they_belong(browser, daemon):
    daemon.client.create_endpoint("cam", profile="jungfrau", destinations=["127.0.0.1:0"],
                                  readers=["r"])
    daemon.ctl_json("send", "cam", "--count=1", "--rate=5", "--loss=3%", "--seed=1")
    (frame,) = daemon.client.frames("cam", reader="r", count=1, on_loss="ignore")
    with viewing(daemon.target) as url:
        page = Page(browser, url)
        page.await_text("#integrity", f"DAMAGED: {(~frame.packet_mask).sum()} of 128 packets")
        column = page.pixels()[:, 200].astype(int)
        column = column[column[:, 3] > 0]
        is_marked = (column[:, 0] == 0) & (column[:, 1] > 100)
        rows = ((np.arange(128) + 0.5) / 128 * len(column)).astype(int)
        assert is_marked.any() and np.array_equal(is_marked[rows], ~frame.packet_mask)


def test_a_row_is_a_trace_and_plain_bytes_are_text(browser, daemon):
    daemon.pair("plain", "out")
    daemon.send("out", payload=b"<img src=x>\xff")
    daemon.pair("trace", "out2", dtype="float16")
    daemon.send("out2", payload=np.array([0.5, -2.25, np.nan, 7, 1], "float16").tobytes())
    with viewing(daemon.target) as url:
        page = Page(browser, url)
        page.choose("plain")
        page.await_text("#hex", "3c 69 6d 67")
        assert page.text("#hex").endswith("<img src=x>.")
        page.choose("trace")
        page.await_text("#caption", "float16 5")
        assert [page.point(across) for across in (-130, 20)] == ["[1] = -2.25", "[2] = NaN"]
        assert not browser.find_elements("css selector", "img") and page.errors() == []


def test_it_shows_several_hosts_to_the_read_only_and_outlasts_a_restart(browser, daemon, short_dir):
    daemon.create("near")
    target = f"unix:{short_dir}/<img src=x>"
    config = short_dir / "rdmad.yaml"
    config.write_text(f"listeners: [{{address: '127.0.0.1:0'}}, "
                      f"{{address: '{target}', role: read_only}}]")
    with viewing(daemon.target, target) as url:
        page = Page(browser, url + "#host=1&name=far")
        page.await_text("#hosts", "near")
        for text in ("first", "second"):
            eventually(lambda: page.text("#hosts section:last-child .problem"))
            with Daemon(f"--config={config}", listen=None) as other:
                other.pair("far")
                other.send("out", payload=text.encode())
                page.await_text("#hex", text)
                page.await_text("#events", "connected")
                eventually(lambda: not page.text("#hosts section:last-child .problem"))
        assert "<img src=x>" in page.text("#hosts")
        assert not browser.find_elements("css selector", "img")
    eventually(page.find("#gone").is_displayed)


def test_the_demo_shows_a_detector(browser):
    with serving("demo", "--view") as url:
        page = Page(browser, url)
        page.await_text("#caption", "uint16 1 × 512 × 1024")
        first = page.text("#caption")
        eventually(lambda: page.text("#caption") != first)
        assert len(np.unique(page.pixels().view("<u4"))) > 100
