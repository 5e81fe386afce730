# SPDX-License-Identifier: GPL-2.0
"""Seeded random registers give the counts and percentages that stock perf mem report gives."""

import random
import re
from collections import Counter

import pytest

from harness import CPUS, guests, op, run, workload

FUNCTIONS = ["alpha", "beta", "delta", "omega"]
LIN_VALID, PHYS_VALID, DC_MISS, UNCACHED, L2_MISS = 1 << 17, 1 << 18, 1 << 7, 1 << 14, 1 << 20

# The first that matches perf's name wins. Its mem key cannot tell PMEM from CXL.
LEVELS = [
    ("PMEM|CXL", "pmem or cxl"), ("Uncached", "uncached"), ("LFB", "mab"), ("I/O", "io"),
    ("Remote.*RAM", "far_dram"), ("RAM", "dram"), (r"2 hops|Remote node", "far_cache"),
    ("1 hop|same node", "near_cache"), ("L1", "l1"), ("L2", "l2"), ("L3", "l3"), ("N/A", "n/a"),
]
TLB = {"N/A": "none", "L1 hit": "l1", "L2 hit": "l2", "L2 miss": "miss"}
MERGED = {"pmem": "pmem or cxl", "cxl": "pmem or cxl", "none": "n/a", "unknown": "n/a"}


def random_records(cpu):
    draw, at = random.Random(cpu), workload("inject").address
    for _ in range(1500):
        # Uniform bits would seldom get past L2, or name a data source that exists.
        data2, data3 = draw.getrandbits(6 if draw.random() < 0.8 else 8), draw.getrandbits(64)
        if draw.random() < 0.7:
            data3 = data3 & ~UNCACHED | DC_MISS | L2_MISS
        # From Zen 5 the TLB bits need both addresses, which Linux 6.12 does not know.
        if cpu in ("zen5", "zen6") and data3 & LIN_VALID:
            data3 |= PHYS_VALID
        yield op(at(draw.choice(FUNCTIONS)), data=draw.getrandbits(38), data2=data2, data3=data3)


def perf_mem_report(guest, tmp_path, keys):
    command = f"perf mem report --stdio -q -n --field-separator=';' -s {keys}"
    if guest.kernel == "newest":
        text = guest.run(command).stdout
    else:
        guest.download("perf.data", tmp_path)
        text = run(command, cwd=tmp_path).stdout
    return [[cell.strip() for cell in line.split(";")] for line in text.splitlines() if ";" in line]


@guests(cpu=CPUS)
def test_counts_and_weights_equal_perf_mems(guest, tmp_path):
    records = guest.records(list(random_records(guest.cpu)))
    guest.run(f"perf mem record -q --no-buildid --no-bpf-event -c 65536 -- inject {records}")
    ours = guest.json(f"report --use-weight -H -s snoop,tlb,mem -F samples,overhead -- inject {records}")
    leaves = [mem for snoop in ours["rows"] for tlb in snoop["children"] for mem in tlb["children"]]

    theirs, shares, counts = Counter(), Counter(), Counter()
    for _, samples, mem, tlb, snoop in perf_mem_report(guest, tmp_path, "mem,tlb,snoop"):
        level = next(name for pattern, name in LEVELS if re.search(pattern, mem))
        theirs[level, TLB[tlb], snoop == "HitM"] += int(samples)
    for row in leaves:
        level = MERGED.get(row["mem"], row["mem"])
        counts[level, row["tlb"], row["snoop"] == "hitm"] += row["samples"]
        shares[level] += row["overhead"]
    assert counts == theirs and sum(counts.values()) == 1500

    for share, _, mem in perf_mem_report(guest, tmp_path, "mem"):
        level = next(name for pattern, name in LEVELS if re.search(pattern, mem))
        assert shares.pop(level) == pytest.approx(float(share.rstrip("%")), abs=0.0051)
    assert not shares
