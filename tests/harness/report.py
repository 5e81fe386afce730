# SPDX-License-Identifier: GPL-2.0
"""Looks things up in a JSON report."""

from collections.abc import Mapping


class Rows(Mapping):
    """Only reading a key that several rows share fails. A timer may catch both libc's and the
    vDSO's clock_gettime, which is no concern of a test that asks for another function."""

    def __init__(self, rows, keys):
        self.groups = {}
        for row in rows:
            key = row[keys[0]] if len(keys) == 1 else tuple(row[each] for each in keys)
            self.groups.setdefault(key, []).append(row)

    def __getitem__(self, key):
        first, *others = self.groups[key]
        assert not others, f"{key} does not tell these rows apart: {self.groups[key]}"
        return first

    def __iter__(self):
        return iter([key for key in self.groups if self[key]])

    def __len__(self):
        return len(list(iter(self)))

    def __repr__(self):
        return repr(self.groups)


def by(report, *keys):
    """A JSON report's rows, or a list of rows, by the value of one key or a tuple of several."""
    rows = report["rows"] if isinstance(report, dict) else report
    table = Rows(rows, keys)
    return dict(table) if len(table.groups) == len(rows) else table


def samples_by(report, *keys):
    return {key: row["samples"] for key, row in by(report, *keys).items()}


def noticed(report, text):
    return any(text in notice for notice in report["notices"])
