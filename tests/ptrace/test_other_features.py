"""The recorder's other features on the ptrace sampler, with the programs of their own tests."""
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import test_placed_code as placed
from harness import (LARGE_RINGS, PERFLET, PROGRAMS, build_program, info, need_program, perflet,
                     run, script, symbols)
from needs import X86_COMPILER, need_namespaces, need_x86_programs, needs_root, needs_x86_64
from perf_tools import perf_script
from ptrace.sampled import OFTEN, PTRACE, without_perf
from recording.targets import as_nobody, in_chain, running_target, target
from recording.varied import in_jit, jit_map_removed, varied_program
from unwinding.chains import RIGHT, WRONG
from unwinding.deep_paths import FLAGS, SOURCE, verdicts


def deep_verdicts(levels, *settings):
    without_perf("record", "--", build_program(SOURCE, *FLAGS), f"levels={levels}", *settings)
    found = verdicts(script("--no-inline"), levels)
    assert found.total() >= 15 and not found[WRONG]
    return found


@pytest.mark.sanitize
@pytest.mark.parametrize("levels", [45, 150])
def test_deep_paths_that_change_fast_are_whole(levels):
    """A recorder that is kept waiting has no room for a second stack of 150 KB."""
    found = deep_verdicts(levels, "total=300", "left=50", "right=50", "threads=1")
    assert found[RIGHT] >= found.total() * (1 if levels == 45 else 0.7), found


@pytest.mark.sanitize
def test_deep_stack_of_a_32_bit_process():
    need_x86_programs()
    program = build_program(SOURCE, *FLAGS, "-static", compiler=X86_COMPILER)
    perflet("record", *PTRACE, "--", program, "levels=120", "total=300", "left=50", "right=50")
    found = verdicts(script("--no-inline"), 120)
    assert not found[WRONG] and found[RIGHT] >= 0.7 * found.total() >= 10, found


def test_stack_larger_than_the_queue_is_read_afterwards_without_process_vm_readv():
    found = deep_verdicts(500, "total=400", "left=10000", "right=0")
    assert found[RIGHT] >= 0.7 * found.total(), found


def test_stack_is_not_read_beyond_a_dump_size_that_is_given():
    perflet("record", *OFTEN, "--call-graph", "dwarf,32768", "--", build_program(SOURCE, *FLAGS),
            "levels=90", "total=50", "right=0")
    assert set(verdicts(script("--no-inline"), 90)) == {"cut"}


@needs_x86_64
def test_jit_code_that_starts_after_a_pause_has_the_name_for_its_time(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, jit_map_removed():
        monkeypatch.chdir(folder)
        perflet("record", *PTRACE, "--", varied_program(), *"rename jit=50 nap=600".split(),
                *"rename jit=60 nap=20 rename jit=100".split())
        samples = script("--no-inline")
    names = Counter((sample["comm"], symbols(sample)[0]) for sample in in_jit(samples))
    assert names["hot_2", "hot_2"] > names["hot_2", "hot_3"] and names["hot_3", "hot_3"], names


@pytest.mark.parametrize("flag, left", [("--perf-basic-prof", "/tmp/perf-{}.map"),
                                        ("--perf-prof", "jit-{}.dump")])
def test_node_functions_are_named_and_unwound(flag, left):
    pid = perflet("record", *OFTEN, "--", need_program("node"), flag,
                  "--interpreted-frames-native-stack", PROGRAMS / "symbols/fibonacci.js").stdout
    os.unlink(left.format(int(pid)))
    inside = [sample for sample in script() if "fibonacci " in (symbols(sample)[0] or "")]
    whole = [sample for sample in inside if sample["stack_end"] == "complete"
             and any("main " in (name or "") for name in symbols(sample))]
    assert len(inside) >= 30 and len(whole) >= 0.95 * len(inside)


@pytest.mark.parametrize("options", [["--embed"], ["--embed", "--scrub"]], ids=" ".join)
def test_embedded_program_that_deletes_itself_first(options):
    shutil.copy(target(), "app")
    perflet("record", *OFTEN, *options, "--", "sh", "-c",
            "exec 3<app; rm app; exec /proc/self/fd/3 spin=300")
    assert len(in_chain(script())) >= 0.8 * info()["samples"] >= 50


def test_code_that_was_moved_as_for_huge_pages():
    perflet("record", *PTRACE, "-F", 2000, "--", "sh", "-c",
            f"sleep 1 | {placed.program()} move anonymous run wait")
    placed.assert_named(script(), placed.program())


def test_libraries_in_an_archive():
    archive = placed.Archive()
    perflet("record", *PTRACE, *LARGE_RINGS, "-F", 2000, "--", placed.program(), *archive.steps)
    assert archive.assert_decodes() == ""


@needs_root
def test_program_in_namespaces_of_its_own():
    Path("inside").mkdir()
    perflet("record", *OFTEN, "--embed", "--", *need_namespaces("--mount", "--pid", "--fork"),
            "sh", "-c", f"mount -t tmpfs none inside; cp {target()} inside/a; inside/a spin=300")
    assert len(in_chain(script())) >= 50 and not list(Path("inside").iterdir())


def test_armor_through_a_slow_pipe_keeps_the_time():
    """Thinning picks at random, so it takes many samples for their periods to add up."""
    run("sh", "-c", f"{PERFLET} record {' '.join(OFTEN)} --armor --max-rate 8K -o - -- "
                    f"{target()} spin=2000 | (sleep 0.5; cat) >log")
    samples = in_chain(script("log"))
    assert sum(sample["period"] for sample in samples) == pytest.approx(2e9, rel=0.25)


def test_size_limit_ends_it_cleanly():
    perflet("record", *OFTEN, "--stack-data", "--max-size", "40K", "--", target(), "noise=300")
    assert Path("perflet.data").stat().st_size <= 40 << 10 and info()["ended"] == "clean"
    assert in_chain(script())


def test_delay_leaves_out_the_time_before_it():
    with running_target("spin=100000") as process:
        process.stdin.close()
        perflet("record", *OFTEN, "-k", "boottime", "-D", "300-400", "-p", process.pid)
    samples = script()
    assert samples and sum(sample["period"] for sample in samples) < 300e6


def test_perf_reads_the_same_periods_and_chains():
    perflet("record", *OFTEN, "--", target(), "spin=100")
    perflet("export", "--format", "perf", "-o", "perf.data")
    by_perf = [sample.split() for sample in perf_script("perf.data", "-F", "period,ip,sym")
               .split("\n\n") if sample.strip()]
    assert [int(words[0]) for words in by_perf] == [sample["period"] for sample in script()]
    assert sum(words[2:7:2] == ["inner", "outer", "main"] for words in by_perf) == \
        len(in_chain(script())) > 0


def test_no_samples_are_explained():
    with running_target() as process:
        said = perflet("record", *PTRACE, "-p", process.pid, "--duration", "20ms").stderr
    assert "every 10.1 ms, and was never running" in said and "--off-cpu" in said
    with as_nobody() as (drop, folder):
        said = run(*drop, "./perflet", "record", *PTRACE, "--comm", "no-such-name",
                   "--duration", "20ms", cwd=folder).stderr
    assert "nothing happened that the options select" in said


def test_flame_graph_says_where_the_kernel_s_time_is():
    perflet("record", *OFTEN, "--", target(), "spin=30")
    perflet("export", "-o", "flame.svg")
    assert "cpu-clock, with ptrace: time in the kernel" in Path("flame.svg").read_text()
