"""The ptrace sampler's stacks and weights, against programs with known answers."""
import errno
import re
import shutil
import subprocess

import pytest

from harness import build_program, info, perflet, script, symbols
from needs import X86_COMPILER, need_x86_programs
from ptrace.sampled import (OFTEN, PTRACE, billed, known_shares, record_shape, weights,
                            without_perf)
from recording.targets import ended, go, in_chain, target
from unwinding.chains import KNOWN_CHAIN


@pytest.mark.parametrize("number, cause", [(errno.ENOSYS, "CONFIG_PERF_EVENTS"),
                                           (errno.EPERM, "seccomp"), (errno.EACCES, "seccomp")])
def test_plain_record_falls_back_and_says_so_in_one_line(number, cause):
    result = without_perf("record", "--", target(), "spin=600", "exit=7", number=number, status=7)
    notice, _summary = result.stderr.splitlines()
    assert cause in notice and re.search("ptrace.*without kernel stacks", notice)
    assert info()["sampler"] == "ptrace"
    samples = script()
    assert len(in_chain(samples)) >= 0.9 * len(samples)
    # 99 Hz, not 999.
    assert 20 <= len(samples) <= 200


def test_perf_events_are_preferred_and_can_be_insisted_on():
    assert "ptrace" not in perflet("record", "--", target(), "spin=50").stderr
    assert info()["sampler"] == "perf"
    result = without_perf("record", "--sampler", "perf", "--", "touch", "ran", status=125)
    assert "CONFIG_PERF_EVENTS" in result.stderr and "ptrace" not in result.stderr
    assert "choose auto, perf or ptrace" in perflet("record", "--sampler", "strace", "-a",
                                                    status=2).stderr


def test_a_filter_that_forbids_both_is_named():
    result = without_perf("record", "--", "echo", "ran", number=errno.EPERM,
                          calls="perf_event_open,ptrace", status=125)
    assert "cannot use ptrace" in result.stderr and "SYS_PTRACE" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("bits", [64, 32])
def test_known_chains_under_a_seccomp_filter(bits):
    if bits == 32:
        need_x86_programs()
    program = build_program(KNOWN_CHAIN.source, *["-static"] * (bits == 32),
                            compiler=X86_COMPILER if bits == 32 else "gcc")
    without_perf("record", "--", program, 250)
    KNOWN_CHAIN.check(script("--no-inline"))


@pytest.mark.sanitize
def test_two_threads_that_use_the_cpu_three_to_one():
    samples, (heavy, light) = record_shape("threads", 1600)
    assert heavy / light == pytest.approx(3, abs=0.05)
    lighter = sum(sample["period"] for sample in samples if sample["comm"] == "lighter")
    total = sum(sample["period"] for sample in samples)
    # The lighter thread is billed for its sleeps and wake-ups too.
    assert 0.24 <= lighter / total <= 0.28
    assert total == pytest.approx(heavy + light, rel=0.06)


@pytest.mark.parametrize("shape", ["bursts", "timer 100", "timer 999", "calls", "long_calls",
                                   "faults"])
def test_shares_are_those_that_the_kernel_billed(shape):
    """Some 1,500 samples give a deviation of 1.5 points at most."""
    name, *arguments = shape.split()
    samples, (first, second) = record_shape(name, 1500, *arguments)
    under_first, under_second, elsewhere = weights(samples)
    share = under_second / (under_first + under_second)
    assert share == pytest.approx(second / (first + second), abs=0.07)
    assert under_first + under_second + elsewhere == pytest.approx(first + second, rel=0.15)
    assert elsewhere < 0.15 * (first + second)


def test_time_in_the_kernel_is_charged_to_the_call():
    samples, _ = record_shape("calls", 400)
    in_second = [sample for sample in samples if "second" in symbols(sample)]
    in_read = [sample for sample in in_second if "read" in symbols(sample)[0]]
    assert len(in_read) >= 0.9 * len(in_second) > 20
    assert not any(frame.get("kernel") for sample in samples for frame in sample["stack"])


def test_user_modifier_leaves_calls_out():
    samples, (first, second) = record_shape("calls", 600, options=(*OFTEN, "-e", "cpu-clock:u"))
    under_first, under_second, _ = weights(samples)
    assert under_first == pytest.approx(first, rel=0.25) and under_second < 0.1 * second


