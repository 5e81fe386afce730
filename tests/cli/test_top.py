# SPDX-License-Identifier: GPL-2.0
"""top on the host, with cpu-clock: in a terminal, and as a batch."""

import json
import re
import signal
from pathlib import Path

import pytest

from harness import BUILD, IBSPROF, SANITIZED, by, needs_root, wait_until, workload
from harness.tmux import Terminal

pytestmark = needs_root

TOP = f"{BUILD.resolve() / 'ibs-top'} -e cpu-clock --interval 0.2"

# Spins in one function, and in the other while the file "switch" exists.
SPINNER = r"""
#include <sys/prctl.h>
#include <unistd.h>
static volatile long sink;
__attribute__((noinline)) void first_loop(void) { for (int i = 0; i < 300000; i++) sink += 3; }
__attribute__((noinline)) void second_loop(void) { for (int i = 0; i < 300000; i++) sink ^= 5; }
int main(int argc, char **argv)
{
	if (argc > 1)
		prctl(PR_SET_NAME, argv[1]);
	for (;; usleep(2000))
		access("switch", F_OK) ? first_loop() : second_loop();
}
"""


@pytest.fixture(scope="module")
def spinner_program(compile_workload):
    return compile_workload(SPINNER, "-O0 -fno-omit-frame-pointer", name="spinner")


@pytest.fixture
def spinner(spinner_program, spawn, tmp_path):
    return spawn(spinner_program, cwd=tmp_path)


def top_row(name):
    return rf"^Overhead.*\n.* {name}\b"


def selected(name):
    return rf"^[─-] {name} [─-]"


def counted(text):
    return int(re.search(r": ([\d,]+) samples", text)[1].replace(",", ""))


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_enter_goes_from_a_process_to_its_code_and_escape_returns(tmp_path, spinner, spinner_program):
    with Terminal(tmp_path, f"{TOP} -g -p {spinner.pid}", width=100) as terminal:
        terminal.expect(top_row("first_loop"), r"samples/s  none lost  own CPU", r"100% main")
        terminal.press("g")
        terminal.expect("^Processes", top_row(f"{spinner.pid} +spinner"))
        terminal.press("Enter")
        terminal.expect(f"^{spinner.pid} spinner > Functions", top_row("first_loop"))
        terminal.press("Enter")
        add = spinner_program.instruction("first_loop", r"add +\$0x3")
        before = terminal.expect("> first_loop > Instructions", rf"{int(add):x}:? +add \$0x3")
        wait_until(lambda: counted(terminal.text()) != counted(before), "live instructions")
        terminal.press("Escape")
        terminal.expect("> Functions")
        terminal.press("Escape")
        terminal.expect("^Processes")
        terminal.press("g")
        terminal.expect("^Binaries", top_row("spinner"))
        terminal.press("g")
        terminal.expect("^Cgroups", r"100\.0% .* /")
        terminal.press("q")
        terminal.expect_end()


def test_the_selection_follows_its_row_and_old_rows_fade(tmp_path, spinner):
    with Terminal(tmp_path, f"{TOP} --span all --sym '*_loop' -p {spinner.pid}") as terminal:
        terminal.expect(top_row("first_loop"))
        terminal.press("Home")
        (tmp_path / "switch").touch()
        terminal.expect(top_row("second_loop"), selected("first_loop"), "2 of 2")
        terminal.press("t")
        terminal.expect(r"last 5\.\d s", selected("second_loop"), absent="first_loop")
        terminal.press("t", "t")
        terminal.expect(r"all \d", "first_loop")
        terminal.press("r")
        terminal.expect(top_row("second_loop"), absent="first_loop")


@pytest.mark.parametrize("stop, resume", [("p", "p"), ("C-s", "C-q")])
def test_sampling_goes_on_behind_a_still_screen(tmp_path, spinner, stop, resume):
    def cpu_ms():
        return int(open(f"/proc/{spinner.pid}/schedstat").read().split()[0]) / 1e6

    with Terminal(tmp_path, f"{TOP} --span all -p {spinner.pid}") as terminal:
        terminal.expect(top_row("first_loop"))
        terminal.press(stop)
        terminal.expect("PAUSED" if stop == "p" else "ibs-top")
        began = cpu_ms()
        (tmp_path / "switch").touch()
        wait_until(lambda: cpu_ms() > began + 300, "the second loop to run")
        (tmp_path / "switch").unlink()
        assert "second_loop" not in terminal.text()
        terminal.press(resume)
        terminal.expect(r"% +\d{3,} .* second_loop", "none lost", absent="overflow")


