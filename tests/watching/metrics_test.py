"""The metrics and the alert rules, also as Prometheus and promtool see them."""

import contextlib
import json
import pathlib
import re
import socket
import urllib.parse

import pytest

from tests.support.harness import FAR, NEAR, Daemon, eventually, fetch, finish, run, start

RULES = pathlib.Path("deploy/chart/alerts.yml").absolute()


@pytest.fixture
def watched():
    with Daemon("--metrics=127.0.0.1:0") as daemon:
        yield daemon


def link_and_block(daemon):
    """Four frames of 100 bytes fill "in", and a fifth waits."""
    daemon.create("in", slot_count=4, readers=["disk"], options={"counter_bits": "31:8"})
    daemon.create("out", FAR)
    daemon.dial("out", daemon, "in")
    sends = [daemon.start_send("out", payload=bytes(100)) for _ in range(5)]
    eventually(lambda: daemon.get("out").stats.rnr_nak_received_count
               and daemon.get("out").stats.retransmitted_packet_count)
    return sends


def test_the_values_are_those_of_the_api(watched):
    sends = link_and_block(watched)
    with socket.socket(type=socket.SOCK_DGRAM) as stray:
        stray.sendto(b"?", (NEAR, watched.get("in").local.udp_port))
    eventually(lambda: watched.get("in").stats.drops["malformed"])
    metrics = watched.metrics()
    expected = {
        'received_frames_total{endpoint="in"}': 4, 'received_bytes_total{endpoint="in"}': 400,
        'dropped_packets_total{endpoint="in",reason="malformed"}': 1,
        'free_slots{endpoint="in"}': 0, 'reader_lag_frames{endpoint="in",reader="disk"}': 4,
        'reader_blocking{endpoint="in",reader="disk"}': 1, 'link_up{endpoint="out"}': 1,
        'endpoint_state{endpoint="in",state="RTS"}': 1, 'usage{resource="endpoints"}': 2,
        'endpoint_state{endpoint="in",state="ERROR"}': 0}
    assert {series: metrics[series] for series in expected} == expected
    for series in ('rnr_naks_total{endpoint="in",direction="sent"}',
                   'retransmitted_packets_total{endpoint="out"}',
                   'worker_busy_seconds_total{worker="0"}'):
        assert metrics[series] > 0

    watched.reset("in")
    watched.await_link("out", connections=2)
    assert watched.metrics()['link_reconnects_total{endpoint="out"}'] == 1
    watched.delete_all()
    assert "endpoint=" not in watched.scrape() and any(send.exception() for send in sends)


def test_promtool_the_manual_and_the_rules_agree_with_the_page(watched):
    sends = link_and_block(watched)
    watched.client.create_endpoint("jf", profile="jungfrau", destinations=["127.0.0.1:0"])
    with watched.client.subscribe("jf", group="g"):
        page = watched.scrape()
    lint = run("promtool", "check", "metrics", input=page)
    # prometheus-cpp's own are not ours to name.
    assert "rdmad_" not in lint.stdout + lint.stderr and lint.returncode in (0, 3)
    served = set(re.findall(r"^rdmad_\w+", page, re.MULTILINE))
    assert set(re.findall(r"rdmad_\w+", RULES.read_text())) <= served
    listed = set(re.findall(r"`(rdmad_\w+)", pathlib.Path("docs/watching.md").read_text()))
    assert listed == served | {"rdmad_port_events_total"}
    sends[-1].cancel()


def test_scraping_does_not_wake_the_worker(watched):
    watched.pair(readers=["disk"])
    watched.send("out")
    (worker,) = watched.threads("rdmad-worker")

    def undisturbed():
        before = re.findall(".*ctxt_switches.*|State.*", (worker / "status").read_text())
        for _ in range(20):
            watched.scrape()
        return "sleeping" in before[0] and before == re.findall(
            ".*ctxt_switches.*|State.*", (worker / "status").read_text())

    eventually(undisturbed)


def test_a_scrape_takes_the_place_of_the_oldest_slow_client(watched):
    host, port = watched.metrics_target.split(":")
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(socket.create_connection((host, int(port)))) for _ in range(64)]
        for client in slow:
            client.sendall(b"GET /met")
        assert "rdmad_limit" in watched.scrape()
        # It has not had to wait for them to be timed out.
        slow[-1].sendall(b"rics HTTP/1.0\r\n\r\n")
        assert b"200 OK" in slow[-1].recv(100)


