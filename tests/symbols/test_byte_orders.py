"""Names, lines and values from the ELF files of big-endian machines, and from MIPS16 code."""
import re
from pathlib import Path

import pytest

from guests.support import tool
from harness import build_program, need_program, perflet, run, script
from made_in_order import CALLCHAIN, MIPS, MIPSEL, STACK, USER_REGS, Event, Machine, Made
from symbol_support import expected_places, install, places

pytestmark = pytest.mark.sanitize

BASE = 0x55550000
MIPS16 = ("-mips16", "-minterlink-mips16")


def cross_program(arch, source, *flags):
    return build_program(source, "-w", *flags, compiler=tool(arch, "gcc"))


def binutil(name, *arguments):
    return run(tool("mips", name), *arguments).stdout


def functions_of(path):
    """The start and size of each function. A start is odd in MIPS16 code."""
    symbols = re.findall(r": (\w+) +([1-9]\d*) FUNC +\w+ +\w+( \[MIPS16\])? +\d+ (\w+)\n",
                         binutil("readelf", "-sW", path))
    return {name: (int(start, 16) | bool(short), int(size)) for start, size, short, name in symbols}


def instructions_of(path, names):
    """The function of each instruction, by an address that has the ISA bit."""
    listing, functions = binutil("objdump", "-d", "--no-show-raw-insn", path), functions_of(path)
    return {address: name
            for name, body in re.findall(r"^\w+ <(\w+)>:\n((?: .*\n)*)", listing, re.M)
            if name in names for digits in re.findall(r"^ +(\w+):\t[a-z]", body, re.M)
            if (address := int(digits, 16) | functions[name][0] & 1) < sum(functions[name])}


def sample_at(machine, path, addresses, *options):
    """`path` is a library or a PIE, whose first segment holds its code."""
    made = Made(machine)
    made.map(Path("/device", path.name), BASE, 0x100000)
    install(path, f"root/device/{path.name}")
    for address in addresses:
        made.sample(BASE + address, chain=[2**64 - 512, BASE + address])
    return script("--sysroot=root", *options, made.write())


@pytest.mark.parametrize("machine, flags", [
    (MIPS, ()), (MIPS, (*MIPS16, "-gdwarf-4", "-gz")), (MIPSEL, MIPS16),
], ids=["mips", "mips16 compressed", "mips16el"])
def test_each_instruction_has_the_places_that_llvm_gives(machine, flags):
    path = cross_program("mips" if machine is MIPS else "mipsel", "variables.c", *flags)
    owners = instructions_of(path, ["bottom", "forwards", "middle", "main"])
    assert len(owners) > 100 and {address & 1 for address in owners} == {"-mips16" in flags}
    # Line tables have the ISA bit in their addresses, which LLVM takes for part of them.
    expected = expected_places(path, owners)
    assert any(len(frames) > 1 for frames in expected)
    samples = sample_at(machine, path, owners)
    assert [places(sample) for sample in samples] == [
        [*frames[:-1], (name, *frames[-1][1:])] for frames, name in zip(expected, owners.values())]


def test_debug_file_is_found_by_its_checksum():
    built = cross_program("mips", "variables.c", *MIPS16, "-Wl,--build-id=none")
    Path("root/device").mkdir(parents=True)
    binutil("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib", built,
            "root/device/app.debug")
    binutil("objcopy", "-S", "--add-gnu-debuglink=root/device/app.debug", built, "app")
    address = functions_of(built)["forwards"][0]
    [sample] = sample_at(MIPS, Path("app"), [address])
    assert places(sample)[-1][1:] == expected_places(built, [address])[0][-1][1:]
    assert places(sample)[-1][:2] == ("forwards", "variables.c")


def clang_library(target, source, *flags):
    return build_program(source, f"--target={target}", "-fPIC", "-shared", "-nostdlib",
                         "-fuse-ld=lld", "-Wl,--no-rosegment", *flags,
                         compiler=need_program("clang"))


