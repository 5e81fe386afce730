# SPDX-License-Identifier: GPL-2.0
"""The samples behind make demo-vm show each of the demo's functions with its own problem."""

from harness import by, manual
from harness.demo import demo_samples


def test_each_function_shows_its_problem(guest):
    report = guest.json("report -- " + guest.injecting("demo", demo_samples()))
    rows = by(report, "sym")

    assert report["samples"]["counted"] == guest.delivered().op
    assert set(rows) == {"chase_pointers", "stream_array", "guess_branches"}
    assert rows["chase_pointers"]["l3_miss_pct"] > 50 > rows["stream_array"]["l3_miss_pct"] > 0
    assert rows["guess_branches"]["br_miss_pct"] > 15 > rows["stream_array"]["br_miss_pct"]


def test_the_pages_quote_the_output(guest):
    output = guest.run("ibsprof report -- " + guest.injecting("demo", demo_samples())).stdout
    for page in "README.md", "docs/findings.md":
        (quoted,) = [block for block in manual.blocks(page) if "Dependent misses" in block]
        # The first line has the duration, which varies.
        assert quoted.split(" ms: ")[-1] in output
