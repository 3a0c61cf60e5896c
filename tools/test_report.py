"""Lists each suite of a Bazel test run, and sums up their cases.

Usage: test_report.py BAZEL_EXIT_STATUS BUILD_EVENT_JSON_FILE...
"""

import json
import os
import sys
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


@dataclass
class Suite:
    label: str
    # As it stays if the suite never ran.
    status: str = "NOT_BUILT"
    timing: str = ""
    passed: int = 0
    failed: int = 0
    skip_reasons: list[str] = field(default_factory=list)


def count_cases(suite: Suite, report_path: str) -> None:
    for case in ElementTree.parse(report_path).iter("testcase"):
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            suite.failed += 1
        elif skipped is not None:
            suite.skip_reasons.append(skipped.get("message", "no reason given"))
        else:
            suite.passed += 1


def record_result(suite: Suite, result: dict[str, Any]) -> None:
    suite.status = result["status"]
    cached = result.get("cachedLocally") or result.get("executionInfo", {}).get("cachedRemotely")
    seconds = int(result.get("testAttemptDurationMillis", 0)) / 1000
    suite.timing = "cached" if cached else f"{seconds:.1f} s"
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            try:
                count_cases(suite, unquote(urlparse(output["uri"]).path))
            except ElementTree.ParseError:
                suite.status = "BAD_REPORT"


def read_suites(events_path: str) -> list[Suite]:
    suites: dict[str, Suite] = {}
    with open(events_path, encoding="utf-8") as lines:
        for event in map(json.loads, lines):
            if "testSize" in event.get("configured", {}):
                label = event["id"]["targetConfigured"]["label"]
                suites[label] = Suite(label)
            elif "testResult" in event:
                record_result(suites[event["id"]["testResult"]["label"]], event["testResult"])
    for suite in suites.values():
        # A crash, a timeout or a leak at exit fails a suite without failing any of its cases.
        if suite.status != "PASSED" or suite.passed + len(suite.skip_reasons) == 0:
            suite.failed = max(suite.failed, 1)
    return sorted(suites.values(), key=lambda suite: suite.label)


def main(bazel_status: int, events_paths: list[str]) -> int:
    suites = [suite for path in events_paths for suite in read_suites(path)]
    if not suites and bazel_status == 0:
        print("No suite was chosen; `bazel query 'tests(//...)'` lists them.")
        return 1
    width = max((len(suite.label) for suite in suites), default=0)
    for suite in suites:
        cases = suite.passed + suite.failed + len(suite.skip_reasons)
        print(f"{suite.label:{width}}  {suite.status:9} {cases:4} tests  {suite.timing:>8}")
        for reason in sorted(set(suite.skip_reasons)):
            print(f"    {suite.skip_reasons.count(reason)} skipped: {reason}")

    passed = sum(suite.passed for suite in suites)
    failed = sum(suite.failed for suite in suites)
    skipped = sum(len(suite.skip_reasons) for suite in suites)
    if skipped and os.environ.get("CI") == "true":
        print("With CI=true a skipped test is a failure.")
        failed, skipped = failed + skipped, 0
    if bazel_status != 0 and failed == 0:
        print(f"Bazel ended with status {bazel_status}.")
        failed = 1
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
