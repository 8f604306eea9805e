"""diff of two builds, of which the host may know more or less."""
import shutil
from pathlib import Path

import pytest

from comparing import changed, coloured, diff, profile, rows_of
from harness import build_program, perflet, run
from made_up import Recording

BUILDS = {"old": [], "new": ["-DCHANGED"]}


def install(build, path, *flags, stripped=False):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    shutil.copy(build_program("two_builds.c", *BUILDS[build], *flags), path)
    if stripped:
        run("strip", path)
    return path


def record(build, path, *options):
    perflet("record", "-e", "cpu-clock:u", *options, "-o", f"{build}.data", "--", path)


def compared(*options):
    """Whether each row has samples on both sides. There must be no warning."""
    assert perflet("diff", "old.data", "new.data", *options).stderr == ""
    [event] = diff("old.data", "new.data", *options)["events"]
    return {row["symbol"]: bool(row["before_samples"] and row["after_samples"])
            for row in event["rows"] + event.get("unmatched", [])}


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build id", "none"])
def test_builds_at_one_path_give_no_warning_with_the_files_of_both(flags):
    for build in BUILDS:
        path = install(build, "app", *flags)
        record(build, path)
        install(build, f"{build}/app", *flags)
        install(build, f"{build}-root{path}", *flags)
    for options in (["--debug-dir=old", "--debug-dir=new"], ["--debug-dir=old"],
                    ["--sysroot=old-root", "--sysroot=new-root"]):
        assert compared(*options)["edited"]
    assert "not using" in perflet("diff", "old.data", "new.data", "--debug-dir=new").stderr


def test_stripped_builds_give_no_warning_with_the_debug_files_of_both():
    for build in BUILDS:
        record(build, install(build, f"{build}/app", stripped=True))
        run("objcopy", "--only-keep-debug", install(build, f"{build}-debug/app.debug"))
    assert compared("--debug-dir=old-debug", "--debug-dir=new-debug")["edited"]


def test_embedded_symbols_and_bundles_are_compared_without_what_only_one_side_knows():
    record("old", install("old", "app"), "--embed")
    record("new", install("new", "app"))
    perflet("export", "--format=bundle", "-o", "bundle", "new.data")
    assert "inlined" in rows_of(diff("new.data", "bundle"))
    for _ in "the file", "the bundle":
        rows = compared()
        assert rows["kept"] and rows["edited"] and "inlined" not in rows
        shutil.copy("bundle", "new.data")
        Path("app").unlink(missing_ok=True)


@pytest.mark.parametrize("stripped", [["old"], ["new"], ["old", "new"]], ids=str)
@pytest.mark.parametrize("path", ["{}/app", "app-{}"])
def test_functions_without_names_are_matched_or_else_pooled(path, stripped):
    for build in BUILDS:
        record(build, install(build, path.format(build), stripped=build in stripped))
    name, rows = Path(path.format("old")).name, compared()
    symbols = run("nm", build_program("two_builds.c")).stdout.splitlines()
    [kept] = (int(line.split()[0], 16) for line in symbols if line.endswith(" kept"))
    assert rows[f"{name}+{kept:#x}" if len(stripped) == 2 else "kept"]
    assert rows[f"[unmatched in {name}]"] and "inlined" not in rows
    hot = [row for row in rows_of(diff("old.data", "new.data")).values()
           if row["before_samples"] + row["after_samples"] >= 15]
    assert [bool(row.get("not_compared")) for row in hot] == [False, True, True]
    assert rows_of(diff("--sort=module", "old.data", "new.data"), "module")[name]["after_samples"]


def test_a_missing_library_that_cuts_stacks_is_no_change():
    for build in BUILDS:
        library = install(build, f"libwork.so.{len(BUILDS[build])}", "-shared", "-fPIC")
        run("gcc", "-o", f"{build}-program", library)
        record(build, f"./{build}-program")
    Path("libwork.so.0").unlink()
    result = diff("--fail-above", 5, "old.data", "new.data")
    assert changed(result) == coloured("old.data", "new.data") == set()
    assert rows_of(result)["[libwork.so.0]"]["after_percent"] > 50
    assert any("libwork.so.0 is missing before" in note for note in result["notes"])


