"""Code that is not where a plain mapping of its file puts it."""
import json
import os
import re
import struct
import zipfile
from pathlib import Path

import pytest

from harness import build_program, info, need_program, perflet, run, symbols
from symbol_support import (RECORD, attach_and_finish, build_id, decode, install, record,
                            record_until_stored, start_app)

NO_ID = "-Wl,--build-id=none"


def program(*flags):
    return build_program("symbols/placed.c", build_program("symbols/mover.c", "-shared", "-fPIC"),
                         *flags)


def library(*flags, work="placed_work"):
    return build_program("symbols/placed.c", "-shared", "-fPIC", "-DLIBRARY", f"-DWORK={work}",
                         *flags)


def assert_named(samples, module, work="placed_work"):
    """Of the 200 samples that one run takes."""
    inside = [sample for sample in samples if symbols(sample)[0] == work]
    assert len(inside) >= 60
    for sample in inside:
        assert symbols(sample)[1:3] == ["outer", "main"] and sample["stack_end"] == "complete"
        assert sample["stack"][0]["module"] == str(module)
        assert not any(frame.get("guessed") for frame in sample["stack"])


def record_with_perf(*command):
    run(need_program("perf"), "record", "-q", "-N", "--no-bpf-event",
        "-e", "cpu-clock:u", "-F", "2000", "-m", "8M",
        "--call-graph", "dwarf,4096", "-o", "perflet.data", *command)


@pytest.mark.parametrize("flag", ["-no-pie", "-pie", "-static"])
def test_program_that_maps_its_own_file_again(flag):
    record(build_program("symbols/twice.c", flag))
    inside = [sample for sample in decode()[0] if symbols(sample)[0] == "far_work"]
    assert len(inside) >= 40
    assert {(symbols(s)[1], symbols(s)[-1], s["stack_end"]) for s in inside} == {
        ("main", "_start", "complete")}


@pytest.mark.parametrize("how", ["anonymous", "writable", "memfd", "mremap", "part"])
@pytest.mark.parametrize("in_library", [False, True], ids=["program", "library"])
@pytest.mark.parametrize("attach", [False, True], ids=["run", "attached"])
def test_code_moved_in_place_keeps_its_names(how, in_library, attach):
    steps = ("open", library()) * in_library + ("move", how)
    if attach:
        attach_and_finish(start_app(program(), *steps, "wait", "run", "wait"))
    else:
        record_until_stored(program(), *steps, "run", "wait")
    assert_named(decode()[0], library() if in_library else program())


@pytest.mark.parametrize("flag", ["-no-pie", "-Wl,-z,noseparate-code", "-fuse-ld=lld", NO_ID])
def test_moved_code_of_other_layouts_is_embedded(flag):
    if "lld" in flag:
        need_program("ld.lld")
    path = install(program(flag), "app")
    attach_and_finish(start_app(path, "move", "anonymous", "wait", "run", "wait"), ["--embed"])
    path.unlink()
    assert_named(decode()[0], path)


@pytest.mark.parametrize("in_library", [False, True], ids=["program", "library"])
def test_moved_code_that_starts_with_the_elf_header_is_no_module_of_its_own(in_library):
    flag = "-Wl,-z,noseparate-code"
    record_until_stored(program(flag), *("open", library(flag)) * in_library, "move", "memfd",
                        "run", "wait")
    assert_named(decode()[0], library(flag) if in_library else program(flag))


def test_moved_code_that_is_not_the_programs_first_segment():
    """As in Node.js. A perf.data has no mappings of data, so the exec is the only evidence."""
    path = program("-no-pie", "-Wl,--section-start=.text=0x800000")
    assert len(re.findall(r"LOAD .* R E", run("readelf", "-lW", path).stdout)) > 1
    record_with_perf(path, "move", "anonymous", "run")
    assert_named(decode()[0], path)


@pytest.mark.parametrize("recorder", [record, record_with_perf])
def test_child_inherits_moved_code(recorder):
    recorder(program(), "move", "anonymous", "fork", "run")
    assert_named(decode()[0], program())


@pytest.mark.parametrize("recorder", [record, record_with_perf])
def test_code_in_the_place_of_an_unloaded_library_is_not_the_librarys(recorder):
    recorder(program(), "open", library(), "reuse", "run")
    samples = decode()[0]
    assert sum(sample["stack"][0].get("module") == "//anon" for sample in samples) >= 60
    assert not any("placed_work" in symbols(sample) for sample in samples)


