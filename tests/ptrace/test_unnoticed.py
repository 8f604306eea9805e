"""A program that the ptrace sampler stops does not notice, whatever becomes of the recorder."""
import contextlib
import fcntl
import os
import random
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import build_program, perflet, run, script, start_perflet, symbols, wait_until
from needs import X86_COMPILER, need_x86_programs
from ptrace.unnoticed import CALLS, TASKS, assert_no_difference, differences

pytestmark = pytest.mark.sleeps

RECORD = ["record", "--sampler", "ptrace", "-F", 999]
CUT = ["epoll_wait", "sigtimedwait", "semtimedop", "recv_timeout", "write_pipe", "writev_tcp",
       "sendmsg", "recv_all", "getrandom"]


def calls_program():
    return build_program("unnoticed_calls.c")


def was_sampled():
    return any("work" in symbols(sample) for sample in script())


def processes_with(word):
    """A tracer has its recorder's command line, and a zombie has none."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [int(path.parent.name)] * (str(word).encode() in path.read_bytes())
    return found


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def wait_for_progress(pid):
    before = cpu_ticks(pid)
    wait_until(lambda: cpu_ticks(pid) > before + 5)


@contextlib.contextmanager
def checking(checks):
    """The program, going through these checks until the block ends."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([calls_program(), "0", *checks], text=True, **pipes) as process:
        try:
            yield process
            output, errors = process.communicate("", timeout=120)
        finally:
            process.kill()
    assert_no_difference(output, checks, errors)
    assert process.returncode == 0


def test_program_notices_a_tracer_that_repairs_nothing():
    unnoticed = set(CUT)

    def all_are_noticed():
        result = run(build_program("careless_tracer.c"), calls_program(), 20, *unnoticed,
                     status=None)
        unnoticed.difference_update(
            name for name, count in differences(result.stdout).items() if count)
        return not unnoticed

    wait_until(all_are_noticed, timeout=120)


@pytest.mark.parametrize("noise", [[], ["--noise", 1000]], ids=["quiet", "ignored signals"])
def test_no_call_fails_or_returns_short(noise):
    result = perflet(*RECORD, "--", calls_program(), *noise, 80, status=None)
    assert_no_difference(result.stdout, CALLS, result.stderr)
    assert result.returncode == 0
    assert was_sampled()


def test_no_call_of_a_32_bit_program_fails_or_returns_short():
    """Its C library calls through the vDSO, socketcall() and ipc()."""
    need_x86_programs()
    program = build_program("unnoticed_calls.c", "-static", compiler=X86_COMPILER)
    result = perflet(*RECORD, "--", program, 50, status=None)
    assert_no_difference(result.stdout, CALLS, result.stderr)
    assert was_sampled()


def test_exits_job_control_and_execs_are_as_ever():
    result = perflet(*RECORD, "--", build_program("unnoticed_tasks.c", "-pthread"), 100,
                     status=None)
    assert_no_difference(result.stdout, TASKS, result.stderr)
    assert was_sampled()


@pytest.mark.parametrize("source, checks, words", [
    ("unnoticed_calls.c", CALLS, ["--noise", 1000, 20]),
    ("unnoticed_tasks.c", TASKS, [50]),
], ids=["calls", "tasks"])
def test_nothing_differs_while_the_tracer_stays_attached(source, checks, words):
    result = perflet("keep", "start", "app", *RECORD[1:], "--trigger", "crash", "--foreground",
                     "--", build_program(source, "-pthread"), *words, status=None)
    assert_no_difference(result.stdout, checks, result.stderr)


def test_ignored_signal_spares_the_threads_beside_the_sampled_one():
    """One in some thousands gets through: see docs/without-perf.md."""
    result = perflet(*RECORD, "--", build_program("bystander.c", "-pthread"))
    signals, failures, tracer_of_third = map(int, result.stdout.split())
    assert failures < signals / 100
    assert tracer_of_third == 0
    assert was_sampled()


def test_200_kills_of_the_recorder_leave_the_program_running(tmp_path):
    output = tmp_path / "killed.data"
    moments = random.Random(20)
    with checking(CALLS) as process:
        for number in range(200):
            output.unlink(missing_ok=True)
            with start_perflet(*RECORD, "-p", process.pid, "-o", output,
                               start_new_session=True) as recorder:
                if number % 4:
                    wait_until(output.exists)
                time.sleep(moments.uniform(0, 0.02))
                (os.killpg if number % 2 else os.kill)(recorder.pid, signal.SIGKILL)
            assert recorder.returncode == -signal.SIGKILL
        wait_until(lambda: not processes_with(output))
        assert "\nTracerPid:\t0\n" in Path(f"/proc/{process.pid}/status").read_text()
        wait_for_progress(process.pid)


@pytest.mark.parametrize("with_tracer", [False, True], ids=["recorder", "tracer too"])
def test_stopped_recorder_holds_no_thread(tmp_path, with_tracer):
    output = tmp_path / "perflet.data"
    with checking(CUT) as process:
        with start_perflet(*RECORD, "-p", process.pid, "-o", output) as recorder:
            try:
                wait_until(lambda: output.exists() and len(processes_with(output)) == 2)
                for _ in range(3):
                    for pid in processes_with(output) if with_tracer else [recorder.pid]:
                        os.kill(pid, signal.SIGSTOP)
                    wait_for_progress(process.pid)
                    recorder.send_signal(signal.SIGCONT)
                wait_until(was_sampled)
            finally:
                recorder.send_signal(signal.SIGCONT)
                recorder.send_signal(signal.SIGINT)
            assert recorder.wait(timeout=60) == 0
        wait_until(lambda: not processes_with(output))
    assert was_sampled()


def test_output_that_nobody_reads_holds_no_thread():
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 8192) // 2))
    with checking(CUT) as process:
        with start_perflet(*RECORD, "--stack-data", "-p", process.pid, "-o", "-",
                           stdout=writer) as recorder:
            try:
                wait_until(lambda: not select.select([], [writer], [], 0)[1])
                for _ in range(5):
                    wait_for_progress(process.pid)
                assert recorder.poll() is None
            finally:
                recorder.kill()
    os.close(reader)
    os.close(writer)
