"""Samples a program at every instruction, and knows each sample's true stack.

qemu-user runs the program, one step at a time. The calls and returns that go by give the truth,
which so owes nothing to any unwind table. The samples are written as a piped perf.data file.
"""
import os
import re
import socket
import struct
import subprocess
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional

from harness import need_program, run, wait_until

DUMP_SIZE = 16384
MOST_STEPS = 50000
PID = 100
LONGEST_DUMP = 60000
ARM_HELPERS = 0xffff0000
# How Thumb-1's helpers for a switch make the case their return address: add lr, r1; mov lr, r0.
CASE_RETURNS = (0x448e, 0x4686)


@dataclass(frozen=True)
class Processor:
    """Registers are numbered by their place in gdb's protocol."""
    emulator: str
    machine: str  # as uname has it
    word: str  # for struct
    pc: int
    sp: int
    link: Optional[int]
    perf_registers: dict  # by perf's number; None for one that reads 0
    order: str = "<"  # for struct
    isa_bit: int = 0  # 1 where the pc has it

    @property
    def word_size(self):
        return struct.calcsize(self.word)

    @property
    def base(self):
        """Where the emulator has the program's address 0."""
        return 0 if self.word_size == 8 else 1 << 40


MIPS_REGISTERS = {0: 37, **{n: n for n in (*range(1, 26), *range(28, 32))}}
PROCESSORS = {
    "x86_64": Processor("qemu-x86_64", "x86_64", "Q", 16, 7, None,
                        {**{n: n for n in range(8)}, 8: 16, **{n + 8: n for n in range(8, 16)}}),
    "x86": Processor("qemu-i386", "i686", "I", 8, 4, None,
                     dict(enumerate((0, 3, 1, 2, 6, 7, 5, 4, 8)))),
    "aarch64": Processor("qemu-aarch64", "aarch64", "Q", 32, 31, 30, {n: n for n in range(33)}),
    "arm": Processor("qemu-arm", "armv7l", "I", 15, 13, 14, {n: n for n in range(16)}),
    "riscv64": Processor("qemu-riscv64", "riscv64", "Q", 32, 2, 1,
                         {0: 32, **{n: n for n in range(1, 32)}}),
    "armv5": Processor("qemu-arm", "armv5tejl", "I", 15, 13, 14, {n: n for n in range(16)}),
    "mipsel": Processor("qemu-mipsel", "mips", "I", 37, 29, 31, MIPS_REGISTERS, isa_bit=1),
    "mips": Processor("qemu-mips", "mips", "I", 37, 29, 31, MIPS_REGISTERS, ">", isa_bit=1),
}


class Emulation:
    """A program under qemu-user's gdb stub."""

    def __init__(self, processor, command, folder, sysroot):
        self.processor = processor
        self.layout = struct.Struct(f"{processor.order}{processor.pc + 1}{processor.word}")
        options = ["-B", processor.base] if processor.base else []
        self.process = subprocess.Popen(
            map(str, [need_program(processor.emulator), *options, "-L", sysroot, "-g", "gdb",
                      *command]), cwd=folder, env={}, stdout=subprocess.DEVNULL)
        self.stub = socket.socket(socket.AF_UNIX)
        self.stub.settimeout(60)
        place = os.open(folder, os.O_RDONLY)  # a socket's whole path must be short
        wait_until(lambda: self.stub.connect_ex(f"/proc/self/fd/{place}/gdb") == 0)
        os.close(place)
        self.memory = os.open(f"/proc/{self.process.pid}/mem", os.O_RDONLY)

    def close(self):
        self.process.kill()
        self.process.wait()
        self.stub.close()
        os.close(self.memory)

    def ask(self, request):
        self.stub.sendall(b"+$%s#%02x" % (request, sum(request) % 256))
        reply = b""
        while reply[-3:-2] != b"#":
            part = self.stub.recv(8192)
            assert part, "the emulator has gone"
            reply += part
        return reply[reply.index(b"$") + 1:-3]

    def registers(self):
        return self.layout.unpack(bytes.fromhex(self.ask(b"g")[:2 * self.layout.size].decode()))

    def step(self):
        """False once the program has ended."""
        try:
            return self.ask(b"s").startswith(b"T05")
        except ConnectionResetError:
            return False

    def run_to(self, address):
        self.ask(b"Z0,%x,2" % address)
        self.ask(b"c")
        self.ask(b"z0,%x,2" % address)

    def read(self, address, size):
        return os.pread(self.memory, size, self.processor.base + address)

    def number(self, address, size):
        return int.from_bytes(self.read(address, size),
                              "big" if self.processor.order == ">" else "little")

    def load_addresses(self):
        """Of each file that the emulator has mapped from its start."""
        found = re.findall(r"(?m)^(\w+)-\w+ \S+ 0+ \S+ \d+ +(/.*)$",
                           Path(f"/proc/{self.process.pid}/maps").read_text())
        return {path: int(start, 16) - self.processor.base for start, path in reversed(found)}