def test_snapshot_names_moved_code():
    process = start_app(program(), "move", "anonymous", "wait", "run", "wait")
    perflet("keep", "start", "moved", *RECORD[1:5], "-p", process.pid)
    try:
        process.stdin.write("\n")
        process.stdin.flush()
        assert process.stdout.readline() == "ready\n"
        perflet("keep", "read", "moved", "-o", "perflet.data")
    finally:
        perflet("keep", "stop", "moved")
        process.communicate("\n")
    assert_named(decode()[0], program())


def address_of(path, name):
    return "0x" + re.search(rf"(\w+) T {name}", run("nm", path).stdout)[1]


class Archive:
    """A zip with two stripped libraries, each on a page as `zipalign -p` leaves them."""

    def __init__(self, *flags):
        self.path, self.steps, self.members = Path("base.apk").absolute(), [], {}
        with zipfile.ZipFile(self.path, "w") as archive:
            archive.writestr("classes.dex", "no code of this machine" * 300)
            for work in ("first_work", "second_work"):
                built = install(library(*flags, work=work), f"unstripped/{work}")
                run("strip", "-o", "stripped", built)
                entry = zipfile.ZipInfo(f"lib/x86_64/lib{work}.so")
                start = archive.fp.tell() + 30 + len(entry.filename) + 4
                entry.extra = struct.pack("<HH", 0xd935, -start % 16384) + bytes(-start % 16384)
                archive.writestr(entry, Path("stripped").read_bytes())
                self.steps += ["load", self.path, start + -start % 16384, address_of(built, work),
                               "run"]
                self.members[work] = f"{self.path}!/{entry.filename}"

    def assert_decodes(self, *options):
        samples, warnings = decode(*options)
        for work, path in self.members.items():
            assert_named(samples, path, work)
        return warnings


@pytest.mark.sanitize
@pytest.mark.parametrize("flags", [(), (NO_ID,)], ids=["build id", "fingerprint"])
def test_libraries_in_an_archive(flags):
    archive = Archive(*flags)
    record(program(), *archive.steps)
    assert archive.assert_decodes() == ""
    counts = {module["path"]: module["samples"] for module in info()["modules"]}
    assert all(counts[path] >= 60 for path in archive.members.values())
    perflet("export", "--format=bundle", "-o", "bundle")
    install(archive.path, f"root{archive.path}")
    archive.path.unlink()
    for options in ("--sysroot=root", "--debug-dir=unstripped", "bundle"):
        assert archive.assert_decodes(options) == ""
    missing = {module["path"]: module.get("build_id")
               for module in json.loads(perflet("info", "--missing", "--json").stdout)
               if not module["code"]}
    assert missing == {path: None if flags else build_id(f"unstripped/{work}")
                       for work, path in archive.members.items()}


def test_libraries_in_an_archive_are_embedded():
    archive = Archive()
    attach_and_finish(start_app(program(), *archive.steps[:4], "wait", *archive.steps[4:], "wait"),
                      ["--embed"])
    archive.path.unlink()
    assert archive.assert_decodes() == ""


def test_archive_of_a_perf_data_is_opened_on_the_host():
    archive = Archive()
    record_with_perf(program(), *archive.steps)
    assert archive.assert_decodes() == ""
    perflet("export", "--format=bundle", "-o", "bundle")
    install(archive.path, f"root{archive.path}")
    archive.path.unlink()
    assert archive.assert_decodes("bundle") == ""
    warnings = archive.assert_decodes("--sysroot=root")
    assert all(f"names in {path} are unchecked" in warnings for path in archive.members.values())


@pytest.mark.parametrize("carrier", ["data", "program"])
def test_library_appended_to_another_file(carrier):
    path = install(program(), "app") if carrier == "program" else Path("data").absolute()
    with open(path, "ab") as file:
        os.truncate(path, start := (file.tell() + 8192) & -4096)
        file.write(library().read_bytes())
    record(path if carrier == "program" else program(),
           "load", path, start, address_of(library(), "placed_work"), "run")
    assert_named(decode()[0], f"{path}!{start:#x}")
