# SPDX-License-Identifier: GPL-2.0
"""annotate, type and field on live samples, and the kernel's code."""

import pytest

from harness import KERNELS, accesses, branch, by, fetch, guests, load, store


@pytest.fixture(scope="module")
def program(compile_workload):
    return accesses.build(compile_workload, "gcc")


def figures(row, keys):
    return [row[key] for key in keys.split()]


def test_each_instruction_has_its_own_figures(guest, program):
    value, following, again = (program.instruction("walk", at) for at in (r"0x10\(", r"0x8\(", "jne"))
    command = guest.injecting(
        guest.install(program),
        10 * load(value),
        3 * load(following, "dram", tlb="miss", miss_lat=400, tlb_refill_lat=100),
        load(following, "l2", miss_lat=20),
        [branch(again, brn_misp=1), 3 * branch(again)],
        2 * store(program.address("global_member")),
    )
    report = guest.json(f"annotate -- {command}")
    rows = by(report, "ip")
    assert report["samples"]["counted"] == guest.delivered().op == 20
    assert figures(report["function"], "sym samples overhead") == ["walk", 18, 90]
    assert list(rows) == [hex(at) for at, _ in program.instructions("walk")]
    keys = "samples overhead latency_pct dc_miss l3_miss l2_dtlb_miss miss_lat_avg field"
    assert figures(rows[hex(value)], keys) == [10, 50, 0, 0, 0, 0, None, "node.value"]
    assert figures(rows[hex(following)], keys) == [4, 20, 100, 4, 3, 3, 305, "node.next"]
    assert figures(rows[hex(again)], "br_ret br_miss_pct field") == [4, 25, None]
    assert rows[hex(value)]["source"] == "sum += node->value;"

    guest.run(f"ibsprof record -o saved.ibs -- {command}")
    assert guest.json("annotate -i saved.ibs")["rows"] == report["rows"]
    fields = by(guest.json("report -s type,field -i saved.ibs"), "type", "field")
    assert {key: figures(row, "samples latency") for key, row in fields.items()} == {
        ("node", "node.value"): [10, 0],
        ("node", "node.next"): [4, 1520],
        ("counters", "counters.misses"): [2, 0],
        ("none", "none"): [4, 0],
    }


@guests(cpu=["zen3", "zen4"])
def test_fetches(guest, program):
    start = program.address("global_member")
    samples = [3 * fetch(start, fetch_lat=10), fetch(start + 2, ic_miss=1, l2_miss=1, fetch_lat=200)]
    rows = guest.json(f"annotate -e fetch -- {guest.injecting(guest.install(program), samples)}")["rows"]
    assert [figures(row, "offset samples l2_miss fetch_lat_avg oc_miss") for row in rows[:2]] == [
        [0, 3, 0, 10, 0 if guest.cpu == "zen4" else None],
        [2, 1, 1, 200, 0 if guest.cpu == "zen4" else None],
    ]


def kernel_address(guest, name):
    return int(guest.run(f"/opt/busybox grep -m1 -w {name} /proc/kallsyms").stdout.split()[0], 16)


@guests(kernel=KERNELS)
def test_the_kernel_and_a_module_come_from_kcore(guest):
    guest.discard()
    guest.run("/opt/busybox insmod /opt/dummy.ko")
    records = guest.records(2 * load(kernel_address(guest, "vfs_read")), load(kernel_address(guest, "dummy_xmit")))
    for function, dso, samples, callee in [("vfs_read", "[kernel]", 2, "rw_verify_area"), ("dummy_xmit", "[dummy]", 1, "consume_skb")]:
        report = guest.json(f"annotate {function} -- inject {records}")
        assert figures(report["rows"][0], "dso mode offset samples") == [dso, "kernel", 0, samples]
        assert callee in [row["target"] for row in report["rows"]]

    guest.run("/opt/busybox mount --bind /dev/null /proc/kcore")
    report = guest.json(f"annotate -- inject {records}")
    assert [figures(row, "offset samples instruction") for row in report["rows"]] == [[0, 2, None]]
    assert any("vmlinux" in notice and "/proc/kcore" in notice for notice in report["notices"])
