# SPDX-License-Identifier: GPL-2.0
"""Runs commands on the host, and holds the result of one from the host or a guest."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass

# Only a hang should reach this, however busy the machine is.
TIMEOUT = 240


@dataclass(repr=False)
class Result:
    command: str
    status: int  # as a shell gives it: 128 + N after signal N
    raw_stdout: bytes
    raw_stderr: bytes

    @property
    def stdout(self):
        return self.raw_stdout.decode(errors="surrogateescape")

    @property
    def stderr(self):
        return self.raw_stderr.decode(errors="surrogateescape")

    def __repr__(self):
        out, err = (
            raw[-6000:].decode(errors="replace") for raw in (self.raw_stdout, self.raw_stderr)
        )
        return f"$ {self.command}\nstatus {self.status}\n--- stdout\n{out}\n--- stderr\n{err}"

    def expect(self, status):
        """Fails unless the status is that one (None: any) and no sanitizer has complained."""
        __tracebackhide__ = True
        complaint = b"Sanitizer: " in self.raw_stderr or b": runtime error: " in self.raw_stderr
        if complaint or status not in (None, self.status):
            raise AssertionError(f"expected status {status} and no sanitizer report:\n{self!r}")
        return self

    def json(self):
        """Standard output as strict JSON: valid UTF-8, and no NaN or Infinity."""

        def refuse(constant):
            raise ValueError(constant)

        try:
            return json.loads(self.raw_stdout.decode(), parse_constant=refuse)
        except ValueError as error:
            raise AssertionError(f"not JSON ({error}):\n{self!r}") from None


def words(*arguments):
    """Splits the first argument as a shell would; each later one is a single word."""
    first, *rest = arguments or [""]
    return (shlex.split(first) if isinstance(first, str) else [str(first)]) + [str(a) for a in rest]


def with_json_format(argv):
    """Adds --format json to ibsprof's arguments, before the COMMAND if there is one."""
    end = argv.index("--") if "--" in argv else len(argv)
    return [*argv[:end], "--format", "json", *argv[end:]]


class Process:
    """A command on the host, in a process group of its own. env adds to the environment."""

    def __init__(self, argv, env=None, **options):
        argv = [str(word) for word in argv]
        self.command = shlex.join(argv)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.popen = subprocess.Popen(
            argv, env={**os.environ, **(env or {})}, start_new_session=True, **{**pipes, **options}
        )
        self.pid = self.popen.pid

    def running(self):
        return self.popen.poll() is None

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, status=0, timeout=TIMEOUT, input=None):
        __tracebackhide__ = True
        try:
            out, err = self.popen.communicate(input, timeout)
        except subprocess.TimeoutExpired as expired:
            self.kill()
            result = Result(self.command, 137, expired.stdout or b"", expired.stderr or b"")
            raise AssertionError(f"still running after {timeout} s:\n{result!r}") from None
        code = self.popen.returncode
        return Result(
            self.command, code if code >= 0 else 128 - code, out or b"", err or b""
        ).expect(status)

    def interrupt(self, status=0):
        """Ctrl-C: signals the whole group, then waits."""
        os.killpg(self.pid, signal.SIGINT)
        return self.wait(status)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.wait()


def run(*command, status=0, timeout=TIMEOUT, input=None, **options):
    """Runs a command on the host, without a shell, and checks its status (None: any)."""
    __tracebackhide__ = True
    if input is not None:
        options["stdin"] = subprocess.PIPE
        input = input.encode() if isinstance(input, str) else input
    argv = command[0] if isinstance(command[0], list) else words(*command)
    return Process(argv, **options).wait(status, timeout, input)


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    """Polls until condition() is true, and returns its value."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}")
        time.sleep(0.05)
    return value
