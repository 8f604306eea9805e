"""Symbols, lines and inlined frames at every instruction, against binutils and LLVM."""
import re

import pytest

from harness import PROGRAMS, need_program, run, script, symbols
from symbol_support import expected_places, instructions, places, sample_addresses, shapes


def assert_agrees_with_llvm(path, pattern="_Z"):
    addresses = instructions(path, pattern)
    ours = [places(sample) for sample in script("--no-demangle", sample_addresses(path, addresses))]
    theirs = expected_places(path, addresses)
    assert max(map(len, theirs)) >= 4
    assert dict(zip(addresses, ours)) == dict(zip(addresses, theirs))


@pytest.mark.parametrize("compiler, version",
                         [("g++", 2), ("g++", 3), ("g++", 4), ("g++", 5), ("clang++", 4),
                          ("clang++", 5)])
def test_lines_and_inlined_frames_agree_with_llvm(compiler, version):
    assert_agrees_with_llvm(shapes(f"-gdwarf-{version}", compiler=compiler))


def test_innermost_lines_agree_with_addr2line():
    path = shapes("-gdwarf-4")
    addresses = instructions(path, "_Z")
    theirs = run("addr2line", "-e", path, *map(hex, addresses)).stdout.splitlines()
    samples = script("--no-inline", sample_addresses(path, addresses))
    assert [[f"{frame['file']}:{frame['line']}" for frame in sample["stack"]]
            for sample in samples] == [[line.split(" (")[0]] for line in theirs] != []


def assert_demangles_like_binutils(path, pattern, *flags):
    recording = sample_addresses(path, instructions(path, pattern))
    mangled = [name for s in script("--no-demangle", recording) for name in symbols(s)]
    ours = [name for sample in script(recording) for name in symbols(sample)]
    theirs = run("c++filt", "--no-params", *flags, input="\n".join(mangled)).stdout
    assert ours == theirs.split("\n")
    return set(ours)


def test_cxx_names_are_demangled():
    names = assert_demangles_like_binutils(shapes("-gdwarf-5"), "_Z", "--no-verbose")
    assert {"geometry::farthest", "geometry::Point::operator<"} <= names


@pytest.mark.parametrize("flags, total", [((), r"shapes::total(::<.*>)?"),
                                          (("-Csymbol-mangling-version=v0",),
                                           "shapes::total::<shapes::Point>")])
def test_rust_names_lines_and_inlined_frames(flags, total, tmp_path):
    path = tmp_path / "shapes"
    run(need_program("rustc"), "-O", "-g", "-Cprefer-dynamic", *flags, "-o", path,
        PROGRAMS / "symbols/shapes.rs")
    assert_agrees_with_llvm(path, "shapes")
    names = {name for sample in script() for name in symbols(sample)}
    assert "<shapes::Point as shapes::Weigh>::weigh" in names
    assert any(re.fullmatch(total, name) for name in names)
    assert not any(re.search(r"^_[RZ]|::h[0-9a-f]{16}|\$LT\$", name) for name in names)


def test_stripped_library_has_its_exported_names_and_no_wrong_ones():
    path = shapes("-gdwarf-5")
    addresses = instructions(path)
    run("strip", "-o", "stripped.so", path)
    listed = [line.split() for line in run("nm", "-DS", "--defined-only", path).stdout.splitlines()]
    exported = [(int(row[0], 16), int(row[1], 16), row[3]) for row in listed if len(row) == 4]
    samples = script("--no-demangle", sample_addresses("stripped.so", addresses))
    assert any(symbols(sample)[0] for sample in samples)
    for address, sample in zip(addresses, samples, strict=True):
        names = [name for start, size, name in exported if start <= address < start + size]
        assert symbols(sample)[0] in (names or [None])
