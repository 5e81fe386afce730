# SPDX-License-Identifier: GPL-2.0
"""A saved profile's size, and the speed of reading perf.data."""

import os
import re
import sys
from functools import partial

import profilers
import workloads
from process import output
from setting import IBSPROF, MB, RATE, ROOT, Setting
from table import Table

SAMPLES = 1_000_000


def saved_size(table: Table, setting: Setting) -> None:
    """ibsprof saves what perf recorded, so both files hold the same samples."""
    seconds = SAMPLES / int(RATE) / len(os.sched_getaffinity(0))
    share = 1 if setting.full else min(setting.seconds / seconds, 1)
    profilers.perf_record(partial(workloads.steady, seconds * share))
    output(IBSPROF, "record", "-i", "perf.data", "-o", "saved.ibs")
    ours, perfs = ([os.path.getsize(name) / MB] for name in ("saved.ibs", "perf.data"))
    figure = f"size of {SAMPLES * share:,.0f} steady samples, MB"
    if share == 1:
        table.ratio(figure, ours, perfs, 0.01)
    else:
        table.note(figure, ours, perfs)


def budgets(table: Table, setting: Setting) -> None:
    table.section("Files", "perf")
    saved_size(table, setting)
    printed = output(sys.executable, "-B", ROOT / "tests/bench/import_speed.py")
    pattern = r"([\d.]+) s of CPU \(([\d.]+) to ([\d.]+)\), (\d+) MB"
    ours, perfs = ([float(n) for n in line] for line in re.findall(pattern, printed))
    table.ratio("reading a million IBS samples: CPU time, s", ours[:3], perfs[:3], 1 / 3)
    table.note("reading a million IBS samples: memory, MB", ours[3:], perfs[3:], digits=0)
