# SPDX-License-Identifier: GPL-2.0
"""The benchmarks that are C programs, linked with ibsprof's own code."""

import re
from collections import defaultdict

from process import output
from setting import PROGRAMS, Setting
from table import Table

# What the bare program adds, step by step, on its way to doing what ibsprof does.
STAGES = {
    "reading the registers too": "bare, reading.*?",
    "and decoding them": " *and decoding them",
    "and with ibsprof's key and sums": " *and with our key and sums",
}


def query(table: Table, _: Setting) -> None:
    table.section("A query over a million rows, ms")
    pattern = r"rows, (.*) \(\d+ groups\): (\d+) ms \((\d+) to (\d+)\)"
    for view, *times in re.findall(pattern, output(PROGRAMS / "query")):
        table.budget(view, [float(time) for time in times], 1000, 0)


def large_machine(table: Table, setting: Setting) -> None:
    table.section("768 CPUs, 5,000 processes, 60 s simulated")
    for command in "report", "record":
        figures = defaultdict(list)
        for _ in range(setting.repeats if setting.full else 1):
            printed = output(PROGRAMS / "large_machine", command, "60")
            for name, number in re.findall(r"(\w+) ([\d.]+)", printed):
                figures[name].append(float(number))
        table.budget(f"{command}: share of one CPU, %", figures["cpu_percent"], 25, 1)
        table.budget(f"{command}: peak memory, MB", figures["memory_mb"], 256, 0)
        table.note(f"{command}: samples folded into [overflow], %", figures["folded_percent"])


def sample_path(table: Table, setting: Setting) -> None:
    runs = [output(PROGRAMS / "sample_path") for _ in range(setting.repeats)]

    def times(name: str, column: int) -> list[float]:
        pattern = rf"^{name} +([\d.]+) +([\d.]+)$"
        return [float(re.findall(pattern, run, re.MULTILINE)[0][column]) for run in runs]

    table.section("The sample path, on IBS records, ns", "bare count per IP")
    for column, case in enumerate(("hit", "insert")):
        ours = times("ibsprof", column)
        table.ratio(case, ours, times("bare count per IP", column), 1.5, 0)
        for stage, name in STAGES.items():
            table.note(f"  {stage}", (), times(name, column), 0)
