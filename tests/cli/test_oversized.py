# SPDX-License-Identifier: GPL-2.0
"""Input that is huge, or says it is, costs little memory and little time."""

import os
import random
import re
import shutil
import sqlite3
import struct
from pathlib import Path

import pytest

from harness import IBSPROF, ROOT, SANITIZED, by, op, run, workload
from harness import perf_file as perf
from harness.process import words

TERABYTE = 1 << 40
EVENT = perf.Event()


@pytest.fixture
def capped(tmp_path):
    """Runs ibsprof in 256 MB, and for far less CPU time than reading such input would take."""
    caps = "--cpu=60" if SANITIZED else f"--cpu=20 --as={256 << 20}"

    def ibsprof(*arguments, **options):
        return run(f"prlimit {caps}", IBSPROF, *words(*arguments), cwd=tmp_path, **options)

    return ibsprof


def sparse(path, start):
    path.write_bytes(start)
    os.truncate(path, TERABYTE)


def recording(folder, program, address):
    data = perf.as_file([EVENT], EVENT.exec(program), 3 * EVENT.sample(op(address)))
    (folder / "perf.data").write_bytes(data)


def test_endless_zeros(capped, tmp_path):
    sparse(tmp_path / "zeros", b"")
    for name in "zeros", "/dev/zero":
        assert name in capped(f"report -i {name}", status=1).stderr
    with open("/dev/zero") as zeros:
        assert "standard input" in capped("report -i -", stdin=zeros, status=1).stderr


def test_a_perf_data_that_claims_or_has_a_terabyte(capped, tmp_path):
    whole = perf.as_file([EVENT], EVENT.sample(op(0x1000)))
    (tmp_path / "claims").write_bytes(whole[:48] + perf.words(5 * TERABYTE) + whole[56:])
    assert "terabyte" in capped("report -i claims", status=1).stderr
    sparse(tmp_path / "has", perf.as_pipe([EVENT], EVENT.sample(op(0x1000))))
    assert "damaged" in capped("report -i has").stderr


def test_a_zstd_stream_without_end(capped, tmp_path, spawn):
    (tmp_path / "start").write_bytes(perf.as_pipe([EVENT]))
    (tmp_path / "more").write_bytes(perf.compressed(perf.FINISHED_ROUND * (1 << 22)))
    writer = spawn("sh -c", "cat start; while cat more; do :; done", cwd=tmp_path)
    assert "expands" in capped("report -i -", stdin=writer.popen.stdout, status=1).stderr


def test_a_zstd_frame_that_asks_for_gigabytes(capped):
    frame = struct.pack("<IBB", 0xFD2FB528, 0, 21 << 3) + bytes(64)  # a window of 2 GB
    refusal = capped("report -i -", input=perf.as_pipe([EVENT], perf.record(81, frame)), status=1)
    assert "damaged" in refusal.stderr


def mapping(start, length, time, pid=perf.PID, path="/none/other"):
    return EVENT.other(1, struct.pack("<ii3Q", pid, pid, start, length, 0) + perf.text(path), time)


def fork(pid, time):
    return EVENT.other(7, struct.pack("<4iQ", pid, perf.PID, pid, perf.PID, time), time)


def report_after_exec(capped, *records):
    """The records follow the start of the inject workload."""
    data = perf.as_pipe([EVENT], EVENT.exec(workload("inject")), *records)
    return capped("report -i - -s sym --format json", input=data).json()


def samples_by_function(capped, *records):
    return {row["sym"]: row["samples"] for row in report_after_exec(capped, *records)["rows"]}


def in_alpha(time, pid=perf.PID):
    return EVENT.sample(op(int(workload("inject").address("alpha"))), time, pid=pid)


def test_half_a_million_mappings_in_random_order(capped):
    pages = random.Random(1).sample(range(1 << 20, 1 << 30), 1 << 19)
    mappings = [mapping(page << 12, 4096, 10) for page in pages]
    assert samples_by_function(capped, *mappings, in_alpha(20)) == {"alpha": 1}


@pytest.mark.parametrize("length", [4096, TERABYTE])
def test_forks_of_a_full_space_that_each_map_once(capped, length):
    records = [mapping(TERABYTE + page * 4096, 4096, 10) for page in range(131070)]
    sample = in_alpha(20, pid=0x7EADBEEF)
    for pid in range(10000, 20000):
        own = sample.replace(struct.pack("<i", 0x7EADBEEF), struct.pack("<i", pid))
        records += [fork(pid, 20), mapping(TERABYTE, length, 20, pid), own]
    assert samples_by_function(capped, *records) == {"alpha": 10000}


def test_half_a_million_processes_that_never_end(capped):
    forks = [fork(pid, 10) for pid in range(10000, 510000)]
    assert samples_by_function(capped, *forks, in_alpha(20, pid=500000)) == {"alpha": 1}


def exec_again(time, pid=perf.PID):
    return EVENT.other(3, struct.pack("<ii", pid, pid) + perf.text("again"), time, 2 | 1 << 13)


def test_samples_that_lag_behind_countless_execs(capped):
    late = [EVENT.sample(0x1000 + address, 10) for address in range(100000)]
    report = report_after_exec(capped, 150000 * exec_again(20), 2 * perf.FINISHED_ROUND, *late)
    assert by(report, "sym")["[unknown]"]["samples"] == 100000
    assert any("exec over 1,024" in notice for notice in report["notices"])


