"""--fetch and named registers at timer samples, with and without BPF."""
import json
import re

import pytest

from harness import LARGE_RINGS, PERFLET, build_program, info, perflet, run, script
from needs import need_bpf, needs_x86_64
from probing import address_of, fetched, fetching, in_function, program, record
from recording.targets import share_one_cpu, with_injection

SPIN = "spin"


def without_bpf(*arguments, **options):
    return run(build_program("without_bpf.c"), PERFLET, *arguments, **options)


@pytest.mark.sanitize
@pytest.mark.parametrize("flags", [(), ("-no-pie",)])
def test_timer_samples_get_chains_and_globals_in_parent_and_child(flags):
    need_bpf()
    samples = record(*fetching("length=+8(+16($arg1)):u32", "path=+0(+8(@current)):string",
                               "served=@served:s32", "last=@table+12:s32", "tag=@header+15:string",
                               "magic=@header:bytes[3]", "word=@header", "lost=+0(@served):u8"),
                     "-e", "cpu-clock", *LARGE_RINGS, command=[program(*flags), SPIN])
    same = {"length": 512, "served": 42, "last": -40, "tag": "tagged", "magic": "887766",
            "word": "0x1122334455667788", "lost": None}
    for sample in in_function(samples, SPIN):
        path = "/read" if sample["pid"] == samples[0]["pid"] else "/write"
        assert sample["fetch"] == {**same, "path": path}
    assert [event["name"] for event in info("probes.data")["events"]] == ["cpu-clock"]

    table = perflet("report", "--sort", "fetch.path", "probes.data").stdout
    counts = {row.split()[-1]: int(row.split()[-2]) for row in table.split("\n") if "  /" in row}
    paths = [values["path"] for values in fetched(samples)]
    assert counts == {path: paths.count(path) for path in ("/read", "/write")}


@pytest.mark.parametrize("flags", [(), ("-no-pie",)])
def test_globals_of_the_command_and_its_child_do_not_wait_for_the_recorder(flags):
    need_bpf()
    with_injection("?poll,ppoll:delay_exit=300ms", "-e", "cpu-clock:u", "--call-graph", "none",
                   *fetching("path=+0(+8(@current)):string"), "--", program(*flags), SPIN)
    samples = script()
    assert {(sample["pid"] == samples[0]["pid"], sample["fetch"]["path"])
            for sample in in_function(samples, SPIN)} == {(True, "/read"), (False, "/write")}


def test_global_is_null_in_another_program_that_has_its_address():
    need_bpf()
    ours, other = program("-no-pie"), program("-no-pie", "-Wl,--build-id=0x0123456789abcdef")
    assert address_of(ours, "served") == address_of(other, "served")
    samples = record("-e", "cpu-clock:u", *fetching(f"served=@{ours}:served:s32"),
                     command=["sh", "-c", f"{ours}; {other} spin; true"])
    assert {values["served"] for values in fetched(in_function(samples, SPIN))} == {None}


@pytest.mark.parametrize("command, status", [("./missing", 127), ("/dev/null", 126)])
def test_command_that_cannot_run_ends_a_fetch_of_globals(command, status):
    need_bpf()
    result = perflet("record", "-e", "cpu-clock:u", *fetching(f"served=@{program()}:served"),
                     "--", command, status=status)
    assert f"cannot run {command}" in result.stderr


def test_fetch_applies_to_the_event_before_it():
    need_bpf()
    perflet("record", "-e", "cpu-clock:u", *fetching(f"served=@{program()}:served:s32"),
            "-e", "task-clock:u", "--", "sh", "-c", f"{program()} spin; true",
            preexec_fn=share_one_cpu)
    seen = {(sample["event"], json.dumps(sample.get("fetch")))
            for sample in in_function(script(), SPIN)}
    assert seen == {("cpu-clock:u", '{"served": 42}'), ("task-clock:u", "null")}


