# SPDX-License-Identifier: GPL-2.0
"""Names from each linker and language, and for PLT stubs, the vDSO and call stacks."""

import itertools
import re

import pytest
from naming import ENOUGH, burner, hottest, profile_script, samples

from harness import Binary, by, needs_root, perf_file, run

pytestmark = needs_root

LINKERS = ("bfd", "gold", "lld", "mold")

# Taking a function's address gives it another kind of stub.
IMPORTS = ("first", "second", "taken", "last")
CALLS_THROUGH_PLT = """
void first(void), second(void), taken(void), last(void);
void *caller(void) { first(), second(), taken(), last(); return taken; }
"""

FREESTANDING = """
__attribute__((noipa)) void narrow(void) { for (int i = 0; i < 300000000; i++) __asm__(""); }
void _start(void) { narrow(); __asm__("int $0x80" : : "a"(1), "b"(0)); }
"""

ODD_SYMBOLS = r"""
#include "burn.h"
BURNER(__internal_name)
void public_name(int) __attribute__((weak, alias("__internal_name")));
static BURNER(twin)
void other_twin(void), sizeless(long), labelled(long);
__asm__(".text\n"
	"sizeless: dec %rdi; jnz sizeless; ret\n"
	".type labelled, @function\n"
	"labelled: nop\n"
	"inner_label: dec %rdi; jnz inner_label; ret\n"
	".size labelled, . - labelled\n");
int main(void)
{
	struct timespec now;

	public_name(60), twin(60), other_twin(), sizeless(300000000), labelled(300000000);
	for (int i = 0; i < 3000000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}
"""

CXX = """
#include "burn.h"
namespace db {
template <class T> struct Table {
	__attribute__((noipa)) static void probe(int time) { BURN(time); }
	__attribute__((noipa)) static void probe(long time) { BURN(time); }
};
template <class... T> struct List {};
}
DECLARATIONS
int main()
{
	db::Table<int>::probe(60), db::Table<int>::probe(60L), db::Table<db::List<MANY>>::probe(60);
}
"""

RUST = """
mod engine {
    pub struct Pump;
    impl Pump {
        #[inline(never)]
        pub fn run(&self) { for i in 0..200_000_000u64 { unsafe { std::ptr::read_volatile(&i); } } }
    }
}
fn main() { engine::Pump.run() }
"""

GO = """
package main
type pump struct{ total int }
//go:noinline
func (p *pump) run() { for i := 0; i < 200000000; i++ { p.total += i } }
func main() { new(pump).run() }
"""

CALLERS = """
#include <fcntl.h>
#include <unistd.h>
#include "burn.h"
BURNER(leaf)
__attribute__((noipa)) void seldom(void) { leaf(60); }
__attribute__((noipa)) void often(void) { leaf(180); }
/* Its call is its last instruction, so the return address lies beyond it. */
__attribute__((noipa, noreturn)) void last(void) { leaf(60); _exit(0); }
__attribute__((noipa)) void ends_with_call(void) { last(); }
__attribute__((noipa)) void reads_zeros(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	for (long until = burn_clock() + 100000, size; burn_clock() < until;)
		__asm__ volatile("syscall" : "=a"(size) : "a"(0), "D"(fd), "S"(buffer),
				 "d"(sizeof(buffer)) : "rcx", "r11", "memory");
}
int main(void) { seldom(); often(); reads_zeros(); ends_with_call(); }
"""


def test_every_linker_and_kind_of_program(compile_workload, tmp_path):
    kinds = {"pie": "-pie", "fixed": "-no-pie", "static": "-static"}
    programs = [
        burner(compile_workload, f"{linker}_{kind}", f"-fuse-ld={linker}", flag)
        for linker in LINKERS
        for kind, flag in kinds.items()
    ]
    programs.append(burner(compile_workload, "moved", "-no-pie -Wl,-Ttext=0x12345670"))
    programs.append(compile_workload(FREESTANDING, "-m32 -nostdlib -static", name="narrow"))
    report = profile_script(tmp_path, "; ".join(map(str, programs)), "-s ip")
    for program in programs:
        assert hottest(report, dso=program.name) == program.name
        sampled = {int(row["ip"], 16) for row in report["rows"] if row["sym"] == program.name}
        assert sampled <= {each.address for each in program.instructions(program.name)}


