"""Functions without names and symbols without sizes, against nm of the unstripped file."""
import json
import re
from bisect import bisect
from pathlib import Path

import pytest

from harness import PROGRAMS, build_program, need_program, perflet, run, script, symbols
from symbol_support import in_module, install, instructions, record, sample_addresses

TARGETS = {"x86_64": ("x86_64-linux-gnu", "x86_64"), "x86": ("i686-linux-gnu", "i686"),
           "aarch64": ("aarch64-linux-gnu", "aarch64"), "riscv64": ("riscv64-linux-gnu", "riscv64"),
           "thumb": ("arm-linux-gnueabihf", "armv7l", "-mthumb"),
           "arm": ("arm-linux-gnueabihf", "armv7l", "-marm"),
           "thumb-1": ("arm-linux-gnueabi", "armv5tejl", "-mthumb", "-Os"),
           "mips32": ("mipsel-linux-gnu", "mips"),
           "mips16": ("mipsel-linux-gnu", "mips", "-mips16", "-minterlink-mips16")}
OWN = {"spin", "choose", "with_constants", "gives_up", "only_pointed_at", "only_jumped_to",
       "ends_with_a_jump", "main"}
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


def nameless(*flags, target="x86_64"):
    triple, _, *own_flags = TARGETS[target]
    return build_program("symbols/nameless.c", *own_flags, *flags,
                         compiler=need_program(f"{triple}-gcc"))


def functions(path, triple="x86_64-linux-gnu"):
    """Name and size by start."""
    rows = re.findall(r"(?m)^(\w+) (\w+) [tTwW] (\S+)", run(f"{triple}-nm", "-S", path).stdout)
    # gcc names the constants and tables in a MIPS16 function.
    return {int(start, 16) & ~triple.startswith(("arm", "mips")): (name, int(size, 16))
            for start, size, name in rows if not name.startswith(("__pool_", "__jump_"))}


def start_of(path, wanted, target="x86_64"):
    [start] = [start for start, (name, _) in functions(path, TARGETS[target][0]).items()
               if name == wanted]
    return start


def right_and_wrong(path, target, *removed, step=1):
    """The names of the functions at sampled instructions, by whether perflet finds their start."""
    triple, machine, *_ = TARGETS[target]
    known = functions(path, triple)
    starts = sorted(known)
    listing = run(f"{triple}-objdump", "-d", "-j.text", "--no-show-raw-insn", path).stdout
    expected = {}
    for text in re.findall(r"(?m)^ *(\w+):\t(?!.*(?:nop|xchg|\.word|\.short|\.byte))",
                           listing)[::step]:
        address = int(text, 16)
        start = starts[bisect(starts, address) - 1]
        if start <= address < start + known[start][1]:
            expected[address] = start
    run(f"{triple}-objcopy", "--strip-all", *(f"-R{name}" for name in removed), path, "app")
    verdicts = {True: [], False: []}
    for start, sample in zip(expected.values(),
                             script(sample_addresses("app", list(expected), machine=machine)),
                             strict=True):
        [frame] = sample["stack"]
        name = known[start][0]
        assert not {"symbol", "function"} <= set(frame)
        verdicts[frame.get("function") == hex(start) or frame.get("symbol") == name].append(name)
    return verdicts[True], verdicts[False]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("flags", [("-funwind-tables",), NO_TABLES], ids=["tables", "code"])
def test_every_instruction_is_given_its_function(target, flags):
    right, wrong = right_and_wrong(nameless(*flags, target=target), target)
    assert OWN <= set(right) and not OWN & set(wrong)


@pytest.mark.sanitize
@pytest.mark.parametrize("target", sorted(set(TARGETS) - {"arm", "mips16"}))
def test_a_c_library_without_tables_is_split_as_its_symbols_say(target):
    """Its string functions in assembly run on into each other, so no code can tell them apart."""
    verdicts = right_and_wrong(nameless("-static", target=target), target, ".eh_frame",
                               ".eh_frame_hdr", ".ARM.exidx", step=37)
    right, wrong = ([name for name in names if not re.match(r"_*(str|stp|w?mem|wcs)|.*cold", name)]
                    for names in verdicts)
    assert len(right) > 1000 and len(wrong) < 0.02 * len(right), sorted(set(wrong))


def test_debug_frame_tells_where_the_code_is_not_at_hand():
    path = nameless(*NO_TABLES)
    run("objcopy", "--strip-all", "--keep-section=.debug_frame", path, "app")
    image = bytearray(Path("app").read_bytes())
    start = start_of(path, "choose")
    image[start:start + 64] = b"\xc3" * 64
    Path("app").write_bytes(image)
    [sample] = script(sample_addresses("app", [start + 40]))
    assert sample["stack"][0]["function"] == hex(start)


@pytest.mark.parametrize("flags", [(), NO_TABLES], ids=["tables", "code"])
def test_recordings_that_stand_alone_have_the_functions(flags):
    path = nameless(*flags)
    run("strip", "-o", "app", path)
    record("./app", options=["--embed"])
    perflet("export", "--format", "bundle", "-o", "bundle.data")
    Path("app").unlink()
    chain = [hex(start_of(path, name)) for name in ("spin", "only_pointed_at", "main")]
    for name in "perflet.data", "bundle.data":
        samples = in_module(script(name), "/app")
        found = [[frame.get("function") for frame in sample["stack"][:3]] for sample in samples]
        assert found.count(chain) >= 0.9 * len(samples) > 0