def test_a_large_map_file_of_a_process_that_execs_on_and_on(capped):
    pid = os.getpid()
    generated = mapping(TERABYTE, 4096, 20, pid, "//anon") + EVENT.sample(TERABYTE, 20, pid=pid)
    map_file = Path(f"/tmp/perf-{pid}.map")
    try:
        map_file.write_text(f"{TERABYTE:x} 10 generated\n" + 32000 * f"0 0 {'x' * 1000}\n")
        report = report_after_exec(capped, 20000 * (exec_again(20, pid) + generated))
    finally:
        map_file.unlink()
    assert by(report, "sym")["generated"]["samples"] and report["samples"]["counted"] == 20000
    assert any("256 MB" in notice for notice in report["notices"])


def test_a_profile_that_claims_terabytes_or_holds_a_huge_name(capped, tmp_path):
    saved = (ROOT / "tests/data/profile-v1.ibs").read_bytes()
    (tmp_path / "claims").write_bytes(saved[:28] + struct.pack(">I", 0xFFFFFFFE) + saved[32:])
    assert "damaged" in capped("report -i claims", status=1).stderr
    for size in 1 << 17, 1 << 25:
        (tmp_path / "name").write_bytes(saved)
        database = sqlite3.connect(tmp_path / "name", isolation_level=None)
        database.execute("UPDATE functions SET name = ? WHERE function_id = 3", ["x" * size])
        database.close()
        assert len(capped("report -i name", status=1).stderr) < 1000


@pytest.mark.parametrize("start", ["plain", "_ZN"])
def test_a_symbol_of_a_megabyte_is_cut(capped, compile_workload, tmp_path, start):
    name = start + "3abc" * (1 << 18)
    source = f'int f(void) __asm__("{name}"); int f(void) {{ return 0; }} int main() {{}}'
    program = compile_workload(source, "-no-pie")
    recording(tmp_path, program, program.address(name))
    (shown,) = by(capped("report -i perf.data --format json").json(), "sym")
    assert len(shown) <= 65536 and name.startswith(shown.removesuffix("..."))
    assert max(map(len, capped("report -i perf.data").stdout.splitlines())) <= 100
    for command in "annotate", "export --format html -o -", "export --format pprof -o -":
        assert len(capped(f"{command} -i perf.data").raw_stdout) < len(name)
    capped("record -i perf.data -o saved.ibs")
    assert list(by(capped("report -i saved.ibs --format json").json(), "sym")) == [shown]


def test_a_binary_whose_sections_each_take_half_a_terabyte(capped, tmp_path):
    program = tmp_path / "huge"
    shutil.copy(str(workload("inject")), program)
    data = bytearray(program.read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
    for section in range(1, count - 1):  # the last has the sections' names
        struct.pack_into("<Q", data, table + 64 * section + 32, TERABYTE // 2)
    sparse(program, data)
    recording(tmp_path, program, workload("inject").address("alpha"))
    report = capped("report -i perf.data -s dso,srcline,type --format json").json()
    assert [(row["dso"], row["samples"]) for row in report["rows"]] == [("huge", 3)]
    assert any("huge" in notice for notice in report["notices"])


def replace_section(program, name, contents):
    """Appends the contents, and points the section's header at them."""
    number = int(re.search(rf"\[ *(\d+)\] {name} ", run("readelf -SW", program).stdout)[1])
    data = bytearray(program.read_bytes())
    (table,) = struct.unpack_from("<Q", data, 40)
    struct.pack_into("<QQ", data, table + 64 * number + 24, len(data), len(contents))
    program.write_bytes(data + contents)


def copy_of_inject(path, *objcopy_flags):
    run("objcopy -R .note.gnu.build-id", *objcopy_flags, workload("inject"), path)
    return path


def test_two_binaries_that_do_not_fit_in_the_cache_together(capped, tmp_path):
    alpha, records = int(workload("inject").address("alpha")), []
    for pid in 1, 2:
        program = copy_of_inject(tmp_path / f"large{pid}")
        replace_section(program, ".strtab", bytes(70 << 20))
        records.append(EVENT.exec(program, pid=pid))
    records += [EVENT.sample(alpha + turn, pid=1 + turn % 2) for turn in range(5000)]
    report = capped("report -i - --format json", input=perf.as_pipe([EVENT], *records)).json()
    assert report["samples"]["counted"] == 5000
    assert any("parsed again" in notice for notice in report["notices"])


def test_an_eh_frame_that_alternates_between_two_huge_headers(capped, tmp_path):
    body = bytes(4) + b"\1z" + b"S" * (4 << 20) + bytes(6)
    header = struct.pack("<I", len(body)) + body
    entries = [
        struct.pack("<4I", 12, (2 - turn % 2) * len(header) + 16 * turn + 4, 0, 0)
        for turn in range(200000)
    ]
    program = copy_of_inject(tmp_path / "stripped", "--strip-all")
    replace_section(program, ".eh_frame", b"".join([header, header, *entries]))
    recording(tmp_path, program, workload("inject").address("alpha"))
    assert list(by(capped("report -i perf.data --format json").json(), "sym")) == ["[unknown]"]


def test_sections_that_all_have_one_name_without_end(capped, tmp_path):
    program = copy_of_inject(tmp_path / "many")
    replace_section(program, ".shstrtab", b"x" * (4 << 20))
    data = bytearray(program.read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
    headers = data[table : table + 64 * count] + (65000 - count) * data[table + 64 : table + 128]
    struct.pack_into("<Q", data, 40, len(data))
    struct.pack_into("<H", data, 60, 65000)
    program.write_bytes(data + headers)
    recording(tmp_path, program, workload("inject").address("alpha"))
    assert "alpha" in capped("report -i perf.data -s sym,srcline").stdout


def test_long_arguments(capped):
    for option in "-s", "-F", "--where", "-C", "-d", "--since", "--weight", "-e":
        refusal = capped("report", option, "9x," * 40000, status=2)
        assert len(refusal.stderr) < 1200
    assert "-p" in capped("report -p 1-4000000", status=2).stderr
