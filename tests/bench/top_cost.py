#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What ibs-top costs: time to its first table, CPU, memory beside perf top's, and under churn."""

import argparse
import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import IBSPROF, workload

MB = 1 << 20
WARM_UP_SECONDS = 6
CHURN = "while :; do ls -l /usr/lib | sort | sha256sum; done"
# The total is thinned now and then, so even flat memory has peaks that differ a little.
FLAT_GROWTH = 1.1


@contextlib.contextmanager
def running(*command: object, terminal: int = subprocess.DEVNULL) -> Iterator[int]:
    process = subprocess.Popen(
        [str(word) for word in command],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"},
        start_new_session=True,
    )
    try:
        yield process.pid
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()


class Window:
    """A program in a 120x40 terminal."""

    def __init__(self, stack: contextlib.ExitStack, *command: object) -> None:
        self.screen, terminal = pty.openpty()
        stack.callback(os.close, self.screen)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        self.pid = stack.enter_context(running(*command, terminal=terminal))
        self.proc = Path(f"/proc/{self.pid}")
        os.close(terminal)

    def watch(self, seconds: float, until: bytes | None = None) -> float:
        """Reads the output for that long, or until it has that text. Returns the seconds taken."""
        began, tail = time.monotonic(), b""
        while (left := began + seconds - time.monotonic()) > 0 and not (until and until in tail):
            if select.select([self.screen], [], [], left)[0]:
                try:
                    tail = tail[-400:] + os.read(self.screen, 65536)
                except OSError:
                    sys.exit(f"the program ended early: {tail!r}")
        return time.monotonic() - began

    def cpu_seconds(self) -> float:
        threads = self.proc.glob("task/*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e9

    def memory(self, field: str) -> float:
        """That field of its status, plus its BPF maps and programs, in MB."""
        resident = re.findall(rf"{field}:\s*(\d+)", (self.proc / "status").read_text())
        total = 1024 * int(resident[0])
        for each in self.proc.glob("fdinfo/*"):
            with contextlib.suppress(FileNotFoundError):
                total += sum(map(int, re.findall(r"memlock:\s*(\d+)", each.read_text())))
        return total / MB


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def measure_steady_state(seconds: float) -> None:
    with contextlib.ExitStack() as load:
        for _ in os.sched_getaffinity(0):
            load.enter_context(running(workload("inject"), "spin=100000"))
        with contextlib.ExitStack() as stack:
            top = Window(stack, IBSPROF, "top")
            first = top.watch(30, until=b"beta")
            top.watch(WARM_UP_SECONDS)
            before = top.cpu_seconds()
            elapsed = top.watch(seconds)
            percent, ours = 100 * (top.cpu_seconds() - before) / elapsed, top.memory("VmHWM")
        with contextlib.ExitStack() as stack:
            perf = Window(stack, "perf", "top")
            perf.watch(first + WARM_UP_SECONDS + seconds)
            theirs = perf.memory("VmHWM")
    print(f"top, first table: {first:.2f} s (within 1.5 s: {verdict(first <= 1.5)})")
    print(f"top, CPU with every CPU busy: {percent:.2f}% of one (under 1%: {verdict(percent < 1)})")
    print(f"top, peak memory: {ours:.1f} MB, perf top {theirs:.1f} MB ({verdict(ours <= theirs)})")


def measure_churn(seconds: float) -> None:
    peaks = [0.0] * 4
    with contextlib.ExitStack() as stack:
        stack.enter_context(running("sh", "-c", CHURN))
        top = Window(stack, IBSPROF, "top")
        for step in range(100):
            top.watch(seconds / 100)
            peaks[step // 25] = max(peaks[step // 25], top.memory("VmRSS"))
    quarters = ", ".join(f"{peak:.1f}" for peak in peaks)
    flat = verdict(peaks[-1] <= FLAT_GROWTH * peaks[1])
    print(f"top, memory by quarter of {seconds:.0f} s of churn: {quarters} MB (flat: {flat})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steady", type=float, default=20, metavar="SECONDS", help="0 skips it")
    parser.add_argument("--churn", type=float, default=600, metavar="SECONDS", help="0 skips it")
    options = parser.parse_args()
    if options.steady:
        measure_steady_state(options.steady)
    if options.churn:
        measure_churn(options.churn)


if __name__ == "__main__":
    main()