def test_plt_stubs_of_every_linker(compile_workload, ibsprof):
    """A timer all but never stops on a stub's one jump, so the samples are placed there."""
    event, records, expected = perf_file.Event(), [], {}
    variants = {"": "", "_32": "-m32", "_ibt": "-fcf-protection -Wl,-z,ibtplt"}
    for pid, (linker, variant) in enumerate(itertools.product(LINKERS, variants), 100):
        if variant == "_ibt" and linker != "bfd":
            continue
        flags = f"-shared -fpic -nostdlib -fuse-ld={linker} {variants[variant]}"
        library = compile_workload(CALLS_THROUGH_PLT, flags, name=linker + variant)
        listing = run("objdump -F --disassemble=caller", library).stdout
        calls = [line for line in listing.splitlines() if "\tcall" in line][-len(IMPORTS) :]
        records.append(event.exec(library, pid=pid))
        for count, (name, call) in enumerate(zip(IMPORTS, calls, strict=True), 1):
            offset = int(re.search(r"File Offset: (\w+)", call)[1], 16)
            records += count * [event.sample(0x400000 + offset, pid=pid)]
            expected[library.name, f"{name}@plt"] = count
    report = ibsprof.json("report -i -", input=perf_file.as_pipe([event], *records))
    assert {key: row["samples"] for key, row in by(report, "dso", "sym").items()} == expected


def test_twins_aliases_sizeless_symbols_and_the_vdso(compile_workload, tmp_path):
    other = tmp_path / "other.c"
    other.write_text('#include "burn.h"\nstatic BURNER(twin)\nvoid other_twin(void) { twin(60); }')
    report = profile_script(tmp_path, str(compile_workload(ODD_SYMBOLS, str(other), name="odd")))
    hot = [row["sym"] for row in report["rows"] if row["dso"] == "odd" and row["samples"] >= ENOUGH]
    assert sorted(name for name in hot if name not in ("main", "clock_gettime@plt")) == [
        "labelled",
        "public_name",
        "sizeless",
        "twin",
        "twin",
    ]
    # Some kernels export only a jump to the code, which then has bounds but no name.
    vdso = samples(report, dso="[vdso]")
    assert vdso and all(name == "clock_gettime" or name.startswith("[unnamed 0x") for name in vdso)


def test_cxx_overloads_and_long_names(compile_workload, tmp_path, ibsprof):
    types = [f"Argument_number_{i}_of_a_long_list" for i in range(50)]
    source = CXX.replace("DECLARATIONS", "".join(f"struct {name};" for name in types))
    program = compile_workload(
        source.replace("MANY", ", ".join(types)), compiler="g++", suffix=".cc", name="cxx"
    )
    report = profile_script(tmp_path, str(program))
    hot = sorted(row["sym"] for row in report["rows"] if row["samples"] >= ENOUGH)
    long_name = f"db::Table<db::List<{', '.join(types)}> >::probe"
    assert [name for name in hot if "probe" in name] == [long_name, *2 * ["db::Table<int>::probe"]]
    text = ibsprof("report -e cpu-clock --", program, env={"COLUMNS": "100"}).stdout
    assert text.count("::probe") == 3 and types[25] not in text


def test_rust_and_go(tmp_path):
    (tmp_path / "app.rs").write_text(RUST)
    (tmp_path / "app.go").write_text(GO)
    go = {"GOCACHE": str(tmp_path / "cache"), "GOFLAGS": "-mod=mod", "CGO_ENABLED": "0"}
    run("rustc -O app.rs -o rust", cwd=tmp_path)
    run("rustc -O app.rs -o rust_v0 -C symbol-mangling-version=v0", cwd=tmp_path)
    run("go build -o go app.go", cwd=tmp_path, env=go)
    run("go build -o go_stripped -ldflags '-s -w' app.go", cwd=tmp_path, env=go)
    report = profile_script(tmp_path, "./rust; ./rust_v0; ./go; ./go_stripped", "-s ip")
    assert hottest(report, dso="rust") in ("app::engine::Pump::run", "<app::engine::Pump>::run")
    assert hottest(report, dso="rust_v0") == "<app::engine::Pump>::run"
    assert hottest(report, dso="go") == hottest(report, dso="go_stripped") == "main.(*pump).run"
    start = Binary(tmp_path / "go").address("main.(*pump).run")
    rows = [row for row in report["rows"] if row["dso"] == "go" and "pump" in row["sym"]]
    assert all(0 <= int(row["ip"], 16) - start < 128 for row in rows)


@pytest.fixture
def stacks(compile_workload, ibsprof):
    program = compile_workload(CALLERS, "-O1 -fno-omit-frame-pointer", name="callers")
    folded = ibsprof("export --format folded -g -e cpu-clock --freq 2000 -o - --", program).stdout
    return [
        (line.rsplit(" ", 1)[0].split(";"), int(line.split()[-1])) for line in folded.splitlines()
    ]


def test_callers_are_named_in_user_space_and_the_kernel(stacks):
    def weight(*tail):
        return sum(count for frames, count in stacks if tuple(frames[-len(tail) :]) == tail)

    assert weight("main", "often", "leaf") > 1.5 * weight("main", "seldom", "leaf") > 0
    assert weight("main", "ends_with_call", "last", "leaf")
    in_kernel = [";".join(frames) for frames, _ in stacks if "reads_zeros" in frames[:-1]]
    assert any("main;reads_zeros;entry_SYSCALL" in s and "sys_read" in s for s in in_kernel)
