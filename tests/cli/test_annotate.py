# SPDX-License-Identifier: GPL-2.0
"""annotate and srcline, against objdump and addr2line."""

import csv
import io
import os
import random
import re
import shutil
import struct
import tempfile
from pathlib import Path

import pytest
from recorded import recording

from harness import Binary, by, fetch, load, needs_root, op, run, workload
from harness.perf_file import FETCH_PMU, Event, as_file, build_id, build_id_of, record
from harness.perf_file import text as padded

FIXED = "-fno-pie -no-pie"
PROGRAM = """
#include <stdio.h>
struct node { long value; struct node *next; };
volatile long sink;
static inline __attribute__((always_inline)) long worth(const struct node *node)
{
	return node->value * 3;
}
static inline __attribute__((always_inline)) void tally(const struct node *node)
{
	sink += worth(node);
}
__attribute__((noinline)) void chase(const struct node *node, const signed char *bytes)
{
	for (; node; node = node->next)
		tally(node);
	if (bytes[0] > 7)
		puts("=cmd <b>\x1b[31m");
	sink = 0;
}
#define TEN sink++; sink++; sink++; sink++; sink++; sink++; sink++; sink++; sink++; sink++;
__attribute__((noinline)) void lengthy(void)
{
	TEN TEN TEN TEN
}
int main(int argc, char **argv) { chase(0, (void *)argv[0]); lengthy(); }
"""


@pytest.fixture(scope="module")
def program(compile_workload):
    return compile_workload(PROGRAM, FIXED, name="chaser")


def annotate(ibsprof, program, samples, options="", **more):
    return ibsprof.json(
        f"annotate {options} -i", recording(ibsprof.folder, program, samples, **more)
    )


def on_entry(ibsprof, program, function="chase", options=""):
    return annotate(ibsprof, program, [program.address(function)], options)


def frames_by_addr2line(program, addresses):
    """For each address, its (function, file, line), innermost first."""
    text = run("addr2line -afi -e", program, *map(hex, addresses)).stdout
    blocks = re.split(r"^0x[0-9a-f]{16}\n", text, flags=re.MULTILINE)[1:]
    return [re.findall(r"^(.*)\n(.*):(\d+|\?)", block, re.MULTILINE) for block in blocks]


@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", ""), ("gcc", f"{FIXED} -gdwarf-4 -gz"), ("clang", "-gdwarf-4"), ("clang", FIXED)],
)
def test_lines_and_inlined_frames_are_addr2lines(ibsprof, compile_workload, compiler, flags):
    program = compile_workload(PROGRAM, flags, compiler=compiler)
    addresses = [each.address for each in program.instructions("chase")]
    rows = annotate(ibsprof, program, addresses, "chase")["rows"]
    addresses = addresses[: len(rows)]  # objdump goes on into the padding
    assert [int(row["ip"], 16) for row in rows] == addresses
    deepest = 0
    for row, frames in zip(rows, frames_by_addr2line(program, addresses)):
        _, file, line = frames[0]
        if line in ("0", "?"):
            assert row["line"] is None
            continue
        assert (row["file"], row["line"]) == (file, int(line))
        assert row["source"] == ascii_source(file, int(line))
        chain = " < ".join(f"{name} ({Path(file).name}:{line})" for name, file, line in frames)
        # This addr2line does not see the inlined calls in clang's DWARF 5.
        if compiler == "gcc" or "-gdwarf-4" in flags:
            assert row["inlined"] == (chain if len(frames) > 1 else None)
        deepest = max(deepest, (row["inlined"] or "").count(" < "))
    assert deepest == 2

    by_line = by(ibsprof.json("report -s srcline,ip -i perf.data"), "ip")
    assert all(by_line[row["ip"]]["srcline"] == (row["srcline"] or "[unknown]") for row in rows)


def ascii_source(file, line):
    return " ".join(Path(file).read_text().split("\n")[line - 1].split()).replace("\x1b", r"\x1b")


def without_style(text):
    """What two disassemblers of one syntax agree on: the mnemonic's stem, and the registers."""
    mnemonic, _, operands = text.partition(" ")
    registers = re.findall(
        r"\b(?:[re]?[abcd]x|[re]?[sd]i|[re]?[sbi]p|r\d+[dwb]?|[abcd]l)\b", operands
    )
    return re.sub(r"^(mov|cmp|add|sub|test|cvtsi2sd)[bwlq]$", r"\1", mnemonic), registers


