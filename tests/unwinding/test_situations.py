"""Attaching, cut dumps, exec and exit, and the fast path against plain libunwind."""
import os
import shutil
import subprocess
from collections import Counter

import pytest

from harness import (PERFLET, need_program, need_shared, perflet, run, script, start_perflet,
                     wait_until)
from unwinding.cases import CASES, DEEP_CASE, SAMPLING, same_with_plain_libunwind
from unwinding.chains import CUT, DEEP, FAMILY, RIGHT, user_frames


def test_attaching_to_a_running_program_gives_the_same_chains(tmp_path):
    command = [*map(str, CASES["family"].command(tmp_path)), "wait"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout.readline() == b"ready\n"
        recorder = start_perflet("record", *SAMPLING, "-p", program.pid, "-o", "attached.data")
        recording = tmp_path / "attached.data"
        wait_until(lambda: recording.exists() and "family" in perflet(
            "info", "--json", recording, status=None).stdout)
        program.stdin.close()
    assert recorder.wait(60) == 0
    samples = FAMILY.check(script("--no-inline", recording))
    assert len({sample["tid"] for sample in samples if sample["comm"] == "thread"}) == 2


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    """With a dump size given, nothing is read beyond the dumps."""
    return DEEP_CASE.record(tmp_path_factory.mktemp("deep"), "--call-graph", "dwarf,32768")


def test_stack_deeper_than_the_dump_says_so(deep):
    samples = [each for each in script("--no-inline", "--no-stitch", deep)
               if each["comm"] in ("left", "right")]
    assert len(samples) > 20
    assert {(DEEP.judge(each), each["stack_end"]) for each in samples} == {(CUT, "dump_exhausted")}
    assert not any(frame.get("guessed") for each in samples for frame in each["stack"])


def test_page_that_was_never_touched_says_so(deep):
    DEEP.check(script("--no-inline", "--no-stitch", deep), ["untouched"])


@pytest.mark.sanitize
def test_stitch_completes_cut_stacks_with_guessed_frames(deep):
    stitched = DEEP.check(script("--no-inline", "--stitch", deep), ["left", "right"])
    cut = {sample["time"]: sample["stack"] for sample in script("--no-inline", "--no-stitch", deep)}
    for sample in stitched:
        assert [frame for frame in sample["stack"] if not frame.get("guessed")] == \
            cut[sample["time"]]


def test_earlier_samples_alone_do_not_complete_a_long_stay(deep):
    verdicts = Counter(DEEP.judge(each) for each in script("--no-inline", deep)
                       if each["comm"] in ("left", "right"))
    assert set(verdicts) <= {RIGHT, CUT} and verdicts[CUT] > verdicts[RIGHT]


def test_missing_program_ends_the_stack_and_says_so(tmp_path):
    program = shutil.copy(CASES["bfd-pie"].build(), tmp_path)
    perflet("record", *SAMPLING, "--", program, 5)
    run("rm", program)
    samples = [sample for sample in script("--no-inline") if sample["comm"] == "leaf"]
    assert samples and {sample["stack_end"] for sample in samples} == {"missing_module"}
    assert all(user_frames(sample)[-1]["module"] == program for sample in samples)


def test_samples_during_exec_and_exit_are_complete_or_say_why_not():
    perflet("record", "-e", "cpu-clock", "-F", 4999, "--", "sh", "-c",
            "for i in $(seq 150); do /bin/true; done")
    samples = script("--no-inline")
    ends = Counter(sample["stack_end"] for sample in samples)
    assert ends["complete"] > 50
    assert ends["bad_frame"] + ends["no_unwind_info"] + ends["missing_module"] <= len(samples) / 100
    for sample in samples:
        frames = user_frames(sample)
        assert all("module" in frame for frame in frames), sample
        assert not frames or sample["stack_end"] != "no_registers", sample


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["moments", "g++", "assembly", "go", "rare-rules"])
def test_known_programs_unwind_as_with_plain_libunwind(name, tmp_path):
    same_with_plain_libunwind(CASES[name].record(tmp_path))


@pytest.mark.parametrize("workload, program", [("cxx", "g++"), ("python", "python3")])
def test_real_programs_unwind_as_with_plain_libunwind(workload, program):
    need_program(program)
    perflet("record", *SAMPLING, "--", "prlimit", "--cpu=1", "--core=0", "sh",
            need_shared(f"workloads/{workload}.sh"), status=None)
    same_with_plain_libunwind("perflet.data")


def test_output_is_the_same_on_one_processor_and_on_all(tmp_path):
    perflet("export", "--format", "perf", "-o", "perf.data", CASES["bfd-pie"].record(tmp_path))
    alone = run("taskset", "-c", min(os.sched_getaffinity(0)), PERFLET, "script", "perf.data")
    assert "large_frame" in alone.stdout
    assert alone.stdout == perflet("script", "perf.data").stdout
