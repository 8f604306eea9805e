"""Names from /tmp/perf-PID.map travel in the recording."""
import os
import tempfile
from pathlib import Path

import pytest

from harness import PERFLET, PROGRAMS, ROOT, build_program, need_program, perflet, run, symbols
from needs import need_namespaces, needs_x86_64
from recording.targets import share_one_cpu
from symbol_support import RECORD, decode

pytestmark = needs_x86_64  # jit.c writes its code

# A file's time is that of the kernel's last tick.
TICK = 10**7


@pytest.fixture(autouse=True)
def folder_in_memory(scratch_folder, monkeypatch):
    """The thread that follows the maps also syncs the recording, which a busy disk would delay."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        monkeypatch.chdir(folder)
        yield


def runs_of(output):
    """Each run that jit.c printed. Its map is removed, as a host would not have it."""
    runs = [line.split("\t") for line in output.splitlines()]
    for pid, *_ in runs:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    return [(name, int(first), int(last)) for _, name, first, last in runs]


def jit_program():
    """Bound at the start, so that no sample of a run falls in the loader."""
    return build_program("symbols/jit.c", "-Wl,-z,now")


def assert_named_for_their_time(samples, runs):
    assert runs
    for name, first, last in runs:
        stacks = [symbols(sample) for sample in samples if first < sample["time"] < last - TICK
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
    record_jit("x", wrapper=("sh", "-c", f'{plant} /tmp/perf-$$.map && exec "$@"', "-"))
    samples, _ = decode()
    assert len(samples) >= 50 and not any("secret" in symbols(sample) for sample in samples)


def test_bundle_takes_names_from_the_map_for_a_perf_data_file():
    output = run(need_program("perf"), "record", "-qN", "-o", "perf.data", "-e", "cpu-clock:u",
                 "-k", "monotonic", "--call-graph", "dwarf",
                 jit_program(), "a:only").stdout
    perflet("export", "--format=bundle", "-o", "bundle", "perf.data")
    runs = runs_of(output)
    assert_named_for_their_time(decode("bundle")[0], runs)


def test_node_functions_are_named_and_unwound():
    installed = ROOT / "build/tools/nodejs/bin/node"
    node = installed if installed.exists() else need_program("node")
    pid = perflet("record", "-e", "cpu-clock:u", "--", node, "--perf-basic-prof",
                  "--interpreted-frames-native-stack", PROGRAMS / "symbols/fibonacci.js").stdout
    os.unlink(f"/tmp/perf-{int(pid)}.map")
    inside = [s for s in decode()[0] if "fibonacci " in (symbols(s)[0] or "")]
    whole = [s for s in inside if s["stack_end"] == "complete"
             and any("main " in (name or "") for name in symbols(s))]
    assert len(inside) >= 100 and len(whole) >= 0.99 * len(inside)
