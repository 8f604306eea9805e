"""Functions with the same code that a linker or a compiler has folded into one."""
import re
from pathlib import Path

import pytest

from harness import PROGRAMS, need_program, perflet, run, script
from symbol_support import instructions, record, sample_addresses

SOURCE = PROGRAMS / "symbols/twins.c"
LINES = SOURCE.read_text().splitlines()


def build(compiler, linker, *flags, units=(0,)):
    """`linker` is None for GCC's own folding. Twins that C can tell apart have global names."""
    language = "-xc++" if "++" in compiler else "-xc"
    folding = [f"-fuse-ld={linker}", "-Wl,--icf=all"] if linker else []
    if linker:
        need_program({"mold": "mold"}.get(linker, f"ld.{linker}"))
        flags += ("-fno-ipa-icf",) * ("clang" not in compiler)
    for unit in units:
        run(need_program(compiler), language, "-O2", "-g", "-ffunction-sections", *flags,
            f"-DONLY={unit}", "-c", SOURCE, "-o", f"{unit}.o")
    run(compiler, *folding, *(f"{unit}.o" for unit in units), "-o", "app")
    twins = re.findall(r"(?m)^(\w+) . \w*(?:first|second_longer)", run("nm", "app").stdout)
    assert len(set(twins)) == 1, "nothing was folded"
    addresses = instructions("app", "first|second_longer")
    assert len(addresses) >= 5
    return addresses


def owners(sample):
    """Whose each name, line and variable is: the source says so in each."""
    texts = []
    for frame in sample["stack"][:1 + sample["stack"][0].get("inlined", False)]:
        texts += [frame["symbol"], *(name for name in frame.get("locals", ()) if name != "i")]
        if frame.get("line"):
            assert Path(frame["file"]).name == SOURCE.name
            texts.append(LINES[frame["line"] - 1])
    return {re.search("first|second|$", text)[0] for text in texts}


def assert_one_twin(*arguments):
    samples = script(*arguments)
    assert any(sample["stack"][0].get("inlined") for sample in samples)
    assert any(sample["stack"][0].get("line") for sample in samples)
    for decoded in samples, script("--no-inline", *arguments):
        assert set().union(*map(owners, decoded)) in ({"first"}, {"second"})
    return samples


@pytest.mark.parametrize("linker", ["lld", "gold", "mold"])
@pytest.mark.parametrize("compiler, flags, units", [
    ("clang++", ["-gdwarf-5"], [0]),
    ("clang", ["-gdwarf-4"], [1, 2]),
    ("clang", ["-gdwarf-5", "-DLINKAGE=static"], [2, 1]),
    ("g++", ["-gdwarf-4", "-DLINKAGE=static"], [0]),
    ("g++", ["-gdwarf-5", "-DLINKAGE=static"], [1, 2]),
    ("gcc", ["-gdwarf-5"], [0]),
    ("gcc", ["-gdwarf-4"], [1, 2]),
])
def test_name_lines_and_inlined_frames_are_of_one_twin(linker, compiler, flags, units):
    assert_one_twin(sample_addresses("app", build(compiler, linker, *flags, units=units)))


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_twins_that_the_compiler_folds(compiler):
    assert_one_twin(sample_addresses("app", build(compiler, None, "-DLINKAGE=static")))


def test_twins_in_a_compressed_debug_file_and_in_a_bundle():
    recording = sample_addresses("app", build("clang++", "lld"))
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    samples = assert_one_twin(recording)
    perflet("export", "--format", "bundle", "-o", "bundle.data", recording)
    Path("app").unlink()
    Path("app.debug").unlink()
    assert [s["stack"] for s in assert_one_twin("bundle.data")] == [s["stack"] for s in samples]


@pytest.mark.parametrize("linker", ["lld", "gold"])
def test_variables_are_of_the_twin_that_is_shown(linker):
    build("gcc", linker)
    record("./app", options=["--stack-data", "--user-regs"])
    samples = [sample for sample in script("--locals") if sample["stack"][0].get("inlined")
               and sample["stack"][0]["module"].endswith("/app")]
    assert any(frame.get("locals") for sample in samples for frame in sample["stack"][:2])
    assert set().union(*map(owners, samples)) in ({"first"}, {"second"})


@pytest.mark.parametrize("compiler, source", [
    ("gcc", "int __work(int n) { return n * n + 3; }\n"
            'int work(int) __attribute__((alias("__work")));\n'
            "int unused(int n) { return n * n + 4; }\nint main(int n) { return work(n); }"),
    ("g++", "struct work { int n; work(int); };\nwork::work(int m) : n(m * m) {}\n"
            "int main(int n, char **) { return work(n).n; }"),
])
def test_aliases_of_one_function_keep_the_name_that_perf_shows(compiler, source):
    run(need_program(compiler), "-xc++" if "++" in compiler else "-xc", "-O2", "-g", "-fno-inline",
        "-ffunction-sections", "-Wl,--gc-sections", "-", "-o", "app", input=source)
    recording = sample_addresses("app", instructions("app", "work"))
    theirs = run(need_program("perf"), "script", "--no-demangle", "-F", "ip,sym", "-i", recording)
    ours = [sample["stack"][0]["symbol"] for sample in script("--no-demangle", recording)]
    assert ours == theirs.stdout.split()[1::2] != []