def libraries():
    return [build_program("swapped_library.c", "-shared", "-fPIC", f"-DNAME={name}",
                          name=f"lib{name}.so") for name in ("first", "second")]


@pytest.mark.parametrize("calls", ["1 1", "20 20", "400 400", "40 4"])
def test_libraries_that_take_turns_at_one_address_keep_their_names(calls):
    samples, _ = record_shape("libraries", 800, *libraries(), *calls.split())
    found = [names for names in map(symbols, samples) if re.fullmatch(r"\w+_\d\d", names[0] or "")]
    # The functions of each library are called under the function of its name.
    for library in ("first", "second"):
        ours = [names for names in found if names[0].startswith(library)]
        assert len(ours) >= 20 and all(library in names for names in ours)
    assert all(sample["stack"][0].get("module") for sample in samples)


def test_process_with_more_mappings_than_the_queue_holds():
    host = build_program("swapping_host.c")
    with ended(subprocess.Popen([host, *libraries(), "1500", "point"], text=True,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE)) as process:
        process.stdout.readline()
        go(process)
        perflet("record", *PTRACE, "-F", "99", "-p", process.pid, "--duration", "2")
    # Until its mappings are all known, its time goes to samples that have no stack.
    samples = [sample for sample in script() if sample["stack_end"] != "no_registers"]
    assert len(samples) >= 5 and all(sample["stack_end"] == "complete" for sample in samples)


def test_exec_from_a_thread_changes_names_and_counts_no_time_twice():
    other = shutil.copy(known_shares(), "other")
    samples, (first, second) = record_shape("exec", 300, "./other", "second", 300)
    assert weights(samples)[:2] == pytest.approx([first, second], rel=0.15)
    for sample in samples:
        if "second" in symbols(sample):
            module = sample["stack"][symbols(sample).index("second")]["module"]
            assert sample["comm"] == other and module.endswith("/other")


def test_short_lived_children_get_their_names_and_their_share():
    """Each lives for a third of a period, so a third of them are found."""
    shutil.copy(known_shares(), "brief")
    loop = f"{known_shares()} first 900; for i in $(seq 300); do ./brief second 3; done"
    first, second = billed(perflet("record", *PTRACE, "--", "sh", "-c", loop).stdout)
    samples = script("--no-inline")
    brief = [sample for sample in samples if sample["comm"] == "brief"]
    assert all(sample["comm"] == "brief" for sample in samples if "second" in symbols(sample))
    assert all(sample["stack"][0].get("module") for sample in brief)
    assert weights(samples)[0] == pytest.approx(first, rel=0.1)
    assert weights(brief)[1] == pytest.approx(second, rel=0.45)


def test_one_of_500_idle_threads_is_found_when_it_wakes():
    samples, (_, second) = record_shape("idle", 400, 500, options=PTRACE)
    assert weights(samples)[1] == pytest.approx(second, rel=0.2)
    assert info()["lost"] == 0


def test_cpu_bound_lowers_the_rate_and_keeps_the_total():
    options = (*PTRACE, "-F", "4999", "--max-cpu", "0.5")
    result = perflet("record", *options, "--", known_shares(), "first", 2000)
    assert "sampling less often" in result.stderr
    samples = script("--no-inline")
    late = samples[-20:]
    assert sum(sample["period"] for sample in late) / len(late) > 1e6
    assert sum(weights(samples)) == pytest.approx(billed(result.stdout)[0], rel=0.15)


def test_rate_has_a_ceiling_and_a_period_can_be_given():
    assert "4999 Hz" in perflet("record", *PTRACE, "-F", "max", "--", target(), "spin=50").stderr
    samples, _ = record_shape("first", 400, options=(*PTRACE, "-c", "2000000"))
    assert 80 <= len(samples) <= 600


def test_least_memory_still_gives_whole_stacks():
    refusal = perflet("record", *PTRACE, "--memory", "1M", "--", "true", status=2).stderr
    least = re.search(r"at least (\d+) KiB", refusal)[1]
    perflet("record", *PTRACE, "--memory", f"{least}K", "--", target(), "spin=400")
    samples = script()
    assert len(in_chain(samples)) >= 0.9 * len(samples) > 10