def test_a_saved_profile_is_the_paused_screen_and_can_be_browsed(tmp_path, spinner, ibsprof):
    with Terminal(tmp_path, f"{TOP} --span all -p {spinner.pid}") as terminal:
        terminal.expect(top_row("first_loop"))
        (tmp_path / "switch").touch()
        terminal.expect(top_row("second_loop"))
        terminal.press("p")
        shown = counted(terminal.expect("PAUSED"))
        for outcome in ("Saved .* to kept.ibs", "Not saved: kept.ibs exists"):
            terminal.press("o")
            terminal.type("kept.ibs")
            terminal.press("Enter")
            terminal.expect(outcome)
    assert ibsprof.json("report -i kept.ibs")["samples"]["counted"] == shown

    with Terminal(tmp_path, f"{IBSPROF} top -i kept.ibs --sym '*_loop'") as terminal:
        terminal.expect(top_row("second_loop"), absent="Trend")
        terminal.press("I")
        terminal.expect(top_row("first_loop"))
        terminal.press("s", "Down", "Enter")
        terminal.expect("Samples▼", top_row("second_loop"))
        terminal.press(">")
        terminal.expect("Function▲", top_row("first_loop"))
        terminal.press("?")
        terminal.expect(r"Selected column: Function \(sym\)", "a binary and an address", "Quit")
        terminal.press("q", "/")
        terminal.type("SECO")
        terminal.expect(top_row("second_loop"), absent="first_loop")
        terminal.press("Enter", "Enter")
        terminal.expect(r"xor \$0x5")
        terminal.press("2")
        terminal.expect("These columns need IBS")
        terminal.press("q")
        terminal.expect_end()


def test_any_window_without_colour_in_the_c_locale_shows_names_as_text(tmp_path, spawn, spinner_program):
    process = spawn(spinner_program, "\033]2;é\a\033[31m", cwd=tmp_path)
    with Terminal(tmp_path, f"LC_ALL=C NO_COLOR=1 {TOP} -g -s comm -p {process.pid}") as terminal:
        title = terminal.ask("pane_title")
        name = re.escape(r"\x1b]2;?\x07\x1b[31m")
        assert terminal.expect(name, "q Quit").isascii()
        assert not re.search(r"\033\[(\d+;)*[34][0-8]", terminal.text("-e"))
        for width, height in ((1, 1), (200, 2), (3, 50), (20, 5), (41, 9), (300, 90)):
            terminal.resize(width, height)
            terminal.press("?", "End", "s", "End", "n", "q", "d", "End", "Left", "PPage")
        terminal.resize(120, 30)
        assert "q Quit" in terminal.expect(name, r"\A(.*\n){29}\? Help").splitlines()[-1]
        assert terminal.ask("pane_title") == title
        terminal.press("q")
        terminal.expect_end()


@pytest.mark.parametrize(
    "name, status", [("INT", 0), ("TERM", 0), ("HUP", 0), ("QUIT", 0), ("ABRT", 134)]
)
def test_a_signal_restores_the_terminal(tmp_path, name, status):
    with Terminal(tmp_path, f"prlimit --core=0 {TOP}") as terminal:
        terminal.expect("samples/s")
        if name == "TERM":
            terminal.press("C-s")
        terminal.signal(name)
        terminal.expect_end(status)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers' allocator ends the program itself")
def test_running_out_of_memory_restores_the_terminal_and_says_so(tmp_path):
    # Without spare room in the heap, the next allocations meet the limit.
    tunables = "GLIBC_TUNABLES=glibc.malloc.mmap_threshold=1024:glibc.malloc.top_pad=0"
    with Terminal(tmp_path, f"{tunables} {TOP}") as terminal:
        terminal.expect("samples/s")
        terminal.shell("prlimit --pid $(<pid) --data=1")
        assert "out of memory" in terminal.expect_end(1)