@pytest.mark.parametrize("target, machine", [
    ("powerpc-linux-gnu", Machine("ppc", ">", 4)),
    ("mips64-linux-gnuabi64", Machine("mips64", ">", 8))], ids=["ppc", "mips64"])
def test_machine_without_a_descriptor_has_names_and_lines(target, machine):
    path = clang_library(target, "symbols/freestanding.c", "-gz")
    starts = {name: start for name, (start, _) in functions_of(path).items()}
    assert sorted(starts) == ["exported", "hidden_between", "last_exported"]
    samples = sample_at(machine, path, starts.values())
    assert [places(sample) for sample in samples] == expected_places(path, starts.values())


def test_function_of_ppc64_is_found_through_its_descriptor():
    Path("old.s").write_text('.text\nnop\ncode: nop\nblr\n.section .opd,"aw"\n'
                             ".type work,@function\nwork: .quad code, 0, 0\n.size work,8\n")
    run(need_program("clang"), "--target=powerpc64-linux-gnu", "-shared", "-nostdlib",
        "-fuse-ld=lld", "-Wl,--no-rosegment,--apply-dynamic-relocs", "old.s", "-o", "built.so")
    [code] = re.findall(r"(\w+) t code", binutil("nm", "built.so"))
    run(need_program("llvm-objcopy"), "--strip-symbol=code", "built.so", "old.so")
    samples = sample_at(Machine("ppc64", ">", 8), Path("old.so"),
                        [int(code, 16) + offset for offset in (-4, 0, 4)])
    assert [sample["stack"][0].get("symbol") for sample in samples] == [None, "work", "work"]


