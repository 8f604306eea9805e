"""Kept events and `top` with the ptrace sampler. test_keep_crash.py has the crash trigger."""
import errno
import os
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import PERFLET, build_program, info, perflet, run, script, symbols, wait_until
from keeping.kept import counter, folder, keeper, kill_keeper, listed, snapshots
from keeping.kept import no_keeper_outlives_the_test  # noqa: F401
from keeping.test_window import assert_fully_named, wait_for_wraps
from ptrace.sampled import PTRACE, tracer_of, without_perf
from recording.targets import LONG, ended, go, in_chain, running_target, target
from viewing.terminal import Terminal

START = ["keep", "start", "app", *PTRACE]
SMALL_AND_FAST = ["--size", "256K", "-F", 999, "--stack-data"]
NOTICE = "sampling with ptrace instead"


def filtered():
    """The words that start perflet where a seccomp filter hides perf events."""
    return [build_program("forbidding.c"), str(errno.ENOSYS), "perf_event_open", PERFLET]


def read_if_there(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def test_keeper_falls_back_says_so_and_lets_its_caller_return():
    with running_target(f"spin={LONG}") as process:
        result = without_perf("keep", "start", "app", "-p", process.pid)
        assert result.stderr.count(NOTICE) == 1
        go(process)
        wait_until(lambda: in_chain(script("--strict", "keep:app")))
        os.kill(keeper("app"), signal.SIGUSR2)
        wait_until(lambda: counter("app", "snapshots"))
        perflet("keep", "stop", "app")
        assert process.poll() is None and not listed()["app"]["running"]
    snapshot = folder("app") / "app.1.data"
    assert info(snapshot)["sampler"] == "ptrace" and in_chain(script("--strict", snapshot))


def test_tracer_holds_nothing_of_the_keeper_and_ends_with_it():
    with running_target() as process:
        perflet(*START, "-p", process.pid)
        place = Path(f"/proc/{tracer_of(SimpleNamespace(pid=keeper('app')))}")
        held = {os.readlink(place / "cwd"), *run("readlink", *(place / "fd").iterdir(),
                                                 status=None).stdout.split()}
        assert {name for name in held if not name.startswith(("/proc", "pipe:"))} == {"/"}
        kill_keeper("app")
        wait_until(lambda: read_if_there(place / "stat").partition(") ")[2][:1] in "Z")
        perflet(*START, "-p", process.pid)


@pytest.mark.parametrize("flag", ["-p", "-t", "--comm"])
def test_window_after_many_wraps_has_names_stacks_and_the_sampler(flag):
    name = f"w{os.getpid()}"
    os.symlink(target(), name)
    with ended(subprocess.Popen([f"./{name}", f"noise={LONG}"])) as process:
        perflet(*START, *SMALL_AND_FAST, flag, name if flag == "--comm" else process.pid)
        wait_for_wraps(5)
        perflet("keep", "read", "app", "-o", "window.data")
    samples = script("--strict", "window.data")
    assert_fully_named(samples)
    assert len(in_chain(samples)) >= 0.8 * len(samples)
    assert {(sample["comm"], sample["stack_end"]) for sample in samples} == {(name, "complete")}
    assert info("window.data")["sampler"] == "ptrace"


def test_window_names_a_command_s_children_and_its_exit_is_a_trigger():
    loop = f"until [ -e enough ]; do {target()} noise=20; done"
    perflet(*START, *SMALL_AND_FAST, "--", "sh", "-c", loop)
    wait_for_wraps(3)
    Path("enough").touch()
    wait_until(lambda: not listed()["app"]["running"])
    assert snapshots("app") == ["app.1.data"]
    samples = script("--strict", folder("app") / "app.1.data")
    assert_fully_named(samples)
    assert len(in_chain(samples)) >= 0.5 * len(samples)


def test_library_that_was_unloaded_at_every_checkpoint_is_named_when_it_is_back():
    library = build_program("swapped_library.c", "-shared", "-fPIC", "-DNAME=first")
    with running_target("noise=600", "say=done", "wait") as noisy, ended(subprocess.Popen(
            [build_program("passing_library.c"), library], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, text=True)) as host:
        perflet(*START, *SMALL_AND_FAST, "-p", f"{host.pid},{noisy.pid}")
        for process in host, noisy, host:
            go(process)
            assert process.stdout.readline() == "done\n"
        samples = script("--strict", "--pid", host.pid, "keep:app")
    assert counter("app", "wraps") and sum("first_10" in symbols(s) for s in samples) > 10
    assert_fully_named(samples)


def test_process_with_too_many_mappings_to_repeat_is_named():
    libraries = [build_program("swapped_library.c", "-shared", "-fPIC", f"-DNAME={name}")
                 for name in ("first", "second")]
    with ended(subprocess.Popen([build_program("swapping_host.c"), *libraries, "700", "point"],
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)) as host:
        assert host.stdout.readline() == "ready\n"
        perflet(*START, *SMALL_AND_FAST, "-p", host.pid)
        go(host)
        assert host.stdout.readline() == "done\n"
        stacks = [symbols(sample) for sample in script("--strict", "--no-inline", "keep:app")]
    assert counter("app", "wraps") and any("in_second" in stack for stack in stacks)
    assert not [stack for stack in stacks if "main" not in stack][:5]


@pytest.mark.parametrize("trigger", ["oom", "faults", "sched:sched_switch"])
def test_trigger_that_needs_perf_events_is_refused_with_the_kernel_option(trigger):
    result = without_perf("keep", "start", "app", "--trigger", trigger, "--", "true", status=1)
    assert "needs perf events" in result.stderr and "CONFIG_PERF_EVENTS" in result.stderr
    assert listed() == {}


def test_kernel_s_buffer_takes_no_sampler():
    assert "CONFIG_PERF_EVENTS" in perflet(*START, "--kernel", "-e", "a:b", status=2).stderr


def test_top_shows_a_process_in_a_pipe():
    with running_target(f"spin={LONG}") as process, ended(subprocess.Popen(
            [*filtered(), "top", "-p", str(process.pid), "--delay", "100ms"],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)) as top:
        go(process)
        assert any(line.endswith(" inner\n") for line in top.stdout)
        process.kill()
        messages = top.communicate()[1]
    assert top.returncode == 0 and messages.count(NOTICE) == 1


def test_top_names_the_sampler_on_its_screen_and_gives_the_notice_after_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("harness.PERFLET", filtered()[0])
        terminal = Terminal(*filtered()[1:], "top", "--delay", "100ms", "--", target(),
                            f"spin={LONG}")
    with terminal:
        wait_until(lambda: terminal.read().count("inner") > 1)
        terminal.type("q")
        screen, _, after = terminal.finish().partition("\033[?1049l")
    assert "with ptrace; q quits" in screen and "perflet:" not in screen
    assert after.count(NOTICE) == 1
