# SPDX-License-Identifier: GPL-2.0
"""The model and the harness themselves, checked with stock perf instead of ibsprof."""

import re
from collections import Counter

import pytest

from harness import KERNELS, guests, load, op, store, workload

RECORD = "perf record -q --no-buildid --no-bpf-event --synth=no -a -e ibs_op// -c 65536 -d -W"


def test_records_match_published_register_values():
    remote_walk = load(0, "far_dram", tlb="miss", cache_hit_st=0)
    assert remote_walk.registers[3:5] == (0x13, 0x16008D)
    assert load(0, "l3").registers[3:5] == (0x21, 0x160081)
    assert load(0, "l3", hitm=True).registers[3:5] == (0x1, 0x160081)
    with pytest.raises(ValueError):
        op(miss_lat=1 << 16)


@guests(kernel=KERNELS)
def test_stock_perf_sees_what_was_injected(guest):
    program = workload("inject-pie")
    records = guest.records(
        5 * load(program.address("alpha"), "cxl", miss_lat=300),
        3 * load(program.address("beta", 4), "l2", tlb="miss", miss_lat=14),
        2 * store(program.address("omega")),
    )
    guest.run(f"{RECORD} inject-pie {records}")
    lines = guest.run("perf script -F data_src,weight,ip,sym").stdout.splitlines()

    sample = re.compile(r"OP (\w+)\|LVL (\w+).*\|TLB (.*?)\|.* (\d+) +[0-9a-f]+ (\w+)$")
    assert Counter(sample.search(line).groups() for line in lines) == {
        ("LOAD", "CXL", "L1 hit", "300", "alpha"): 5,
        ("LOAD", "L2", "L2 miss", "14", "beta"): 3,
        ("STORE", "L1", "L1 hit", "0", "omega"): 2,
    }
    assert guest.delivered() == (10, 0)


def test_pattern_runs_until_stopped(guest):
    guest.pattern(load())
    perf = guest.start(RECORD)
    guest.wait_for_samples(50)
    guest.pattern()
    perf.interrupt(status=None)
    assert len(guest.run("perf script -F ip").stdout.splitlines()) == guest.delivered().op


def test_commands_files_and_timeouts(guest):
    result = guest.run("echo out; echo err >&2; exit 3", status=3)
    assert (result.stdout, result.stderr) == ("out\n", "err\n")

    data = bytes(range(256)) * 1000
    guest.run(f"cp {guest.write('data', data)} copy")
    assert guest.read_bytes("copy") == data
    assert not guest.exists("absent")

    with pytest.raises(AssertionError, match="still running"):
        guest.run("sleep 1000", timeout=0.1)
    assert "No such device" in guest.run(guest.injecting("inject", op()), status=1).stderr


def test_a_stalled_cpu_is_silent_until_its_event_restarts(guest):
    records = guest.records(op())
    stalled = f"echo 1 >/proc/ibs_stall; inject cpu=0 {records} && ! inject cpu=1 {records}"
    guest.run(f"{RECORD} sh -c '{stalled}' && {RECORD} inject cpu=1 {records}")
    assert guest.delivered().op == 2
