"""A stack is complete if it has reached a true root, and only then."""
import shutil
from collections import Counter

import pytest

from guests.support import DEVICE_ARCHITECTURES, cross_program, glibc_files, make_sysroot, tool
from harness import build_program, perflet, run, script, symbols
from needs import need_x86_64
from unwinding.cases import MILLISECONDS, NO_TABLES, SAMPLING
from unwinding.chains import user_frames
from unwinding.stepper import address_of, stop_at

FALSE_ROOTS = ("denies", "pushes_zero", "wipes", "fakes_call", "points_to_data", "clone3",
               "start_thread", "generated")
COROUTINES = {"by_table": 3, "on_zero": 2, "by_library": 3}  # and their depth in leaf()


def record_false_roots(*options):
    """The samples in leaf(), by their phase."""
    need_x86_64()
    program = build_program("chains/false_roots.c", "-Wl,-z,noseparate-code")
    perflet("record", *SAMPLING, *options, "--", program, MILLISECONDS)
    samples = [each for each in script("--no-inline") if symbols(each)[:1] == ["leaf"]]
    counts = Counter(each["comm"] for each in samples)
    assert all(counts[name] >= 5 for name in (*FALSE_ROOTS, *COROUTINES)), counts
    return samples


@pytest.mark.parametrize("options", [(), ("--stack-data",), ("--call-graph", "dwarf,256"),
                                     ("--call-graph", "fp")], ids=" ".join)
def test_code_that_only_looks_like_a_root_ends_no_complete_stack(options):
    assert not {(each["comm"], symbols(each)[-1]) for each in record_false_roots(*options)
                if each["comm"] in FALSE_ROOTS and each["stack_end"] == "complete"
                and "main" not in symbols(each)}


@pytest.mark.sanitize
def test_stacks_go_on_past_false_roots_and_end_at_those_of_coroutines():
    for each in record_false_roots():
        assert each["stack_end"] == "complete", each
        if each["comm"] in COROUTINES:
            assert symbols(each)[1] == "coroutine", each
            assert len(user_frames(each)) == COROUTINES[each["comm"]], each
        else:
            assert {"main", "_start"} <= set(symbols(each)), each


LIBRARIES = {"glibc": ("glibc", "-no-pie"), "static": ("glibc", "-static"), "musl": ("musl",)}


# qemu-i386 hangs when a dynamic program starts a thread.
@pytest.mark.parametrize("arch, library", [(arch, library) for arch in DEVICE_ARCHITECTURES
                                           for library in LIBRARIES
                                           if (arch, library) != ("x86", "glibc")])
def test_threads_and_coroutines_of_stripped_programs_are_complete(arch, library, tmp_path):
    libc, *flags = LIBRARIES[library]
    built = cross_program(arch, "chains/true_roots.c", *flags, *NO_TABLES, libc=libc)
    program = shutil.copy(built, tmp_path)
    run(tool(arch, "strip"), program)
    visits = 3 if libc == "glibc" else 2
    samples = script("--no-inline", stop_at(
        arch, [program, 0], tmp_path, address_of(built, "arrive"), visits,
        sysroot=make_sysroot(tmp_path / "root", glibc_files(arch))))
    assert [each["stack_end"] for each in samples] == ["complete"] * visits
    # arrive(), its caller, and the C library's frames: for main(), a thread and a coroutine.
    for each, depths in zip(samples, ((3, 4, 5), (4, 5), (3,))):
        assert len(each["stack"]) in depths, each
