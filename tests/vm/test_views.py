# SPDX-License-Identifier: GPL-2.0
"""Groupings, orders, filters, weights and formats, over one recording of injected samples."""

import csv
import io

import pytest

from harness import branch, by, load, store, workload


def record(guest):
    at = workload("inject").address
    records = guest.records(
        50 * load(at("alpha"), "l1"),
        10 * load(at("alpha", 4), "l2", tlb="l2", miss_lat=10, tlb_refill_lat=5),
        20 * load(at("beta"), "dram", miss_lat=200),
        5 * load(at("beta"), "far_cache", hitm=True, tlb="miss", miss_lat=500, tlb_refill_lat=70),
        5 * store(at("delta")),
        10 * branch(at("delta"), brn_misp=1),
    )
    guest.run(f"ibsprof record -o profile -- inject {records}")
    live = guest.run(f"ibsprof report -H -s sym,mem -- inject {records}").stdout
    return guest.read_bytes("profile"), live


@pytest.fixture
def saved(guest, tmp_path):
    (tmp_path / "profile").write_bytes(guest.once(record)[0])
    return "report -i profile"


def names(report):
    return [row["sym"] for row in report["rows"]]


def test_hierarchy(guest, ibsprof, saved):
    rows = ibsprof.json(f"{saved} -H -s sym,mem -n 2")["rows"]
    assert [(row["sym"], [(c["mem"], c["samples"]) for c in row["children"]]) for row in rows] == [
        ("alpha", [("l1", 50), ("l2", 10)]),
        ("beta", [("dram", 20), ("far_cache", 5)]),
    ]
    lines = guest.once(record)[1].splitlines()
    assert [line.split()[0] for line in lines[5:8]] == ["60.0%", "50.0%", "10.0%"]
    assert lines[6].index("l1") == lines[5].index("alpha") + 2


def test_fields_as_perf_users_type_them(guest, ibsprof, saved):
    assert ibsprof.json(f"{saved} -F sample,mem,tlb,sym")["rows"][3] == {
        "samples": 10, "mem": "none", "tlb": "none", "sym": "delta", "dso": "inject", "mode": "user",
    }
    rows = by(ibsprof.json(f"{saved} -F 'sym,op.*,cache,memory,snoop.*,dtlb'"), "sym")
    assert rows["beta"] == {
        "sym": "beta", "dso": "inject", "mode": "user", "op.load": 25, "op.store": 0,
        "op.branch": 0, "mem.l1": 0, "mem.l2": 0, "mem.far_cache": 5, "mem.dram": 20,
        "snoop.hitm": 5, "snoop.none": 20, "tlb.l1": 20, "tlb.l2": 0, "tlb.miss": 5,
    }
    row = ibsprof.json(f"{saved} --weight latency -F ' Mem.DRAM_cycles, mem.dram_pct'")["rows"][0]
    assert (row["mem.dram_cycles"], row["mem.dram_pct"]) == (4000, pytest.approx(400000 / 6850))


def test_measures_order_rows(guest, ibsprof, saved):
    for keys, expected in {
        "sym": "alpha beta delta", "dc_miss": "beta alpha delta", "br_miss": "delta alpha beta",
        "miss_lat_p90": "beta alpha delta", "sym,stores,l2_miss": "delta beta alpha",
    }.items():
        assert names(ibsprof.json(f"{saved} -s {keys}")) == expected.split()


def test_weights_are_named_and_switch(guest, ibsprof, saved):
    for option, name, words, alpha in [
        ("", "period", "cycles", 60),
        ("--weight samples", "samples", "samples", 60),
        ("--weight latency", "latency", "memory latency", 15000 / 7000),
        ("--use-weight", "perf-mem", "max(miss latency, 1)", 15000 / 6665),
        ("--weight mem.l2_cycles", "mem.l2_cycles", "mem.l2_cycles", 100),
    ]:
        report = ibsprof.json(f"{saved} {option}")
        assert report["weight"] == name
        assert by(report, "sym")["alpha"]["overhead"] == pytest.approx(alpha)
        assert f"Overhead is the share of {words}" in ibsprof(f"{saved} {option}").stdout


def test_filters_leave_the_denominator_alone(guest, ibsprof, saved):
    address = workload("inject").address("alpha", 4)
    for options, expected in {
        "--where mem=dram": {"beta": 20},
        "--where 'MEM = *dram, L2'": {"alpha": 10, "beta": 20},
        "--where 'op=load,tlb!=l1' --sym 'b*'": {"beta": 5},
        f"--where ip={address:x}": {"alpha": 10},
        "--sym alpha --sym delta --dso inject --comm 'inj*'": {"alpha": 60, "delta": 15},
        "--sym 'alpha\r\n delta\r'": {"alpha": 60, "delta": 15},
        "--sym alph": {},
    }.items():
        report = ibsprof.json(f"{saved} {options}")
        assert {row["sym"]: row["overhead"] for row in report["rows"]} == expected
        assert report["samples"]["counted"] == 100
        assert any("No row matches" in notice for notice in report["notices"]) == (not expected)
    assert ibsprof.json(f"{saved} --kernel")["samples"]["filtered"] == 100


def test_csv(guest, ibsprof, saved):
    text = ibsprof(f"{saved} --format CSV -H -F sym,op,samples,miss_lat_avg --sym beta,delta").stdout
    assert list(csv.reader(io.StringIO(text))) == [
        ["level", "sym", "dso", "mode", "op", "samples", "miss_lat_avg"],
        ["0", "beta", "inject", "user", "", "25", "260"],
        ["1", "beta", "inject", "user", "load", "25", "260"],
        ["0", "delta", "inject", "user", "", "15", ""],
        ["1", "delta", "inject", "user", "branch", "10", ""],
        ["1", "delta", "inject", "user", "store", "5", ""],
    ]


def test_text_fits_and_summarises(guest, ibsprof, saved):
    text = ibsprof(saved).stdout
    assert "op, Zen 4 (modelled)" in text and "100 samples, none lost" in text
    assert "Memory latency: DRAM 57%, far caches 36%, TLB 6%, L2 1%" in text
    beta = next(line.split() for line in text.splitlines() if line.endswith("beta      inject"))
    assert beta[:11] == "25.0% 97.9% 25 100.0 100.0 100.0 20.0 20.0 - 260 500".split()
    for width in 40, 60, 80, 100:
        text = ibsprof(saved, env={"COLUMNS": str(width)}).stdout
        assert max(map(len, text.splitlines())) <= width
        assert "Overhead" in text and "alpha" in text and "\033" not in text
