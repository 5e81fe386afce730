# SPDX-License-Identifier: GPL-2.0
"""Runs QEMU and talks to the job server inside. A configuration boots once; then it is restored."""

import hashlib
import json
import shlex
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from . import images
from .paths import ROOT
from .process import TIMEOUT, run, wait_until

KERNELS = ("6.1", "6.12")

# family, model, IBS capabilities
CPUS = {
    "zen2": (0x17, 0x31, 0x3FF),
    "zen3": (0x19, 0x01, 0x3FF),
    "zen4": (0x19, 0x11, 0xBFF),
    "zen5": (0x1A, 0x02, 0x81BFF),
    "zen6": (0x1A, 0x50, 0x9FBFF),
}

QEMU = "qemu-system-x86_64"
MEMORY_MB = 1024
BOOT_TIMEOUT = 900


@dataclass(frozen=True, order=True)
class Config:
    kernel: str = "6.12"
    cpu: str = "zen4"
    cpus: int = 2
    parallel: bool = False
    nodes: int = 1

    def __str__(self):
        extras = {f"{self.cpus}cpus": self.cpus != 2, "parallel": self.parallel,
                  f"{self.nodes}nodes": self.nodes > 1}
        return "-".join([self.kernel, self.cpu, *(name for name in extras if extras[name])])


class MachineDied(Exception):
    """The guest has crashed or hung. The message ends with its console."""


def _hardware(config):
    """The options that a saved machine depends on."""
    family, model, caps = CPUS[config.cpu]
    image = images.image(config.kernel)
    options = shlex.split(f"""
        -nodefaults -display none -no-reboot -m {MEMORY_MB}M
        -smp {config.cpus},sockets={config.nodes}
        -cpu EPYC,family={family},model={model}
        -device virtio-serial-pci,max_ports=2 -device virtserialport,chardev=jobs,nr=1
        -append 'console=ttyS0 quiet panic=-1 oops=panic mitigations=off cryptomgr.notests
                 no_timer_check nowatchdog rcupdate.rcu_cpu_stall_suppress=1 ibs_caps={caps:#x}'
    """)
    options[-1] = " ".join(options[-1].split())
    options += ["-kernel", str(image / "vmlinuz"), "-initrd", str(image / "initrd")]
    for tag in ("usr", "etc", "checkout"):
        options += ["-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]
    for node in range(config.nodes if config.nodes > 1 else 0):
        options += ["-object", f"memory-backend-ram,id=ram{node},size={MEMORY_MB // config.nodes}M",
                    "-numa", f"node,nodeid={node},memdev=ram{node}",
                    "-numa", f"cpu,node-id={node},socket-id={node}"]
    return options


def _folders(config):
    tree = images.newest_tree() if config.kernel == "newest" else Path("/")
    options = []
    for tag, path in (("usr", tree / "usr"), ("etc", tree / "etc"), ("checkout", ROOT)):
        quoted = str(path).replace(",", ",,")
        options += ["-fsdev", f"local,id={tag},path={quoted},readonly=on,"
                    "security_model=none,multidevs=remap"]
    return options


class Machine:
    def __init__(self, config, threads, *options):
        self.log = tempfile.NamedTemporaryFile(prefix="ibsprof-console-", mode="ab")
        self.jobs, jobs = socket.socketpair()
        self.monitor, monitor = socket.socketpair()
        self.monitor.settimeout(BOOT_TIMEOUT)
        self.replies, self.answers = self.jobs.makefile("rb"), self.monitor.makefile("rb")
        with jobs, monitor:
            self.qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", QEMU, "-accel", f"tcg,thread={threads}",
                 "-chardev", f"socket,id=jobs,fd={jobs.fileno()}",
                 "-chardev", f"socket,id=monitor,fd={monitor.fileno()}",
                 "-mon", "monitor,mode=control",
                 "-chardev", f"file,id=console,path={self.log.name},append=on",
                 "-serial", "chardev:console",
                 *_folders(config), *_hardware(config), *options],
                stdin=subprocess.DEVNULL, stdout=self.log, stderr=self.log,
                pass_fds=(jobs.fileno(), monitor.fileno()),
            )

    @classmethod
    def start(cls, config):
        """A running machine whose job server is ready."""
        key = hashlib.sha256(repr((_hardware(config), run(QEMU, "--version").stdout)).encode())
        folder = images.image(config.kernel) / f"saved-{key.hexdigest()[:12]}"
        state = images.cached(folder, lambda folder: cls._boot_and_save(config, folder)) / "state"
        machine = cls(config, "multi" if config.parallel else "single",
                      "-incoming", f"exec:cat {shlex.quote(str(state))}")
        machine._ask("qmp_capabilities")
        wait_until(lambda: machine._ask("query-status")["status"] != "inmigrate", "the restore")
        machine._ask("cont")
        machine._exchange(f"{time.time():.0f} {ROOT}\n".encode(), BOOT_TIMEOUT)
        return machine

    @classmethod
    def _boot_and_save(cls, config, folder):
        machine = cls(config, "single")
        try:
            machine._ask("qmp_capabilities")
            machine._exchange(b"", BOOT_TIMEOUT)
            machine._ask("stop")
            machine._ask("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
            machine._ask("migrate", uri=f"exec:cat >{shlex.quote(str(folder / 'state'))}")
            wait_until(lambda: machine._ask("query-migrate")["status"] in ("completed", "failed"))
            assert machine._ask("query-migrate")["status"] == "completed", machine.console()
            # Quitting waits for the process that writes the file.
            machine.monitor.sendall(b'{"execute": "quit"}')
            machine.qemu.wait(TIMEOUT)
        finally:
            machine.stop()

    def _ask(self, command, **arguments):
        self.monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        for answer in map(json.loads, self.answers):
            if "error" in answer:
                raise self._died(answer["error"]["desc"])
            if "return" in answer:
                return answer["return"]
        raise self._died("QEMU has exited")

    def _exchange(self, message, timeout):
        self.jobs.settimeout(timeout)
        try:
            self.jobs.sendall(message)
            line = self.replies.readline()
        except OSError as error:
            raise self._died(f"the guest does not answer: {error}") from None
        if not line:
            raise self._died("the guest has stopped")
        return line

    def _died(self, why):
        self.qemu.kill()
        self.qemu.wait()
        return MachineDied(f"{why}\n--- console\n{self.console()[-12000:]}")

    def request(self, verb, job=0, number=0, payload=b"", timeout=0):
        """One request of job_server.c. Returns its result and its two strings."""
        message = f"{verb} {job} {number} {len(payload)}\n".encode() + payload
        result, first, second = map(int, self._exchange(message, timeout + TIMEOUT).split())
        return result, self.replies.read(first), self.replies.read(second)

    def alive(self):
        return self.qemu.poll() is None

    def console(self):
        lines = Path(self.log.name).read_text(errors="replace").splitlines()
        return "\n".join(line for line in lines if "TCG doesn't support" not in line)

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()
        for stream in (self.replies, self.answers, self.jobs, self.monitor, self.log):
            stream.close()