@needs_x86_64
def test_without_bpf_registers_and_the_stack_still_work():
    result = without_bpf("record", "-e", "cpu-clock:u", "--call-graph", "dwarf", "--user-regs=di",
                         *fetching("request=%di", "id=+0(%di):s32", "port=+26(%rdi):u16",
                                   "heap=+8(+16(%di)):u32", "caller=+0(%sp)"),
                         "--", program(), SPIN)
    assert "heap is null where it lies outside the stack dump" in result.stderr
    for sample in in_function(script(), SPIN):
        assert sample["fetch"] == {"request": sample["regs"]["user"]["di"], "id": 9, "port": 443,
                                   "heap": None, "caller": sample["stack"][1]["address"]}


@needs_x86_64
def test_without_bpf_a_stack_fetch_brings_its_own_dump():
    binary = program("-no-pie")
    without_bpf("record", "-e", "cpu-clock:u", "--call-graph", "none",
                *fetching("caller=+0(%sp)"), "--", binary, SPIN)
    samples = in_function(script(), SPIN)
    calls = re.findall(r"(\w+):.*call.*<spin>\n *(\w+):", run("objdump", "-d", binary).stdout)
    assert {int(sample["fetch"]["caller"], 16) for sample in samples} <= \
        {int(after, 16) for _, after in calls}


@pytest.mark.parametrize("fetch", ["a=@served:s32", "a=+8(+16($arg1)):u32"])
def test_without_bpf_the_rest_is_refused(fetch):
    result = without_bpf("record", "--fetch", fetch, "--", program(), status=125)
    assert "outside the stack dump, and BPF is not available" in result.stderr


@pytest.mark.parametrize("before, after, problem", [
    ("", "=%sp", "expected NAME="),
    ("a", "", "expected '='"),
    ("a=", "sp", "expected %REGISTER"),
    ("a=%", "nothing", "no such register"),
    ("a=+", "(%sp)", "expected a number"),
    ("a=+8", "%sp", "expected '('"),
    ("a=+8(%sp", ":u32", "expected ')'"),
    ("a=+8(%sp)", "):u32", "unexpected text"),
    ("a=+", "99999999999999999999(%sp)", "out of range"),
    ("a=$arg", "0", "out of range"),
    ("a=@", ":u8", "expected [BINARY:]SYMBOL"),
    ("a=%sp:", "u24", "8, 16, 32 or 64 bits"),
    ("a=%sp:", "int", "expected u8..u64"),
    ("a=%sp:", "string", "needs memory"),
    ("a=+0(%sp):bytes[", "257]", "out of range"),
    ("a=" + "+0(" * 8, "+0(%sp" + ")" * 9, "more than 8 dereferences"),
])
def test_malformed_fetch_gets_a_caret_under_the_fault(before, after, problem):
    result = perflet("record", "-e", "cpu-clock:u", "--fetch", before + after, "true", status=2)
    message, text, caret = result.stderr.split("\n")[:3]
    assert problem in message
    assert (text, caret) == (f"  {before}{after}", " " * (2 + len(before)) + "^")


@needs_x86_64
@pytest.mark.parametrize("options, expected", [
    (["--user-regs=di,rip"], {"user": {"di", "ip"}}),
    (["--intr-regs=AX,ip"], {"intr": {"ax", "ip"}}),
    (["--user-regs=ip", "--intr-regs=ip,r12"], {"user": {"ip"}, "intr": {"ip", "r12"}}),
])
def test_registers_are_sampled_by_name(options, expected):
    samples = record("-e", "cpu-clock:u", *options, command=[program(), SPIN])
    for sample in in_function(samples, SPIN):
        assert {kind: set(names) for kind, names in sample["regs"].items()} == expected
        assert all(names["ip"] == sample["ip"] for names in sample["regs"].values())


@needs_x86_64
@pytest.mark.parametrize("option", ["--user-regs", "--intr-regs"])
def test_question_mark_lists_registers(option):
    assert {"ax", "ip", "r15"} <= set(perflet("record", f"{option}=?").stdout.split())
    assert "no register 'x0'" in perflet("record", f"{option}=x0", "true", status=2).stderr
