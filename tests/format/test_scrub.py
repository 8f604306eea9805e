"""--scrub: what leaves the device, judged from the decoded stream."""
import os
import struct
from pathlib import Path

import pytest

from harness import LARGE_RINGS, build_program, need_program, perflet, script, symbols
from needs import need_tracepoints, need_x86_64, need_x86_programs
from second_reader import build_sample, read, samples_of

SECRET = b"correct-horse-battery-staple-7431"
MMAP2 = 10
SP = {"x86_64": 7, "aarch64": 31, "riscv64": 2}.get(os.uname().machine)


def program(bits):
    if bits == 64:
        return build_program("scrub_secrets.c", "-fomit-frame-pointer", "-pthread")
    need_x86_programs()
    return build_program("scrub_secrets.c", "-fomit-frame-pointer", "-pthread", "-static",
                         compiler=need_program("i686-linux-gnu-gcc"))


def record(name, path, *options):
    perflet("record", "-e", "cpu-clock:u", "-o", name, *LARGE_RINGS, *options, "--", path,
            SECRET.decode(), env={**os.environ, "SECRET": SECRET.decode()})
    items = list(read(Path(name).read_bytes()))
    assert sum(isinstance(item, dict) for item in items) >= 20
    return items


def holds_secret(items):
    stream = b"".join(item if isinstance(item, bytes) else build_sample(item) for item in items)
    return any(SECRET[at:at + 5] in stream for at in range(len(SECRET) - 4))


def spinning_stacks(name):
    return {(*symbols(sample), sample["stack_end"]) for sample in script(name)
            if symbols(sample)[0] == "spin"}


def assert_only_pointers(items):
    code = [struct.unpack_from("<QQ", item, 16) for item in items
            if isinstance(item, bytes) and item[:4] == struct.pack("<I", MMAP2)]
    for sample in (item for item in items if isinstance(item, dict)):
        abi, registers = sample["user"]
        words = {*memoryview(sample["dump"]).cast("I" if abi == 1 else "Q"), *registers.values()}
        for word in words - {0}:
            assert (0 <= word - registers[SP] < 8 << 20
                    or any(0 <= word - start < size for start, size in code)), hex(word)


@pytest.mark.sanitize
@pytest.mark.parametrize("bits", [64, 32])
def test_secret_is_gone_and_stacks_are_the_same(bits):
    assert holds_secret(record("plain.data", program(bits)))
    scrubbed = record("scrubbed.data", program(bits), "--scrub", "--user-regs")
    assert not holds_secret(scrubbed)
    if SP is not None:
        assert_only_pointers(scrubbed)
    stacks = spinning_stacks("scrubbed.data")
    assert stacks == spinning_stacks("plain.data")
    assert {stack[2] for stack in stacks} == {"main", "in_thread", "in_callback", "in_handler"}
    assert {stack[-1] for stack in stacks} == {"complete"}
    assert "scrubbed" in perflet("info", "scrubbed.data").stdout


def test_data_that_the_kernel_takes_for_a_call_chain_is_gone():
    need_x86_64()  # only there does the program mislead the kernel
    plain = record("plain.data", program(64), "--call-graph", "fp")
    assert any(SECRET[8:16] in item["callchain"] for item in plain if isinstance(item, dict))
    assert not holds_secret(record("scrubbed.data", program(64), "--call-graph", "fp", "--scrub",
                                   "--intr-regs"))


def test_fields_of_tracepoints_are_left_out():
    need_tracepoints()
    Path(SECRET.decode()).symlink_to("/bin/true")
    arguments = ["-e", "sched:sched_process_exec", "--", "env", f"./{SECRET.decode()}"]
    perflet("record", *arguments)
    assert SECRET in samples_of(Path("perflet.data").read_bytes())[-1]["raw"]
    assert "leaves out the fields" in perflet("record", "--scrub", *arguments).stderr
    samples = samples_of(Path("perflet.data").read_bytes())
    assert samples and not holds_secret(samples)
    assert not any(sample.get("fields") for sample in script())


def test_fetch_is_refused():
    result = perflet("record", "--scrub", "--fetch", "x=%sp", "--", "true", status=2)
    assert "--scrub forbids" in result.stderr
    assert not Path("perflet.data").exists()
