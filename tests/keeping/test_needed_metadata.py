"""Where a ring describes only what its samples need, a frame has the right name or none."""
import subprocess
import tempfile

import pytest

from harness import LARGE_RINGS, build_program, perflet, script, symbols, wait_until
from keeping.kept import counter, folder
from keeping.kept import no_keeper_outlives_the_test  # noqa: F401
from needs import need_root
from recording.targets import ended
from recording.varied import jit_map_removed, varied

SAMPLING = ["-e", "cpu-clock:u", "-F", 999]


@pytest.fixture(autouse=True)
def ring_in_memory(scratch_folder, monkeypatch):
    """The thread that follows a JIT's map also syncs the ring, which a busy disk would delay."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as place, jit_map_removed():
        monkeypatch.setenv("PERFLET_RUN_DIR", place)
        yield
        perflet("keep", "stop", "app", status=None)


def wide_jit(*arguments):
    return ["--call-graph", "fp", "--", build_program("wide_jit.c", "-fno-omit-frame-pointer"),
            *arguments]


def jit_frames(source):
    """Each frame of JIT code, as its thread's generation and its name."""
    return [(sample["comm"], frame.get("symbol"))
            for sample in script("--strict", "--no-inline", source) for frame in sample["stack"]
            if frame.get("module", "").startswith(("//anon", "/tmp/perf-"))]


def check_generations(frames):
    """Gives the share of the frames that have a name."""
    named = [(generation, name) for generation, name in frames if name]
    assert len(frames) >= 1000
    assert not [pair for pair in named if not pair[1].startswith(f"{pair[0]}_")][:5]
    return len(named) / len(frames)


def test_thousands_of_hot_functions_are_named_once_between_checkpoints():
    perflet("keep", "start", "app", "--foreground", *SAMPLING, *wide_jit(3000, 20, 2, 1000))
    frames = jit_frames("keep:app")
    assert check_generations(frames) == 1
    # A frame takes about 2 bytes and a name 14. One name for each frame would be far more.
    in_dumps = 2 * len(frames)  # the dump that goes with a chain holds its frames again
    assert counter("app", "bytes") - in_dumps < 8 * len(frames)


@pytest.mark.parametrize("size, sampler", [("256K", "perf"), ("1M", "perf"), ("4M", "perf"),
                                           ("4M", "ptrace")])
def test_more_hot_functions_than_the_ring_holds_get_no_stale_name(size, sampler):
    result = perflet("keep", "start", "app", "--foreground", "--size", size, *SAMPLING,
                     "--sampler", sampler, *wide_jit(50000, 40, 4, 400))
    named = check_generations(jit_frames("keep:app"))
    assert named == 1 or "JIT names are left out" in result.stderr
    assert named > 0.1


@pytest.mark.parametrize("way", ["keep", "record"])
def test_child_of_a_jit_has_the_names_that_its_parent_had_at_the_fork(way):
    words = ["keep", "start", "app", "--foreground"] if way == "keep" else ["record", *LARGE_RINGS]
    perflet(*words, *SAMPLING, *wide_jit(200, 10, 3, 100, "fork"))
    assert check_generations(jit_frames("keep:app" if way == "keep" else "perflet.data")) == 1


def test_child_gets_no_name_that_its_parent_wrote_before_the_fork_was_seen():
    """The keeper is stopped from before the first fork until the last child has exited."""
    need_root()
    options, words = wide_jit()[:3], wide_jit(200, 10, 3, 100, "fork")[3:]
    perflet("keep", "start", "app", "--foreground", *LARGE_RINGS, *SAMPLING, *options, "sh", "-c",
            'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh", *words)
    check_generations(jit_frames("keep:app"))


def with_too_many_mappings(milliseconds, manner, *options):
    libraries = [build_program("swapped_library.c", "-shared", "-fPIC", f"-DNAME={name}",
                               name=f"{name}.so") for name in ("first", "second")]
    words = [build_program("swapping_host.c"), *libraries, str(milliseconds), manner]
    with ended(subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                text=True)) as target:
        assert target.stdout.readline() == "ready\n"
        perflet("keep", "start", "app", "-p", target.pid, *SAMPLING, *options)
        print(file=target.stdin, flush=True)
        assert target.stdout.readline() == "done\n"
        return [symbols(sample) for sample in script("--strict", "--no-inline", "keep:app")]


def test_library_that_takes_the_place_of_another_gets_none_of_its_samples():
    stacks = with_too_many_mappings(150, "swap")
    pairs = {(stack[0].split("_")[0], stack[1]) for stack in stacks
             if stack[1:2] in (["in_first"], ["in_second"])}
    assert pairs == {("first", "in_first"), ("second", "in_second")}


def test_stacks_full_of_pointers_do_not_crowd_out_the_mappings_of_code():
    stacks = with_too_many_mappings(300, "point", "--size", "2M", "--memory", "32M")
    assert any("in_second" in stack for stack in stacks)
    assert not [stack for stack in stacks if "main" not in stack][:5]


def test_keeper_in_the_background_leaves_its_warnings_in_its_folder():
    with varied() as target:
        perflet("keep", "start", "app", "-p", target.pid, "--size", "64K", "--embed", *SAMPLING)
        target.do("kernel=100")
        wait_until(lambda: "--embed left a file out" in (folder("app") / "messages").read_text())