def test_a_real_prometheus_scrapes_and_raises_an_alert(watched, tmp_path):
    sends = link_and_block(watched)
    (tmp_path / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "rdmad",
                            "static_configs": [{"targets": [watched.metrics_target]}]}]}))
    with open(tmp_path / "log", "w") as log:
        server = start("prometheus", f"--config.file={tmp_path}/prometheus.yml",
                       f"--storage.tsdb.path={tmp_path}/data", "--web.listen-address=127.0.0.1:0",
                       stderr=log)
    try:
        eventually(lambda: "Server is ready" in (tmp_path / "log").read_text())
        address = eventually(lambda: re.search(r'"Listening on" address=(\S+)',
                                               (tmp_path / "log").read_text()))[1]

        def query(text):
            url = f"http://{address}/api/v1/query?query={urllib.parse.quote(text)}"
            return json.loads(fetch(url))["data"]["result"]

        (frames,) = eventually(lambda: query('rdmad_received_frames_total{endpoint="in"}'))
        assert frames["value"][1] == "4"
        (alert,) = eventually(lambda: query('ALERTS{alertname="RdmadReaderBlocking"}'))
        assert (alert["metric"]["endpoint"], alert["metric"]["reader"]) == ("in", "disk")
    finally:
        server.terminate()
        finish(server)
    sends[-1].cancel()


QUIET = {'rdmad_received_frames_total{endpoint="e"}': "0x20",
         'rdmad_sent_messages_total{endpoint="e"}': "0x20"}
# The series that raise each alert, and a change to them that does not.
ALERTS = {
    "RdmadDown": ({'up{job="rdmad"}': "0x20"}, "1x20"),
    "RdmadEndpointFailed": ({'rdmad_endpoint_state{state="ERROR"}': "1x20"}, "0x20"),
    "RdmadEndpointWaiting": ({'rdmad_endpoint_state{state="WAITING"}': "1x20"}, "0x20"),
    "RdmadLinkDown": ({"rdmad_link_up": "0x20"}, "1x20"),
    "RdmadLinkFlapping": ({"rdmad_link_reconnects_total": "0+1x20"}, "9x20"),
    "RdmadReaderBlocking": ({**QUIET, 'rdmad_reader_blocking{endpoint="e"}': "1x20"}, "0+9x20"),
    "RdmadLosingFrames": ({'rdmad_endpoint_info{endpoint="e",transport="RC"}': "_x20",
                           'rdmad_dropped_packets_total{endpoint="e"}': "0+1x20"}, "1x20"),
    "RdmadFramesMissingOrDamaged": ({"rdmad_damaged_frames_total": "0+1x20"}, "9x20"),
    "RdmadGroupMissesFrames": ({"rdmad_group_missed_frames_total": "0+1x20"}, "9x20"),
    "RdmadOnlyDrops": ({**QUIET, 'rdmad_dropped_packets_total{endpoint="e"}': "0+1x20"}, "0+9x20"),
    "RdmadRnrStorm": ({'rdmad_rnr_naks_total{direction="sent"}': "0+9000x20"}, "0+60x20"),
    "RdmadWorkerSaturated": ({"rdmad_worker_busy_seconds_total": "0+59x20"}, "0+30x20"),
    "RdmadNearLimit": ({"rdmad_usage": "95x20", "rdmad_limit": "100x20"}, "50x20"),
}


def test_each_rule_fires_when_it_should_and_only_then(tmp_path):
    assert set(ALERTS) == set(re.findall(r"alert: (\w+)", RULES.read_text()))
    tests = []
    for alert, (raising, calm) in ALERTS.items():
        for series, firing in ((raising, 1), ({**raising, next(iter(raising)): calm}, 0)):
            tests.append({
                "interval": "1m",
                "input_series": [{"series": name, "values": v} for name, v in series.items()],
                "promql_expr_test": [{
                    "expr": f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})',
                    "eval_time": "15m", "exp_samples": [{"labels": "{}", "value": 1}] * firing}]})
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    for command in (["check", "rules", RULES], ["test", "rules", tmp_path / "tests.yml"]):
        result = run("promtool", *command)
        assert result.returncode == 0, result.stdout + result.stderr
