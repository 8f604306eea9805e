"""Where probes go: offsets, the ways out of a function, and the compiler's copies of one."""
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, build_program, need_program, perflet, run, script, symbols
from needs import need_uprobes, need_x86_64, need_x86_programs
from probing import (LEAVING, address_of, fetched, fetching, instructions_of, record, results_of,
                     return_options)

pytestmark = pytest.mark.sleeps


@pytest.fixture(autouse=True)
def uprobes():
    need_uprobes()


def places(*flags, **options):
    return build_program("probed_places.c", *flags, **options)


def throwing():
    return build_program("probed_throwing.cc", compiler=need_program("g++"))


def assembly():
    need_x86_64()
    return build_program("probed_assembly.c")


def libc():
    return Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve()


def stripped(binary):
    run("strip", "-o", "bare", binary)
    return Path("bare").resolve()


def refusal(event):
    result = perflet("record", "-e", event, "--", "touch", "ran", status=125)
    assert not Path("ran").exists()
    return result.stderr


def counts(events, *command):
    """Also gives the notices. The counts are the last line of the output."""
    result = perflet("stat", "--json", "-e", events, "--", *command)
    return [row["count"] for row in json.loads(result.stdout.splitlines()[-1])], result.stderr


def count(event, *command):
    [hits], notices = counts(event, *command)
    return hits, notices


def check_results(binary, functions, strip=False):
    """Each return is a hit with its result, and the program does as it does alone."""
    probed = stripped(binary) if strip else binary
    names = {f"uprobe:{probed}:{hex(address_of(binary, name)) if strip else name}": name
             for name in functions}
    alone = run(binary).stdout
    assert perflet("record", *return_options(names), "--", probed).stdout == alone
    assert results_of(script(), names) == [line for line in alone.splitlines()
                                           if line.split()[0] in functions]


@pytest.mark.parametrize("strip", [False, True])
def test_offset_inside_an_instruction_is_refused_with_its_neighbours(strip):
    binary = places()
    offsets = [offset for offset, _ in instructions_of(binary, "early_or_late")]
    start = address_of(binary, "early_or_late")
    before, after = next(pair for pair in zip(offsets, offsets[1:]) if pair[1] - pair[0] > 1)
    probed = stripped(binary) if strip else binary

    def place(offset):
        return hex(start + offset) if strip else f"early_or_late+{offset}"

    message = refusal(f"uprobe:{probed}:{place(before + 1)}")
    assert "inside an instruction" in message and f"{place(before)} {place(after)}" in message
    assert count(f"uprobe:{probed}:{place(after)}", probed)[0] == 7


def test_bad_offset_is_neither_cached_nor_taken_from_a_cache():
    binary = assembly()
    assert "inside" in perflet("probe", "add", binary, "app:in=shared+1", status=None).stderr
    perflet("probe", "add", binary, "app:in=shared")
    [cache] = Path("cache").iterdir()
    start = address_of(binary, "shared")
    cache.write_text(cache.read_text().replace(f"+0 {start:#x}", f"+1 {start + 1:#x}"))
    assert "shared+0 shared+5" in refusal(f"probe:{stripped(binary)}:app:in")


@pytest.mark.parametrize("place, message", [
    ("with_data+2", "may be data"),
    ("locks", "cannot probe safely"),  # the kernel would never report it
])
def test_place_that_the_kernel_would_get_wrong_is_refused(place, message):
    assert message in refusal(f"uprobe:{assembly()}:{place}")


@pytest.mark.parametrize("function", ["with_data", "shares", "shared"])
def test_data_and_shared_code_are_not_taken_for_returns(function):
    assert count(f"uprobe:{assembly()}:{function}%return", assembly())[0] == 1


@pytest.mark.sanitize
@pytest.mark.parametrize("flags, strip", [
    ((), False), ((), True), (("-Os", "-no-pie", "-fno-pie", "-fno-plt"), False)])
