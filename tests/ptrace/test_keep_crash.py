"""`keep --trigger crash` with the ptrace sampler."""
import collections
import contextlib
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (PERFLET, build_program, info, need_program, perflet, run, script, symbols,
                     wait_until)
from keeping.kept import counter, folder, keeper, listed, snapshots
from keeping.kept import no_keeper_outlives_the_test  # noqa: F401
from needs import need_namespaces, needs_root
from ptrace.unnoticed import CALLS, TASKS, assert_no_difference
from recording.targets import LONG, as_nobody, ended, go, own_user, running_target

pytestmark = pytest.mark.sleeps

START = ["keep", "start", "app", "--sampler", "ptrace", "--trigger", "crash"]
CRASH, OTHERS = "signal:signal_deliver", "thread-at-crash"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
ALL_THREADS = {"main": 1, "spinner": 1, "sleeper": 1}
SEGV_MAPERR, BUS_ADRERR = 1, 2
SI_TKILL = -6


def program():
    return build_program("crashing_threads.c", "-pthread")


@contextlib.contextmanager
def ready(*words, **options):
    with ended(subprocess.Popen([str(word) for word in words], **PIPES, **options)) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def kept(*arguments):
    return ready(PERFLET, *START, "--foreground", "--", program(), *arguments)


def the_crash(path=None):
    """The crash's sample, and how many other threads were in each of the program's functions."""
    samples = script("--strict", path or folder("app") / "app.1.data")
    [crash] = [sample for sample in samples if sample["event"] == CRASH]
    others = [sample for sample in samples if sample["event"] == OTHERS]
    assert {"go_wrong", "go_wrong.cold"} & set(symbols(crash))
    assert {(sample["pid"], sample["stack_end"]) for sample in [crash, *others]} == {
        (crash["pid"], "complete")}
    assert len({sample["tid"] for sample in [crash, *others]}) == len(others) + 1
    return crash, collections.Counter(
        next(name for name in symbols(sample) if name in ALL_THREADS) for sample in others)


@pytest.mark.parametrize("how, number, code", [
    ("segv", signal.SIGSEGV, SEGV_MAPERR), ("abort", signal.SIGABRT, SI_TKILL),
    ("bus", signal.SIGBUS, BUS_ADRERR), ("blocked", signal.SIGSEGV, SEGV_MAPERR),
    ("again", signal.SIGSEGV, SEGV_MAPERR), ("seccomp", signal.SIGSYS, None),
    *[(int(number), number, SI_TKILL)
      for number in (signal.SIGFPE, signal.SIGILL, signal.SIGTRAP, signal.SIGSYS)]])
def test_fatal_signal_gives_one_snapshot_with_every_thread(how, number, code):
    with kept(how, "thread") as process:
        go(process)
        assert process.wait() == 128 + number
    crash, others = the_crash()
    assert crash["fields"]["sig"] == number and code in (None, crash["fields"]["code"])
    assert others == ALL_THREADS and snapshots("app") == ["app.1.data"]


@pytest.mark.parametrize("where", ["main", "leaderless", "exec"])
def test_crash_is_caught_in_any_thread(where):
    with kept("segv", where) as process:
        go(process)
        assert process.wait() == 128 + signal.SIGSEGV
    crash, others = the_crash()
    assert (crash["tid"] == crash["pid"]) == (where == "main")
    assert others == (ALL_THREADS if where == "exec" else {"spinner": 1, "sleeper": 1})


@pytest.mark.parametrize("where", ["child", "vfork"])
def test_crash_of_a_child_is_saved_while_the_event_goes_on(where):
    with kept("abort", where) as process:
        go(process)
        assert process.stdout.readline() == f"status {signal.SIGABRT:d}\n"
        wait_until(lambda: counter("app", "snapshots"))
        assert the_crash()[1] == ALL_THREADS and listed()["app"]["running"]
        go(process)
        assert process.wait() == 0


def test_stacks_of_more_threads_than_the_queue_holds_all_arrive():
    with kept("segv", "main", 400) as process:
        go(process)
        assert process.wait() == 128 + signal.SIGSEGV
    assert the_crash()[1] == {"spinner": 1, "sleeper": 400}


@pytest.mark.parametrize("how", ["handled", "ignored", "alone", int(signal.SIGWINCH)])
def test_signal_that_the_program_survives_is_no_crash(how):
    with kept(how, "thread") as process:
        go(process)
        assert process.stdout.readline() == "alive\n"
        assert {sample["event"] for sample in script("keep:app")} <= {"cpu-clock"}
        assert counter("app", "triggers") == 0
        go(process)
        assert process.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_being_told_to_end_is_no_crash(number):
    with kept(int(number), "thread") as process:
        go(process)
        assert process.wait() == 128 + number
    assert {sample["event"] for sample in script("keep:app")} <= {"cpu-clock"}


def allow_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)


def ending(place, *options):
    """The status of a crash, and the sizes of its core files, under a keeper with these options."""
    os.mkdir(place)
    with ready(program(), "segv", "thread", cwd=place, preexec_fn=allow_cores) as process:
        if options:
            perflet(*options, "-F", 4999, "-p", process.pid)
        go(process)
        status = os.waitpid(process.pid, 0)[1]
    return status, [core.stat().st_size for core in Path(place).iterdir()]


