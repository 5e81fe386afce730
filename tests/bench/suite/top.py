# SPDX-License-Identifier: GPL-2.0
"""What ibs-top costs: time to its first table, CPU, memory beside perf top's, and under churn."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator
from pathlib import Path

from process import KernelMemory, fields
from setting import IBSPROF, PROGRAMS, Setting
from table import Table

WARM_UP_SECONDS = 3
CHURN = "while :; do ls -l /usr/lib | sort | sha256sum >/dev/null; done"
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
                    raise RuntimeError(f"the program ended early: {tail!r}") from None
        return time.monotonic() - began

    def cpu_seconds(self) -> float:
        threads = self.proc.glob("task/*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e9

    def memory(self, field: str) -> float:
        """That field of its status, plus its maps, programs and rings, in MB."""
        kernel = KernelMemory(self.pid)
        kernel.poll()
        return fields(self.proc / "status")[field] / 1024 + kernel.peak()


def measure_top(seconds: float) -> tuple[float, float, float]:
    """Seconds to the first table, percent of one CPU, and MB."""
    with contextlib.ExitStack() as stack:
        top = Window(stack, IBSPROF, "top")
        first = top.watch(30, until=b"larger")
        top.watch(WARM_UP_SECONDS)
        before = top.cpu_seconds()
        elapsed = top.watch(seconds)
        percent, memory = 100 * (top.cpu_seconds() - before) / elapsed, top.memory("VmHWM")
    return first, percent, memory


def measure_perf_top(seconds: float) -> float:
    with contextlib.ExitStack() as stack:
        perf = Window(stack, "perf", "top")
        perf.watch(WARM_UP_SECONDS + seconds)
        memory = perf.memory("VmHWM")
    return memory


def budgets(table: Table, setting: Setting) -> None:
    seconds = setting.seconds / 4
    with running(PROGRAMS / "steady", 100_000):
        first, cpu, memory = zip(*(measure_top(seconds) for _ in range(setting.repeats)))
        perfs = measure_perf_top(seconds)
    table.section("ibs-top, with every CPU busy", "perf top")
    table.budget("time to the first table, s", first, 1.5)
    table.budget("share of one CPU, %", cpu, 1)
    table.ratio("peak memory, MB", memory, [perfs], 1, 1)


def under_churn(table: Table, setting: Setting) -> None:
    seconds = 600 if setting.full else 40
    peaks = [0.0] * 4
    with contextlib.ExitStack() as stack:
        top = Window(stack, IBSPROF, "top", "--", "sh", "-c", CHURN)
        for step in range(100):
            top.watch(seconds / 100)
            peaks[step // 25] = max(peaks[step // 25], top.memory("VmRSS"))
    table.section(f"ibs-top, {seconds} s of process churn")
    table.note("memory in the second quarter, MB", [peaks[1]], digits=1)
    table.budget("memory in the last quarter, to that", [peaks[3] / peaks[1]], FLAT_GROWTH)
