"""`annotate` beside objdump, addr2line and `perf annotate`."""
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from guests.support import DEVICE_ARCHITECTURES, cross_program, tool
from harness import LARGE_RINGS, build_program, perflet, run, script
from unwinding.firmware import MIPS16
from viewing.listings import (addr2line, annotate, check_against_objdump, functions, marked_line,
                              objdump, perf_annotate, sampled_at)
from viewing.made_up import HOSTILE, Recording, hostile, simple
from viewing.terminal import Terminal

pytestmark = pytest.mark.sanitize

# A made-up perf.data is little-endian, so big-endian MIPS is left to its guest.
VARIANTS = [(arch, ()) for arch in DEVICE_ARCHITECTURES if arch != "mips"] + [
    ("arm", ("-marm",)), ("arm", ("-mthumb", "-Os")), ("armv5", ("-mthumb",)), ("mipsel", MIPS16)]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("annotate") / "hot.data"
    perflet("record", *LARGE_RINGS, "-e", "cpu-clock:u", "-o", path, "--",
            build_program("hot_line.c"), 400)
    return path


def test_the_hottest_function_has_its_hot_line_first(recorded):
    found = annotate(recorded)
    assert (found["symbol"], found["module"]) == ("parse_row", str(build_program("hot_line.c")))
    first = found["lines"][0]
    assert (first["file"], first["line"], first["text"]) == ("hot_line.c", *marked_line("HOT"))
    assert found["samples"] == sum(line["samples"] for line in found["lines"]) \
        == sum(instruction["samples"] for instruction in found["instructions"])
    rows = perflet("annotate", recorded).stdout.split("Hottest lines\n")[1].split("\n")
    assert rows[0].split()[1:3] == [str(first["samples"]), f"hot_line.c:{first['line']}"]


def test_counts_are_those_of_perf_annotate(recorded):
    perflet("export", "--format", "perf", "-o", "perf.data", recorded)
    theirs = perf_annotate("parse_row")
    assert sum(theirs.values()) > 100
    assert {int(each["address"], 16): each["samples"]
            for each in annotate("parse_row", recorded)["instructions"]} == theirs


def test_inlined_code_counts_at_its_own_line_and_under_its_call(recorded):
    warm = sum(sample["stack"][0].get("symbol") == "warm_up" for sample in script(recorded))
    found = annotate("parse_row", recorded)
    lines = {line["line"]: (line["samples"], line["total_samples"]) for line in found["lines"]}
    (inner, _), (call, _) = marked_line("WARM"), marked_line("CALL")
    assert warm and (lines[inner], lines[call]) == ((warm, warm), (0, warm))
    inlined = [each for each in found["instructions"] if "inlined" in each]
    assert {str(each["inlined"]) for each in inlined} \
        == {str([{"symbol": "warm_up", "file": "hot_line.c", "line": call}])}
    alone = annotate("warm_up", recorded)
    assert alone["samples"] == warm
    assert [each["address"] for each in alone["instructions"]] == [x["address"] for x in inlined]
    assert "[inlined warm_up]" in perflet("annotate", recorded).stdout


def test_a_caller_has_its_callees_samples_at_the_call(recorded):
    found = annotate("main", recorded)
    call = max(found["instructions"], key=lambda each: each["total_samples"])
    assert (call["refers_to"], call["line"]) == ("parse_row", marked_line("ROWS")[0])
    assert call["total_samples"] == annotate("parse_row", recorded)["total_samples"]


@pytest.mark.parametrize("arch, flags", VARIANTS, ids=lambda value: "".join(value))
def test_instructions_and_lines_are_those_of_binutils(arch, flags):
    program = cross_program(arch, "hot_line.c", *flags, libc="glibc")
    for name in "choose", "parse_row", "main":
        start, size = functions(arch, program)[name]
        code = [each for each in objdump(arch, program, start, size) if not each.is_data]
        counts = {each.address: 1 + number % 3 for number, each in enumerate(code)}
        found = annotate(name, sampled_at(arch, program, counts))
        listed = check_against_objdump(arch, program, found, has_text=flags != MIPS16)
        assert {address: each["samples"] for address, each in listed.items()} == counts
        lines = addr2line(arch, program, [address | (flags == MIPS16) for address in listed])
        assert [each.get("line") for each in listed.values()] == lines
        by_line = Counter()
        for address, line in zip(listed, lines):
            by_line[line] += counts[address]
        assert {each["line"]: each["samples"] for each in found["lines"] if each["samples"]} \
            == by_line


