"""System calls in recordings that are made up as MIPS's kernels fill their tracepoints."""
import struct
from pathlib import Path

import pytest

from harness import script
from made_in_order import (MIPS, MIPSEL, RAW, Event, Made, padded, raw_data, tracepoint_format)
from second_reader import METADATA, PREAMBLES, checksum

ENTER, EXIT = 0, 1
ROLE_SYSCALLS = 4
NAMES = {4000: "syscall", 4020: "getpid", 4037: "kill", 4042: "pipe",
         4183: "socket", 4200: "pread64", 4210: "mmap2"}


def recording(machine, steps):
    """Steps are (ENTER, number, arguments...) and (EXIT, number, result), without registers."""
    formats = [tracepoint_format(machine, "sys_enter", 20,
                                 [("long id", "l"), ("unsigned long args[6]", "6L")]),
               tracepoint_format(machine, "sys_exit", 21, [("long id", "l"), ("long ret", "l")])]
    # All but the raw data is little-endian.
    made = Made(MIPSEL, [Event(f"raw_syscalls:sys_{name}", 2, 20 + index, RAW)
                         for index, name in enumerate(["enter", "exit"])])
    pack, start = MIPSEL.pack, []

    def own(kind, body):
        start.append(MIPSEL.record(kind, body + bytes(-len(body) % 8)))

    if machine.order == ">":
        own(1024, b"byte_order\0big\0")
    own(1024, b"arch\0mips\0")
    for index, (event, text) in enumerate(zip(made.events, formats)):
        own(1025, pack("3I", index, index, ROLE_SYSCALLS) + MIPSEL.sized(made.attribute(event))
            + padded(event.name))
        own(1026, pack("IIQ", index, 1, 0x101 + index))
        own(1028, pack("I3Q", 2, event.config, len(text), 0) + MIPSEL.sized(text)
            + b"raw_syscalls\0")
    for number, name in NAMES.items():
        own(1029, pack("QIIQQ", 0, 3, 0, number, 4) + padded(name))
    for kind, number, *values in steps:
        body = (machine.pack("l6L", number, *(values + [0] * 6)[:6]) if kind == ENTER
                else machine.pack("ll", number, *values))
        made.sample(0x400000, kind, raw=raw_data(machine, 20 + kind, body))
    payload = b"".join(start + made.records)
    header = struct.pack("<4sIIIQ", b"\xf7pf\xc1", len(payload) << 8 | METADATA, len(payload) << 8,
                         0, 1)
    Path("perflet.data").write_bytes(PREAMBLES[-1] + header + checksum(0, header) + payload
                                     + checksum(1, payload))
    return [(call["name"], call["args_text"], call["result"], call.get("error"))
            for call in script(kind="syscall")]


@pytest.fixture(params=[MIPS, MIPSEL], ids=["mips", "mipsel"])
def machine(request):
    return request.param


def test_calls_have_the_numbers_of_the_target(machine):
    halves = [1, 2] if machine is MIPS else [2, 1]
    assert recording(machine, [
        (ENTER, 4183, 2, 0x82, 0), (EXIT, 4183, -124),
        (ENTER, 4037, 1, 16), (EXIT, 4037, 0),
        (ENTER, 4200, 3, 16, 5, 9, *halves), (EXIT, 4200, -1133),
        (ENTER, 4210, 0, 4096, 3, 0x802, 2**32 - 1, 0), (EXIT, 4210, 0x77ff0000),
        (ENTER, 4042, 16), (EXIT, 4042, 5),
        (ENTER, 4462, 16, 1, 0), (EXIT, 4462, -89),
    ]) == [
        ("socket", "AF_INET, SOCK_STREAM|SOCK_NONBLOCK, IPPROTO_IP", -124, "EAFNOSUPPORT"),
        ("kill", "1, SIGUSR1", 0, None),
        ("pread64", "3, 0x10, 5, 4294967298", -1133, "EDQUOT"),
        ("mmap2", "NULL, 4096, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0", 0x77ff0000,
         None),
        ("pipe", "", 5, None),
        ("mseal", "0x10, 1, 0", -89, "ENOSYS")]


def test_indirect_call_is_shown_as_the_one_that_it_makes(machine):
    assert recording(machine, [(ENTER, 4000, 1, 18), (EXIT, 4037, -1),
                               (ENTER, 4020), (EXIT, 4020, 70)]) == [
        ("kill", "1, SIGCHLD", -1, "EPERM"), ("getpid", "", 70, None)]
