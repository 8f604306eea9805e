"""What binutils say of a function's code, and recordings with samples at chosen instructions."""
import json
import re
from dataclasses import dataclass
from pathlib import Path

from guests.support import tool
from harness import PROGRAMS, perflet, run
from perf_tools import perf
from viewing.made_up import Recording

SOURCE = PROGRAMS / "hot_line.c"
MACHINES = {"x86": "i686", "arm": "armv7l", "armv5": "armv5tel", "mipsel": "mips"}
# Two names for one instruction: capstone's, and objdump's.
ALIASES = {("nop", "xchg"), ("nop", "cs"), ("nop", "data16"), ("mov", "nop"), ("pop", "ldmia"),
           ("push", "stmdb"), ("lsr", "mov"), ("lsl", "mov"), ("str", "push"), ("rsbs", "negs"),
           ("addiu", "li"), ("ori", "li"), ("beqz", "beq"), ("bnez", "bne"), ("j", "jal"),
           ("sext", "addiw"), ("not", "xori"), ("seqz", "sltiu"), ("adr", "add")}


def marked_line(mark):
    """The number and the text of the line of hot_line.c that has a comment with this word."""
    return next((number, text.strip())
                for number, text in enumerate(SOURCE.read_text().split("\n"), 1)
                if f"/* {mark} */" in text)


def annotate(*arguments):
    return json.loads(perflet("annotate", "--json", *arguments).stdout)


def perf_annotate(symbol, *arguments):
    """The samples of perf.data at each of a function's instructions."""
    text = perf("annotate", "--stdio", "-n", "--no-source", "-s", symbol, *arguments).stdout
    return {int(address, 16): int(count)
            for count, address in re.findall(r"(?m)^ +(\d+) +: +([0-9a-f]+):", text)}


@dataclass
class Dumped:
    address: int
    size: int
    text: str

    @property
    def is_data(self):
        return self.text.startswith((".word", ".short", ".byte"))

    @property
    def target(self):
        """Of a direct call or jump."""
        found = re.match(r"(?:notrack |bnd )?(?:[bj]\S*|call|c\.[bj]\S*|[ct]bn?z|loop\w*) +"
                         r"(?:\S+, *)*(?:0x)?([0-9a-f]+) <", self.text)
        return found and int(found[1], 16)


def functions(arch, program, *flags):
    """Each function's address and size, by name."""
    rows = re.findall(r"(?m)^(\w+) (\w+) [tTW] ([^@\s]+)",
                      run(tool(arch, "nm"), "-S", *flags, program).stdout)
    mode_bit = arch.startswith(("arm", "mips"))
    return {name: (int(address, 16) & ~mode_bit, int(size, 16)) for address, size, name in rows}


def objdump(arch, program, start, size):
    syntax = {"x86": "intel", "x86_64": "intel", "riscv64": "no-aliases"}.get(arch)
    text = run(tool(arch, "objdump"), "-dz", "--insn-width=16" if syntax == "intel" else "-w",
               *(["-M", syntax] if syntax else []), f"--start-address={start}",
               f"--stop-address={start + size}", program).stdout
    return [Dumped(int(address, 16), len(digits.replace(" ", "")) // 2, " ".join(rest.split()))
            for address, digits, rest
            in re.findall(r"(?m)^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)$", text)]


def addr2line(arch, program, addresses):
    """The innermost line of each address, or None."""
    text = run(tool(arch, "addr2line"), "-e", program, *map(hex, addresses)).stdout
    return [(found := re.search(r":(\d+)", row)) and int(found[1]) or None
            for row in text.splitlines()]


def file_offset(program, address):
    for offset, start, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)",
                                          run("readelf", "-lW", program).stdout):
        if 0 <= address - int(start, 16) < int(size, 16):
            return address - int(start, 16) + int(offset, 16)
    raise LookupError(hex(address))


def sampled_at(arch, program, counts, name="perflet.data", **options):
    """Writes a recording with so many samples at each link-time address of a program."""
    recording = Recording(**options)
    shift = file_offset(program, min(counts)) - min(counts)
    for address, count in counts.items():
        recording.add([address], count)
    offsets = {address: address + shift - 4 for address in counts}
    return recording.write(name, Path(program).resolve(), offsets, MACHINES.get(arch, arch))


def mnemonic(text):
    """Without the differences in spelling between capstone and objdump."""
    name = text.split()[0].replace("hs", "cs").replace("lo", "cc")
    return re.sub(r"\.[nw]$", "", name)


def check_against_objdump(arch, program, found, name=None, has_text=True):
    """Returns the instructions of an annotation by address, without the data among them."""
    start, size = functions(arch, program)[name or found["symbol"]]
    dumped = objdump(arch, program, start, size)
    listed = {int(each["address"], 16): each for each in found["instructions"]
              if not each["text"].startswith(".") and int(each["address"], 16) < start + size}
    code = [each for each in dumped if not each.is_data]
    assert [(address, len(each["bytes"]) // 2) for address, each in listed.items()] \
        == [(each.address, each.size) for each in code]
    for theirs in code:
        ours, target = listed[theirs.address], theirs.target and theirs.target & ~(not has_text)
        if target in listed:
            assert ours["jumps_to"] == hex(target) and listed[target]["jump_target"]
        if not has_text:
            assert ours["text"].replace(" ", "") == ours["bytes"]
            continue
        assert not target or ours["text"].endswith(hex(target))
        names = mnemonic(ours["text"]), mnemonic(theirs.text)
        assert names[0] == names[1] or names in ALIASES, (ours, theirs)
    return listed