def test_every_way_out_of_a_function_is_one_hit(flags, strip):
    check_results(places(*flags), LEAVING, strip)


def test_returns_through_thunks_are_hits():
    need_x86_64()
    check_results(places("-mfunction-return=thunk", "-mindirect-branch=thunk",
                         "-fcf-protection=none"), LEAVING)


def test_returns_of_a_32_bit_program_are_hits():
    need_x86_programs()
    check_results(places("-static", compiler=need_program("i686-linux-gnu-gcc")), LEAVING)


@pytest.mark.parametrize("strip", [False, True])
def test_exceptions_pass_through_probed_returns(strip):
    check_results(throwing(), ["catches", "throws_or_tail"], strip)


def test_return_that_would_harm_the_program_is_refused():
    assert "may throw" in refusal(f"uprobe:{throwing()}:tail_to_thrower%return")
    assert "return address" in refusal(f"uprobe:{places()}:tail_to_own_caller%return")
    assert "return address" in refusal(f"uprobe:{libc()}:_setjmp%return")
    assert "does not return" in refusal(f"uprobe:{libc()}:abort%return")
    middle = address_of(places(), "tail") + instructions_of(places(), "tail")[1][0]
    assert "not at the entry" in refusal(f"uprobe:{places()}:{middle:#x}%return")


def test_return_is_refused_where_hand_written_code_switches_stacks():
    need_x86_64()
    binary = build_program("probed_coroutines.c", "-fcf-protection=none")
    assert run(binary).stdout == "abABAB"
    assert "its code switches stacks" in refusal(f"uprobe:{binary}:yield%return")
    assert "its code switches stacks" in refusal(f"uprobe:{binary}:yield%return%trusted")
    assert "out of sight" in refusal(f"uprobe:{binary}:yield_by_pointer%return")


@pytest.mark.parametrize("flags", [("-Wl,--no-as-needed", "-lgcc_s"), ("-Wl,-u,dlopen",)])
def test_return_out_of_sight_needs_trust_where_unknown_libraries_may_run(flags):
    binary = places(*flags)
    event = f"uprobe:{binary}:tail_by_pointer%return"
    assert "%trusted" in refusal(event)
    hits, notices = count(f"{event}%trusted", binary)
    assert hits == 7 and "more than 64 deep" in notices
    hits, notices = count(f"uprobe:{binary}:tail_to_library%return", binary)
    assert hits == 7 and "perflet:" not in notices


def test_tail_call_of_the_c_library_is_safe_in_a_program_that_throws():
    assert count(f"uprobe:{throwing()}:locked%return", throwing())[0] == 6


def test_c_librarys_streams_may_call_back_into_a_program_that_throws():
    binary = build_program("probed_throwing.cc", "-Wl,-u,fopencookie", compiler=need_program("g++"))
    event = f"uprobe:{libc()}:__overflow%return"
    assert "out of sight" in perflet("stat", "-e", event, "--", binary, status=125).stderr
    perflet("stat", "-e", event, "--", throwing())


def test_loop_at_a_functions_start_is_named():
    binary = places("-fcf-protection=none")
    hits, notices = count(f"uprobe:{binary}:loops_from_its_start", binary)
    assert hits == 5 and "starts a loop" in notices
    assert count(f"uprobe:{binary}:loops_from_its_start%return", binary)[0] == 1


def test_filter_is_named_if_no_hit_passes_it():
    said = perflet("record", "-e", f"uprobe:{places()}:tail", "--fetch", "n=$arg1:s32",
                   "--filter", "n == 77", "--", places()).stderr
    assert "passed --filter" in said and "no probe was hit" not in said


def test_function_still_sees_its_own_return_address():
    assert count(f"uprobe:{places()}:own_caller%return", places())[0] == 1


