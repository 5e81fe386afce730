# SPDX-License-Identifier: GPL-2.0
"""field against perf's data-type profiling, on the same samples. Only the newest perf has that."""

import re

import pytest

from harness import accesses, by, load

NOT_NAMED = ("(unknown", "(stack operation)", "(stack canary)")


def named_by_perf(guest):
    """How many samples of each function perf gives a type."""
    text = guest.run("perf mem report --stdio -q -n --field-separator=';' -s sym,typeoff").stdout
    named = {}
    for line in filter(lambda line: ";" in line, text.splitlines()):
        _, samples, function, typeoff = (cell.strip() for cell in line.split(";")[:4])
        if not typeoff.startswith(NOT_NAMED):
            named.setdefault(re.sub(r"^\[.\] ", "", function), []).append((typeoff, int(samples)))
    return named


@pytest.mark.newest
@pytest.mark.parametrize("compiler", accesses.SOURCES)
def test_as_many_accesses_are_named_as_perf_names(guest, compile_workload, compiler):
    program = accesses.build(compile_workload, compiler)
    expected = accesses.expected_fields(compiler)
    samples = [
        load(instruction.address, "l2", miss_lat=10)
        for function in expected
        for instruction in program.instructions(function)
        if accesses.accesses_memory(instruction)
    ]
    command = guest.injecting(guest.install(program), samples)
    guest.run(f"perf mem record -q -a -- {command}")

    theirs = named_by_perf(guest)
    rows = by(guest.json("report -i perf.data -s sym,field"), "sym", "field")
    ours = {key: row["samples"] for key, row in rows.items() if key[1] != "unknown"}
    assert sum(row["samples"] for row in rows.values()) == len(samples)
    assert [key for key in ours if key[1] not in expected[key[0]].allowed] == []

    by_perf = sum(count for found in theirs.values() for _, count in found)
    print(
        f"{compiler}: {len(samples)} accesses, ibsprof names {sum(ours.values())}, perf {by_perf}"
    )
    assert sum(ours.values()) >= by_perf > 0