@pytest.mark.parametrize("syntax", ["att", "intel"])
def test_the_disassembly_is_objdumps(ibsprof, syntax):
    program = workload("demo")
    for function in ("main", "guess_branches", "fill_arrays"):
        listing = run(f"objdump -w -M {syntax} --disassemble={function}", program).stdout
        theirs = re.findall(r"^ *(\w+):\t([0-9a-f ]+)\t(.*)$", listing, re.MULTILINE)
        rows = on_entry(ibsprof, program, function, f"--syntax {syntax}")["rows"]
        assert len(rows) == len(theirs)
        for row, (address, code, text) in zip(rows, theirs):
            assert (row["ip"], row["bytes"]) == (f"0x{address}", code.replace(" ", ""))
            if not re.search("nop|xchg|movabs", text):
                assert without_style(row["instruction"]) == without_style(text)
            if text.startswith(("j", "call")):
                assert row["target"] == re.search("<(.*)>", text)[1]


def test_32_bit_code(ibsprof, compile_workload):
    source = "int total; void _start(void) { for (;;) __atomic_fetch_add(&total, 5, 0); }"
    program = compile_workload(
        source, f"-m32 -nostdlib -static {FIXED} -Wl,-Ttext-segment=0x400000"
    )
    rows = on_entry(ibsprof, program, "_start")["rows"]
    assert [int(row["ip"], 16) for row in rows] == [at for at, _ in program.instructions("_start")]
    assert rows[0]["instruction"].startswith("lock add") and rows[0]["line"] == 1


@pytest.fixture
def skewed(ibsprof, program):
    """Many cheap loads of the value, and a few dear ones of the pointer."""
    value, following = (program.instruction("chase", at) for at in (r" \(%r..\),", r"0x8\("))
    samples = [
        *97 * load(value),
        *2 * load(following, "dram", miss_lat=400),
        load(following, "l2", miss_lat=9),
    ]
    recording(ibsprof.folder, program, samples)
    return hex(value), hex(following)


def test_a_rare_slow_load_stands_out_beside_a_frequent_fast_one(ibsprof, skewed):
    value, following = skewed
    report = ibsprof.json("annotate -i perf.data")
    rows = by(report, "ip")
    keys = ("samples", "overhead", "latency_pct", "hot", "field")
    assert [rows[value][key] for key in keys] == [97, 97, 0, True, "node.value"]
    assert [rows[following][key] for key in keys] == [3, 3, 100, True, "node.next"]
    assert sum(row["hot"] for row in report["rows"]) == 2
    assert report["function"]["samples"] == sum(row["samples"] for row in report["rows"]) == 100

    text = ibsprof("annotate -i perf.data").stdout
    assert re.search(
        rf"^ +3\.0% +100\.0% +3 .*\* {following[2:]}.*# node\.next$", text, re.MULTILINE
    )
    assert "sink += worth(node);" in text or "return node->value * 3;" in text
    assert "inlined worth (chaser.c:7) < tally (chaser.c:11) < chase (chaser.c:16)" in text
    assert "\x1b" not in text and max(map(len, text.splitlines())) <= 100
    narrow = ibsprof("annotate --width 44 -i perf.data").stdout.splitlines()
    assert "# node.next" in map(str.strip, narrow) and max(map(len, narrow)) <= 44
    assert "chaser.c" not in ibsprof("annotate --no-source -i perf.data").stdout


def test_views_split_filter_and_limit(ibsprof, skewed):
    value, following = skewed
    row = by(ibsprof.json("annotate -F sample,mem -i perf.data"), "ip")[following]
    assert [(part["mem"], part["samples"]) for part in row["children"]] == [("dram", 2), ("l2", 1)]
    assert "mem=dram" in ibsprof("annotate -s mem -i perf.data").stdout

    rows = by(ibsprof.json("annotate --where mem=dram -i perf.data"), "ip")
    assert (rows[value]["samples"], rows[following]["overhead"]) == (0, 2)
    assert list(by(ibsprof.json("annotate -n 1 -s latency -i perf.data"), "ip")) == [following]


def test_csv_has_the_json_rows(ibsprof, skewed):
    rows = list(csv.DictReader(io.StringIO(ibsprof("annotate --format csv -i perf.data").stdout)))
    keys = ("ip", "instruction", "samples", "line")
    expected = ibsprof.json("annotate -i perf.data")["rows"]
    assert [[row[key] for key in keys] for row in rows] == [
        [str(row[key]) for key in keys] for row in expected
    ]


def test_cold_stretches_are_folded(ibsprof, program):
    listing = program.instructions("lengthy")
    recording(ibsprof.folder, program, [listing[60].address])

    def shown(options):
        text = ibsprof(f"annotate {options} -i perf.data").stdout
        folds = [int(count) for count in re.findall(r"\.\.\. (\d+) instructions", text)]
        return [int(at, 16) for at in re.findall(r" (4[0-9a-f]{5})[: ] ", text)], folds

    assert shown("") == ([at for at, _ in listing[56:65]], [56, len(listing) - 65])
    assert shown("--unfold") == ([at for at, _ in listing], [])


