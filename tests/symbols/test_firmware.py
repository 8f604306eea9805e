"""Files that have lost their section headers to sstrip, and the build trees that they came from."""
import re
import shutil
from pathlib import Path

import pytest

from guests.support import tool
from harness import build_program, perflet, run, script, symbols
from made_in_order import MIPS, MIPSEL, Machine, Made
from symbol_support import (app, assert_known_chain, decode, in_module, install, library, record,
                            sstrip)

NO_ID = "-Wl,--build-id=none"
ONE_SEGMENT = "-Wl,-z,noseparate-code"  # code follows the dynamic linker's tables, as on MIPS
BUILD_PATH = "/home/builder/staging_dir/usr/lib"


def record_firmware(*flags, options=(), change=None):
    """Leaves the device's files in rootfs/, and no longer where they ran."""
    files = [sstrip(built(NO_ID, *flags), f"device/{name}")
             for built, name in ((app, "app"), (library, "libwork.so"))]
    for file in files * bool(change):
        file.write_bytes(change(file.read_bytes()))
    record(*files, options=options)
    Path(f"rootfs{files[0].parent}").parent.mkdir(parents=True)
    Path("device").rename(f"rootfs{files[0].parent}")


def lay_out_build_tree(*flags):
    """OpenWrt's has the packed files too, and they come first by their paths."""
    for built, folder, name in (app, "app-1.0", "app_unstripped"), (library, "work", "libwork.so"):
        install(built(NO_ID, *flags), f"build_dir/{folder}/{name}")
        sstrip(built(NO_ID, *flags), f"build_dir/{folder}/.pkgdir/{name}")
    install(library(NO_ID, *flags, work="another_build"), "build_dir/other/libwork.so")


def assert_unstripped(*arguments):
    samples, warnings = decode(*arguments)
    assert_known_chain(samples)
    assert all("line" in frame for sample in samples for frame in sample["stack"]
               if frame.get("symbol") in ("library_work", "compare"))
    assert warnings == ""


def assert_only_exported_names(*arguments):
    """The library's static function has no name, and its caller has."""
    samples = in_module(decode(*arguments)[0], "libwork.so")
    # The others are in a stub, in that caller, or in what runs when the library is loaded.
    working = [sample for sample in samples if symbols(sample)[:2] == [None, "library_entry"]]
    assert len(working) >= max(40, len(samples) - 3)
    assert {sample["stack_end"] for sample in working} == {"complete"}
    assert "library_work" not in {symbols(sample)[0] for sample in samples}


@pytest.mark.sanitize
def test_build_tree_is_preferred_to_the_packed_files():
    record_firmware()
    lay_out_build_tree()
    assert_only_exported_names("--sysroot=rootfs")
    assert_unstripped("--debug-dir=build_dir")
    assert_unstripped("--sysroot=rootfs", "--debug-dir=build_dir")
    perflet("export", "--format=bundle", "--sysroot=rootfs", "-o", "packed.data")
    assert_only_exported_names("packed.data")


@pytest.mark.sanitize
def test_embedded_files_serve_alone_and_yield_to_a_build_tree():
    record_firmware(options=["--embed"])
    lay_out_build_tree()
    assert_only_exported_names()
    assert_unstripped("--debug-dir=build_dir")
    perflet("export", "--format=bundle", "--debug-dir=build_dir", "-o", "bundle.data")
    shutil.rmtree("build_dir")
    assert_unstripped("bundle.data")


@pytest.mark.sanitize
def test_file_whose_search_path_was_rewritten_is_matched_by_its_code():
    flags = ONE_SEGMENT, f"-Wl,-rpath,{BUILD_PATH}"
    # patchelf ends the path early, and fills the rest of its room.
    record_firmware(*flags, change=lambda content: content.replace(
        BUILD_PATH.encode(), b"/lib\0".ljust(len(BUILD_PATH), b"X")))
    lay_out_build_tree(*flags)
    assert "its code is not the code that ran" in decode("--debug-dir=build_dir")[1]
    assert_unstripped("--sysroot=rootfs", "--debug-dir=build_dir")

    built = Path("build_dir/work/libwork.so")
    start = int(re.search(r"(\w+) t library_work", run("nm", built).stdout)[1], 16)
    content = bytearray(built.read_bytes())
    content[start + 5] ^= 1
    built.write_bytes(content)
    assert_only_exported_names("--sysroot=rootfs", "--debug-dir=build_dir")


def test_file_that_was_cut_within_its_code_segment_is_found():
    Path("spin.s").write_text(
        ".globl _start\n.type _start,@function\n_start: mov $100000000, %ecx\n1: dec %ecx\njnz 1b\n"
        "xor %edi, %edi\nmov $60, %eax\nsyscall\n.size _start, . - _start\n.fill 3000\n")
    Path("build_dir").mkdir()
    run("gcc", "-nostdlib", "-static", NO_ID, ONE_SEGMENT, "spin.s", "-o", "build_dir/built")
    packed = sstrip("build_dir/built", "spin")
    assert packed.stat().st_size < 3000
    record(packed)
    packed.unlink()
    assert {symbols(sample)[0] for sample in script("--debug-dir=build_dir")} == {"_start"}


@pytest.mark.parametrize("arch, machine, flags", [
    ("mips", MIPS, ["-mips16", "-Wl,--hash-style=gnu"]),
    ("mipsel", MIPSEL, ["-Wl,--hash-style=sysv"]),
    ("armv5", Machine("armv5tel", "<", 4), ["-mthumb", "-Wl,--hash-style=gnu"]),
    ("armv5", Machine("armv5teb", ">", 4), ["-mbig-endian", "-Wl,--hash-style=gnu"]),
    ("armv5", Machine("armv5teb", ">", 4), ["-mbig-endian", "-Wl,--hash-style=sysv"]),
], ids=["mips16 xhash", "mipsel sysv", "thumb gnu", "armeb gnu", "armeb sysv"])
def test_dynamic_symbols_name_their_own_code_and_no_other(arch, machine, flags):
    built = build_program("symbols/freestanding.c", "-fPIC", "-shared", "-nostdlib",
                          "-O0", *flags, compiler=tool(arch, "gcc"))
    table = run(tool(arch, "nm"), "-S", built).stdout
    # The symbol of an exported Thumb function has its size, and the address of a stub.
    listed = sorted((re.search(rf"(\w+) t __real_{name}\n|$", table)[1] or start, size, name)
                    for start, size, name in re.findall(r"(\w+) (\w+) [tT] ([a-z_]+)\n", table))
    assert [name for _, _, name in listed] == ["exported", "hidden_between", "last_exported"]
    made, expected = Made(machine), []
    made.map("/lib/libwork.so", 0x55550000, 0x1000)
    for start, size, name in listed:
        for offset in 0, int(size, 16) - 2:
            address = 0x55550000 + (int(start, 16) & ~1) + offset
            made.sample(address, chain=[2**64 - 512, address])
            expected.append(None if name == "hidden_between" else name)
    sstrip(built, "rootfs/lib/libwork.so")
    assert [symbols(sample)[0] for sample in script("--sysroot=rootfs", made.write())] == expected
