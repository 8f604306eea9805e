"""Wherever the tools put debug information, it gives what the unstripped file gives."""
import json
import lzma
from pathlib import Path

import pytest

from harness import PROGRAMS, need_program, perflet, run, script
from symbol_support import (app, assert_known_chain, build_id, decode, expected_places, install,
                            instructions, library, places, record, sample_addresses, shapes)

pytestmark = pytest.mark.sanitize
NO_ID = "-Wl,--build-id=none"


class Split:
    """A stripped library with a recording of it, and its debug file, which starts out hidden."""

    def __init__(self, original):
        self.original = original
        self.path = install(original, "lib/libshapes.so")
        self.debug = Path("hidden/libshapes.debug").absolute()
        self.debug.parent.mkdir()
        run("objcopy", "--only-keep-debug", original, self.debug)
        run("strip", self.path)
        self.addresses = instructions(original, "_Z")[::5]
        sample_addresses(self.path, self.addresses)

    def link(self):
        run("objcopy", f"--add-gnu-debuglink={self.debug}", self.path)

    def assert_found(self, *options):
        samples, warnings = decode("--no-demangle", *options)
        assert list(map(places, samples)) == expected_places(self.original, self.addresses) != []
        assert warnings == ""

    def assert_no_lines(self, *options):
        samples, warnings = decode(*options)
        assert len(samples) == len(self.addresses) > 0
        assert not any("line" in frame for sample in samples for frame in sample["stack"])
        return warnings


def by_id(path):
    identity = build_id(path)
    return f".build-id/{identity[:2]}/{identity[2:]}.debug"


@pytest.mark.parametrize("option, place", [
    ("--debug-dir=d", "d/{by_id}"),
    ("--sysroot=d", "d/usr/lib/debug/{by_id}"),
    ("--debug-dir=d", "d/any/folder/any name"),
    ("--debug-dir=d", "debuginfod/{id}/debuginfo"),
])
def test_debug_file_that_appears_later_is_found_by_build_id(option, place):
    split = Split(shapes("-gdwarf-5"))
    Path("d").mkdir()
    split.assert_no_lines(option)
    install(split.debug, place.format(by_id=by_id(split.path), id=build_id(split.path)))
    split.assert_found(option)


def test_debuginfod_cache_is_found_where_its_client_puts_it(monkeypatch, tmp_path):
    split = Split(shapes("-gdwarf-5"))
    monkeypatch.delenv("DEBUGINFOD_CACHE_PATH")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    entry = install("/dev/null", f".cache/debuginfod_client/{build_id(split.path)}/debuginfo")
    assert split.assert_no_lines() == ""  # an empty file says that the server had none
    install(split.debug, entry)
    split.assert_found()


@pytest.mark.parametrize("flags", [(), (NO_ID,)])
@pytest.mark.parametrize("folder", ["lib", "lib/.debug", "flat"])
def test_debug_link_is_followed(flags, folder):
    split = Split(shapes("-gdwarf-5", *flags))
    split.link()
    install(split.debug, f"{folder}/libshapes.debug")
    split.assert_found(*["--debug-dir=flat"] * (folder == "flat"))


@pytest.mark.parametrize("flags, why", [((), "build id"), ((NO_ID,), "checksum")])
def test_linked_file_of_another_build_is_named_and_not_used(flags, why):
    split = Split(shapes("-gdwarf-5", *flags))
    split.link()
    run("objcopy", "--only-keep-debug", library(*flags), "lib/libshapes.debug")
    warnings = split.assert_no_lines()
    assert "lib/libshapes.debug" in warnings and why in warnings


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections_are_read(method):
    split = Split(shapes("-gdwarf-5"))
    plain = split.debug.stat().st_size
    run("objcopy", f"--compress-debug-sections={method}", split.debug)
    assert split.debug.stat().st_size < plain * 0.7
    split.assert_found("--debug-dir=hidden")


@pytest.mark.parametrize("link", [("-r",), ("-M", "/usr/lib/debug/.dwz/common"),
                                  ("--dwarf-5", "-r")])
def test_dwz_file_is_found(link):
    split = Split(shapes("-gdwarf-5"))
    twin = install(split.debug, "twin.debug")
    run(need_program("dwz"), "-m", "hidden/common", *link, split.debug, twin)
    split.assert_found("--debug-dir=hidden")
    Path("hidden/common").unlink()
    samples, warnings = decode("--debug-dir=hidden")
    assert len(samples) == len(split.addresses)
    assert "common" in warnings and all(sample["stack"][-1]["symbol"] for sample in samples)


@pytest.mark.parametrize("compiler, version, packer", [
    ("g++", 4, None), ("g++", 5, None), ("g++", 4, "dwp"), ("clang++", 5, "llvm-dwp")])
def test_split_dwarf_is_read(compiler, version, packer):
    whole = shapes(f"-gdwarf-{version}", compiler=compiler)
    run(compiler, "-O2", "-g", f"-gdwarf-{version}", "-gsplit-dwarf", "-fPIC", "-c",
        PROGRAMS / "symbols/shapes.cc")
    run(compiler, "-shared", "-o", "libshapes.so", "shapes.o")
    if packer:
        run(need_program(packer), "-o", "libshapes.so.dwp", "shapes.dwo")
        Path("shapes.dwo").unlink()
    addresses = instructions(whole, "_Z")
    samples = script("--no-demangle", sample_addresses("libshapes.so", addresses))
    assert list(map(places, samples)) == expected_places(whole, addresses) != []


def test_minidebuginfo_names_static_functions():
    path = install(library(), "libwork.so")
    run("objcopy", "--only-keep-debug", path, "mini")
    run("objcopy", "-S", "--keep-symbol=library_work", "mini")
    Path("mini.xz").write_bytes(lzma.compress(Path("mini").read_bytes()))
    run("objcopy", "-S", "--add-section=.gnu_debugdata=mini.xz", path)
    record(app(), path)
    assert_known_chain(script())


def test_info_lists_build_ids_until_their_files_are_there():
    program, path = install(app(), "app"), install(library(), "libwork.so")
    run("strip", path)
    record(program, path)
    program.unlink()
    missing = perflet("info", "--missing").stdout.split()
    assert {build_id(app()), build_id(path)} <= set(missing)
    assert all(set(word) <= set("0123456789abcdef") for word in missing)
    listed = json.loads(perflet("info", "--missing", "--json").stdout)
    assert {"path": str(path), "build_id": build_id(path), "code": True, "debug": False} in listed

    install(app(), f"debuginfod/{build_id(app())}/executable")
    run("objcopy", "--only-keep-debug", library(), "debug")
    install("debug", f"debuginfod/{build_id(path)}/debuginfo")
    assert not {build_id(app()), build_id(path)} & set(perflet("info", "--missing").stdout.split())
    assert_known_chain(script())
