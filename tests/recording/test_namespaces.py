"""Namespaces between the recorder, /proc and the target give the right answer, or a message."""
import os
import re
import signal
import tempfile
import time
from pathlib import Path

import pytest

from harness import LARGE_RINGS, PERFLET, info, run, script, start_perflet, symbols, wait_until
from needs import need_namespaces, need_tracepoints, needs_root
from recording.targets import ended, share_one_cpu
from recording.varied import (in_jit, jit_map_removed, jit_names, of_type, read_back, spinning,
                              varied, varied_program)

pytestmark = [needs_root, pytest.mark.sleeps]

SAMPLING = ["-e", "cpu-clock:u", "-F", "999", *LARGE_RINGS]
WORK = "spin=40 rename jit=60 nap=200 rename jit=60"
NAP = 200e6
CLOCKS = {
    "ahead": ["--time", "--monotonic=100000", "--boottime=300000"],
    "behind": ["--time", "--monotonic=-20", "--boottime=-10"],
}
# $0 is the target, and the arguments are the recorder.
ATTACH = f"""mkfifo orders answers
    "$0" sleeper=1 obey <orders >answers & exec 3>orders 4<answers; read -r _ pid _ <&4
    "$@" -p $pid 3>&- & recorder=$!
    until [ -e perflet.data ] || grep -qs 'bytes [1-9]' run/app/counters; do
        kill -0 $recorder 2>/dev/null || break; sleep 0.01
    done
    echo {WORK} >&3; exec 3>&-; wait $recorder"""


@pytest.fixture(autouse=True)
def folder_in_memory(scratch_folder, monkeypatch):
    """The thread that follows a JIT's map also syncs the output, which a busy disk would delay."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, jit_map_removed():
        monkeypatch.chdir(folder)
        monkeypatch.setenv("PERFLET_RUN_DIR", f"{folder}/run")
        yield


class Run:
    """Records the known work, as a command or by attaching."""

    def __init__(self, way, *options, around=(), around_target=(), first=":"):
        keeps = way.startswith("keep")
        words = [PERFLET, *(["keep", "start", "app", "--foreground"] if keeps else ["record"]),
                 *SAMPLING, *options]
        if way.endswith("-p"):
            command = ["sh", "-c", f"{first}; {ATTACH}", varied_program(), *words]
        else:
            command = ["sh", "-c", f'{first}; "$@"; exit', "sh", *words, "--", *around_target,
                       varied_program(), *WORK.split()]
        began = time.monotonic_ns()
        self.result = run(*around, *command, status=None, timeout=40, preexec_fn=share_one_cpu)
        self.elapsed = time.monotonic_ns() - began
        self.source = "keep:app" if keeps else "perflet.data"

    def items(self):
        assert self.result.returncode == 0, self.result.stderr
        return script("--strict", "--no-inline", self.source, kind=None)

    def check(self, waits=False):
        check_work(self.items(), self.source, self.elapsed, waits)


def check_work(items, source, elapsed, waits):
    samples = of_type(items, "sample")
    assert len(spinning(samples)) >= 10 and len(in_jit(samples)) >= 30
    assert {sample["stack_end"] for sample in spinning(samples)} == {"complete"}
    assert {sample["comm"] for sample in spinning(samples)} == {"varied_target"}
    assert jit_names(samples) == {"hot_1", "hot_2"}
    assert NAP <= items[-1]["time"] - items[0]["time"] <= elapsed
    assert NAP <= info(source)["duration"] <= elapsed
    if waits:
        sleeps = of_type(items, "off_cpu")
        assert all(0 <= sleep["duration"] <= elapsed for sleep in sleeps)
        naps = [sleep["duration"] for sleep in sleeps if "nap" in symbols(sleep)]
        assert len(naps) == 5 and max(naps) >= 0.95 * NAP


@pytest.mark.parametrize("way, clocks", [
    ("record", "ahead"), ("record", "behind"), ("record -p", "ahead"), ("record -p", "behind"),
    ("keep", "ahead"), ("keep -p", "behind")])
def test_recorder_in_a_time_namespace_gives_true_durations_and_names(way, clocks):
    need_tracepoints()
    done = Run(way, "--off-cpu", around=need_namespaces("--fork", *CLOCKS[clocks]))
    done.check(waits=True)
    if way.endswith("-p"):
        asleep, = (sleep for sleep in of_type(done.items(), "off_cpu")
                   if sleep["comm"] == "sleeper" and sleep["duration"] >= NAP)
        assert "await_lock" in symbols(asleep)


@pytest.mark.parametrize("clock", ["boottime", "monotonic_raw", "realtime"])
def test_other_clocks_in_a_time_namespace_give_true_durations_and_names(clock):
    Run("record -p", "-k", clock, around=need_namespaces("--fork", *CLOCKS["ahead"])).check()


@pytest.mark.parametrize("inside", ["keeper", "reader"])
def test_read_across_time_namespaces_has_all_up_to_its_call(inside):
    shifted = need_namespaces("--fork", *CLOCKS["ahead"])
    keeper, reader = (shifted, ()) if inside == "keeper" else ((), shifted)
    with varied() as target:
        run(*keeper, PERFLET, "keep", "start", "app", "-p", target.pid, *SAMPLING)
        try:
            for number in 1, 2:
                target.do("rename jit=30")
                assert run(*reader, PERFLET, "keep", "read", "app", "-o", "read").stderr == ""
                assert f"hot_{number}" in jit_names(script("--strict", "read"))
        finally:
            run(PERFLET, "keep", "stop", "app")


def test_target_in_a_time_namespace_gives_true_durations_and_names():
    need_tracepoints()
    Run("record", "--off-cpu",
        around_target=need_namespaces("--fork", *CLOCKS["ahead"])).check(waits=True)


def ids_of_outsiders():
    """Makes a new PID namespace give out this process's id next, which outside means Python."""
    return f"echo {os.getpid() - 1} >/proc/sys/kernel/ns_last_pid"


