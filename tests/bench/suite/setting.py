# SPDX-License-Identifier: GPL-2.0
"""Where the programs are, and how long and how often to measure."""

import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("BUILD", "build")
PROGRAMS = BUILD / "tests/bench"
IBSPROF = str(BUILD / "ibsprof")
RATE = "10000"
MB = 1 << 20


@dataclass
class Setting:
    seconds: float
    repeats: int
    full: bool
