"""The ptrace sampler, where the kernel has no perf events and where it denies them to a user.

test_stacks.py checks its stacks on every architecture, and on the oldest kernel.
"""
import shlex
from dataclasses import dataclass

import pytest

from guests.known_chain import Variant
from guests.support import (STEADY_CLOCK, boot, cross_program, glibc_files, make_sysroot,
                            minimal_build)
from harness import info, script, symbols
from ptrace.sampled import billed, weights
from unwinding.chains import FAMILY, KNOWN_CHAIN

PHASE_MILLISECONDS = 400  # some ten samples, as the CPU bound holds an emulated machine to 25 Hz
UNBOUND = "-F 99"  # the default rate, but asking for it turns that bound off

# Process 1 leaves the jobs to a child. A line on /wake makes it spin for as long as /busy exists.
INIT = """#!/bin/sh
/bin/busybox mount -t devtmpfs devtmpfs /dev
/bin/busybox mkfifo /wake
/sbin/agent &
while :; do
    read -r _ </wake
    while [ -e /busy ]; do :; done
done
"""


@pytest.fixture(scope="module", params=["x86_64", "arm"])
def router(request):
    """It has one CPU: under the steady clock, several would be billed for each other's turns."""
    with boot(request.param, kernel="without-perf", initramfs={"/first": INIT},
              append="rdinit=/first", qemu=STEADY_CLOCK) as guest:
        yield guest


@pytest.fixture(scope="module")
def debian():
    with boot("x86_64", qemu=STEADY_CLOCK) as guest:
        assert guest.run("cat /proc/sys/kernel/perf_event_paranoid").stdout == "3\n"
        yield guest


@dataclass
class Recorded:
    stdout: str
    stderr: str
    samples: list

    def named(self, comm):
        return [sample for sample in self.samples if sample["comm"] == comm]


def record(guest, line, files, folder):
    """Runs a shell line that writes perflet.data, which the ptrace sampler must have made."""
    result = guest.run(f"rm -f perflet.data*; {line}", put=files, get=["perflet.data"])
    path = folder / "perflet.data"
    path.write_bytes(result.files["/out/perflet.data"])
    assert info(path)["sampler"] == "ptrace"
    samples = script("--no-inline", "--sysroot", make_sysroot(folder, files), path)
    return Recorded(result.stdout, result.stderr, samples)


def program(guest, name):
    return {f"/bin/{name}": cross_program(guest.machine.arch, f"{name}.c")}


def as_user(line, yama_scope=0):
    return (f"echo {yama_scope} >/proc/sys/kernel/yama/ptrace_scope && "
            f"su user -c {shlex.quote(line)}")


def check_known_chain(guest, folder, cause, recorder="perflet", wrap=str):
    variant = Variant(guest.machine.arch, "glibc")
    recorded = record(guest, wrap(f"{recorder} record -- {variant.name} {PHASE_MILLISECONDS}"),
                      variant.files(), folder)
    KNOWN_CHAIN.check(recorded.samples)
    notice, = (line for line in recorded.stderr.splitlines() if "ptrace" in line)
    assert cause in notice and "without kernel stacks" in notice


def test_kernel_lacks_what_a_routers_lacks(router):
    absent = ["/proc/sys/kernel/perf_event_paranoid", "/sys/bus/event_source",
              "/sys/kernel/tracing", "/proc/1/schedstat", "/proc/1/task/1/children"]
    listing = router.run(f"ls -d /proc/1/stat {' '.join(absent)}", check=False)
    assert listing.stdout == "/proc/1/stat\n"


def test_plain_record_gives_right_stacks_and_says_what_is_lost(router, tmp_path):
    """On arm, with the minimal build."""
    recorder = "perflet"
    if router.machine.arch == "arm":
        recorder = "minimal"
        router.put({"/bin/minimal": minimal_build("arm", "none", tmp_path / "minimal")})
    check_known_chain(router, tmp_path, "CONFIG_PERF_EVENTS", recorder)


@pytest.mark.parametrize("shape", ["threads", "bursts"])
def test_threads_have_the_shares_that_the_kernel_billed(router, shape, tmp_path):
    """Two threads at 3:1, and bursts in step with a timer beside a busy thread."""
    recorded = record(router, f"perflet record {UNBOUND} -- known_shares {shape} 1500",
                      program(router, "known_shares"), tmp_path)
    first, second = billed(recorded.stdout)
    total = sum(sample["period"] for sample in recorded.samples)
    other = [sample for sample in recorded.samples if sample["tid"] != sample["pid"]]
    assert sum(sample["period"] for sample in other) / total == pytest.approx(
        second / (first + second), abs=0.04)
    assert total == pytest.approx(first + second, rel=0.08)
    assert weights(other)[1] / total == pytest.approx(second / (first + second), abs=0.07)


