# SPDX-License-Identifier: GPL-2.0
"""Long runs of serve, outside CI: make soak and make kills."""

import os
import shutil
import statistics
import time

from harness import load, needs_root, workload
from harness.service import GuestService, Service, kill_repeatedly, stored_samples

SECONDS = 60 * float(os.environ.get("SOAK_MINUTES", "20"))
MB = 1 << 20
CHURNED = "soak-job"


def soak(service, churn):
    """Churns and scrapes. Returns the memory of each quarter, and whether it kept to the cap."""
    readings, end = [], time.monotonic() + SECONDS
    # SQLite keeps one descriptor from the first reading of the store for all later ones.
    service.wait_for("ibsprof_store_writes_total", 1)
    service.page("/?since=1h")
    earlier, descriptors = service.metrics(), service.descriptors()
    while time.monotonic() < end:
        churn(f"{CHURNED}{len(readings)}")
        service.page("/debug/pprof/ibs?seconds=3")
        if len(readings) % 10 == 0:
            service.page("/?since=1h")
        metrics = service.metrics()
        metrics.assert_follows(earlier)
        readings.append(metrics("ibsprof_memory_bytes") / MB)
        earlier = metrics
    size = len(readings) // 4
    memory = [statistics.median(readings[at:at + size]) for at in range(0, 4 * size, size)]
    print(f"\n{len(readings)} rounds. Medians of each quarter: {[round(m, 1) for m in memory]} MB "
          f"(peak {max(readings):.1f}). CPU: {earlier('process_cpu_seconds_total'):.1f} s.\n"
          f"Descriptors at the start: {descriptors}. At the end: {service.descriptors()}.")
    service.assert_no_descriptor_leaked(descriptors, CHURNED)
    return memory, max(readings) <= earlier("ibsprof_memory_limit_bytes") / MB


def assert_level(memory, within_cap):
    assert within_cap
    assert memory[3] <= max(memory[:2]) + 2


def test_soak_on_modelled_ibs(guest):
    """The driver's own count is the truth."""
    service = GuestService(guest, "--store h.db --window 10s")
    records = guest.records(25 * load(workload("inject").address("alpha"), "dram", miss_lat=300))
    guest.pattern(load(), load(mem="l2", miss_lat=14), hz=50)
    rounds = []

    def churn(name):
        group = f"/sys/fs/cgroup/{name}"
        guest.run(f"/opt/busybox mkdir {group}; for i in 1 2 3; do (echo 0 >{group}/cgroup.procs; "
                  f"exec inject {records}); done; /opt/busybox rmdir {group}")
        rounds.append(group)

    levels = soak(service, churn)
    guest.pattern()
    delivered = guest.delivered().op
    time.sleep(5)
    metrics = service.metrics()
    service.stop()
    stored = guest.json("report -i h.db -n 1")["samples"]
    print(f"Delivered {delivered}, counted {metrics('ibsprof_samples_total')}, stored {stored}.")
    assert metrics("ibsprof_samples_total") == stored["counted"] == delivered
    assert metrics("ibsprof_mem_samples_total", mem="dram") == 75 * len(rounds)
    assert_level(*levels)


@needs_root
def test_soak_on_this_machine(tmp_path, spawn):
    """With the timer, and whatever else runs here."""

    def churn(name):
        program = shutil.copy(shutil.which("date"), tmp_path / name)
        spawn("sh -c", f"for i in $(seq 30); do {program}; done; rm {program}").wait()

    with Service(tmp_path, "--store h.db --window 10s --max-overhead 0") as service:
        levels = soak(service, churn)
        last = service.wait_for(
            "ibsprof_store_writes_total", service.metrics()("ibsprof_store_writes_total") + 1)
        service.process.kill()
    stored = stored_samples(tmp_path / "h.db")
    print(f"Written {last('ibsprof_store_written_samples_total')}, stored {stored}.")
    assert stored["counted"] == last("ibsprof_store_written_samples_total")
    assert_level(*levels)


@needs_root
def test_kills(tmp_path):
    seed = int(os.environ.get("SEED", time.time()))
    windows, samples = kill_repeatedly(tmp_path, 50, seed)
    print(f"\n50 kills with seed {seed}: {windows} windows and {samples} samples, none missing.")
