# SPDX-License-Identifier: GPL-2.0
"""What ibsprof serve costs at its defaults, from its start to its end."""

import os
from functools import partial

import profilers
import workloads
from setting import IBSPROF, Setting
from table import Table


def budgets(table: Table, setting: Setting) -> None:
    command = [IBSPROF, "serve", "--listen", ":0", "--store", "history.db"]
    run = profilers.until_interrupted(command, partial(workloads.compile_job, setting.seconds))
    table.section(f"serve, during a compile job, {setting.seconds:g} s")
    share = 100 * run.cost.cpu / run.seconds / (os.cpu_count() or 1)
    table.budget("share of the machine, %", [share], 0.5)
    table.budget("peak memory, MB", [run.cost.memory], 64, 1)
