# SPDX-License-Identifier: GPL-2.0
"""The programs of tests/workloads/types, and the answers that their comments give."""

import re
from typing import NamedTuple

from .paths import ROOT

FOLDER = ROOT / "tests/workloads/types"
SOURCES = {
    "gcc": "accesses.c",
    "clang": "accesses.c",
    "g++": "accesses.cc",
    "clang++": "accesses.cc",
}


class Expected(NamedTuple):
    required: set
    allowed: set


def expected_fields(compiler):
    """By function. A pointer's type has no space in a comment."""
    found = {}
    text = (FOLDER / SOURCES[compiler]).read_text()
    for names, function in re.findall(r"^/\* (.*)\*/\nKEPT [^(]*?(\w+)\(", text, re.MULTILINE):
        names = [name.replace("*", " *") for name in names.split()]
        found[function] = Expected(
            {name for name in names if not name.endswith("?")}, {name.rstrip("?") for name in names}
        )
    return found


def build(compile_workload, compiler, flags=""):
    more = [FOLDER / "shop.cc"] if "++" in compiler else []
    return compile_workload(FOLDER / SOURCES[compiler], flags, *more, compiler=compiler)


def accesses_memory(instruction):
    """Whether objdump's text has a memory operand that is really accessed."""
    return "(" in instruction.text and not re.search(r"\b(lea|nop\w*)\b", instruction.text)
