"""By default and with --scrub: what leaves the device, judged from the decoded stream."""
import json
import os
import struct
from pathlib import Path

import pytest

from harness import (LARGE_RINGS, build_program, info, need_program, perflet, script, symbols,
                     wait_until)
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


def record(name, path, *options, **environment):
    perflet("record", "-e", "cpu-clock:u", "-o", name, *(options if "--memory" in options else
            [*LARGE_RINGS, *options]), "--", path, SECRET.decode(),
            env={**os.environ, **environment, "SECRET": SECRET.decode()})
    return items_of(name)


def items_of(name):
    items = list(read(Path(name).read_bytes()))
    assert sum(isinstance(item, dict) for item in items) >= 20
    return items


def holds_secret(items):
    stream = b"".join(item if isinstance(item, bytes) else build_sample(item) for item in items)
    return any(SECRET[at:at + 5] in stream for at in range(len(SECRET) - 4))


def spinning_stacks(name):
    return {(*symbols(sample), sample["stack_end"]) for sample in script(name)
            if symbols(sample)[0] == "spin"}


def assert_only_pointers(items, erased):
    code = [struct.unpack_from("<QQ", item, 16) for item in items
            if isinstance(item, bytes) and item[:4] == struct.pack("<I", MMAP2)]
    for sample in (item for item in items if isinstance(item, dict)):
        abi, registers = sample["user"]
        words = {*memoryview(sample["dump"]).cast("I" if abi == 1 else "Q"), *registers.values()}
        for word in words - {0, erased}:
            assert (0 <= word - registers[SP] < 8 << 20
                    or any(0 <= word - start < size for start, size in code)), hex(word)


@pytest.mark.sanitize
@pytest.mark.parametrize("bits", [64, 32])
def test_secret_is_gone_and_stacks_are_the_same(bits):
    assert holds_secret(record("whole.data", program(bits), "--stack-data"))
    stacks = spinning_stacks("whole.data")
    for name, options, erased in (("default.data", [], 1),
                                  ("scrubbed.data", ["--scrub", "--user-regs"], 0)):
        items = record(name, program(bits), *options)
        assert not holds_secret(items)
        if SP is not None:
            assert_only_pointers(items, erased)
        assert spinning_stacks(name) == stacks
    assert [info(f"{name}.data")["stack_data"] for name in ("whole", "default")] == [True, False]
    assert info("default.data")["command"].endswith(f" -- {program(bits)}")
    assert {stack[2] for stack in stacks} == {"main", "in_thread", "in_callback", "in_handler"}
    assert {stack[-1] for stack in stacks} == {"complete"}
    assert "scrubbed" in perflet("info", "scrubbed.data").stdout


def test_data_that_the_kernel_takes_for_a_call_chain_is_gone():
    need_x86_64()  # only there does the program mislead the kernel
    plain = record("plain.data", program(64), "--call-graph", "fp", "--stack-data")
    assert any(SECRET[8:16] in item["callchain"] for item in plain if isinstance(item, dict))
    assert not holds_secret(record("default.data", program(64), "--call-graph", "fp"))
    assert not holds_secret(record("scrubbed.data", program(64), "--call-graph", "fp", "--scrub",
                                   "--intr-regs"))


@pytest.mark.parametrize("option", ["--user-regs", "--intr-regs"])
def test_registers_that_are_named_stay(option):
    samples = [item for item in record("data", program(64), option) if isinstance(item, dict)]
    which = "user" if option == "--user-regs" else "interrupt"
    assert any(int.from_bytes(SECRET[:8], "little") in sample[which][1].values()
               for sample in samples)
    assert not any(SECRET[:5] in sample["dump"] for sample in samples)


def test_more_mappings_than_the_table_holds_cost_neither_frames_nor_secrets():
    assert not holds_secret(record("data", program(64), "--memory", "3M", "-F", 499,
                                   MAPPINGS="9000"))
    stacks = {(symbols(sample)[2], sample["stack_end"]) for sample in script("data")
              if symbols(sample)[0] == "spin"}
    assert stacks == {(name, "complete") for name in ("main", "in_thread", "in_callback",
                                                      "in_handler")}


def test_kept_window_holds_no_secret():
    perflet("keep", "start", "app", "-e", "cpu-clock:u", "--", program(64), SECRET.decode(),
            env={**os.environ, "SECRET": SECRET.decode()})
    wait_until(lambda: not json.loads(perflet("keep", "list", "--json").stdout)[0]["running"])
    perflet("keep", "read", "app", "-o", "data")
    assert not holds_secret(items_of("data"))
    assert {stack[-1] for stack in spinning_stacks("data")} == {"complete"}


@pytest.mark.parametrize("mode, end", [("ended", "complete"), ("smashed", "bad_frame")])
def test_erased_data_is_not_taken_for_the_zero_that_ends_a_stack(mode, end):
    need_x86_64()
    for options in [], ["--stack-data"]:
        perflet("record", "-e", "cpu-clock:u", *options, "--", build_program("stack_ends.c"), mode)
        stacks = [(*symbols(sample)[:2], sample["stack_end"]) for sample in script()
                  if "entry" in symbols(sample)[1:2]]
        assert len(stacks) >= 10 and set(stacks) == {("spin", "entry", end)}


def test_scrub_and_stack_data_exclude_each_other():
    result = perflet("record", "--scrub", "--stack-data", "--", "true", status=2)
    assert "exclude each other" in result.stderr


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


def test_of_a_jitdump_file_only_the_names_are_recorded():
    need_x86_64()
    perflet("record", "-e", "cpu-clock:u", "-F", "200", "--", build_program("symbols/jit.c"),
            "d:its_name")
    assert b"secret constant" in next(Path().glob("jit-*.dump")).read_bytes()
    stream = b"".join(item for item in read(Path("perflet.data").read_bytes())
                      if isinstance(item, bytes))
    assert b"its_name" in stream and b"secret constant" not in stream
