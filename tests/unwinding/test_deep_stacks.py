"""Stacks that are deeper than their dumps, at the defaults: whole, or cut, but not wrong."""
import shutil
import subprocess

import pytest

from guests.support import cross_program
from harness import (LARGE_RINGS, build_program, info, perflet, run, script, start_perflet,
                     symbols)
from needs import X86_COMPILER, need_x86_programs
from recording.targets import ended, with_injection
from unwinding.chains import CUT, RIGHT, WRONG
from unwinding.deep_paths import FLAGS, SOURCE, at_bottom, verdicts

# A busy machine can keep the recorder from a thread until it has ended. `make bench` asks for 99%.
MOST = 0.8


def record(*settings, options=(), program=None, output="perflet.data"):
    perflet("record", "-F", 999, *options, "-o", output, "--",
            program or build_program(SOURCE, *FLAGS), *settings)
    return output


def stacks(*arguments):
    return at_bottom(script("--no-inline", *arguments))


def assert_mostly_right(samples, levels):
    found = verdicts(samples, levels)
    assert len(samples) >= 40
    assert not found[WRONG] and found[RIGHT] >= MOST * len(samples), found


def build_for_x86():
    need_x86_programs()
    return build_program(SOURCE, *FLAGS, "-static", compiler=X86_COMPILER)


@pytest.mark.parametrize("levels, settings, build", [
    (400, "total=150", None),
    (100, "total=80 threads=2", None),
    (100, "total=80 threads=2", lambda: cross_program("x86_64", SOURCE, *FLAGS)),
    (100, "total=80 threads=2", build_for_x86),
    (3, "total=150 hole=200000", None),
    (50, "total=30 processes=6", None),
], ids=["main", "threads", "musl threads", "32-bit threads", "untouched", "processes"])
def test_stack_that_no_sample_saw_grow_is_complete(levels, settings, build):
    record(f"levels={levels}", "left=10000", "right=0", *settings.split(),
           program=build and build())
    assert_mostly_right(stacks("perflet.data"), levels)


@pytest.fixture(scope="module")
def slow_turns(tmp_path_factory):
    return record("levels=90", "total=300", "left=150000", "right=150000",
                  output=tmp_path_factory.mktemp("turns") / "turns.data")


@pytest.mark.sanitize
def test_paths_that_change_slowly_are_told_apart(slow_turns):
    samples = stacks(slow_turns)
    assert_mostly_right(samples, 90)
    assert {"by_left", "by_right"} <= {name for each in samples for name in symbols(each)}


def test_frames_beyond_the_dump_are_guessed_and_no_others(slow_turns):
    own = stacks("--no-stitch", slow_turns)
    assert set(verdicts(own, 90)) == {CUT}
    assert [[frame for frame in each["stack"] if not frame.get("guessed")]
            for each in stacks(slow_turns)] == [each["stack"] for each in own]


@pytest.mark.parametrize("turns", ["left=50 right=50", "left=300 right=100 jitter=1 rest=50"])
def test_paths_that_change_between_readings_are_left_cut(turns):
    record("levels=90", "total=600", *turns.split())
    found = verdicts(stacks("perflet.data"), 90)
    assert found.total() >= 100 and found[WRONG] <= found.total() / 200, found
    assert verdicts(stacks("--stitch", "perflet.data"), 90)[CUT] < found.total() * (1 - MOST)


def test_paths_that_change_fast_get_longer_dumps_in_threads_that_run_already():
    record("levels=45", "total=400", "left=50", "right=50", "threads=1", options=LARGE_RINGS)
    samples = stacks("perflet.data")
    found = verdicts(samples, 45)
    assert not found[WRONG] and found[RIGHT] >= found.total() / 2 >= 100, found
    assert set(verdicts(stacks("--no-stitch", "perflet.data")[-50:], 45)) == {RIGHT}
    # The two events take turns, so no time is sampled twice.
    assert sum(sample["period"] for sample in samples) <= 1.1 * 400e6


def test_recorder_that_is_held_up_in_the_switch_to_longer_dumps_takes_all_time_once():
    with_injection("ioctl:delay_exit=50000", "-e", "cpu-clock", "-c", 2_000_000, *LARGE_RINGS, "--",
                   build_program(SOURCE, *FLAGS), "levels=45", "total=500", "left=50", "right=50")
    assert RIGHT in verdicts(stacks("--no-stitch", "perflet.data"), 45), "no dump was long"
    facts = info()
    assert facts["samples"] + facts["lost"] == pytest.approx(250, rel=0.1)


def test_dump_size_that_is_given_is_all_that_is_read():
    record("levels=90", "total=100", "right=0", options=["--call-graph", "dwarf,32768"])
    assert set(verdicts(stacks("perflet.data"), 90)) == {CUT}


def test_live_reader_does_not_wait_for_readings_of_a_program_that_sleeps():
    program = build_program(SOURCE, *FLAGS)
    recorder = start_perflet("record", "-F", 999, "-o", "-", "--", "sh", "-c",
                             f"{program} levels=90 total=100 right=0; read line",
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with ended(recorder), ended(start_perflet("script", "-", stdin=recorder.stdout,
                                              stdout=subprocess.PIPE)) as reader:
        run("grep", "-q", "work_left", stdin=reader.stdout, timeout=30)
        assert recorder.poll() is None


def shapes(samples):
    return [(symbols(each), each["stack_end"]) for each in samples]


@pytest.mark.sanitize
def test_converting_merging_and_selecting_keep_the_outer_parts(slow_turns):
    perflet("export", "--format", "perflet", "-o", "copy.data", slow_turns)
    assert shapes(stacks("copy.data")) == shapes(stacks(slow_turns))

    other = record("levels=90", "total=100", "right=0")
    perflet("export", "--format", "perflet", "-o", "both.data", other, slow_turns)
    assert_mostly_right(stacks("both.data"), 90)

    perflet("export", "--format", "perf", "--unwound", "-o", "chains.perf", slow_turns)
    assert [symbols(each)[:62] for each in stacks("chains.perf")] == \
        [symbols(each)[:62] for each in stacks(slow_turns)]

    pid = stacks(slow_turns)[0]["pid"]
    perflet("export", "--format", "perflet", "--pid", pid, "-o", "one.data", "both.data")
    assert_mostly_right(stacks("one.data"), 90)
    assert {each["pid"] for each in stacks("one.data")} == {pid}


def test_embedding_takes_a_file_that_only_the_outer_part_points_to(tmp_path):
    library = tmp_path / "libdeep.so"
    shutil.copy(build_program(SOURCE, *FLAGS, "-shared", "-fPIC"), library)
    run("gcc", "-o", "starter", library)
    record("levels=90", "total=150", "right=0", options=["--embed"], program="./starter")
    run("rm", "starter", library)
    assert_mostly_right(stacks("perflet.data"), 90)
