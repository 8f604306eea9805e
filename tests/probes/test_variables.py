"""Variables by name: C expressions in probes, `probe resolve` and `script --locals`."""
import json
import re
from pathlib import Path

import pytest

from harness import build_program, info, need_program, perflet, run, script
from needs import need_bpf, need_uprobes
from probing import fetched, fetching, in_function, line_of, own_copy, program, record

BUILDS = [("gcc", "-O2"), ("gcc", "-O0"), ("gcc", "-gdwarf-2"), ("clang", "-O2"), ("clang", "-O0")]


def built(source, compiler, flag):
    return build_program(source, flag, "-w", compiler=need_program(compiler))


def at_probe(binary, definition):
    need_uprobes()
    perflet("probe", "add", binary, f"app:it={definition}")
    return fetched(record("-e", f"probe:{binary}:app:it", command=[binary]))


def resolve(target, expression):
    return perflet("probe", "resolve", target, expression).stdout.strip()


@pytest.mark.sanitize
@pytest.mark.parametrize("compiler, flag", BUILDS)
def test_expressions_give_the_programs_values(compiler, flag):
    values = at_probe(built("probed.c", compiler, flag),
                      "handle request->header->length (*request).path request->header[0].delta "
                      "request->header->level request->header->urgent request->header->tag "
                      "port=request->ports[2] header.length table[1] served:x8 extra")
    assert values[0] == {"length": 512, "path": "/etc/app.conf", "delta": -7, "level": -3,
                         "urgent": 1, "tag": "tagged", "port": 8080, "length_2": 512, "table": -20,
                         "served": "0x2a", "extra": 1}
    assert (values[4]["length"], values[4]["extra"]) == (None, 5)


@pytest.mark.parametrize("flag", ["-O2", "-O0"])
def test_local_at_a_line_counted_in_the_file_or_in_the_function(flag):
    line = line_of("total += text[i]")
    expected = [{"total": 0}, {"total": 97}, {"total": 97 + 98}]
    assert at_probe(program(flag), f"checksum:{line} total") == expected
    assert at_probe(program(flag), f"checksum:{line - line_of('int checksum')} total") == expected


def test_members_of_classes_references_and_inlined_functions():
    binary = build_program("probed_classes.cc", "-std=c++17", compiler=need_program("g++"))
    assert at_probe(binary, "shop::Book::cost this->name this->pages wrapping.price copies "
                            "shop::opened") == [
        {"name": "Emma", "pages": 474, "price": 2, "copies": 3, "opened": 3}]
    assert at_probe(binary, "note amount") == [{"amount": 20}, {"amount": 38}]
    assert "thread-local" in perflet("probe", "resolve", binary, "mine", status=1).stderr


@pytest.mark.parametrize("flag", ["-O2", "-O0"])
def test_resolve_prints_a_fetch_to_paste_at_a_probe(flag):
    need_uprobes()
    binary = program(flag)
    fetch = resolve(f"{binary}:handle", "request->header->length")
    samples = record("-e", f"uprobe:{binary}:handle", *fetching(fetch), command=[binary])
    assert samples[0]["fetch"] == {"length": 512}


def test_resolve_prints_a_fetch_to_paste_at_timer_samples():
    need_bpf()
    fetch = resolve(program(), "current->header->delta")
    assert fetch == "delta=+12(+16(@current)):s16"
    samples = record(*fetching(fetch), command=[program(), "spin"])
    assert {sample["fetch"]["delta"] for sample in in_function(samples, "spin")} == {-7}


def test_debug_file_is_found_for_a_stripped_binary():
    binary = own_copy()
    Path("debug").mkdir()
    run("objcopy", "--only-keep-debug", binary, "debug/app.debug")
    run("strip", binary)
    assert "no debug information" in perflet("probe", "resolve", binary, "served", status=1).stderr
    perflet("probe", "add", "--debug-dir", "debug", binary, "app:in=handle extra")
    need_uprobes()
    assert fetched(record("-e", "probe:app:in", command=[binary]))[0] == {"extra": 1}