def test_c_librarys_functions_return_as_often_as_they_are_called():
    events = [f"uprobe:{libc()}:{name}{end}" for name in ("malloc", "realloc", "strdup", "dlopen")
              for end in ("", "%return")]
    hits, _ = counts(",".join(events), "/usr/bin/python3", "-S", "-c", "import _json")
    assert all(hits) and hits[0::2] == hits[1::2]


def test_go_functions_return_while_their_stack_moves():
    run(need_program("go"), "build", "-o", "app", PROGRAMS / "probed_stack.go",
        env={**os.environ, "GOCACHE": str(ROOT / "build" / "programs" / "go")})
    event = f"uprobe:{stripped('app')}:{address_of('app', 'main.deep'):#x}"
    samples = record(*return_options([event]), command=["./bare"])
    assert [sample["fetch"]["result"] for sample in samples] == list(range(101))
    assert count(event, "./bare") == (101, "100\n")  # each growth jumps back to the entry


@pytest.mark.parametrize("call_graph", ["dwarf", "fp", "none"])
def test_returns_stack_starts_in_the_caller(call_graph):
    binary = places("-O0")
    samples = record("--call-graph", call_graph, "-e", f"uprobe:{binary}:helper%return",
                     command=[binary])
    wanted = ["tail"] if call_graph == "none" else ["tail", "main"]
    assert symbols(samples[0])[:2] == wanted
    assert samples[0]["ip"] == samples[0]["stack"][0]["address"]


def test_stack_is_whole_under_a_pending_return():
    binary = places()
    samples = record("-e", f"uprobe:{binary}:with_cold_part%return,uprobe:{binary}:rare",
                     command=[binary])
    assert len(samples) == 8 and {sample["stack_end"] for sample in samples} == {"complete"}


def test_cached_return_serves_a_stripped_file_without_unwind_tables():
    binary = places("-fno-asynchronous-unwind-tables")
    perflet("probe", "add", binary, "app:out=recursive%return")
    bare = stripped(binary)
    assert count(f"probe:{bare}:app:out", bare)[0] == 71


def copied():
    binary = places("-O3")
    names = run("nm", binary).stdout
    assert "step.constprop" in names and "split.part" in names and "only_copied\n" not in names
    return binary


@pytest.mark.parametrize("place, hits", [
    ("step", 100), ("step%return", 100), ("only_copied", 10), ("step.constprop.0", 90)])
def test_copies_are_hits(place, hits):
    assert count(f"uprobe:{copied()}:{place}", copied())[0] == hits


def test_arguments_that_a_copy_may_have_moved_are_null():
    options = ["--call-graph", "none", "-e", f"uprobe:{copied()}:step", *fetching("n=$arg2:s32")]
    wanted = [{"n": None}] * 90 + [{"n": n} for n in range(10)]
    assert fetched(record(*options, command=[copied()])) == wanted
    assert fetched(record(*options, "--filter", "n > 7", command=[copied()])) == wanted[-2:]
    perflet("probe", "add", copied(), "app:in=step n=$arg2:s32")
    assert fetched(record("--call-graph", "none", "-e", "probe:in", command=[copied()])) == wanted


def test_copies_that_get_no_probe_are_named():
    binary = shutil.copy(copied(), "./app")
    message = count(f"uprobe:{binary}:split", binary)[1]
    assert "split.part.0 is not probed" in message and "inlined" in message
    assert "call_copies+" in message
    perflet("probe", "add", binary, "app:all=split n")
    assert count("probe:app:all", binary)[0] == 10
    offset = instructions_of(binary, "step")[1][0]
    assert "step.constprop.0 is not" in count(f"uprobe:{binary}:step+{offset}", binary)[1]
    perflet("probe", "add", binary, "app:in=step")
    [cache] = Path("cache").iterdir()
    cache.write_text("".join(line for line in cache.read_text().splitlines(True)
                             if "constprop" not in line))
    assert "step.constprop.0 is not" in count("probe:app:in", binary)[1]