COUNTS = {"parse read": 1500, "parse": 500, "draw": 1000}


@pytest.mark.sanitize
@pytest.mark.parametrize("side, name", [("before", "1"), ("after", "2")])
def test_a_missing_module_is_compared_as_a_whole_and_limits_the_gate(side, name):
    files = profile("1", COUNTS), profile("2", COUNTS)
    Path(f"{name}.files/libapp.so").unlink()
    result = diff("--fail-above", 5, *files)
    assert {name: (row["before_samples"], row["after_samples"], row["total_change"])
            for name, row in rows_of(result).items()} == {"[libapp.so]": (3000, 3000, 0)}
    [note], [limit] = result["notes"], result["gate"]["limits"]
    assert f"libapp.so is missing {side}" in note and "[libapp.so], with 100.00%" in limit
    assert coloured(*files) == set() and note in Path("diff.svg").read_text()
    assert note in perflet("diff", *files).stdout
    perflet("diff", "--fail-above", 5, "--strict", *files, status=1)


@pytest.mark.sanitize
def test_a_side_without_stacks_is_compared_without_callers():
    files = profile("1", COUNTS, stacks=False), profile("2", COUNTS)
    result = diff("--fail-above", 5, *files)
    assert set(rows_of(result)) == {"read", "parse", "draw"}
    assert changed(result) == coloured(*files) == set()
    assert result["notes"] == ["Not every run has stacks, so callers are left out."]


@pytest.mark.sanitize
def test_stacks_that_are_cut_on_one_side_do_not_make_callers_grow():
    cut = Recording().add("read", 1500).add("main parse", 500).add("main draw", 1000).write("1")
    whole = profile("2", COUNTS)
    result = diff("--fail-above", 5, cut, whole)
    assert rows_of(result)["parse"]["total_change"] == 50
    assert changed(result) == coloured(cut, whole) == set()
    assert "50% of the stacks of cpu-clock are cut before and 0% after" in result["notes"][0]
    assert "cut stacks can hide" in result["gate"]["limits"][0]


@pytest.mark.sanitize
def test_a_compilers_copies_of_a_function_are_one_in_two_builds():
    before = profile("1", {"parse.isra.0": 50, "draw": 30, "draw.part.1.cold": 20})
    after = profile("2", {"parse.constprop.2.isra.1": 50, "draw.llvm.1234": 30, "draw.cold": 20})
    assert {name: row["self_change"] for name, row in rows_of(diff(before, after)).items()} == \
        {"main": 0, "parse": 0, "draw": 0, "draw.cold": 0}
    assert "parse.isra.0" in rows_of(diff(before, before))


class UserOnly(Recording):
    def attribute(self, name):
        exclude_kernel, flags_at = 1 << 5, 40
        attribute = bytearray(super().attribute(name))
        attribute[flags_at] |= exclude_kernel
        return bytes(attribute)


class HalfInKernel(Recording):
    def records(self, module, offsets):
        for record in super().records(module, offsets):
            yield record
            if record[0] == 9:  # a sample, and then the same with the kernel's mode
                yield record[:4] + b"\1" + record[5:]


@pytest.mark.sanitize
def test_the_kernel_is_left_out_if_one_side_could_not_sample_it():
    user, both = (kind(stacks=False).add("work", 1000).write(kind.__name__)
                  for kind in (UserOnly, HalfInKernel))
    assert diff(both, both)["events"][0]["after_samples"] == 2000
    result = diff("--fail-above", 5, user, both)
    assert {name: row["after_samples"] for name, row in rows_of(result).items()} == {"work": 1000}
    assert "kernel" in result["notes"][0]
