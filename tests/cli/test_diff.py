# SPDX-License-Identifier: GPL-2.0
"""diff's nested rows, on two perf.data files with chosen samples."""

import csv

import pytest
from recorded import recording

from harness import by, load, workload


@pytest.fixture
def diff(ibsprof, tmp_path):
    """alpha keeps its 400 samples, but 200 move from L1 to DRAM. beta grows by chance."""
    program = workload("inject")
    alpha, beta = program.address("alpha"), program.address("beta")
    sides = {
        "old": [*400 * [load(alpha)], *100 * [load(beta)]],
        "new": [*200 * [load(alpha), load(alpha, "dram", miss_lat=300)], *110 * [load(beta)]],
    }
    for name, samples in sides.items():
        recording(tmp_path, program, samples).rename(tmp_path / name)
    return lambda options, **more: ibsprof(f"diff old new --per run -F period {options}", **more)


def figures(row):
    return row["old_samples"], row["new_samples"], row["period"]["verdict"]


def test_each_level_is_compared(diff):
    report = diff("-H -s sym,mem --format json").json()
    alpha, beta = report["rows"]
    assert figures(report["total"]) == (500, 510, "unclear")
    assert (alpha["sym"], *figures(alpha)) == ("alpha", 400, 400, "unclear")
    assert {(row["sym"], row["mem"]): figures(row) for row in alpha["children"]} == {
        ("alpha", "l1"): (400, 200, "down"),
        ("alpha", "dram"): (0, 200, "up"),
    }
    assert [figures(row) for row in beta["children"]] == [(100, 110, "unclear")]
    assert "children" not in beta["children"][0]


def test_a_limit_counts_top_level_rows_and_keeps_the_clear_change(diff):
    lines = diff("-H -s sym,mem -n 1 --fail-above 10", status=3).stdout.splitlines()
    start = lines[-6].index("Function / Served by")
    assert [line[start : start + 7].rstrip() for line in lines[-5:-1]] == [
        "[total]",
        "alpha",
        "  dram",
        "  l1",
    ]
    assert lines[-1].startswith("1 more row;")


def test_csv_gives_the_level(diff):
    rows = csv.DictReader(diff("-H -s mem,sym --format csv").stdout.splitlines())
    assert [(row["level"], row["mem"], row["sym"], row["new_samples"]) for row in rows] == [
        ("0", "dram", "", "200"),
        ("1", "dram", "alpha", "200"),
        ("0", "l1", "", "310"),
        ("1", "l1", "alpha", "200"),
        ("1", "l1", "beta", "110"),
    ]


def test_equal_offsets_in_two_functions_stay_apart(diff):
    rows = by(diff("-H -s ip,sym --format json").json(), "ip")
    assert rows[hex(workload("inject").address("beta"))]["old_samples"] == 100
