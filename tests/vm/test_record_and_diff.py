# SPDX-License-Identifier: GPL-2.0
"""Profiles recorded from injected samples, then read and compared on the host."""

import pytest
from harness import by, fetch, guests, load, workload

PERIOD = 65536
MISS = {"tlb": "miss", "miss_lat": 400, "tlb_refill_lat": 100}


def misses(program, **counts):
    at = workload(program).address
    return [count * load(at(name), "dram", **MISS) for name, count in counts.items()]


def record_both(guest):
    """The second program is another build, under another name, sampled twice as often."""
    old = guest.records(misses("inject", alpha=1000, beta=500, delta=200))
    new = guest.records(misses("inject-pie", alpha=1400, beta=1000, omega=400))
    odd = guest.records(misses("inject", alpha=600))
    guest.run(f"ibsprof record -o odd.ibs -c {PERIOD} -- inject {odd}")
    guest.run(f"ibsprof record -o old.ibs -c {PERIOD} -- inject {old}")
    guest.run(f"ibsprof record -o new.ibs -c {PERIOD // 2} -- inject-pie {new}")
    return {name: guest.read_bytes(name) for name in ("old.ibs", "odd.ibs", "new.ibs")}


@pytest.fixture
def sides(guest, tmp_path):
    for name, content in guest.once(record_both).items():
        (tmp_path / name).write_bytes(content)


@guests()
def test_diff_finds_what_changed_across_a_rebuild(guest, sides, ibsprof):
    diff = ibsprof.json("diff -F +dc_miss old.ibs new.ibs")
    rows = by(diff, "sym")
    assert diff["per"] == "run" and "only sampling error" in str(diff["notices"])
    assert {name: (row["presence"], row["latency"]["verdict"]) for name, row in rows.items()} == {
        "alpha": ("both", "down"),
        "beta": ("both", "unclear"),
        "delta": ("vanished", "down"),
        "omega": ("new", "up"),
    }
    assert rows["alpha"]["dc_miss"]["old"] == 1000 * PERIOD
    assert rows["alpha"]["latency"]["new"] == 700 * PERIOD * 500
    cycles = rows["alpha"]["period"]
    assert cycles["change_pct"] == pytest.approx(-30)
    assert -45 < cycles["low_pct"] < -30 < cycles["high_pct"] < -15
    assert "-30.0%" in ibsprof("diff old.ibs new.ibs").stdout


@guests()
def test_fail_above_gives_status_3(guest, sides, ibsprof):
    # Backwards, alpha rises by 43%. Forwards, omega is new and 12% of the old total.
    failed = ibsprof("diff --fail-above 40 new.ibs old.ibs", status=3)
    assert "rose by more than 40%" in failed.stderr
    ibsprof("diff --fail-above 45 new.ibs old.ibs")
    ibsprof("diff --fail-above 10 old.ibs new.ibs", status=3)
    ibsprof("diff --fail-above 15 old.ibs new.ibs")
    ibsprof("diff --fail-above 0 old.ibs old.ibs")
    ibsprof("diff --fail-above 0 --sym alpha --per 70,100 new.ibs old.ibs")


@guests()
def test_runs_that_disagree_prove_nothing(guest, sides, ibsprof):
    agreeing = ibsprof.json("diff old.ibs old.ibs old.ibs --vs new.ibs new.ibs new.ibs")
    mixed = ibsprof.json("diff old.ibs old.ibs odd.ibs --vs new.ibs new.ibs new.ibs")
    assert by(agreeing, "sym")["alpha"]["period"]["verdict"] == "down"
    assert by(mixed, "sym")["alpha"]["period"]["verdict"] == "unclear"


@guests()
def test_a_saved_profile_equals_the_live_view_without_root_or_binary(guest):
    at = workload("inject").address
    loads = [
        n * load(at("alpha"), "dram", miss_lat=100 * n, lin=at("counters", 8 * n))
        for n in (1, 2, 3)
    ]
    ops = guest.records(loads, 4 * load(at("beta"), "l2", miss_lat=14))
    fetches = guest.records(5 * fetch(at("delta"), fetch_lat=30))
    views = ["report -s ip,mem,srcline,comm,data_sym", "annotate alpha"]
    guest.run("cp /opt/bin/inject gone")
    live = [guest.json(f"{view} -c {PERIOD} -- ./gone {ops}")["rows"] for view in views]
    options = f"-e op,fetch --data -c {PERIOD}"
    saved = guest.run(f"ibsprof record -o p {options} -- ./gone {ops} {fetches}")
    assert "Saved 15 samples" in saved.stderr
    assert live[0][0]["srcline"].startswith("inject.c:")
    guest.run("rm gone")
    nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ibsprof"
    for view, rows in zip(views, live):
        assert rows and guest.run(f"{nobody} {view} -i p --format json").json()["rows"] == rows
    assert by(guest.json("report -i p -e fetch"), "sym")["delta"]["samples"] == 5
    assert "--keep cgroup" in guest.run("ibsprof report -i p -s cgroup", status=1).stderr
