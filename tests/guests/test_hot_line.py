"""The device build records a program with a known hot line, and this machine annotates it."""
import pytest

from guests.support import (DEVICE_ARCHITECTURES, boot, cross_program, make_sysroot, steady_clock,
                            tool)
from harness import perflet
from viewing.listings import annotate, check_against_objdump, marked_line, perf_annotate


@pytest.mark.parametrize("arch", DEVICE_ARCHITECTURES)
def test_the_hot_line_is_first(arch, tmp_path):
    program = cross_program(arch, "hot_line.c")
    # By the host's clock, an emulator takes interrupts only where a block of code starts.
    with boot(arch, qemu=steady_clock(arch)) as guest:
        guest.run("perflet record -e cpu-clock -F 999 -- hot 300", put={"/bin/hot": program})
        guest.get("perflet.data", tmp_path / "perflet.data")
    sysroot = make_sysroot(tmp_path / "sysroot", {"/bin/hot": program})
    found = annotate("--sysroot", sysroot)
    first = found["lines"][0]
    assert (found["symbol"], first["line"], first["text"]) == ("parse_row", *marked_line("HOT"))
    assert first["samples"] > found["all_samples"] / 2 > 100

    listed = check_against_objdump(arch, program, found)
    perflet("export", "--sysroot", sysroot, "--format", "perf", "-o", "perf.data")
    theirs = perf_annotate("parse_row", "--symfs", sysroot, "--objdump", tool(arch, "objdump"))
    assert {address: each["samples"] for address, each in listed.items() if each["samples"]} \
        == {address: count for address, count in theirs.items() if count}
