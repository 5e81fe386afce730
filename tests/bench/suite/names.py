# SPDX-License-Identifier: GPL-2.0
"""The budgets of naming: large binaries, short processes, and the share that gets a name."""

import json
import re
import shutil
from functools import partial
from pathlib import Path

import profilers
import workloads
from process import Measured, output
from setting import IBSPROF, RATE, Setting
from table import Table

SECONDS = 3
COMPILER = "gcc", "cc1", "as"
UNNAMED = "[unknown]", "[unnamed ", "[overflow]", "0x", "0000"


def in_large_binary(table: Table, setting: Setting) -> None:
    profilers.perf_record(partial(workloads.large_binary, SECONDS))
    commands = [IBSPROF, "report", "-n", "0", "-i", "perf.data"], profilers.PERF_REPORT
    ours, perfs = ([Measured(each).wait() for _ in range(setting.repeats)] for each in commands)
    table.section("Naming", "perf report")
    table.ratio("libLLVM: CPU time, s", [c.cpu for c in ours], [c.cpu for c in perfs], 1)
    table.ratio("libLLVM: memory, MB", [c.memory for c in ours], [c.memory for c in perfs], 1, 1)


def unnamed_share(table: Table) -> None:
    """Both sample one job at once, so that ours is the live naming of processes that exit."""
    ours = [IBSPROF, "report", *profilers.SAMPLING, "-s", "comm,sym", "--format", "json"]
    perf = ["perf", "record", "-N", "-a", "-e", "cpu-clock", "-F", "9973", "-o", "perf.data"]
    job = partial(workloads.compile_job, SECONDS)
    profilers.around([*ours, "--", *perf, "--", *profilers.STAND_IN], job)
    report = json.loads(Path("table").read_text())
    rows = [(row["samples"], row["sym"]) for row in report["rows"] if row["comm"] in COMPILER]
    listing = output(*profilers.PERF_REPORT, "-F", "sample,comm,sym")
    found = re.findall(r"^ +(\d+) +(\S+) +\[.\] (\S+)", listing, re.MULTILINE)
    perf_rows = [(int(n), name) for n, comm, name in found if comm in COMPILER]

    def percent(rows: list[tuple[int, str]]) -> list[float]:
        unnamed = sum(n for n, name in rows if name.startswith(UNNAMED))
        return [100 * unnamed / sum(n for n, _ in rows)]

    table.ratio("compile job: samples without a name, %", percent(rows), percent(perf_rows), 1, 1)


def dwarf_on_demand(table: Table) -> None:
    """DWARF is mapped, so what is read of it shows as resident memory."""

    def memory(*view: str) -> float:
        return Measured([IBSPROF, "report", "-i", "perf.data", *view]).wait().memory

    shutil.copy(IBSPROF, "subject")
    job = "for i in $(seq 50); do ./subject columns; done"
    output(*"perf record -N -e cpu-clock:u -o perf.data -F".split(), RATE, "sh", "-c", job)
    with_dwarf, with_lines = memory(), memory("-s", "srcline")
    output("strip", "--strip-debug", "subject")
    without = memory()
    table.budget("DWARF's memory in the default view, MB", [with_dwarf - without], 0.5, 1)
    table.note("  under -s srcline", [with_lines - without], digits=1)


def budgets(table: Table, setting: Setting) -> None:
    in_large_binary(table, setting)
    unnamed_share(table)
    dwarf_on_demand(table)
    few, many = (
        profilers.ibsprof(partial(workloads.short_processes, count)).cost.memory
        for count in (10_000, 30_000)
    )
    table.note("memory after 10,000 short processes, MB", [few], digits=1)
    table.budget("memory after 30,000, to that", [many / few], 1.1)