def test_a_fetch_inside_an_instruction_keeps_its_own_row(ibsprof, program):
    start = program.address("lengthy")
    samples = [fetch(start), *2 * fetch(start + 1, ic_miss=1, fetch_lat=50)]
    rows = annotate(ibsprof, program, samples, event=Event(FETCH_PMU, name="ibs_fetch//"))["rows"]
    assert [(row["offset"], row["samples"], row["ic_miss"]) for row in rows[:2]] == [
        (0, 1, 0),
        (1, 2, 2),
    ]
    assert rows[0]["instruction"] and rows[1]["instruction"] is None
    assert "inside an instruction" in ibsprof("annotate -i perf.data").stdout


def test_choosing_the_function(ibsprof, compile_workload, tmp_path):
    twin = "static __attribute__((noipa)) void twin(volatile int n) { while (n) n--; }"
    (tmp_path / "other.c").write_text(f"{twin} void other(int n) {{ twin(n); }}")
    program = compile_workload(
        f"{twin} int main(int n) {{ twin(n); }}", FIXED, tmp_path / "other.c", name="twins"
    )
    cold, hot = (
        int(line.split()[0], 16)
        for line in run("nm", program).stdout.splitlines()
        if "twin" in line
    )
    recording(tmp_path, program, [cold, hot, hot, *3 * [program.address("main")]])

    def chosen(name):
        return int(ibsprof.json(f"annotate {name} -i perf.data")["function"]["ip"], 16)

    assert [chosen(""), chosen("twin"), chosen("tw*"), chosen(hex(cold + 1))] == [
        program.address("main"),
        hot,
        hot,
        cold,
    ]
    assert f"twin in twins at {hex(cold)}" in ibsprof("annotate twin -i perf.data").stderr
    assert "Did you mean 'twin'?" in ibsprof("annotate twon -i perf.data", status=1).stderr
    assert "pass the filters" in ibsprof("annotate twin --dso libc -i perf.data", status=1).stderr
    assert "att" in ibsprof("annotate --syntax arm -i perf.data", status=2).stderr


def test_a_saved_profile_gives_the_same_without_the_binary(ibsprof, compile_workload):
    program = compile_workload(PROGRAM, FIXED)
    samples = [
        load(at, "dram", miss_lat=n) for n, (at, _) in enumerate(program.instructions("chase"))
    ]
    recording(ibsprof.folder, program, samples)
    views = [
        "annotate",
        "annotate -M intel --format csv",
        "annotate --format json",
        "report -s srcline,field",
    ]
    before = [ibsprof(f"{view} -i perf.data").stdout for view in views]
    ibsprof("record -o saved.ibs -i perf.data")
    shutil.rmtree(program.path.parent)
    assert [ibsprof(f"{view} -i saved.ibs").stdout for view in views] == before
    assert "node.next" in before[0] and "node.next" in before[3]


def test_a_separate_debug_file_and_none(ibsprof, program, tmp_path):
    expected = on_entry(ibsprof, program)["rows"]
    run("objcopy --only-keep-debug --compress-debug-sections", program, tmp_path / "chaser.debug")
    run("objcopy --strip-debug --add-gnu-debuglink=chaser.debug", program, "chaser", cwd=tmp_path)
    assert on_entry(ibsprof, Binary(tmp_path / "chaser"))["rows"] == expected

    (tmp_path / "chaser.debug").unlink()
    report = on_entry(ibsprof, Binary(tmp_path / "chaser"))
    assert [row["instruction"] for row in report["rows"]] == [
        row["instruction"] for row in expected
    ]
    assert any("build it with -g" in notice for notice in report["notices"])


def test_dwarf_from_debuginfod(ibsprof, program, tmp_path):
    served = tmp_path / "server/buildid" / build_id_of(program).hex()
    served.mkdir(parents=True)
    run("objcopy --only-keep-debug", program, served / "debuginfo")
    run("objcopy --strip-debug", program, tmp_path / "chaser")
    recording(tmp_path, tmp_path / "chaser", [program.address("chase")])
    settings = {
        "DEBUGINFOD_URLS": f"file://{tmp_path}/server",
        "DEBUGINFOD_CACHE_PATH": f"{tmp_path}/cache",
    }
    rows = ibsprof.json("annotate -i perf.data", env=settings)["rows"]
    assert "node.next" in [row["field"] for row in rows]


KERNEL = """
struct page { long flags, count; };
__attribute__((section(".text.unlikely"))) void _text(void) {}
struct page zero; long page_count(void) { return zero.count; }
void _etext(void) {}
"""


