"""What the ptrace sampler follows, and what it says of those that it may not."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from guests.support import device_build
from harness import info, need_program, perflet, run, script, start_perflet, wait_until
from needs import need_root, need_x86_programs
from ptrace.sampled import OFTEN, PTRACE, known_shares, record_shape, tracer_of, weights
from recording.targets import (LONG, as_nobody, attached, ended, go, holds_samples, in_chain,
                               own_user, running_target, target)


def status_of(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{key}:"))


def finish(recorder):
    errors = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0, errors
    return errors


def test_running_process_is_sampled_until_it_exits():
    with running_target("spin=400") as process, attached(process, *OFTEN) as recorder:
        go(process)
        finish(recorder)
    samples = script()
    assert len(in_chain(samples)) >= 0.9 * len(samples) > 50
    assert info()["end_reason"] == "the target exited"


def test_time_from_before_attaching_is_not_counted():
    with ended(subprocess.Popen([target(), "spin=500", "say=ready", "wait", "spin=200"], text=True,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE)) as process:
        process.stdout.readline()
        with attached(process, *OFTEN) as recorder:
            go(process)
            finish(recorder)
    assert 170e6 < sum(sample["period"] for sample in script()) < 400e6


@pytest.mark.parametrize("inherit", [True, False])
def test_children_of_a_running_process(inherit):
    line = f"read go; {known_shares()} second 200; exec {known_shares()} first 200"
    with ended(subprocess.Popen(["sh", "-c", line], text=True, stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE)) as process, \
            attached(process, *OFTEN, *["-i"] * (not inherit)) as recorder:
        go(process)
        finish(recorder)
    assert weights(script())[:2] == pytest.approx([200e6, 200e6 * inherit], rel=0.2)


def test_one_thread():
    with ended(subprocess.Popen([known_shares(), "threads", LONG])) as process:
        tid, = wait_until(lambda: set(map(int, os.listdir(f"/proc/{process.pid}/task"))) -
                          {process.pid})
        with ended(start_perflet("record", *OFTEN, "-t", tid)) as recorder:
            wait_until(lambda: holds_samples(least=30))
            recorder.terminate()
            finish(recorder)
    samples = script()
    assert {sample["tid"] for sample in samples} == {tid}
    assert weights(samples)[1] > 0.8 * sum(weights(samples))


def test_daemon_that_a_command_starts_is_followed_and_reaped():
    samples, (_, second) = record_shape("daemon", 300)
    assert weights(samples)[1] == pytest.approx(second, rel=0.15)


def test_strangers_are_left_alone():
    with running_target(f"spin={LONG}") as stranger:
        go(stranger)
        samples, _ = record_shape("first", 200)
        slept = status_of(stranger.pid, "voluntary_ctxt_switches")
        record_shape("first", 200)
        assert status_of(stranger.pid, "voluntary_ctxt_switches") == slept
    assert stranger.pid not in {sample["pid"] for sample in samples}


def test_sleeping_thread_is_never_woken_or_traced():
    with running_target() as process:
        wait_until(lambda: status_of(process.pid, "State") == "S")
        before = status_of(process.pid, "voluntary_ctxt_switches")
        result = perflet("record", *OFTEN, "-p", process.pid, "--duration", "300ms")
        assert status_of(process.pid, "voluntary_ctxt_switches") == before
    assert "no samples" in result.stderr


def test_program_by_name_across_restarts():
    """As a user of its own, perflet sees no process but those that this test starts."""
    need_root()
    with as_nobody(own_user()) as (drop, folder):
        wanted = shutil.copy(known_shares(), folder / f"w{os.getpid()}")
        other = shutil.copy(known_shares(), folder / "other")
        data = folder / "perflet.data"
        words = [*drop, folder / "perflet", "record", *OFTEN, "--comm", wanted.name, "-o", data]
        with ended(subprocess.Popen(words, stderr=subprocess.PIPE, text=True)) as recorder:
            assert "waiting for a program" in recorder.stderr.readline()
            for program, shape in [(wanted, "first"), (other, "first"), (wanted, "second")]:
                run(*drop, program, shape, 200)
            recorder.terminate()
            finish(recorder)
        samples = script(data)
    assert {sample["comm"] for sample in samples} == {wanted.name}
    assert weights(samples)[:2] == pytest.approx([200e6, 200e6], rel=0.2)


def test_target_that_is_being_debugged_is_refused():
    with running_target() as process, \
            ended(subprocess.Popen([need_program("strace"), "-qo", os.devnull, "-p",
                                    str(process.pid)])) as debugger:
        wait_until(lambda: status_of(process.pid, "TracerPid") != "0")
        errors = perflet("record", *PTRACE, "-p", process.pid, status=1).stderr
    assert f"process {debugger.pid} is tracing it" in errors and "detach" in errors
    assert not Path("perflet.data").exists()


def test_child_that_is_being_debugged_is_told_of_and_keeps_its_share():
    command = [need_program("strace"), "-e", "trace=none", "-o", os.devnull, target(), "spin=300"]
    errors = perflet("record", *PTRACE, "--", *command).stderr
    # strace also traces a brief child of its own, to try the kernel, which a tick may find.
    told = re.findall(r"\((\d+)\): process \d+ is tracing it", errors)
    assert len(told) == len(set(told)) == info()["lost_by_cause"]["untraceable"] > 0
    for words in (["report"], ["export", "-o", "flame.svg"]):
        notices = perflet(*words).stderr
        assert f"could not stop {len(told)} process" in notices and "lost" not in notices
    assert "lost" not in Path("flame.svg").read_text()
    unseen = [sample for sample in script() if sample["stack_end"] == "no_registers"]
    assert sum(sample["period"] for sample in unseen) == pytest.approx(300e6, rel=0.2)


def test_32_bit_build_does_not_stop_a_64_bit_program():
    need_x86_programs()
    result = run(device_build("x86"), "record", *PTRACE, "--", target(), "spin=300")
    assert "use a 64-bit build" in result.stderr
    assert sum(sample["period"] for sample in script()) == pytest.approx(300e6, rel=0.2)


def test_other_users_process_and_the_whole_system_need_root():
    need_root()
    with as_nobody(own_user()) as (drop, folder), running_target() as process:
        record = [*drop, folder / "perflet", "record", *PTRACE, "-o", folder / "data"]
        for words in (["-p", process.pid], ["-a"]):
            assert "run as root" in run(*record, *words, status=1).stderr


def test_real_time_thread_is_sampled_only_by_a_tracer_that_outranks_it():
    need_root()
    urgent = [need_program("chrt"), "-f", "10"]
    if run(*urgent, "true", status=None).returncode:
        pytest.skip("it needs root")
    with ended(start_perflet("record", *OFTEN, "--", *urgent, known_shares(), "timer", LONG, 100,
                             stdout=subprocess.DEVNULL)) as recorder:
        try:
            wait_until(lambda: holds_samples(least=50))
            assert os.sched_getparam(tracer_of(recorder)).sched_priority == 11
        finally:
            recorder.terminate()
            recorder.communicate()
    assert weights(script())[1] > 0

    with as_nobody() as (drop, folder):
        program = shutil.copy(known_shares(), folder)
        with ended(subprocess.Popen([*urgent, *drop, program, "timer", LONG, "100"])) as process:
            wait_until(lambda: status_of(process.pid, "Name") == "known_shares")
            result = run(*drop, folder / "perflet", "record", *OFTEN, "-p", process.pid, "-o",
                         folder / "data", "--duration", "500ms")
        assert "real-time priority" in result.stderr
        assert {sample["stack_end"] for sample in script(folder / "data")} == {"no_registers"}


def test_recording_ends_whole_when_the_tracer_is_killed():
    with running_target(f"spin={LONG}") as process, attached(process, *PTRACE) as recorder:
        go(process)
        wait_until(holds_samples)
        os.kill(tracer_of(recorder), signal.SIGKILL)
        assert "was killed" in finish(recorder)
        assert status_of(process.pid, "TracerPid") == "0"
    assert info()["ended"] == "clean"


def test_tracer_that_is_stopped_goes_on_by_itself():
    with running_target(f"spin={LONG}") as process, attached(process, *OFTEN) as recorder:
        go(process)
        tracer = tracer_of(recorder)
        for _ in range(10):
            os.kill(tracer, signal.SIGSTOP)
            slept = int(status_of(tracer, "voluntary_ctxt_switches"))
            wait_until(lambda: int(status_of(tracer, "voluntary_ctxt_switches")) > slept + 5)
        recorder.terminate()
        finish(recorder)
        wait_until(lambda: status_of(process.pid, "State") == "R")
    assert not Path(f"/proc/{tracer}").exists()


def test_samples_of_a_stopped_recorder_are_counted_as_lost():
    with running_target("spin=1200", "say=done", "wait") as process, \
            attached(process, *OFTEN) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        go(process)
        assert process.stdout.readline() == "done\n"
        recorder.send_signal(signal.SIGCONT)
        go(process)
        finish(recorder)
    assert info()["lost_by_cause"]["ring_full"] > 100


def test_two_recorders_share_a_target():
    with running_target("spin=500") as process, attached(process, *OFTEN) as one:
        with ended(start_perflet("record", *OFTEN, "-p", process.pid, "-o", "two")) as two:
            wait_until(Path("two").exists)
            go(process)
            assert "cannot" not in finish(one) + finish(two)
    for path in ("perflet.data", "two"):
        assert sum(sample["period"] for sample in script(path)) == pytest.approx(500e6, rel=0.25)
