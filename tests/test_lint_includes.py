"""The rules for includes and for struct tags, on small made-up trees."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lint_includes
import lint_tags

SCRIPTS = Path(lint_includes.__file__).parent


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        file.write(text)


def findings(*includes, only=None):
    """Each include is "FILE > INCLUDED", both named as from the top of src/."""
    for include in includes:
        path, included = include.split(" > ")
        write(path if path.startswith("arch/") else f"src/{path}", f'#include "{included}"\n')
    return lint_includes.check_files(only or lint_includes.source_files())


def headlines(*includes, only=None):
    return [finding.splitlines()[0] for finding in findings(*includes, only=only)]


def test_circle_is_shown_with_the_includes_that_make_it():
    assert findings("host/a/one.c > host/b/two.h", "host/b/three.c > host/a/four.h") == [
        "src/host: include circle: a -> b -> a\n"
        "  src/host/a/one.c:1: includes host/b/two.h\n"
        "  src/host/b/three.c:1: includes host/a/four.h"]


@pytest.mark.parametrize("includes, circle", [
    (["host/a/x.c > host/b/x.h", "host/b/x.c > host/c/x.h", "host/c/x.c > host/a/x.h"],
     "src/host: include circle: a -> b -> c -> a"),
    (["host/a/p/x.c > host/b/q/x.h", "host/b/r/s/x.c > host/a/t/x.h"],
     "src/host: include circle: a -> b -> a"),
    (["host/a/b/c/x.c > host/a/b/d/x.h", "host/a/b/d/x.c > host/a/b/c/x.h"],
     "src/host/a/b: include circle: c -> d -> c"),
    (["format/x.c > format/codec/x.h", "format/codec/x.c > format/y.h"],
     "src/format: include circle: * -> codec -> *"),
    (["arch/x.c > arch/arm/x.h", "arch/arm/x.def > arch/x.h"],
     "arch: include circle: * -> arm -> *"),
], ids=["three folders", "through subfolders", "deep", "a parent's own files", "arch"])
def test_circle_is_found(includes, circle):
    assert headlines(*includes) == [circle]


def test_private_header_is_for_its_folder_alone():
    assert headlines("device/recorder/loop.c > device/recorder/private.h",
                     "device/features/a/a.c > device/recorder/private.h") == [
        "src/device/features/a/a.c:1: includes device/recorder/private.h: "
        "that state is private to its folder"]


def test_include_from_beside_the_file_counts():
    write("src/host/a/x.h", "")
    assert headlines("host/x.c > a/x.h", "host/a/x.c > host/y.h") == [
        "src/host: include circle: * -> a -> *"]


def test_diamond_and_circle_within_one_folder_pass():
    assert findings("host/a/x.c > host/b/x.h", "host/a/x.c > host/c/x.h",
                    "host/b/x.c > host/d/x.h", "host/c/x.c > host/d/x.h",
                    "host/d/x.c > host/d/y.h", "host/d/y.c > host/d/x.h",
                    "host/d/x.c > host/x.h", "host/d/x.c > linux/perf_event.h") == []


def test_chosen_files_hear_only_of_their_own_circles():
    includes = ("host/a/x.c > host/b/x.h", "host/b/x.c > host/a/x.h", "host/a/y.c > base/x.h",
                "base/x.c > host/a/x.h")
    assert headlines(*includes, only=["src/host/a/y.c"]) == []
    assert headlines(only=["src/host/a/x.c"]) == ["src/host: include circle: a -> b -> a"]


@pytest.mark.parametrize("order", [
    ["cmd", "device", "read", "elf", "format", "arch", "base"],
    ["cmd/host", "host", "read"],
    [f"device/{name}" for name in "modes features recorder samplers output kernel".split()],
], ids=["layers", "host", "device"])
def test_includes_point_down_only(order):
    pairs = [(upper, lower) for at, upper in enumerate(order) for lower in order[at + 1:]]
    assert findings(*(f"{upper}/x.c > {lower}/x.h" for upper, lower in pairs)) == []
    found = findings(*(f"{lower}/y.c > {upper}/x.h" for upper, lower in pairs))
    assert len(found) == len(pairs)
    assert all("y.c" in finding and "must not include" in finding for finding in found)


def test_feature_includes_no_other_feature():
    assert findings("device/features/jit/x.c > device/features/jit/maps/x.h",
                    "device/features/table.c > device/features/jit/x.h") == []
    assert findings("device/features/waits/x.c > device/features/jit/maps/x.h") == [
        "src/device/features/waits/x.c:1: includes device/features/jit/maps/x.h: "
        "a feature must not include another"]


def test_device_folder_must_have_a_place_in_the_order():
    assert findings("device/extras/x.c > base/x.h") == [
        "src/device/extras: is not one of modes > features > recorder > samplers > output > kernel"]


@pytest.mark.parametrize("script, text", [
    ("lint_includes.py", '#include "host/x.h"\n'),
    ("lint_tags.py", "struct a {};\nstruct a {};\n"),
])
def test_script_alone_checks_its_tree_and_fails_on_a_finding(script, text):
    shutil.copytree(SCRIPTS, "tree/scripts")
    command = [sys.executable, f"tree/scripts/{script}"]
    assert subprocess.run(command).returncode == 0
    write("tree/src/base/x.c", text)
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "src/base/x.c:1" in result.stdout


def test_tag_that_is_defined_twice_is_refused():
    write("src/host/x.c", "/* one\n two */\nstatic const struct walk {\n\tint a;\n} walks[2];\n")
    write("arch/arm/x.h", "union __attribute__((packed)) walk\n{\n\tint b;\n};\n")
    write("src/host/y.c", "struct other {\n\tint c;\n};\n")
    assert lint_tags.check_files(["src/host/x.c"]) == [
        "tag walk is defined more than once: arch/arm/x.h:1, src/host/x.c:3"]
    assert lint_tags.check_files(["src/host/y.c"]) == []


def test_use_of_a_tag_is_no_definition():
    text = ('struct walk;\n/* struct walk { */\nchar quote = \'"\', *text = "struct walk {";\n'
            "struct walk make(void)\n{\n\treturn (struct walk){ 0 };\n}\n"
            "struct {\n\tstruct walk inner;\n} nameless;\nstruct real {\n\tint a;\n};\n")
    assert list(lint_tags.definitions(text)) == [("real", 11)]