class ElfLayout:
    def __init__(self, path, load_address):
        text = run("readelf", "-lW", path).stdout
        loads = [(int(offset, 16), int(address, 16), int(size, 16), flags) for
                 offset, address, size, flags in
                 re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ (...)", text)]
        self.bias = bias = load_address - loads[0][1]
        self.entry = bias + int(re.search(r"Entry point (\w+)", text)[1], 16)
        self.code = [(bias + address, size, offset)
                     for offset, address, size, flags in loads if "E" in flags]


class PerfPipe:
    def __init__(self, processor, precise=False):
        self.processor, self.precise = processor, precise
        self.data = bytearray(self.pack("QQ", int.from_bytes(b"PERFILE2", "little"), 16))
        # The address, thread, time, user registers and stack; and the call chain.
        sample_type = 0x3007 | 0x20 * precise
        mask = sum(1 << number for number in processor.perf_registers)
        attr = self.pack("IIQQQ8xQ32xQI20x", 1, 112, 0, 1, sample_type, precise << 16, mask,
                         DUMP_SIZE)
        self.add(64, attr + self.pack("Q", 1))  # the event
        self.add(80, self.pack("QI64s", 6, 64, processor.machine.encode()))  # the architecture
        self.add(3, self.pack("II8s", PID, PID, b"stepped"))

    def pack(self, layout, *values):
        return struct.pack(self.processor.order + layout, *values)

    def add(self, kind, body):
        body += bytes(-len(body) % 8)
        self.data += self.pack("IHH", kind, 2, 8 + len(body)) + body

    def add_code(self, path, start, size, offset):
        slack = start % 4096
        self.add(1, self.pack("IIQQQ", PID, PID, start - slack, size + slack, offset - slack)
                 + path.encode() + b"\0")

    def add_sample(self, registers, stack, chain=()):
        values = [0 if n is None else registers[n]
                  for _, n in sorted(self.processor.perf_registers.items())]
        chain = [len(chain), *chain] if self.precise else []
        room = max(DUMP_SIZE, len(stack))
        self.add(9, self.pack(f"QIIQ{len(chain)}QQ{len(values)}QQ{room}sQ",
                              registers[self.processor.pc], PID, PID, len(self.data), *chain,
                              self.processor.word_size // 4, *values, room, stack, len(stack)))


def mips_slot_after(emulation, pc):
    """Where the delay slot of the instruction is, or None if it has none."""
    if pc & 1:
        half = emulation.number(pc - 1, 2)
        return pc + 4 if half >> 11 == 3 else pc + 2 if half & 0xf89f == 0xe800 else None
    word = emulation.number(pc, 4)
    is_branch = word >> 26 in (*range(1, 8), *range(20, 24), 29) or word >> 21 == 0x228
    return pc + 4 if is_branch or word & 0xfc00003e == 8 else None


def step_as_samples_do(emulation, before):
    """Returns the registers, or None at the end. A processor shows none inside a delay slot."""
    processor = emulation.processor
    if before[processor.pc] >> 12 == ARM_HELPERS >> 12:
        emulation.run_to(before[processor.link] & ~1)  # the emulator has no code there to step
    elif not emulation.step():
        return None
    after = emulation.registers()
    slot = processor.isa_bit and mips_slot_after(emulation, before[processor.pc])
    if slot and after[processor.pc] == slot:
        emulation.step()
        return emulation.registers()
    return after


def is_mips_call(emulation, before, after):
    """Whether the step, which takes a delay slot along, ran an instruction that links."""
    old_pc, pc, link = before[37], after[37], after[31]
    if old_pc & 1:
        half = emulation.number(old_pc - 1, 2)
        return half >> 11 == 3 or half & 0xf85f == 0xe840
    word = emulation.number(old_pc, 4)
    if word >> 26 == 1 and word >> 18 & 7 == 4:
        # Code learns its address by a call of what follows, or follows some words that it loads.
        return pc != link and emulation.number(pc, 4) >> 21 != 0x8fe0 >> 5
    if word & 0xfc00003f == 9:
        # A stub for lazy binding hands its own return address to the loader, in t7.
        return not (after[15] == before[31] and emulation.number(old_pc + 4, 4) >> 16 & 31 == 24)
    return word >> 26 in (3, 29)


def return_address_of_call(emulation, before, after):
    """Where the step from `before` will return to if it was a call, or else None."""
    processor = emulation.processor
    old_pc, pc, link = before[processor.pc], after[processor.pc], processor.link
    if processor.isa_bit:
        return after[link] & ~1 if is_mips_call(emulation, before, after) else None
    if link is not None:
        # The step over a system call takes the next instruction along.
        address, longest = after[link] & ~1, 4 if after[link] == before[link] else 8
        is_call = not 0 < pc - old_pc <= 4
        if longest == 4 and after[link] & 1 and 0 < address - old_pc <= 4:
            # A Thumb-1 switch leaves the address of a case in lr, and a jump may precede that.
            half = emulation.number(old_pc, 2)
            is_call &= half >> 7 == 0x8f or half >> 11 == 0x1e
    elif after[processor.sp] == before[processor.sp] - processor.word_size:
        address, longest = emulation.number(after[processor.sp], processor.word_size), 10
        # x86 code calls the next instruction to learn its address, which it pops or adds to.
        is_call = pc != address or emulation.read(pc, 1)[0] not in (*range(0x58, 0x60), 0x81)
    else:
        return None
    return address if is_call and 0 < address - old_pc <= longest else None


def far_jumps(path, load_address):
    """Where the BL instructions of a Thumb program return to that objdump shows to stay within
    their functions."""
    listing = run("arm-linux-gnueabi-objdump", "-d", "-j.text", "--no-show-raw-insn", path).stdout
    return {ElfLayout(path, load_address).bias + int(address, 16) + 4
            for name, body in re.findall(r"(?s)<(\w+)>:\n(.*?)\n\n", listing + "\n")
            for address in re.findall(rf"(\w+):\tbl\t\w+ <{name}\+", body)}


def walk(emulation, jumps=()):
    """Yields the registers and the return addresses, outermost first, before each instruction."""
    processor = emulation.processor
    calls, visits = [], Counter()
    after = emulation.registers()
    for _ in range(MOST_STEPS):
        yield after, [address for address, _ in calls]
        visits[after] += 1
        if visits[after] > 20:  # a store-exclusive never succeeds in single steps
            emulation.run_to(calls.pop()[0])
            after = emulation.registers()
            continue
        before, after = after, step_as_samples_do(emulation, after)
        if not after:
            return
        address, pc = return_address_of_call(emulation, before, after), after[processor.pc]
        if address and address not in jumps:
            calls.append((address, before[processor.sp]))
        elif depths := [depth for depth, (back, sp) in enumerate(calls[-2:], max(len(calls) - 2, 0))
                        if pc & ~processor.isa_bit == back and after[processor.sp] >= sp
                        and (depth == len(calls) - 1 or after[processor.sp] > calls[-1][1])]:
            del calls[depths[-1]:]  # a part of libgcc's multiplication returns for its caller too
        elif processor.emulator == "qemu-arm" and pc - before[15] == 2 and calls and \
                before[14] == calls[-1][0] | 1 and emulation.number(pc - 2, 2) in CASE_RETURNS:
            calls[-1] = (after[14] & ~1, calls[-1][1])
    raise AssertionError(f"the program has not ended after {MOST_STEPS} steps")


def steps_of(processor, command, folder, sysroot, outputs, unstripped=None):
    """Yields the emulation, its registers and its calls at each step. `outputs` get the code.

    `unstripped` is for a Thumb-1 program in which calls stand in for jumps.
    """
    emulation, code = Emulation(processor, command, folder, sysroot), []

    def add_module_at(address):
        if address >> 12 == ARM_HELPERS >> 12:
            code.append(range(ARM_HELPERS, ARM_HELPERS + 4096))
            for output in outputs:  # the kernel writes a record for this other page only
                output.add_code("[sigpage]", 0x1000, 4096, 0)
            return
        start, path = max((start, path) for path, start in emulation.load_addresses().items()
                          if start <= address)
        for segment in ElfLayout(path, start).code:
            code.append(range(segment[0], segment[0] + segment[1]))
            for output in outputs:
                output.add_code(path, *segment)

    try:
        program = str(Path(command[0]).resolve())
        start = emulation.load_addresses()[program]
        entry = ElfLayout(program, start).entry
        if processor.link is not None:
            entry &= ~1  # the Thumb bit
        if emulation.registers()[processor.pc] != entry:
            emulation.run_to(entry)
        for registers, calls in walk(emulation, far_jumps(unstripped, start) if unstripped else ()):
            if not any(registers[processor.pc] in part for part in code):
                add_module_at(registers[processor.pc])
            yield emulation, registers, calls
    finally:
        emulation.close()


def step_through(arch, command, folder, sysroot="/", pc_shifts=lambda instruction: [0],
                 unstripped=None, **changes):
    """Writes FOLDER/steps.data, and returns the true addresses of each sample's frames.

    `pc_shifts` gets the four bytes at the pc. There is a sample for each offset that it returns.
    `changes` are to the architecture's Processor.
    """
    processor = replace(PROCESSORS[arch], **changes)
    output, stacks, seen, top = PerfPipe(processor), [], set(), None
    for emulation, registers, calls in steps_of(processor, command, folder, sysroot, [output],
                                                unstripped):
        pc, sp = registers[processor.pc], registers[processor.sp]
        top = top or sp
        if (pc, *calls[-1:]) in seen:
            continue
        seen.add((pc, *calls[-1:]))
        size = min(max(DUMP_SIZE, top - sp + 1024 & ~7), LONGEST_DUMP)
        for shift in pc_shifts(emulation.read(pc, 4)):
            shifted = [*registers[:processor.pc], pc + shift]
            output.add_sample(shifted, emulation.read(sp, size))
            stacks.append([pc + shift & ~processor.isa_bit, *reversed(calls)])
    (folder / "steps.data").write_bytes(output.data)
    return stacks


def stop_at(arch, command, folder, function, visits=1, steps=1, sysroot="/"):
    """Writes FOLDER/stops.data: a sample of the first `steps` instructions of each visit to a
    function, whichever thread makes it. The program is no PIE; `function` is an address."""
    processor = PROCESSORS[arch]
    # Go's scheduler would otherwise send signals to a thread that is as slow as this.
    emulation = Emulation(processor, ["-E", "GODEBUG=asyncpreemptoff=1", *command], folder, sysroot)
    output = PerfPipe(processor)
    try:
        for visit in range(visits):
            emulation.run_to(function)
            assert emulation.registers()[processor.pc] & ~processor.isa_bit == function
            for path, start in emulation.load_addresses().items() if not visit else ():
                if path == str(Path(command[0]).resolve()) or path.startswith(f"{sysroot}/"):
                    for segment in ElfLayout(path, start).code:
                        output.add_code(path, *segment)
            for _ in range(steps):
                registers = emulation.registers()
                output.add_sample(registers, emulation.read(registers[processor.sp], DUMP_SIZE))
                step_as_samples_do(emulation, registers)
    finally:
        emulation.close()
    (folder / "stops.data").write_bytes(output.data)
    return folder / "stops.data"


def address_of(program, name):
    """By readelf, and without an ISA bit."""
    table = run("readelf", "-sW", program).stdout
    address = int(re.search(rf"(?m)^ *\d+: (\w+) .* FUNC .* {re.escape(name)}$", table)[1], 16)
    has_isa_bit = re.search("ARM\n|MIPS", run("readelf", "-h", program).stdout)
    return address & ~1 if has_isa_bit else address