def test_another_kernel_comes_from_the_vmlinux_of_its_build(ibsprof, compile_workload, tmp_path):
    flags = f"{FIXED} -mcmodel=kernel -nostdlib -Wl,-N,-e,_text,-Ttext=0xffffffff81000000"
    flags += " -Wl,--section-start=.note.gnu.build-id=0xffffffff82000000"
    vmlinux, other = (
        compile_workload(KERNEL, flags, f"-Wl,--build-id=0x{20 * digits}")
        for digits in ("12", "34")
    )
    event, moved, entry = Event(), 0x5000000, int(vmlinux.address("page_count"))
    named = record(
        67, struct.pack("<i20sI", -1, 20 * b"\x12", 20) + padded("[kernel.kallsyms]"), 1 | 1 << 15
    )
    (tmp_path / "perf.data").write_bytes(
        as_file(
            [event],
            named,
            event.kernel(0xFFFFFFFF81000000 + moved),
            event.sample(load(entry + moved)),
        )
    )
    cached = tmp_path / ".debug/.build-id/12" / (19 * "12") / "debug"
    cached.parent.mkdir(parents=True)

    def first_row(image):
        shutil.copy(image, cached)
        row = ibsprof.json("annotate -i perf.data", env={"HOME": str(tmp_path)})["rows"][0]
        return [row[key] for key in ("ip", "samples", "target", "line", "field")]

    assert first_row(vmlinux) == [hex(entry), 1, "zero+0x8", 4, "page.count"]
    assert first_row(other)[1:] == [1, None, None, None]


def naming_source(compile_workload, path):
    return compile_workload(f'#line 1 "{path}"\nint main(void) {{ return 3; }}', FIXED)


@pytest.mark.parametrize(
    "kind, reason",
    [
        ("fifo", "not a regular file"),
        ("device", "not a regular file"),
        ("huge", "too large"),
        ("absent", "No such file"),
    ],
)
def test_a_source_that_is_no_plain_file(ibsprof, compile_workload, tmp_path, kind, reason):
    source = tmp_path / "source.c"
    program = naming_source(compile_workload, source)
    if kind == "fifo":
        os.mkfifo(source)
    elif kind == "device":
        source.symlink_to("/dev/zero")
    elif kind == "huge":
        run("truncate -s 1G", source)
    report = on_entry(ibsprof, program, "main")
    assert {(row["line"], row["source"]) for row in report["rows"]} == {(1, None)}
    assert any(reason in notice for notice in report["notices"])


@needs_root
@pytest.mark.parametrize(
    "folder_mode, file_mode, file_owner, shown",
    [
        (0o755, 0o644, 0, True),
        (0o755, 0o600, 12345, True),
        (0o755, 0o640, 0, False),
        (0o700, 0o644, 0, False),
    ],
)
def test_source_is_read_with_the_owners_rights(
    ibsprof, compile_workload, folder_mode, file_mode, file_owner, shown
):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        source = Path(folder, "source.c")
        source.write_text("the first line\n")
        program = naming_source(compile_workload, source)
        os.chown(program, 12345, 0)
        os.chown(source, file_owner, 0)
        os.chmod(source, file_mode)
        os.chmod(folder, folder_mode)
        report = on_entry(ibsprof, program, "main")
    assert report["rows"][0]["source"] == ("the first line" if shown else None)
    assert any("may not read" in notice for notice in report["notices"]) != shown


@needs_root
def test_roots_copy_of_a_binary_does_not_speak_for_root(ibsprof, compile_workload, tmp_path):
    source = tmp_path / "source.c"
    source.write_text("the first line\n")
    source.chmod(0o600)
    program, event = naming_source(compile_workload, source), Event()
    digest, main = build_id_of(program), program.address("main")
    cached = tmp_path / ".debug/.build-id" / digest.hex()[:2] / digest.hex()[2:] / "elf"
    cached.parent.mkdir(parents=True)
    program.path.rename(cached)
    records = build_id(program, digest), event.exec(program), event.sample(op(main))
    (tmp_path / "perf.data").write_bytes(as_file([event], *records))
    row = ibsprof.json("annotate -i perf.data", env={"HOME": str(tmp_path)})["rows"][0]
    assert (row["line"], row["source"]) == (1, None)


def test_damaged_dwarf_costs_only_what_it_would_have_told(ibsprof, program, tmp_path):
    sections = re.findall(
        r"\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", run("readelf -SW", program).stdout
    )
    damaged, draw = Binary(tmp_path / "damaged"), random.Random(1)
    listing = program.instructions("chase")
    for _ in range(40):
        data = bytearray(program.path.read_bytes())
        for start, size in draw.choices(sections, k=4):
            data[int(start, 16) + draw.randrange(int(size, 16))] = draw.choice(
                [0, 255, draw.randrange(256)]
            )
        damaged.path.write_bytes(data)
        rows = annotate(ibsprof, damaged, [op(listing[0].address)])["rows"]
        assert [int(row["ip"], 16) for row in rows] == [at for at, _ in listing]
