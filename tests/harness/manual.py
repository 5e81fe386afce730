# SPDX-License-Identifier: GPL-2.0
"""Finds the examples in the README and in docs/."""

import re
import textwrap

from .paths import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]

FENCED = re.compile(r"^```(\w*)\n(.*?)^```\n", re.M | re.S)
BLOCK_OR_SPAN = re.compile(r"(?<=\n\n)(?P<block>(?: {4}.*\n|\n(?= {4}))+)|`(?P<span>[^`]+)`")
# Any indented block that starts with something like a program, but for the diagram.
COMMAND_BLOCK = re.compile(r"(?:[A-Z_]+=\w\S* +)*[a-z./][\w./-]*( (?!->)|\n)")
# In running text a bare "ibsprof report" is a name, and perf's commands are only spoken of.
COMMAND_SPAN = re.compile(r"(sudo [^-]|make |sqlite3 |(.*\| )?(ibsprof \w+|ibs-top) )")


def text(page):
    return (ROOT / page).read_text()


def prose(page):
    return FENCED.sub("", text(page))


def fenced(page, language):
    return [code for name, code in FENCED.findall(text(page)) if name == language]


def blocks(page):
    found = BLOCK_OR_SPAN.finditer(prose(page))
    return [textwrap.dedent(each["block"]) for each in found if each["block"]]


def spans(page):
    found = BLOCK_OR_SPAN.finditer(prose(page))
    return [" ".join(each["span"].split()) for each in found if each["span"]]


def commands(page):
    """Each once, and without its comment: those of the blocks in order, then those of the text."""
    assert not any(fenced(page, shell) for shell in ("sh", "bash", "shell", "console")), \
        f"{page}: indent a command by four spaces, or it is not tested"
    found = []
    for block in filter(COMMAND_BLOCK.match, blocks(page)):
        found += [re.sub(r" +# .*", "", line) for line in re.split(r"\n(?! )", block) if line]
    return list(dict.fromkeys([*found, *filter(COMMAND_SPAN.match, spans(page))]))


def example_test(fixture):
    """The test function in docs/testing.md that takes that fixture."""
    (code,) = [code for code in fenced("docs/testing.md", "python") if f"({fixture}):" in code]
    names = {}
    exec(code, names)
    (function,) = [value for name, value in names.items() if name.startswith("test_")]
    return function
