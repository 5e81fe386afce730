# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin that ends the run with one line: N passed, N failed, N skipped."""

import os
from collections import Counter

from .paths import BUILD


class Tally:
    def __init__(self):
        self.tests = {}
        self.skipped_cases = []

    def pytest_collectreport(self, report):
        if not report.passed:
            self.tests[report.nodeid] = Counter({report.outcome: 1})

    def pytest_runtest_logreport(self, report):
        if report.passed and report.when != "call":
            return
        properties = dict(report.user_properties)
        counts = Counter(properties.get("cases") or {report.outcome: 1})
        if report.failed:
            counts["failed"] = max(counts["failed"], 1)
        self.tests[report.nodeid] = counts
        self.skipped_cases += [f"{report.fspath}: {name}" for name in properties.get("skipped", ())]

    def pytest_terminal_summary(self, terminalreporter):
        for case in self.skipped_cases:
            terminalreporter.line(f"SKIPPED {case}")

    def pytest_unconfigure(self):
        total = sum(self.tests.values(), Counter())
        line = f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped"
        print(line)
        if os.access(BUILD, os.W_OK):
            (BUILD / "test-total").unlink(missing_ok=True)
            (BUILD / "test-total").write_text(line + "\n")