def test_whole_system_has_busy_processes_and_brief_ones_by_name(router, tmp_path):
    brief = [f"brief{number}" for number in range(4)]
    line = f"""
        mkfifo go ended
        pinned_loop one 0 600000 & one=$!
        pinned_loop two 0 600000 & two=$!
        (read -r _ <go; for name in {' '.join(brief)}; do pinned_loop $name 0 100; done
         echo >ended) &
        perflet record -a {UNBOUND} -- sh -c 'echo >go; read -r _ <ended'
        status=$?; kill $one $two; exit $status"""
    recorded = record(router, line, program(router, "pinned_loop"), tmp_path)
    for name in "one", "two", *brief:
        stacks = list(map(symbols, recorded.named(name)))
        assert stacks and all("main" in stack for stack in stacks), (name, stacks)
    assert ["spin", "main"] in [symbols(sample)[:2] for sample in recorded.named("one")]


def test_rate_that_is_too_high_for_the_machine_leaves_the_program_a_share(router, tmp_path):
    """The tracer outranks the program on their one CPU, and the recorder needs a share too."""
    recorded = record(router, "perflet record -F 4999 -- known_shares first 100",
                      program(router, "known_shares"), tmp_path)
    elapsed = recorded.samples[-1]["time"] - recorded.samples[0]["time"]
    assert sum(billed(recorded.stdout)) / elapsed > 0.25


def test_process_1_is_sampled_and_goes_on(router, tmp_path):
    line = "touch /busy; echo >/wake; perflet record -p 1 -- sleep 0.5; rm /busy"
    samples = record(router, line, {}, tmp_path).samples
    assert len(samples) >= 5
    assert {(sample["pid"], sample["comm"]) for sample in samples} == {(1, "first")}
    assert {sample["stack"][0]["module"] for sample in samples} <= {"/bin/busybox", "[vdso]"}


def test_real_time_thread_is_sampled(router, tmp_path):
    recorded = record(router, "perflet record -- pinned_loop urgent 0 400 fifo",
                      program(router, "pinned_loop"), tmp_path)
    stacks = list(map(symbols, recorded.named("urgent")))
    assert len(stacks) >= 15 and all("main" in stack for stack in stacks)


@pytest.mark.parametrize("words", ["record -e sched:sched_switch", "record -e page-faults",
                                   "record --syscalls", "stat"])
def test_what_needs_perf_events_is_refused_with_the_kernel_option(router, words):
    result = router.run(f"perflet {words} -- echo ran", check=False)
    assert (result.status, result.stdout) == (125, "")
    assert "CONFIG_PERF_EVENTS" in result.stderr


def test_user_whom_debian_denies_perf_events_gets_right_stacks(debian, tmp_path):
    check_known_chain(debian, tmp_path, "perf_event_paranoid", wrap=as_user)


def test_command_and_its_children_are_recorded_under_yama_scope_1(debian, tmp_path):
    files = {"/bin/family": cross_program("x86_64", FAMILY.source, libc="glibc"),
             "/lib/library.so": cross_program("x86_64", "chains/library.c", "-shared", "-fPIC",
                                              libc="glibc"), **glibc_files("x86_64")}
    line = as_user(f"perflet record {UNBOUND} -- /bin/family 120 /lib/library.so", 1)
    FAMILY.check(record(debian, line, files, tmp_path).samples)


def check_yama_refusal(result, scope):
    assert (result.status, result.stdout) == (125, "")
    cause, remedy, *_ = result.stderr.splitlines()
    assert f"ptrace_scope is {scope}" in cause and remedy.strip()


def test_running_process_is_refused_under_yama_scope_1(debian):
    line = "sleep 600 & perflet record -p $! -- echo ran; status=$?; kill $!; exit $status"
    check_yama_refusal(debian.run("rm -f perflet.data*;" + as_user(line, 1), check=False), 1)


@pytest.mark.parametrize("scope", [2, 3])
def test_command_is_refused_under_higher_yama_scopes(scope):
    with boot("x86_64") as guest:  # scope 3 lasts until the next boot
        check_yama_refusal(guest.run(as_user("perflet record -- echo ran", scope), check=False),
                           scope)


@pytest.mark.parametrize("scope", [0, 1])
@pytest.mark.parametrize("command", ["effective_user", "sh -c 'effective_user; true'"],
                         ids=["command", "child"])
def test_set_user_id_program_keeps_its_privilege_and_gets_a_message(debian, scope, command):
    result = debian.run("rm -f perflet.data*; chmod 4755 /bin/effective_user;"
                        + as_user(f"perflet record -- {command}", scope),
                        put=program(debian, "effective_user"))
    assert result.stdout == "0\n"
    message, = (line for line in result.stderr.splitlines() if "set-user-ID" in line)
    assert "effective_user" in message
