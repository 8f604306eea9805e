"""--call-graph fp: the callers that the kernel's chain skips come back, or the gap is marked."""
import platform
import struct
from collections import Counter

import pytest

from guests.known_chain import SMALL_CHAIN, check_leaf_callers, frame_pointer_program
from guests.support import ARCHITECTURES, glibc_files, make_sysroot
from harness import perflet, script, symbols
from interop.perf_tools import perf_script
from unwinding.chains import CUT, MISGUESSED, RIGHT, WRONG
from unwinding.stepper import PID, PROCESSORS, PerfPipe, steps_of

CONTEXT_USER = 2**64 - 512
CALLCHAIN, REGISTERS, STACK = 0x20, 0x1000, 0x2000
DUMP_SIZE = 512

# For each architecture: the frame pointer in gdb's numbers, the offsets in words from it to the
# previous one and to the return address as Linux reads them, and the recorded registers in perf's.
KERNELS = {
    "x86_64": (6, 0, 1, (2, 6, 7, 8, 18)),
    "x86": (5, 0, 1, (2, 6, 7, 8)),
    "aarch64": (29, 0, 1, (29, 30, 31, 32)),
    "arm": (11, -3, -1, (7, 11, 12, 13, 14, 15)),
    "riscv64": (8, -2, -1, (0, 1, 2, 8)),
}


def kernel_chain(arch, emulation, registers):
    """What perf_callchain_user() gives."""
    processor, (pointer, previous, returns, _) = emulation.processor, KERNELS[arch]
    size, record, chain = processor.word_size, registers[pointer], [registers[processor.pc]]

    def word(offset):
        return struct.unpack(processor.word, emulation.read(record + offset * size, size))[0]

    while len(chain) < 127:
        try:
            address, following = word(returns), word(previous)
        except (OSError, OverflowError, struct.error):
            break
        chain.append(registers[processor.link] if arch == "riscv64" and not chain[1:] else address)
        if arch in ("arm", "aarch64") and following <= record:
            break
        record = following
    return chain


class ChainPipe(PerfPipe):
    """Samples with call chains, and with registers and a dump if `fields` says so."""

    def __init__(self, arch, fields, kind=1):
        self.processor, self.fields = PROCESSORS[arch], fields
        self.numbers = KERNELS[arch][3] if fields else ()
        self.data = bytearray(b"PERFILE2" + struct.pack("<Q", 16))
        attr = struct.pack("<IIQQQ8xQ32xQI20x", kind, 112, 0, 1, 7 | CALLCHAIN | fields, 0,
                           sum(1 << number for number in self.numbers), DUMP_SIZE * bool(fields))
        self.add(64, attr + struct.pack("<Q", 1))
        self.add(80, struct.pack("<QI64s", 6, 64, self.processor.machine.encode()))

    def add_chain(self, chain, registers, stack):
        words = [len(chain) + 1, CONTEXT_USER, *chain]
        if self.fields:
            words += [self.processor.word_size // 4,
                      *(registers[self.processor.perf_registers[n]] for n in self.numbers)]
        dump = struct.pack(f"<Q{DUMP_SIZE}sQ", DUMP_SIZE, stack, len(stack)) * bool(self.fields)
        self.add(9, struct.pack(f"<QIIQ{len(words)}Q", chain[0], PID, PID, len(self.data), *words)
                 + dump)


def step_with_chains(arch, folder):
    """Writes a sample for each instruction to several files, and returns the true stacks."""
    program = frame_pointer_program(arch)
    processor, stacks, seen, depth = PROCESSORS[arch], [], set(), None
    whole, bare = ChainPipe(arch, REGISTERS | STACK), ChainPipe(arch, 0)
    probed = ChainPipe(arch, REGISTERS | STACK, kind=8)
    root = make_sysroot(folder / "root", glibc_files(arch))
    for emulation, registers, calls in steps_of(processor, [program, 0], folder, root,
                                                [whole, bare, probed]):
        pc = registers[processor.pc]
        entered, depth = depth is not None and len(calls) > depth, len(calls)
        if (pc, *calls[-3:]) in seen:
            continue
        seen.add((pc, *calls[-3:]))
        chain = kernel_chain(arch, emulation, registers)
        stack = emulation.read(registers[processor.sp], DUMP_SIZE)
        whole.add_chain(chain, registers, stack)
        bare.add_chain(chain, registers, stack)
        # Since 6.11 an x86 kernel adds the caller at a probe on a function's first instruction.
        added = calls[-1:] if entered and processor.link is None else []
        probed.add_chain([pc, *added, *chain[1:]], registers, stack)
        stacks.append([pc, *reversed(calls)])
    for name, pipe in ("whole", whole), ("bare", bare), ("probed", probed):
        (folder / f"{name}.data").write_bytes(pipe.data)
    return stacks


