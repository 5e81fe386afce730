# SPDX-License-Identifier: GPL-2.0
"""Kernels with the IBS model, built once into a cache that all checkouts share."""

import fcntl
import functools
import hashlib
import os
import shutil

from .paths import CACHE, MODEL
from .process import run

BUILD_TIMEOUT = 3600
TOOLS = ("qemu-system-x86_64", "busybox", "cpio", "depmod", "xz", "gcc", "apt-get", "setpriv")
MODEL_SOURCES = ("fetch-kernel", "build", "init", "ibs_model.c", "job_server.c", "load_model.c")


def missing_tools():
    path = os.environ["PATH"] + ":/usr/sbin"
    return [tool for tool in TOOLS if not shutil.which(tool, path=path)]


def cached(folder, fill):
    """Calls fill(folder) unless someone has; a second caller waits for the first."""
    if not (folder / "complete").exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "complete").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                (folder / "complete").touch()
    return folder


def _made_by(name, sources, script, *arguments):
    key = hashlib.sha256(b"".join((MODEL / source).read_bytes() for source in sources)).hexdigest()
    return cached(
        CACHE / f"{name}-{key[:12]}",
        lambda folder: run(MODEL / script, *arguments, folder, timeout=BUILD_TIMEOUT),
    )


def newest_tree():
    """A Debian 13 tree with the newest kernel and perf."""
    return _made_by("newest", ("build-newest", "in-tree", *MODEL_SOURCES), "build-newest")


def kernel(series):
    return _made_by(f"kernel-{series}", ["fetch-kernel"], "fetch-kernel", series)


@functools.cache
def image(series):
    """The folder with vmlinuz and initrd."""
    if series == "newest":
        return newest_tree() / "opt/vm"
    return _made_by(f"model-{series}", MODEL_SOURCES, "build", kernel(series))