def test_ctrl_z_gives_the_terminal_back_until_fg(tmp_path):
    with Terminal(tmp_path, "PS1='prompt> ' HISTFILE= bash --norc -i") as terminal:
        terminal.press(TOP, "Enter")
        terminal.expect("samples/s")
        terminal.press("C-z")
        terminal.expect("Stopped", absent="samples/s")
        terminal.press("fg", "Enter")
        terminal.expect("samples/s", absent="Stopped")
        terminal.press("q")
        terminal.expect("Stopped", absent="samples/s")


def test_a_command_ends_the_screen_and_leaves_its_output_and_a_table(tmp_path):
    script = f"echo said; cat; {workload('inject')} spin=0.3; exit 3"
    with Terminal(tmp_path, f"{TOP} -- sh -c '{script}'", height=40) as terminal:
        assert re.search(r"^said\n(.*\n)+.* beta ", terminal.expect_end(3))
    with Terminal(tmp_path, f"{TOP} -- /no/such/program") as terminal:
        assert "cannot run /no/such/program" in terminal.expect_end(127)


def test_the_parting_table_says_that_ended_processes_lost_their_pids(tmp_path):
    # Nearly every sample is a row of its own, and the total is thinned at 8,192 rows.
    script = "for i in $(seq 4000); do /bin/true; done"
    with Terminal(tmp_path, f"{TOP} -c 100000 -s pid -- sh -c '{script}'", 120, 50) as terminal:
        assert "without their pids" in terminal.expect_end()


def test_held_output_is_trimmed_however_rarely_the_screen_is_drawn(tmp_path):
    script = "until [ -e go ]; do sleep 0.1; done; head -c 20M /dev/zero; touch done; sleep 600"
    with Terminal(tmp_path, f"{TOP} --interval 1h -- sh -c '{script}'") as terminal:
        terminal.expect("samples/s")
        (tmp_path / "go").touch()
        wait_until((tmp_path / "done").exists, "the output")
        held = Path(f"/proc/{int((tmp_path / 'pid').read_text())}/fd/1")
        assert held.stat().st_size == 20 << 20
        wait_until(lambda: held.stat().st_blocks * 512 <= 4 << 20, "the output to be trimmed")


def test_notices_can_be_read_whole(tmp_path):
    with Terminal(tmp_path, f"{TOP} --data") as terminal:
        terminal.expect(r"notices? \(n\)")
        terminal.press("n")
        terminal.expect("^  cpu-clock samples have no data addresses: those need IBS")


def test_without_a_terminal_it_prints_a_table_per_interval(ibsprof, spinner):
    text = ibsprof(f"top -e cpu-clock --interval 300ms --iterations 3 -p {spinner.pid}").stdout
    assert len(re.findall("^cpu-clock, ", text, re.M)) == 3
    assert "first_loop" in text and "\033" not in text


def test_json_lines_grow_under_span_all_and_end_with_the_command(ibsprof):
    arguments = "top -e cpu-clock --interval 0.1 --span all --format json --"
    lines = json_lines(ibsprof(arguments, workload("inject"), "spin=0.5"))
    counts = [line["samples"]["counted"] for line in lines]
    assert len(counts) > 1 and counts == sorted(counts)
    assert by(lines[-1], "sym")["beta"]["samples"] > 0


def test_a_batch_ends_on_a_signal_a_duration_or_a_closed_pipe(ibsprof):
    process = ibsprof.start("top -e cpu-clock --interval 0.1 --format json")
    assert process.popen.stdout.read1(1) == b"{"
    process.signal(signal.SIGTERM)
    assert process.wait().stdout.endswith("}\n")
    assert len(json_lines(ibsprof("top -e cpu-clock --interval 1h -d 0.2 --format json"))) == 1
    process = ibsprof.start("top -e cpu-clock --interval 0.1")
    process.popen.stdout.close()
    assert process.popen.wait(120) == 0


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--interval 1ms", "100ms"),
        ("--iterations 0", "--iterations"),
        ("--span week", "recent"),
        ("--format csv", "json"),
        ("-e cpu-clock -s mem", "needs IBS"),
    ],
)
def test_wrong_usage_names_the_cause(ibsprof, arguments, cause):
    assert cause in ibsprof(f"top {arguments}", status=2).stderr
