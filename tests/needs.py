"""Skips a test that this machine cannot run. The machine decides that, and never perflet.

scripts/skips.py lists the reasons that `make test` accepts.
"""
import ctypes
import errno
import os
import platform
from pathlib import Path

import pytest

from combination_runs import X86_COMPILER, runs_x86_programs
from harness import need_program, run

UNITS = Path("/sys/bus/event_source/devices")
NEEDS_ROOT = "it needs root"
BPF_CALLS = {"x86_64": 321, "aarch64": 280, "riscv64": 280}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason=NEEDS_ROOT)
needs_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs x86_64")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")


def need_root():
    if os.geteuid() != 0:
        pytest.skip(NEEDS_ROOT)


def need_x86_64():
    if platform.machine() != "x86_64":
        pytest.skip("it needs x86_64")


def need_of_kernel(what, present):
    if not present:
        pytest.skip(f"the kernel offers no {what}")


def need_tracepoints():
    need_root()
    need_of_kernel("tracepoints", (UNITS / "tracepoint").exists())


def need_uprobes():
    need_root()
    need_of_kernel("uprobes", (UNITS / "uprobe").exists())


def need_bpf():
    """A kernel that lets us call bpf() finds fault with a command that it does not know."""
    need_root()
    ctypes.CDLL(None, use_errno=True).syscall(BPF_CALLS[platform.machine()], 9999, None, 0)
    need_of_kernel("eBPF", ctypes.get_errno() == errno.EINVAL)


def need_namespaces(*options):
    """Gives the words that run a command under `unshare` with these options."""
    words = (need_program("unshare"), *options)
    need_of_kernel("such namespaces", run(*words, "true", status=None).returncode == 0)
    return words


def need_x86_programs():
    need_x86_64()
    need_program(X86_COMPILER)
    need_of_kernel("32-bit x86 programs", runs_x86_programs())