@pytest.mark.parametrize("flags", [(), ("-gdwarf-2",)])
@pytest.mark.parametrize("arch", ["mips", "mipsel"])
def test_fetches_of_globals_give_their_values_from_the_file(arch, flags):
    path = cross_program(arch, "symbols/freestanding.c", "-nostdlib", "-static", *flags)
    order = "big" if arch == "mips" else "little"
    binutil("objcopy", "-Obinary", "-j.data", path, "data")
    [start] = re.findall(r"(\w+) D settings", binutil("nm", path))
    data = Path("data").read_bytes()[int(start, 16) - int(
        re.search(r"\.data +\w+ +(\w+)", binutil("objdump", "-h", path))[1], 16):]

    def fetch(expression):
        text = perflet("probe", "resolve", path, f"settings.{expression}").stdout
        offset, kind, width, shift, bits = re.fullmatch(
            r"\w+=@settings(?:\+(\d+))?:([sux]?)(?:b(\d+)@(\d+)/)?(\d+)\n", text).groups()
        number = int.from_bytes(data[int(offset or 0):][:int(bits) // 8], order)
        width = int(width or bits)
        number = number >> int(shift or 0) & 2**width - 1
        return number - 2**width * (kind == "s" and number >> width - 1)

    assert [fetch(name) for name in "urgent level wide delta total total:u8 total:x32".split()] == [
        1, -3, 0x12345, -7, 0x1122334455667788, 0x88, 0x55667788]


def test_cache_made_on_the_host_has_the_sites_of_lines_and_arguments():
    path = cross_program("mips", "symbols/freestanding.c", "-O0", "-nostdlib", "-static")
    perflet("probe", "add", path, "app:entry=last_exported second fifth")
    [cache] = Path("cache").glob("*.probes")
    # o32 has the fifth argument in the word at sp + 16, whose lowest byte is its last.
    start = functions_of(path)["last_exported"][0]
    assert re.search(rf" {start:#x} .* second=%r5:s32 fifth=\+19\(%r29\):s8\n", cache.read_text())

    path = cross_program("mips", "symbols/freestanding.c", "-O0", "-nostdlib", "-static", *MIPS16)
    added = perflet("probe", "add", path, "app:line=hidden_between:2 *number").stderr
    offset = int(re.search(r"at hidden_between\+(\d+) number=\+0\(\+\d+\(%r\d+\)\):s32", added)[1])
    address = functions_of(path)["hidden_between"][0] + offset
    [[(_, _, line)], [(_, _, line_before)]] = expected_places(path, [address, address - 2])
    assert (line_before, line) == (20, 21) and address & 1
    # The first line is the entry, where the frame is not yet made.
    assert "at exported+0 number=%r4:s32" in perflet("probe", "add", path,
                                                     "app:first=exported:0 number").stderr


# What variables.c has in each frame when it calls bottom().
KNOWN_VARIABLES = {
    "bottom": {"depth": 798, "unused": "0x0"},
    "folded": {"factor": 114, "product": 798},
    "forwards": {"only_at_entry": 107},
    "middle": {"count": 107, "letter": 197, "word": "abc", "ratio": 2.5, "part": -0.75,
               "colour": 5, "ready": 1, "fixed": -12, "total": 0,
               "by_value.x": 1, "by_value.y": 7, "by_value.flag": 0, "by_value.small": 3,
               "point.x": -3, "point.y": 7000, "point.flag": 1, "point.small": -2,
               **{f"grid[{at // 3}][{at % 3}]": value
                  for at, value in enumerate([1, 2, 3, 4, 5, 7])}},
    "main": {"large": -35 * 10**9, "argument.x": 1, "argument.y": 7, "argument.flag": 0,
             "argument.small": 3},
}


def sample_at_breakpoint(arch, machine, path, function):
    """Runs a copy that has a `break` at the function's entry, and makes a sample of its state."""
    start, image = functions_of(path)[function][0], bytearray(path.read_bytes())
    trap = machine.pack("H", 0xe805) if start & 1 else machine.pack("I", 0xd)
    image[(start & ~1) - 0x400000:(start & ~1) - 0x400000 + len(trap)] = trap
    install(path, "trapping").write_bytes(image)
    words, stack = run(need_program(f"qemu-{arch}"), "./trapping").stdout.split("\n")
    # The kernel extends their signs, and has none of its own two.
    registers = [(int(word, 16) ^ 2**31) - 2**31 & 2**64 - 1 for word in words.split()]
    made = Made(machine, [Event(fields=CALLCHAIN | USER_REGS | STACK, registers=0xf3ffffff)])
    made.map("/bin/app", 0x400000, 0x100000)
    made.sample(start, registers=registers[:26] + registers[28:], dump=bytes.fromhex(stack))
    install(path, "root/bin/app")
    return made.write()


@pytest.mark.parametrize("arch, machine, flags", [
    ("mips", MIPS, ["-Og"]), ("mips", MIPS, ["-O0", "-gdwarf-2"]), ("mips", MIPS, ["-O2", *MIPS16]),
    ("mipsel", MIPSEL, ["-Og", *MIPS16])], ids=["mips", "unoptimized", "mips16", "mips16el"])
def test_locals_have_the_programs_values(arch, machine, flags):
    path = cross_program(arch, "variables.c", "-static", "-fno-pic", "-include", "dump_at_trap.h",
                         *flags)
    [sample] = script("--locals", "--sysroot=root",
                      sample_at_breakpoint(arch, machine, path, "bottom"))
    found = {frame.get("symbol"): frame.get("locals", {}) for frame in sample["stack"]}
    for function, known in KNOWN_VARIABLES.items():
        assert found[function].items() <= known.items(), function
        assert found[function] == known or "-O0" not in flags, function
    # With -Og, `large` is in two registers. With -O2, the caller's entry tells of `only_at_entry`.
    assert found["bottom"]["depth"] and found["forwards"]["only_at_entry"]
    assert "large" in found["main"] or "-O2" in flags
    assert {"point.small", "grid[1][2]", "word", "ratio", "part"} <= found["middle"].keys()
