# SPDX-License-Identifier: GPL-2.0
"""Every column's figure for injected samples, worked out from the records, on each CPU generation."""

import pytest

from harness import CPUS, branch, by, fetch, guests, load, op, store, workload

OLD = ("zen2", "zen3")
PERIOD = 65536


def assert_row(row, **expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected)


@guests(cpu=CPUS)
def test_op_columns(guest):
    at = workload("inject").address
    alpha, beta = at("alpha"), at("beta")
    records = guest.records(
        10 * load(alpha, "l1", tag_to_ret=10, comp_to_ret=2),
        8 * load(alpha, "l2", tlb="l2", miss_lat=12, tlb_refill_lat=7, open_mem_reqs=1),
        4 * load(alpha, "dram", tlb="miss", miss_lat=400, tlb_refill_lat=90, open_mem_reqs=4,
                 tag_to_ret=500, comp_to_ret=5),
        2 * load(alpha, "near_cache", hitm=True, locked=1, st_op=1, miss_lat=150),
        # None of these latencies is valid.
        5 * store(alpha, "dram", miss_lat=999),
        1 * load(alpha, "uncached", dc_miss=1, l2_miss=1, miss_lat=777, lin_valid=0),
        6 * branch(beta, brn_taken=1, tag_to_ret=20),
        2 * branch(beta, brn_misp=1, tag_to_ret=40, comp_to_ret=1),
        2 * op(beta, brn_misp=1, dc_miss=1, miss_lat=5),
    )
    report = guest.json(f"report -c {PERIOD} -F '+mem.*,snoop.hitm,mem.l3' -- inject {records}")
    rows, old = by(report, "sym"), guest.cpu in OLD
    weight, refills = 8 * 12 + 4 * 400 + 2 * 150, 8 * 7 + 4 * 90
    l3_misses = 4 if old else 6

    assert_row(
        rows["alpha"], samples=30, period=30 * PERIOD, overhead=75, ldst=30, loads=25, stores=5,
        dc_miss=19, dc_miss_pct=1900 / 30, l2_miss=11, l2_miss_pct=1100 / 30,
        l3_miss=l3_misses, l3_miss_pct=100 * l3_misses / 25,
        l1_dtlb_miss=12, l1_dtlb_miss_pct=1200 / 29, l2_dtlb_miss=4, l2_dtlb_miss_pct=400 / 29,
        miss_lat_avg=weight / 14, miss_lat_p90=400, dtlb_lat_avg=refills / 12, dtlb_lat_p90=90,
        open_misses_avg=24 / 14, weight=weight, local_weight=weight / 30, dtlb_cycles=refills,
        latency=weight + refills, latency_pct=100, ins_lat=2100, local_ins_lat=70,
        p_stage_cyc=40, local_p_stage_cyc=40 / 30, br_ret=0, br_miss_pct=None,
    )
    assert_row(
        rows["beta"], samples=10, overhead=25, ldst=0, dc_miss=0, dc_miss_pct=None, weight=0,
        miss_lat_avg=None, miss_lat_p90=None, br_ret=8, br_miss=2, br_miss_pct=25, br_taken=6,
        ins_lat=200, local_ins_lat=20, p_stage_cyc=2, local_p_stage_cyc=0.2,
    )
    assert {name: n for name, n in rows["alpha"].items() if "." in name} == {
        "mem.l1": 10, "mem.l2": 8, "mem.dram": 4, "mem.near_cache": 2, "mem.unknown": 5,
        "mem.uncached": 1, "mem.none": 0, "mem.l3": None if old else 0,
        "snoop.hitm": None if guest.cpu == "zen3" else 2,
    }
    assert report["latency_cycles"] == {"dram": 1600, "tlb": refills, "near_cache": 300, "l2": 96}
    assert report["machine"]["generation"] == f"Zen {guest.cpu[-1]}"
    assert report["machine"]["modelled"]


@guests(cpu=CPUS)
def test_fetch_columns(guest):
    alpha = workload("inject").address("alpha")
    records = guest.records(
        9 * fetch(alpha, fetch_lat=5),
        4 * fetch(alpha, oc_miss=1, ic_miss=1, l1_tlb_miss=1, itlb_refill_lat=10, fetch_lat=20),
        3 * fetch(alpha, oc_miss=1, ic_miss=1, l2_miss=1, l3_miss=1, l1_tlb_miss=1, l2_tlb_miss=1,
                  itlb_refill_lat=80, fetch_lat=300),
        # Aborted, so its L2 bit is not valid.
        2 * fetch(alpha, fetch_comp=0, l2_miss=1, fetch_lat=9),
        # Zen 6 needs the physical address for all of these.
        2 * fetch(alpha, phys_valid=0, ic_miss=1, fetch_lat=30),
        5 * fetch(alpha, fetch_comp=0, phys_valid=0, oc_miss=1, fetch_lat=999),
    )
    report = guest.json(f"report -e fetch -- inject {records}")
    old, zen6 = guest.cpu in OLD, guest.cpu == "zen6"
    ic_misses = None if guest.cpu == "zen3" else 7 if zen6 else 9
    cycles = 45 + 80 + 900 + 18 + (0 if zen6 else 60)

    assert report["event"] == "fetch"
    assert_row(
        by(report, "sym")["alpha"], samples=25, killed=5, killed_pct=20, abort=2, abort_pct=10,
        oc_miss=None if old else 7, oc_miss_pct=None if old else 35,
        ic_miss=ic_misses, ic_miss_pct=ic_misses and 5 * ic_misses, l2_miss=3, l2_miss_pct=15,
        l3_miss=None if old else 3, l1_itlb_miss=7, l1_itlb_miss_pct=35, l2_itlb_miss=3,
        fetch_lat_avg=cycles / (18 if zen6 else 20), fetch_lat_p90=300, latency=cycles,
        ic_miss_lat_avg=ic_misses and (980 + (0 if zen6 else 60)) / ic_misses, itlb_lat_avg=40,
    )