@pytest.mark.parametrize("way", ["record", "record -p", "keep -p"])
def test_recorder_in_a_pid_namespace_with_its_own_proc_gives_true_names(way):
    need_tracepoints()
    Run(way, "--off-cpu", around=need_namespaces("--pid", "--kill-child", "--mount-proc"),
        first=ids_of_outsiders()).check(waits=True)


@pytest.mark.parametrize("way", ["record", "record -p", "keep -p"])
def test_proc_of_another_pid_namespace_gives_true_names_or_a_message(way):
    done = Run(way, around=need_namespaces("--pid", "--kill-child"), first=ids_of_outsiders())
    if not re.search(r"(?m)^perflet: .*(namespace|/proc).*\n  \S", done.result.stderr):
        done.check()
    elif done.result.returncode == 0:
        samples = of_type(done.items(), "sample")
        assert len(samples) >= 40 and "python" not in str(info(done.source)["modules"])
        assert {symbols(sample)[0] for sample in in_jit(samples)} <= {None, "hot_1", "hot_2"}
    else:
        assert done.result.returncode in (1, 125) and not Path("perflet.data").exists()


@pytest.mark.parametrize("user", [[], ["--map-root-user"]], ids=["root", "user namespace"])
def test_attaching_to_a_container_finds_its_jit_by_its_inner_pid_and_tmp(user):
    need_tracepoints()
    enter = """exec 3<"$0" && mount -t tmpfs none /tmp && cp /proc/self/fd/3 /tmp/varied_target &&
        exec /tmp/varied_target "$@" """
    command = [*need_namespaces(*user, "--pid", "--kill-child", "--mount-proc"), "sh", "-c", enter,
               varied_program()]
    with varied("names=10", command=command) as target:
        os.unlink("jit.map")  # the map goes with the container
        parent = target.process.pid
        outer_pid = int(Path(f"/proc/{parent}/task/{parent}/children").read_text())
        assert target.pid == 1
        began = time.monotonic_ns()
        with ended(start_perflet("record", *SAMPLING, "--off-cpu", "--embed",
                                 "-p", outer_pid)) as recorder:
            wait_until(lambda: Path("perflet.data").exists() or recorder.poll() is not None)
            target.do(WORK)
            recorder.send_signal(signal.SIGINT)
            stderr = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0, stderr
    items = read_back(stderr)
    assert {item["pid"] for item in items} == {outer_pid}
    check_work(items, "perflet.data", time.monotonic_ns() - began, waits=True)


@pytest.mark.parametrize("way", ["record", "record -p", "keep -p"])
def test_recorder_in_a_user_namespace_gives_true_names(way):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("it needs another kernel.perf_event_paranoid")
    Run(way, around=need_namespaces("--map-root-user")).check()


def test_empty_folder_in_place_of_proc_is_said():
    with varied() as target:
        result = run(*need_namespaces("--mount"), "sh", "-c", 'mount -t tmpfs none /proc; "$@"',
                     "sh", PERFLET, "record", "-p", target.pid, "--duration", "0.1", status=None)
    assert "/proc" in result.stderr and "mount" in result.stderr


def test_tracing_in_a_user_namespace_is_refused_with_a_remedy():
    result = run(*need_namespaces("--map-root-user"), PERFLET, "record", "--locks", "--", "true",
                 status=125)
    assert re.fullmatch(r"perflet: .+\n(  .+\n)+", result.stderr)
