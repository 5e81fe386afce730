# SPDX-License-Identifier: GPL-2.0
"""annotate, type and field on live samples, and the kernel's code."""

import pytest

from harness import accesses, branch, by, fetch, guests, load, store


@pytest.fixture(scope="module")
def program(compile_workload):
    return accesses.build(compile_workload, "gcc")


def figures(row, keys):
    return [row[key] for key in keys.split()]


def test_each_instruction_has_its_own_figures(guest, program):
    value, following, again = (
        program.instruction("walk", at) for at in (r"0x10\(", r"0x8\(", "jne")
    )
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
    samples = [
        3 * fetch(start, fetch_lat=10),
        fetch(start + 2, ic_miss=1, l2_miss=1, fetch_lat=200),
    ]
    rows = guest.json(f"annotate -e fetch -- {guest.injecting(guest.install(program), samples)}")[
        "rows"
    ]
    assert [figures(row, "offset samples l2_miss fetch_lat_avg oc_miss") for row in rows[:2]] == [
        [0, 3, 0, 10, 0 if guest.cpu == "zen4" else None],
        [2, 1, 1, 200, 0 if guest.cpu == "zen4" else None],
    ]


def test_a_globals_bytes_are_named_with_their_indexes(guest, program):
    code = program.address("global_array_of_structs")
    misses, hits = (program.address("per_thread", offset) for offset in (2 * 40 + 32, 3 * 40))
    samples = [
        [
            5 * store(code, lin=at, mem_width=4),
            5 * load(code, "near_cache", hitm=True, lin=at, miss_lat=90, mem_width=4),
        ]
        for at in (misses, hits)
    ]
    report = guest.json(f"c2c -- {guest.injecting(guest.install(program), samples)}")
    assert {access["field"] for line in report["rows"] for access in line["accesses"]} == {
        "per_thread[2].misses",
        "per_thread[3].hits",
    }


def install_stand_in_for_debug_file(guest, compile_workload):
    """DWARF that needs relocating, under the module's build id, with all of .text on line 2."""
    build_id = guest.read_bytes("/sys/module/dummy/notes/.note.gnu.build-id")[16:].hex()
    source = (
        '__attribute__((cold)) int init(void) { return 1; }\nvoid all(void) { asm(".skip 4096"); }'
    )
    debug = compile_workload(source, f"-r -nostdlib -Wl,--build-id=0x{build_id}", name="dummy")
    folder = f"{guest.cwd}/.debug/.build-id/{build_id[:2]}/{build_id[2:]}"
    guest.run(f"/opt/busybox mkdir -p {folder}")
    guest.write(f"{folder}/debug", debug.path.read_bytes())


def test_the_kernel_and_a_module_come_from_kcore(guest, compile_workload):
    guest.discard()
    guest.run("/opt/busybox insmod /opt/dummy.ko")
    install_stand_in_for_debug_file(guest, compile_workload)
    reading, sending = guest.kernel_symbols("vfs_read", "dummy_xmit")
    records = guest.records(2 * load(reading), load(sending))
    guest.run(f"HOME=$PWD ibsprof record -o saved.ibs -- inject {records}")
    for function, first, callee in [
        ("vfs_read", ["[kernel]", 0, 2, None], "rw_verify_area"),
        ("dummy_xmit", ["[dummy]", 0, 1, "dummy.c:2"], "consume_skb"),
    ]:
        rows = guest.json(f"annotate {function} -i saved.ibs")["rows"]
        assert figures(rows[0], "dso offset samples srcline") == first
        assert callee in [row["target"] for row in rows]

    guest.run("/opt/busybox mount --bind /dev/null /proc/kcore")
    report = guest.json(f"annotate -- inject {records}")
    assert [figures(row, "offset samples instruction") for row in report["rows"]] == [[0, 2, None]]
    assert any("vmlinux" in notice and "/proc/kcore" in notice for notice in report["notices"])
