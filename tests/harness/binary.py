# SPDX-License-Identifier: GPL-2.0
"""Looks up addresses in a program with binutils, independently of the product's own ELF reader."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from .paths import WORKLOADS
from .process import run
from .records import Address


class Instruction(NamedTuple):
    address: Address
    text: str  # AT&T syntax, single spaces


class Binary:
    """An ELF file. It stands for its path in commands and format strings."""

    def __init__(self, path):
        self.path = Path(path)
        self.name = self.path.name

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    @functools.cached_property
    def symbols(self):
        lines = run("nm --defined-only", self.path).stdout.splitlines()
        return {name: Address(int(at, 16)) for at, _, name in (s.split(" ", 2) for s in lines)}

    def address(self, symbol, offset=0):
        """The address of a function or a variable."""
        return self.symbols[symbol] + offset

    @functools.cache
    def instructions(self, function):
        listing = run("objdump --no-show-raw-insn", f"--disassemble={function}", self.path).stdout
        found = re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE)
        assert found, f"{self.path} has no function {function}"
        return [Instruction(Address(int(at, 16)), " ".join(text.split())) for at, text in found]

    def instruction(self, function, pattern, index=0):
        """The address of the index-th instruction of the function that matches the expression."""
        listing = self.instructions(function)
        matches = [each.address for each in listing if re.search(pattern, each.text)]
        assert matches, f"nothing matches {pattern!r} in {function}: {listing}"
        return matches[index]


@functools.cache
def workload(name):
    """The program that make builds from tests/workloads/NAME.c."""
    return Binary(WORKLOADS / name)
