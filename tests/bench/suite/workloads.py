# SPDX-License-Identifier: GPL-2.0
"""What is profiled. A workload runs for about so many seconds, and returns its speed."""

import functools
import os
import subprocess
import time
from collections.abc import Callable

from process import output
from setting import PROGRAMS, ROOT

Workload = Callable[[float], float]


def steady(seconds: float) -> float:
    return float(output(PROGRAMS / "steady", str(seconds)))


def compile_rounds(rounds: int) -> float:
    sources = [path for part in ("base", "profile") for path in (ROOT / "user" / part).glob("*.c")]
    sources.sort(key=lambda path: -path.stat().st_size)
    # Not from the PATH, where a compiler cache may come first.
    compiler = "/usr/bin/gcc -O2 -g -pipe -D_GNU_SOURCE -Iinclude -Iuser -o /dev/null -c".split()
    start = time.monotonic()
    subprocess.run(
        ["xargs", "-0", "-n1", f"-P{len(os.sched_getaffinity(0))}", *compiler],
        input=b"\0".join(bytes(path) for path in sources * rounds),
        cwd=ROOT,
        check=True,
    )
    return rounds / (time.monotonic() - start)


@functools.cache
def rounds_per_second() -> float:
    return compile_rounds(max(round(2 * compile_rounds(1)), 1))


def compile_job(seconds: float) -> float:
    """Compiles part of ibsprof again and again, on every CPU."""
    return compile_rounds(max(round(seconds * rounds_per_second()), 1))


def short_processes(count: int) -> float:
    start = time.monotonic()
    output("sh", "-c", f"i=0; while [ $((i += 1)) -le {count} ]; do /bin/true; done")
    return count / (time.monotonic() - start)


def large_binary(seconds: float) -> float:
    """clang spends its time in libLLVM and libclang-cpp, or in itself if linked statically."""
    end, runs = time.monotonic() + seconds, 0
    flags = "-O2 -g -D_GNU_SOURCE -o /dev/null -c".split() + [f"-I{ROOT}/user", f"-I{ROOT}/include"]
    while time.monotonic() < end:
        output("/usr/bin/clang", *flags, ROOT / "user/base/table.c")
        runs += 1
    return runs / seconds
