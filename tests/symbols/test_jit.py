"""Names from /tmp/perf-PID.map and from jitdump files, against the times that the code ran."""
import os
import subprocess
import tempfile
from itertools import groupby
from pathlib import Path

import pytest

from harness import (PERFLET, PROGRAMS, ROOT, build_program, need_program, perflet, run,
                     start_perflet, symbols, wait_until)
from needs import need_namespaces, needs_x86_64
from recording.targets import share_one_cpu
from recording.varied import jit_map_removed, remove_jit_maps
from symbol_support import RECORD, decode, in_module, install, library

pytestmark = needs_x86_64  # jit.c writes its code

# A file's time is that of the kernel's last tick.
TICK = 10**7


@pytest.fixture(autouse=True)
def folder_in_memory(scratch_folder, monkeypatch):
    """The thread that follows the maps also syncs the recording, which a busy disk would delay."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, jit_map_removed():
        monkeypatch.chdir(folder)
        yield


def runs_of(output):
    """Each run that jit.c printed. The maps are removed, as a host would not have them."""
    remove_jit_maps()
    runs = [line.split("\t") for line in output.splitlines()]
    return [(name, int(first), int(last)) for _, name, first, last in runs]


def jit_program():
    """Bound at the start, so that no sample of a run falls in the loader."""
    return build_program("symbols/jit.c", "-Wl,-z,now")


def assert_named_for_their_time(samples, runs):
    assert runs
    for name, first, last in runs:
        stacks = [symbols(sample) for sample in samples if first < sample["time"] < last - TICK
                  and sample["comm"] not in ("true", "cat", "sh")
                  and not sample["stack"][0].get("module", "").endswith(("jit", ".so.6", "[vdso]"))]
        assert len(stacks) >= 50
        assert {tuple(stack[:3]) for stack in stacks} == {(name, "run", "main")}


def record_jit(*steps, wrapper=()):
    """Lines are told apart only if the recorder gets to look at the map between them."""
    return runs_of(perflet(*RECORD, "-k", "monotonic", "--", *wrapper, jit_program(), *steps,
                           preexec_fn=share_one_cpu).stdout)


@pytest.mark.sanitize
@pytest.mark.parametrize("steps", [
    ("a:first", "a:LazyCompile:*second (a b.js:1)", "a:first"),
    ("w:one", "w:two", "r:six", "a:ten"),
    ("a:inherited", "f", "x", "a:own"),
], ids=["appended", "rewritten", "forked"])
def test_replaced_code_has_the_name_for_its_time(steps):
    runs = record_jit(*steps)
    assert_named_for_their_time(decode()[0], runs)


def test_names_come_before_their_samples_in_a_pipe():
    program = jit_program()
    run("sh", "-c", f"{PERFLET} {' '.join(RECORD)} -k monotonic -o - -- "
        f"sh -c '{program} a:first a:second >runs' | cat >piped", preexec_fn=share_one_cpu)
    runs = runs_of(Path("runs").read_text())
    samples, _ = decode("-", input=Path("piped").read_bytes().decode("latin-1"), encoding="latin-1")
    assert_named_for_their_time(samples, runs)


def test_jit_in_a_container_has_its_own_pid_and_tmp():
    wrapper = need_namespaces("--map-root-user", "--mount", "--pid", "--fork")
    script = 'exec 3<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/3 "$@"'
    runs = record_jit("a:first", "a:second", wrapper=(*wrapper, "sh", "-c", script))
    assert_named_for_their_time(decode()[0], runs)


@pytest.mark.parametrize("plant", ["mkfifo", "ln -s $PWD/secret"])
def test_map_that_is_a_fifo_or_a_link_is_not_read(plant):
    Path("secret").write_text("1000 7fffffffffff secret\n")
    lines = f'map=/tmp/perf-$$.map; rm -f $map; ln -s $map $$.jit.map; {plant} $map && exec "$@"'
    record_jit("x", wrapper=("sh", "-c", lines, "-"))
    samples, _ = decode()
    assert len(samples) >= 50 and not any("secret" in symbols(sample) for sample in samples)


def test_bundle_takes_names_from_the_map_for_a_perf_data_file():
    output = run(need_program("perf"), "record", "-qN", "--no-bpf-event",
                 "-o", "perf.data", "-e", "cpu-clock:u", "-k", "monotonic", "--call-graph", "dwarf",
                 jit_program(), "a:only").stdout
    perflet("export", "--format=bundle", "-o", "bundle", "perf.data")
    runs = runs_of(output)
    assert_named_for_their_time(decode("bundle")[0], runs)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_functions_are_named_and_unwound(flag):
    installed = ROOT / "build/tools/nodejs/bin/node"
    node = installed if installed.exists() else need_program("node")
    pid = perflet("record", "-e", "cpu-clock:u", "--", node, flag,
                  "--interpreted-frames-native-stack", PROGRAMS / "symbols/fibonacci.js").stdout
    os.unlink(f"jit-{int(pid)}.dump" if flag == "--perf-prof" else f"/tmp/perf-{int(pid)}.map")
    inside = [s for s in decode()[0] if "fibonacci " in (symbols(s)[0] or "")]
    whole = [s for s in inside if s["stack_end"] == "complete"
             and any("main " in (name or "") for name in symbols(s))]
    assert len(inside) >= 100 and len(whole) >= 0.99 * len(inside)


def assert_runs_are_named(runs, *arguments):
    samples, warnings = decode(*arguments)
    assert_named_for_their_time(samples, runs)
    assert warnings == ""


def record_with_perf(*steps, clock=("-k", "monotonic")):
    return run(need_program("perf"), "record", "-qN", "--no-bpf-event",
               "-o", "perf.data", "-e", "cpu-clock:u",
               "-F", "2000", *clock, "--call-graph", "dwarf,2048", jit_program(), *steps).stdout


@pytest.mark.parametrize("memory", ["shared anonymous", "shared zero", "zero", "sysv", "memfd",
                                    "shared memfd", "shared shm", "shared temporary", "temporary"])
def test_code_in_any_memory_is_named_and_unwound(memory):
    assert_runs_are_named(record_jit(f"m:{memory}", "a:hot"))
    assert perflet("info", "--missing", "--json").stdout.count("deleted") == 0


@pytest.mark.parametrize("steps", ["A:early f x", "A:early f f f x", "A:early o x", "A:early e x",
                                   "D:early f f x", "A:early f a:own f x"])
def test_forks_have_the_names_of_their_ancestors(steps):
    runs = record_jit(*steps.split(), wrapper=("sh", "-c", '"$@" | cat', "-"))
    assert_runs_are_named(runs)


def attach_to_child(*steps):
    """Records a process that has got as far as the step "p". Returns its runs."""
    with subprocess.Popen([jit_program(), *steps], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as jit:
        recorder = start_perflet(*RECORD, "-p", jit.stdout.readline().strip())
        wait_until(lambda: "cpu-clock" in perflet("info", status=None).stdout)
        runs = runs_of(jit.communicate("\n")[0])
        assert recorder.wait() == 0
    return runs


@pytest.mark.parametrize("steps", ["A:early f f", "D:early f f", "D:early o"])
def test_attaching_to_a_fork_finds_the_names_that_it_inherited(steps):
    runs = attach_to_child(*steps.split(), "p", "x")
    for dump in Path().glob("jit-*.dump"):
        dump.unlink()
    assert_runs_are_named(runs)


@pytest.mark.parametrize("how", "AD")
def test_no_name_is_inherited_if_it_may_be_from_after_the_fork(how):
    attach_to_child(f"{how}:one", f"{how}:two", "f", "p", "x")
    assert {symbols(sample)[0] for sample in in_module(decode()[0], ("anon", ".map"))} == {None}


DUMP_STEPS = ("d:first", "d:second one", "v:second one", "d:first", "c")


@pytest.mark.sanitize
@pytest.mark.parametrize("first", [(), ("t",)], ids=["monotonic", "cycles"])
def test_names_of_a_dump_travel_in_the_recording(first):
    runs = record_jit(*first, *DUMP_STEPS)
    next(Path().glob("jit-*.dump")).unlink()
    assert_runs_are_named(runs)


def test_map_names_what_a_dump_leaves_out():
    assert_runs_are_named(record_jit("D:elsewhere", "n", "a:mapped"))


def test_kept_event_names_the_code_of_a_dump():
    output = perflet("keep", "start", "jit", "--foreground", *RECORD[1:], "--", jit_program(),
                     "d:first", "d:second", preexec_fn=share_one_cpu).stdout
    next(Path().glob("jit-*.dump")).unlink()
    assert_runs_are_named(runs_of(output), "keep:jit")


def test_dump_is_dated_for_a_recording_on_another_clock():
    perflet(*RECORD, "-k", "realtime", "--", jit_program(), *DUMP_STEPS)
    next(Path().glob("jit-*.dump")).unlink()
    names = [symbols(sample)[0] for sample in in_module(decode()[0], ("anon", ".map"))]
    assert [name for name, _ in groupby(names)] == ["first", "second one", "first"]


def test_dump_in_a_container():
    wrapper = need_namespaces("--map-root-user", "--mount", "--pid", "--fork")
    script = 'mount -t tmpfs none . && cd "$PWD" && exec "$@"'
    assert_runs_are_named(record_jit(*DUMP_STEPS, wrapper=(*wrapper, "sh", "-c", script, "-")))


@pytest.mark.sanitize
def test_host_reads_the_dump_for_a_perf_data_file_and_bundles_its_names():
    runs = runs_of(record_with_perf("m:shared memfd", *DUMP_STEPS[:-1], "f", "x"))
    assert_runs_are_named(runs, "perf.data")
    dump = next(Path().glob("jit-*.dump")).absolute()
    install(dump, f"root{dump}")
    dump.unlink()
    perflet("export", "--format=bundle", "--sysroot=root", "-o", "bundle", "perf.data")
    assert_runs_are_named(runs, "bundle")


def test_dump_on_an_unrelated_clock_names_only_code_that_was_never_replaced():
    record_with_perf("d:stays", "V:stays", "d:one", "d:two", clock=())
    inside = in_module(decode("perf.data")[0], ("anon", ".map"))
    assert [name for name, _ in groupby(symbols(sample)[0] for sample in inside)] == ["stays", None]


@pytest.mark.parametrize("file, advice", [
    ("libjvm.so", "-XX:+DumpPerfMapAtExit"), ("libcoreclr.so", "DOTNET_PerfMapEnabled=1"),
    ("libnode.so.108", "--perf-basic-prof"), ("libpython3.13.so.1.0", "-X perf"),
    ("libnodes.so", "/tmp/perf-PID.map")])
def test_hot_code_without_names_brings_its_runtimes_flag_once(file, advice):
    preload = f"LD_PRELOAD={install(library(), file)}"
    record_jit("m:shared memfd", "x", "f", "x", wrapper=("env", preload))
    warnings = perflet("report").stderr
    assert warnings.count(advice) == warnings.count("has no names") == 1
    assert "sysroot" not in warnings