@pytest.mark.parametrize("arch, flags", VARIANTS, ids=lambda value: "".join(value))
def test_a_stripped_program_still_has_its_instructions(arch, flags):
    program = cross_program(arch, "hot_line.c", *flags, "-fvisibility=hidden", libc="glibc")
    run(tool(arch, "strip"), "-o", "stripped", program)
    for name in "choose", "parse_row":
        start, _ = functions(arch, program)[name]
        found = annotate(f"stripped+{start:#x}", sampled_at(arch, "stripped", {start: 3}))
        assert (found["samples"], found["lines"], found["function"]) == (3, [], hex(start))
        assert any("--debug-dir" in note for note in found["notes"])
        check_against_objdump(arch, program, found, name, has_text=flags != MIPS16)


@pytest.mark.parametrize("code", [
    # What follows this table is no case of it, so its entries alone do not tell where it ends.
    "cmp r0, #1; bhi 2f; tbb [pc, r0]; 1: .byte (3f - 1b) / 2, (4f - 1b) / 2;"
    "2: movs r0, #70; movs r1, #80; 3: adds r0, #1; 4: bx lr",
    "2: subs r0, #1; 3: adr.n r2, 1f; ldr r3, [r2, r0, lsl #2]; add r2, r3; bx r2; .align 2;"
    "1: .word 2b + 1 - 1b, 3b + 1 - 1b, 2b + 1 - 1b, 4f + 1 - 1b; 4: bx lr",
], ids=["forward", "backward"])
def test_a_thumb_switchs_table_is_data_without_symbols_that_say_so(code):
    Path("table.s").write_text(".syntax unified; .thumb; .align 2; .global pick\n"
                               f".type pick,%function; pick: {code}\n.size pick, . - pick\n")
    run(tool("arm", "gcc"), "-shared", "-nostdlib", "table.s", "-o", "table")
    run(tool("arm", "strip"), "-o", "stripped", "table")
    start, _ = functions("arm", "table")["pick"]
    check_against_objdump("arm", "table", annotate(sampled_at("arm", "stripped", {start: 1})))


def test_an_instruction_that_capstone_lacks_is_bytes_and_the_next_is_right():
    Path("bits.s").write_text(".global bits\n.type bits,@function\nbits: sh1add a0, a0, a1\n"
                              "xor a0, a2, a3\nret\n.size bits, . - bits\n")
    run(tool("riscv64", "gcc"), "-march=rv64gc_zba", "-shared", "-nostdlib", "bits.s", "-o", "bits")
    start, _ = functions("riscv64", "bits")["bits"]
    found = annotate(sampled_at("riscv64", "bits", {start: 1}))
    assert [each["text"] for each in found["instructions"][:2]] == ["33 25 b5 20", "xor a0, a2, a3"]
    assert any("capstone lacks 1 " in note for note in found["notes"])


def test_without_the_code_the_sampled_addresses_keep_their_lines():
    program = build_program("hot_line.c")
    shutil.copy(program, "app")
    perflet("record", "-e", "cpu-clock:u", "--", "./app", 100)
    whole = annotate("parse_row")
    Path("app").unlink()
    gone = perflet("annotate", "parse_row", status=1).stderr
    assert "no sample has 'parse_row'" in gone and "--sysroot" in gone
    Path("debug").mkdir()
    run("objcopy", "--only-keep-debug", program, "debug/app.debug")
    found = annotate("parse_row", "--debug-dir", "debug")
    assert [(each["address"], each["samples"], each["line"], each.get("text"))
            for each in found["instructions"]] \
        == [(each["address"], each["samples"], each["line"], None)
            for each in whole["instructions"] if each["samples"]]
    assert "only the sampled addresses" in found["notes"][0]


def test_recursion_counts_once_and_shares_go_by_period():
    simple().add("main draw", 10, period=5000000).write()
    found = annotate("draw")
    assert (found["samples"], found["total_samples"]) == (35, 50)
    assert (found["period"], found["all_period"]) == (75 * 10**6, 150 * 10**6)
    assert annotate()["symbol"] == "draw"