@pytest.mark.parametrize("definition, message", [
    ("handle request->heder", "no such member 'heder' in request\n  its members are id path"),
    ("handle reqest", "no variable 'reqest' here\n  the local ones are request, extra"),
    ("handle request.id", "write ->"),
    ("handle extra->id", "no pointer"),
    ("values:1 copy", "'copy' is optimized out"),
    ("handle:9999 extra", "no code at that line"),
    ("handle%return extra", "gone at a return"),
    ("nothing extra", "no function 'nothing'"),
])
def test_add_says_why_it_cannot(definition, message):
    assert message in perflet("probe", "add", program(), f"a:b={definition}", status=1).stderr
    assert not Path("cache").exists()


@pytest.mark.parametrize("definition, before, after", [
    ("a:b=handle request->>id", "request->", ">id"),
    ("a:b=handle table[extra]", "table[", "extra]"),
    ("a:b=handle (request->id", "(request->id", ""),
    ("a:b=handle n=+8(%sp:u8", "n=+8(%sp", ":u8"),
    ("a=handle", "a", "=handle"),
])
def test_malformed_definition_gets_a_caret(definition, before, after):
    lines = perflet("probe", "add", program(), definition, status=2).stderr.split("\n")
    assert lines[1:3] == [f"  {before}{after}", " " * (2 + len(before)) + "^"]


@pytest.mark.sanitize
@pytest.mark.parametrize("compiler, flag", BUILDS)
def test_locals_agree_with_gdb(compiler, flag):
    need_uprobes()
    binary = built("variables.c", compiler, flag)
    shown = run(need_program("gdb"), "-nx", "-batch", "-iex", "set debug-file-directory /none",
                "-ex", "break *bottom", "-ex", "run",
                "-x", Path(__file__).parent / "gdb_locals.py", binary).stdout
    expected = json.loads(shown.split("FRAMES")[1])
    perflet("record", "--stack-data", "-e", f"uprobe:{binary}:bottom", "--", binary)
    [sample] = script("--locals")
    found = {frame["symbol"]: frame.get("locals", {}) for frame in sample["stack"]}
    # Before the prologue of unoptimized code, gdb reads slots that are not yet filled.
    assert found["bottom"]["depth"] == (107 + 7) * 7
    for function in ("folded", "forwards", "middle", "main"):
        assert found[function] or (compiler, flag) == ("clang", "-O2"), function
        assert found[function].items() <= expected[function].items(), function
        # clang names registers that the call has changed, and gdb believes it.
        assert found[function] == expected[function] or (compiler, flag) == ("clang", "-O2")
    assert {"point.small": -2, "grid[1][2]": 7, "word": "abc", "ratio": 2.5, "part": -0.75,
            "ready": 1}.items() <= found["middle"].items()
    assert ' word="abc" ' in perflet("script", "--locals").stdout
    assert "locals" not in script()[0]["stack"][0]


def test_locals_at_timer_samples():
    perflet("record", "--stack-data", "-e", "cpu-clock:u", "--", program(), "spin")
    for sample in in_function(script("--locals"), "spin"):
        assert sample["stack"][1]["locals"]["copy.ports[2]"] == 8080
        assert 0 <= sample["stack"][0]["locals"].get("rounds", 0) + 1 <= 300001


def test_locals_need_stack_data_also_after_merging_and_converting():
    def convert(kind, *inputs):
        name = f"{'+'.join(inputs)}.{kind}"
        perflet("export", "--format", kind, "-o", name, *inputs)
        return name

    for name, options in ("full", ["--stack-data"]), ("plain", []), ("scrubbed", ["--scrub"]):
        perflet("record", *options, "-o", name, "-e", "cpu-clock:u", "--", program(), "spin")
    full, plain = convert("perf", "full"), convert("perf", "plain")
    for name in "full", full, convert("perflet", full, "full"):
        assert info(name)["stack_data"] is True
        assert "copy.ports[2]=8080" in perflet("script", "--locals", name).stdout
    for name in ("plain", "scrubbed", plain, convert("perflet", plain), convert("perf", "scrubbed"),
                 convert("perflet", "plain", "full"), convert("perflet", "full", "scrubbed"),
                 convert("perf", full, "plain"), convert("bundle", "plain")):
        assert info(name)["stack_data"] is False, name
        result = perflet("script", "--locals", name, status=1)
        assert "--stack-data" in result.stderr
        assert set(re.findall(r"copy.ports\[2]=(\d+)", result.stdout)) <= {"8080"}
    assert "stack data left out" in perflet("info", "plain").stdout