def stripped_samples(path, folder, counts, target="x86_64"):
    triple, machine, *_ = TARGETS[target]
    run(f"{triple}-strip", install(path, f"{folder}/app"))
    addresses = [start_of(path, name, target) + 1 for name, count in counts.items()
                 for _ in range(count)]
    return sample_addresses(f"{folder}/app", addresses, f"{folder}.data", machine)


def test_every_output_shows_module_and_address():
    recording = stripped_samples(nameless(), "one", {"spin": 3, "choose": 1})
    spin, choose = (f"app+{start_of(nameless(), name):#x}" for name in ("spin", "choose"))
    [event] = json.loads(perflet("report", "--json", recording).stdout)["events"]
    assert [(row["symbol"], row["self_samples"]) for row in event["rows"]] == \
        [(spin, 3), (choose, 1)]
    assert f" {spin}+0x1 ({Path('one/app').absolute()})" in perflet("script", recording).stdout
    assert f"app;{spin} 3\n" in perflet("export", "--format", "folded", recording).stdout
    for name in "a.svg", "a.json", "a.pftrace", "a.pb.gz":
        perflet("export", "-o", name, recording)
    run("gunzip", "a.pb.gz")
    for name in "a.svg", "a.json", "a.pftrace", "a.pb":
        assert spin.encode() in Path(name).read_bytes(), name

    def filtered(text):
        report = json.loads(perflet("report", "--json", "--symbol-filter", text, recording).stdout)
        return [row["symbol"] for row in report["events"][0]["rows"]]

    assert filtered(spin) == filtered(spin.replace("0x", "0x00")) == [spin]
    assert filtered(spin[:-1]) == filtered(spin.replace("app", "other")) == []

    Path("one/app").unlink()
    assert perflet("export", "--format", "folded", recording).stdout == "app;[app] 4\n"


def changes(before, after):
    [event] = json.loads(perflet("diff", "--json", before, after).stdout)["events"]
    return {row["symbol"]: (row["before_samples"], row["after_samples"]) for row in event["rows"]}


@pytest.mark.parametrize("target, flags", [
    ("x86_64", ()), ("x86_64", NO_TABLES), ("aarch64", ()), ("riscv64", ()), ("thumb", ()),
    ("mips32", ())])
def test_diff_follows_functions_that_moved(target, flags):
    old, new = (nameless(*more, "-fno-toplevel-reorder", *flags, target=target)
                for more in ([], ["-DSHIFTED"]))
    assert start_of(old, "spin", target) != start_of(new, "spin", target)
    assert changes(stripped_samples(old, "old", {"spin": 3, "ends_with_a_jump": 1}, target),
                   stripped_samples(new, "new", {"spin": 2, "ends_with_a_jump": 5}, target)) == \
        {f"app+{start_of(old, 'spin', target):#x}": (3, 2),
         f"app+{start_of(old, 'ends_with_a_jump', target):#x}": (1, 5)}


def test_different_functions_at_one_address_of_two_builds_stay_apart():
    old, new = nameless(), nameless("-DCHANGED")
    label = f"app+{start_of(old, 'spin'):#x}"
    assert start_of(old, "spin") == start_of(new, "spin")
    both = stripped_samples(old, "old", {"spin": 3}), stripped_samples(new, "new", {"spin": 2})
    assert changes(*both) == {label: (3, 0), f"{label}#2": (0, 2)}
    assert perflet("export", "--format", "folded", *both).stdout == \
        f"app;{label} 3\napp;{label}#2 2\n"


ASSEMBLY = """
    .text
    .globl entry, second_half, marker
entry:              # several ends and a loop
    test %rdi, %rdi
    jz 2f
1:  dec %rdi
    jnz 1b
    jmp second_half
2:  xor %eax, %eax
    ret
second_half:
    cmp $1, %rsi
    je 3f
    ret
3:  inc %rax
    ret
    .p2align 4
marker:
    nop
    .section .note.GNU-stack, ""
"""


@pytest.mark.parametrize("flags", [(), NO_TABLES], ids=["tables", "code"])
@pytest.mark.parametrize("removal", [["--strip-all"], ["-w", "-Nspin", "-Nchoose", "-Nonly_*"]],
                         ids=["dynsym", "symtab"])
def test_a_symbol_without_a_size_ends_with_its_function(flags, removal):
    Path("labels.s").write_text(ASSEMBLY)
    source = PROGRAMS / "symbols/nameless.c"
    run("gcc", "-O2", "-rdynamic", "-fno-toplevel-reorder", *flags, "labels.s", source,
        "-o", "full")
    run("objcopy", *removal, "full", "app")
    for name, expected in ("entry", "entry"), ("second_half", "second_half"), ("spin", None), \
            ("choose", None):
        frames = [sample["stack"][0]
                  for sample in script(sample_addresses("app", instructions("full", f"^{name}$")))]
        assert {frame.get("symbol") for frame in frames} == {expected}
        if not expected:
            assert {frame["function"] for frame in frames} == {hex(start_of("full", name))}


def test_the_linkers_name_for_a_section_is_no_function():
    run("gcc", "-O2", "-xc", "-", "-o", "full", input="""
        extern char __start_hot[];
        __attribute__((section("hot"), noipa)) static int hidden(int n) { return n * n; }
        int main(int n) { return hidden(n) + *__start_hot; }""")
    run("objcopy", "-Nhidden", "full", "app")
    assert "__start_hot" in run("nm", "app").stdout
    [sample] = script(sample_addresses("app", [start_of("full", "hidden") + 3]))
    assert symbols(sample) == [None]