def test_a_word_is_a_file_only_if_it_is_a_recording():
    simple().write("board")
    simple().add("main parse", 100).write()
    shutil.copy("/bin/true", "draw")
    Path("main").mkdir()
    assert [annotate(*words)["symbol"] for words in
            ([], ["board"], ["draw"], ["main"], ["parse", "board"], ["-s", "main", "board"])] \
        == ["parse", "read", "draw", "main", "parse", "main"]
    assert annotate("read", "board", "board")["samples"] == 130
    assert "absent.data" in perflet("annotate", "absent.data", status=1).stderr


def test_a_name_may_lack_its_scope_or_the_compilers_suffix():
    Recording().add("main _ZN4json5parseEv", 3).add("main draw.isra.0", 2).write()
    assert [annotate(name)["samples"] for name in ("json::parse", "_ZN4json5parseEv", "parse",
                                                   "draw")] == [3, 3, 3, 2]
    Recording().add("main _ZN4json4walkIlEEvv go/token.(*File).unpack").write("other.data")
    assert [annotate(name, "other.data")["total_samples"]
            for name in ("walk", "token.(*File).unpack")] == [1, 1]
    assert "did you mean 'json::parse'?" in perflet("annotate", "pars", status=1).stderr
    assert "did you mean 'main'?" in perflet("annotate", "mian", status=1).stderr


def test_a_function_that_is_inlined_into_itself_can_be_the_hottest():
    Path("twice.c").write_text("int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
                               "int other(int n) { return n + 1; }\n")
    run(tool("x86_64", "gcc"), "-O2", "-g", "-shared", "-nostdlib", "-fno-semantic-interposition",
        "twice.c", "-o", "twice")
    places = functions("x86_64", "twice")
    counts = {each.address: 1 for each in objdump("x86_64", "twice", *places["fib"])}
    sampled_at("x86_64", "twice", {**counts, places["other"][0]: len(counts) - 1})
    found = annotate()
    assert (found["symbol"], found["samples"]) == ("fib", len(counts))
    assert any("inlined" in each for each in found["instructions"])


def test_overloads_come_together_by_name_and_apart_by_symbol_or_address():
    Recording().add("main _Z5parsei _Z5parsed", 9).add("main _Z5parsei", 1).write()
    both = annotate("parse")
    assert (both["samples"], both["total_samples"]) == (10, 10)
    assert any("2 functions have this name" in note for note in both["notes"])
    inner, outer = annotate("_Z5parsed"), annotate("_Z5parsei")
    assert [(each["samples"], each["total_samples"]) for each in (inner, outer)] \
        == [(9, 9), (1, 10)]
    assert annotate() == inner
    assert annotate(f"libapp.so+{outer['instructions'][0]['address']}") == outer
    assert annotate("parse(double)") == both


def test_a_compilers_copy_of_the_function_gets_a_notice():
    Recording().add("main split", 1).add("main split.cold", 3).write()
    assert "also fits split.cold in libapp.so, which has 75.00%" \
        in perflet("annotate", "split").stderr


def test_events_are_not_mixed():
    Recording(["cpu-clock", "page-faults"]).add("main draw", 9, event=1).add("main read", 2).write()
    assert "--event 'page-faults'" in perflet("annotate").stderr
    assert (annotate()["symbol"], annotate("--event", "page-faults")["samples"]) == ("read", 9)
    assert "no samples" in perflet("annotate", "--pid", "99", status=1).stderr


def test_names_stay_text():
    hostile().write()
    for name in HOSTILE:
        result = perflet("annotate", "-s", name.decode(errors="surrogateescape"), text=False)
        assert b"Self: 1 samples" in result.stdout
        assert not re.search(r"[\x00-\x09\x0b-\x1f]", result.stdout.decode())


def test_a_terminal_gets_the_hot_parts_of_a_long_function():
    Path("long.s").write_text(".global long\n.type long,%function\nlong: .rept 400\nnop\n.endr\n"
                              ".size long, . - long\n")
    run(tool("x86_64", "gcc"), "-shared", "-nostdlib", "long.s", "-o", "long")
    start, _ = functions("x86_64", "long")["long"]
    sampled_at("x86_64", "long", {start + 200: 199, start + 300: 1})
    with Terminal("annotate") as terminal:
        text = terminal.finish()
    assert text.count("nop") == 9 and "... 195 instructions with 1 sample" in text
    with Terminal("annotate", "--all") as terminal:
        assert terminal.finish().count("nop") == perflet("annotate").stdout.count("nop") == 400
