# SPDX-License-Identifier: GPL-2.0
"""Where things are, and the settings that come from the environment."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
IBSPROF = BUILD / "ibsprof"
WORKLOADS = BUILD / "tests/workloads"
MODEL = ROOT / "tests/vm/model"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ibsprof"
SHARED = Path(os.environ.get("IBSPROF_SHARED") or ROOT.parent / "shared")

IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")
SANITIZED = bool(os.environ.get("SANITIZE"))
