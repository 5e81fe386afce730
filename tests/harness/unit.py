# SPDX-License-Identifier: GPL-2.0
"""Runs the cmocka programs of tests/unit under pytest, and counts their cases."""

import os
import re
from collections import Counter

import pytest

from .paths import BUILD, ROOT, SHARED
from .process import run

OUTCOMES = {"OK": "passed", "FAILED": "failed", "ERROR": "failed", "SKIPPED": "skipped"}


class CmockaFile(pytest.File):
    def collect(self):
        yield CmockaProgram.from_parent(self, name=self.path.stem)


class CmockaProgram(pytest.Item):
    def runtest(self):
        if os.environ.get("NO_CMOCKA"):
            pytest.skip("needs libcmocka-dev: sudo make test installs it")
        program = BUILD / self.path.relative_to(ROOT).with_suffix("")
        result = run(
            program,
            status=None,
            cwd=ROOT,
            env={"CMOCKA_MESSAGE_OUTPUT": "stdout", "IBSPROF_SHARED": str(SHARED)},
        )
        cases = re.findall(r"\[ +(OK|FAILED|ERROR|SKIPPED) +\] (.*)$", result.stdout, re.MULTILINE)
        self.user_properties.append(("cases", dict(Counter(OUTCOMES[word] for word, _ in cases))))
        self.user_properties.append(
            ("skipped", [name for word, name in cases if word == "SKIPPED"])
        )
        result.expect(0)
        assert cases, f"no cmocka case ran:\n{result!r}"

    def repr_failure(self, excinfo, style=None):
        return str(excinfo.value)

    def reportinfo(self):
        return self.path, 0, self.name
