# SPDX-License-Identifier: GPL-2.0
"""top in a guest, with IBS columns."""

import json

from harness import KERNELS, branch, fetch, guests, load, workload
from harness.tmux import Terminal


def top_row(*cells):
    return r"^Overhead.*\n.* " + " +".join(cells)


def start_inject(guest):
    """A pattern lands in whatever runs, so keep this program running. Returns its pid."""
    return guest.start("inject spin=600").pid


@guests()
def test_a_change_of_pattern_changes_the_top_row(guest):
    at = workload("inject").address
    slow = load(at("alpha"), "dram", tlb="miss", miss_lat=300, tlb_refill_lat=100)
    guest.pattern(slow, fetch(at("omega"), fetch_lat=21), hz=100)
    command = f"ibs-top -e op,fetch --interval 0.5 --span interval -p {start_inject(guest)}"
    with Terminal(guest.cwd, command, guest=guest) as terminal:
        terminal.expect(
            r"op, Zen 4 \(modelled\)",
            r"^Loads .* DRAM 100%",
            r"^Latency .* DRAM 75% .* TLB 25%",
            top_row(r"100\.0%", r"100\.0%", r"\d+", r"100\.0", r"100\.0", r".*300 .* alpha"),
            r"^DRAM 100% ■+ +300",
            "Miss latency .* p90 300",
        )
        terminal.press("3")
        terminal.expect(r"\(TLB\)", top_row(r"100\.0", r"100\.0", "100", "100 .* alpha"))
        terminal.press("Enter")
        terminal.expect("alpha > Instructions", rf"100\.0%.* \* {int(at('alpha')):x}")
        terminal.press("Escape")
        terminal.expect("^Functions")
        terminal.press("e")
        terminal.expect("fetch, Zen 4", "^Fetches .* op cache 100%", top_row("21 .* omega"))

        terminal.press("4")
        missed, near = branch(at("delta"), brn_misp=1), load(at("beta"), "l3", miss_lat=40)
        guest.pattern(3 * missed, near, hz=100)
        terminal.expect(top_row(r"100\.0", r"0\.0 .* delta"), "Loads .* L3 100%", absent="alpha")
        terminal.press("w")
        terminal.expect("of memory latency", top_row("beta"), r"^ +100\.0% .* beta")
        terminal.press("/")
        terminal.type("op=branch")
        terminal.expect(top_row("delta"), absent="beta")
        terminal.press("Enter", "q")
        terminal.expect_end()


@guests(kernel=KERNELS)
def test_batch_lines_add_up_to_every_sample_though_the_reader_stalls(guest):
    at = workload("inject").address
    # A row per instruction makes a line longer than a pipe holds.
    wide = guest.records([load(at("sled", i), "l2", miss_lat=9) for i in range(150)])
    few = guest.records(7 * load(at("alpha"), "dram", miss_lat=400), 5 * fetch(at("beta")))
    steps = f"{wide} sleep=0.4 " + f"{few} sleep=0.2 " * 4 + "touch=done"
    output = guest.run(
        f"set -o pipefail; ibs-top -e op,fetch -s ip --interval 0.1 --format json -- inject {steps}"
        " | { until [ -e done ]; do /opt/busybox sleep 0.2; done; /opt/busybox cat; }"
    ).stdout
    lines = [json.loads(line) for line in output.splitlines()]
    assert max(map(len, output.splitlines())) > 65536

    def total(event):
        return sum(line["samples"]["counted"] for line in lines if line["event"] == event)

    assert (total("op"), total("fetch")) == (150 + 4 * 7, 4 * 5) == guest.delivered()
    alpha = [row for line in lines for row in line["rows"] if row["sym"] == "alpha"]
    assert sum(row["weight"] for row in alpha) == 4 * 7 * 400
    assert not any(line["samples"]["lost"] or line["samples"]["overflowed"] for line in lines)