@pytest.mark.parametrize("options", [START, START[:-2]], ids=["attached", "only sampled"])
def test_status_and_core_dump_are_as_without_perflet(options):
    alone = ending("alone")
    assert ending("kept", *options) == alone and os.WTERMSIG(alone[0]) == signal.SIGSEGV
    wait_until(lambda: not listed()["app"]["running"])
    assert snapshots("app") == ["app.1.data"]
    assert options != START or the_crash()[1] == ALL_THREADS


def tracers(pid):
    return {line.split()[1] for task in Path(f"/proc/{pid}/task").iterdir()
            for line in (task / "status").read_text().splitlines() if line.startswith("TracerPid")}


def test_each_run_of_a_named_program_is_watched_and_nothing_else():
    name = f"c{os.getpid()}"
    shutil.copy(program(), name)
    with running_target() as bystander:
        perflet(*START, "--comm", name)
        for number in 1, 2:
            with ready(f"./{name}", "segv", "thread") as process:
                wait_until(lambda: "0" not in tracers(process.pid))
                go(process)
                assert process.wait() == -signal.SIGSEGV
            wait_until(lambda: counter("app", "snapshots") == number)
        assert tracers(bystander.pid) == {"0"}
    assert the_crash()[1] == ALL_THREADS


def test_first_process_of_a_container_dies_of_its_fault():
    unshare = need_namespaces("--pid", "--fork", "--kill-child", "--map-root-user")
    with ready(PERFLET, *START, "--foreground", "--", *unshare, program(), "segv",
               "main") as process:
        go(process)
        assert process.wait(30) == 128 + signal.SIGSEGV
    [first, *_] = [sample for sample in script("keep:app") if sample["event"] == CRASH]
    assert symbols(first)[0] == "go_wrong"


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_job_control_works_while_attached_and_outlasts_the_keeper(ending):
    with running_target(f"spin={LONG}") as process:
        perflet(*START, "-p", process.pid, "-F", 999)
        go(process)
        for _ in range(5):
            process.send_signal(signal.SIGSTOP)
            assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
            script("keep:app")
            before = counter("app", "samples")
            assert state(process.pid) in "Tt"
            process.send_signal(signal.SIGCONT)
            assert os.WIFCONTINUED(os.waitpid(process.pid, os.WCONTINUED)[1])
            wait_until(lambda: info("keep:app")["samples"] > before)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        os.kill(keeper("app"), ending)
        wait_until(lambda: tracers(process.pid) == {"0"} and state(process.pid) == "T")
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: state(process.pid) == "R")


@pytest.mark.parametrize("words, checks", [(["unnoticed_calls.c", "--noise", 1000, 20], CALLS),
                                           (["unnoticed_tasks.c", 50], TASKS)],
                         ids=["calls", "tasks"])
def test_program_does_not_notice_a_tracer_that_stays(words, checks):
    result = perflet(*START, "--foreground", "-F", 999, "--", build_program(words[0], "-pthread"),
                     *words[1:], status=None)
    assert_no_difference(result.stdout, checks, result.stderr)


@pytest.mark.parametrize("options", [["--scrub"], ["--off-cpu"], ["--fetch", "%sp"], ["--embed"],
                                     ["--call-graph", "dwarf,8192"], ["-e", "cpu-clock:u"]],
                         ids=str)
def test_crash_has_its_stacks_beside_other_options(options):
    perflet(*START, "--foreground", *options, "--", program(), "segv", "thread", input="\n",
            status=128 + signal.SIGSEGV)
    assert the_crash()[1] == ALL_THREADS


def test_script_of_many_programs_runs_as_ever():
    lines = "for i in $(seq 200); do echo $i | cat; done | wc -l; sh -c 'exit 7'"
    result = perflet(*START, "--foreground", "-F", 999, "--", "sh", "-c", lines, status=7)
    assert result.stdout == "200\n"


@needs_root
def test_user_without_tracepoints_gets_ptrace_unasked():
    with as_nobody(own_user()) as (drop, place):
        shutil.copy(program(), place)
        result = run(*drop, "./perflet", "keep", "start", "app", "--foreground", "--trigger",
                     "crash", "--", "./crashing_threads", "abort", "thread", input="\n", cwd=place,
                     env={"PERFLET_RUN_DIR": place / "run"}, status=128 + signal.SIGABRT)
        assert result.stderr.count("sampling with ptrace instead") == 1
        assert the_crash(place / "run/app/app.1.data")[1] == ALL_THREADS


@needs_root
def test_real_time_thread_is_outranked_or_else_let_go():
    with as_nobody(own_user()) as (drop, place):
        for words, attached in ([], True), (drop, False):
            with ready(need_program("chrt"), "-f", 5, *drop, place / "target", "say=ready",
                       "wait") as process:
                environment = {"PERFLET_RUN_DIR": place / str(attached)}
                run(*words, place / "perflet", *START, "-p", process.pid, env=environment)
                [tracer] = map(int, tracers(process.pid))
                rank = tracer and os.sched_getparam(tracer).sched_priority
                run(place / "perflet", "keep", "stop", "app", env=environment)
            assert rank == (6 if attached else 0)
