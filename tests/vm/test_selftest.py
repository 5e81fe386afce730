# SPDX-License-Identifier: GPL-2.0
"""doctor --selftest passes on the right signatures, and fails on the wrong ones."""

from harness import branch, load, op, pack

SIGNATURES = {
    "l1": [load(), op()],
    "dram": [load(mem="dram", miss_lat=350), op()],
    "tlb": [load(mem="l2", tlb="miss", tlb_refill_lat=80), op()],
    "branches": [branch(brn_misp=1), branch(), branch(), op()],
    "sharing": [load(mem="l3", hitm=True, miss_lat=120), op()],
}


def selftest(guest, patterns, options, status):
    """Switches the model's pattern as the self-test announces each workload."""
    for name, records in patterns.items():
        guest.write(name, pack(records, relative=False))
    guest.pattern(op(), hz=2000)
    return guest.run(
        f"set -o pipefail; exec 3>&1; ibsprof doctor --selftest {options} 2>&1 >&3 | "
        "while read -r _ name; do /opt/busybox dd if=$name of=/proc/ibs_pattern bs=4k; done",
        status=status,
    )


def test_right_signatures_pass(guest):
    text = selftest(guest, SIGNATURES, "", 0).stdout
    assert "5 of 5 workloads showed their signature." in text
    assert "Zen 4" in text and "on modelled samples" in text


def test_wrong_signatures_fail(guest):
    names = list(SIGNATURES)
    shifted = {name: SIGNATURES[other] for name, other in zip(names, names[1:] + names[:1])}
    result = selftest(guest, shifted, "--format json", 1).json()["selftest"]
    assert not result["passed"]
    assert {w["name"]: w["status"] for w in result["workloads"]} == dict.fromkeys(names, "failed")
    assert all(w["samples"] >= 200 for w in result["workloads"])