def judge(sample, truth):
    """A chain is complete once it has reached main(), whatever the C library has above that."""
    found = [int(frame["address"], 16) for frame in sample["stack"]]
    unmarked = [int(frame["address"], 16) for frame in sample["stack"] if not frame.get("guessed")]
    if found == truth[:len(found)]:
        if sample["stack_end"] != "complete":
            return CUT
        return RIGHT if len(truth) - len(found) <= 3 else WRONG
    return MISGUESSED if unmarked == truth[:len(unmarked)] and unmarked != found else WRONG


# A MIPS kernel follows no frame pointers, and one for ARMv5 does so as any for arm.
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_each_instruction_has_its_true_callers_or_a_mark(arch, tmp_path):
    stacks = step_with_chains(arch, tmp_path)
    perflet("export", "--format", "perf", "-o", "no-dumps.data", "whole.data")
    perflet("export", "--format", "perf", "--unwound", "-o", "unwound.data", "whole.data")
    read = {name: script("--no-inline", f"{name}.data")
            for name in ("whole", "bare", "probed", "no-dumps", "unwound")}
    for name in "whole", "bare", "probed", "no-dumps":
        assert len(read[name]) == len(stacks) > 200
        wrong = Counter(sample["stack"][0].get("symbol", sample["ip"]) for sample, truth
                        in zip(read[name], stacks) if judge(sample, truth) == WRONG)
        assert not wrong, name
    assert [[frame["address"] for frame in sample["stack"]] for sample in read["unwound"]] == \
        [[frame["address"] for frame in sample["stack"]] for sample in read["whole"]]

    verdicts = [(symbols(sample), judge(sample, truth), sample["stack"][-1].get("guessed"))
                for sample, truth in zip(read["whole"], stacks)]
    # riscv64's kernel loses the chain in gcc's leaves, and the caller of a frame beyond the dump.
    functions = ("recurse",) if arch == "riscv64" else ("leaf", "recurse", "small_frame")
    own = [(verdict, guessed) for names, verdict, guessed in verdicts
           if names[0] in functions and "compare" not in names and "uses_library" not in names]
    assert len(own) > 30 and set(own) == {(RIGHT, None)}
    assert sum(verdict == RIGHT for names, verdict, _ in verdicts
               if "uses_library" in names[1:]) > 20
    assert len({names[::-1].index("main") for names, verdict, _ in verdicts
                if verdict == RIGHT and "main" in names}) == 1


def test_recorded_leaf_has_its_caller_and_perf_gets_the_plain_chains():
    perflet("record", "-e", "cpu-clock", "--call-graph", "fp", "--",
            frame_pointer_program(platform.machine()), 60)
    samples = check_leaf_callers("perflet.data")
    assert not any("regs" in sample for sample in samples)

    perflet("export", "--format", "perf", "-o", "plain.data")
    perflet("export", "--format", "perf", "--unwound", "-o", "unwound.data")
    for name, callers in ("plain", SMALL_CHAIN[2:]), ("unwound", SMALL_CHAIN[1:]):
        blocks = perf_script(f"{name}.data", "-F", "ip,sym").split("\n\n")
        chains = [[line.split()[1] for line in block.strip().splitlines()] for block in blocks]
        deep = [chain for chain in chains if chain[:2] == ["leaf", "recurse"]]
        assert deep and {tuple(chain[1:chain.index("main") + 1]) for chain in deep} == {callers}
        assert all(chain.count("leaf") == 1 for chain in deep)
