#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Compares report -i with perf report --mem-mode, on the files given or on a million made-up ops."""

import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import IBSPROF, load, op, run, workload
from harness import perf_file as perf

CPUS, ROUNDS, SAMPLES_PER_BUFFER, REPEATS = 4, 125, 2000, 5
# A level, what the kernel makes of it, and its least latency.
LEVELS = [("l1", 0x229080142, 0)] * 6 + [("l2", 0x429080442, 10), ("dram", 0x1A29081042, 300)]


def write_recording(path: Path) -> None:
    program, chance = workload("inject"), random.Random(1)
    event = perf.Event(fields=perf.RAW | perf.ADDR | perf.WEIGHT | perf.DATA_SRC)
    addresses = [each.address for name in ("alpha", "beta") for each in program.instructions(name)]
    kinds = [event.sample(op(address), data_src=0x1E05080021) for address in addresses] * 100
    for _ in range(len(kinds)):
        mem, source, latency = chance.choice(LEVELS)
        latency += chance.randrange(latency + 1)
        record = load(chance.choice(addresses), mem, miss_lat=latency, lin=program.address("table"))
        kinds.append(event.sample(record, weight=latency, data_src=source))
    records = [event.exec(program)]
    for turn in range(ROUNDS):
        for cpu in range(CPUS):
            for n, sample in enumerate(chance.choices(kinds, k=SAMPLES_PER_BUFFER)):
                time = 10 + (turn * SAMPLES_PER_BUFFER + n) * CPUS + cpu
                records.append(sample[:32] + perf.words(time) + sample[40:])
        records.append(perf.FINISHED_ROUND)
    path.write_bytes(perf.as_file([event], *records))


def measure(*command: object) -> tuple[float, int]:
    """Seconds of CPU time, and peak memory in kB."""
    user, system, memory = run("/usr/bin/time -f '%U %S %M'", *command).stderr.split()[-3:]
    return float(user) + float(system), int(memory)


def compare(path: Path) -> None:
    commands = {
        "ibsprof report": (IBSPROF, "report", "-i", path),
        "perf report --mem-mode": ("perf", "report", "--mem-mode", "--stdio", "-f", "-i", path),
    }
    runs = [{name: measure(*command) for name, command in commands.items()} for _ in range(REPEATS)]
    medians = []
    for name in commands:
        times = [each[name][0] for each in runs]
        medians.append(statistics.median(times))
        print(
            f"{name:24} {medians[-1]:.2f} s of CPU ({min(times):.2f} to {max(times):.2f}), "
            f"{max(each[name][1] for each in runs) // 1024} MB"
        )
    print(f"{path.name}: {medians[1] / medians[0]:.1f} times as fast")


def main() -> None:
    for name in sys.argv[1:]:
        compare(Path(name))
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            write_recording(Path(folder) / "million.data")
            compare(Path(folder) / "million.data")


main()
