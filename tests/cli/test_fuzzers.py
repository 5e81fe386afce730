# SPDX-License-Identifier: GPL-2.0
"""A short seeded run of each fuzzer, which also replays all that is in tests/fuzz/findings."""

import re

import pytest

from harness import SANITIZED, fuzzing, run

RUNS = 1000

# The fuzzers have sanitizers of their own, so test-sanitize does not build them again.
__test__ = not SANITIZED


@pytest.mark.parametrize("name", fuzzing.NAMES)
def test_a_fuzzer_finds_nothing(name, tmp_path):
    if not (fuzzing.BUILD / f"fuzz/{name}_fuzz").exists():
        pytest.skip("needs libFuzzer: sudo make test installs it")
    argv = fuzzing.command(name, tmp_path, "-seed=1", f"-runs={RUNS}")
    log = run(argv, env={"DEBUGINFOD_URLS": ""}).stderr
    assert f"Done {RUNS} runs" in log
    # Seeds that were refused at once would reach a few dozen edges.
    assert int(re.search(r"INITED cov: (\d+)", log)[1]) > 100
