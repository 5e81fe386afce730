# SPDX-License-Identifier: GPL-2.0
"""A terminal to type into and look at: a tmux server of its own, on the host or in a guest."""

import re
import shlex
import time

from .process import run, wait_until

# Shows the command's pid and status, and whether the terminal's modes are as they were.
WRAPPER = """before=$(stty -g); trap : INT
bash -c 'echo $$ >pid; exec "$@"' - env {command}; status=$?
[ "$(stty -g)" = "$before" ] && modes=restored || modes=changed
echo "status $status, modes $modes"; exec sleep 600"""


class Terminal:
    """Runs a shell command line in a window. Use it in a with statement."""

    def __init__(self, folder, command, width=80, height=24, guest=None):
        self.folder, self.guest = folder, guest
        script = WRAPPER.format(command=f"LC_ALL=C.UTF-8 TERM=screen-256color {command}")
        size = ["-x", width, "-y", height]
        self.tmux("-f", "/dev/null", "new-session", "-d", *size, "bash", "-c", script)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.tmux("kill-server")

    def shell(self, script):
        script = f"cd {shlex.quote(str(self.folder))} && {script}"
        return (self.guest.run(script) if self.guest else run("bash -c", script)).stdout

    def tmux(self, *words):
        return self.shell(shlex.join(["tmux", "-u", "-S", "./tmux.socket", *map(str, words)]))

    def ask(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def signal(self, name):
        self.shell(f"kill -{name} $(<pid)")

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def expect(self, *patterns, absent=None, timeout=120):
        """Waits until the window matches every pattern, and not the absent one. Returns its text."""
        __tracebackhide__ = True
        seen = ""

        def matches():
            nonlocal seen
            if self.guest:
                time.sleep(0.5)  # each look costs an emulated guest dearly
            seen = self.text()
            unwanted = absent and re.search(absent, seen, re.M)
            return not unwanted and all(re.search(each, seen, re.M) for each in patterns)

        try:
            wait_until(matches, timeout=timeout)
        except AssertionError:
            raise AssertionError(f"expected {patterns} without {absent} in:\n{seen}") from None
        return seen

    def expect_end(self, status=0):
        """The command has ended, and left the terminal as it found it."""
        __tracebackhide__ = True
        text = self.expect(r"status \d+, modes")
        assert f"status {status}, modes restored" in text and "Sanitizer" not in text, text
        state = self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}")
        assert state.strip() == "010"
        return text
