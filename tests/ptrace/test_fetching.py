"""Values, registers and variables at the ptrace sampler's stops."""
import pytest

from harness import build_program, need_program, perflet, run, script
from needs import X86_COMPILER, need_x86_programs, needs_x86_64
from probing import address_of, fetched, fetching, in_function, program, record
from recording.targets import as_nobody
from ptrace.sampled import OFTEN
from secrets_nearby import FIRST, check_no_secret, fetches

FETCHES = fetching("length=+8(+16($arg1)):u32", "path=+0(+8(@current)):string",
                   "served=@served:s32", "last=@table+12:s32", "tag=@header+15:string",
                   "magic=@header:bytes[3]", "word=@header", "lost=+0(@served):u8")
VALUES = {"length": 512, "served": 42, "last": -40, "tag": "tagged", "magic": "887766",
          "word": "0x1122334455667788", "lost": None}


def check_values(samples):
    seen = {(sample["pid"], sample["fetch"]["path"]) for sample in in_function(samples, "spin")}
    assert sorted(path for _, path in seen) == ["/read", "/write"]
    for sample in in_function(samples, "spin"):
        assert sample["fetch"] == {**VALUES, "path": sample["fetch"]["path"]}


@needs_x86_64
@pytest.mark.sanitize
@pytest.mark.parametrize("flags", [(), ("-no-pie",)])
def test_chains_and_globals_of_parent_and_child(flags):
    check_values(record(*OFTEN, *FETCHES, command=[program(*flags), "spin"]))


@needs_x86_64
def test_it_takes_neither_root_nor_process_vm_readv():
    with as_nobody() as (drop, folder):
        run("cp", program(), build_program("forbidding.c"), folder)
        run(*drop, "./forbidding", 1, "perf_event_open,process_vm_readv", "./perflet", "record",
            "-F", 999, *FETCHES, "--", "./probed", "spin", cwd=folder)
        check_values(script(folder / "perflet.data"))


def test_32_bit_process_has_pointers_of_its_own_size():
    need_x86_programs()
    binary = build_program("fetch_secrets.c", "-static", "-O0", compiler=X86_COMPILER)
    samples = record(*OFTEN, *fetches(4, "+8(%bp)"), command=[binary, "hold"])
    values = fetched(in_function(samples, "hold"))
    # In the prologue, the frame pointer is still the caller's.
    assert values.count(FIRST) >= len(values) - 2


def test_global_is_null_in_another_program_that_has_its_address():
    ours, other = program("-no-pie"), program("-no-pie", "-Wl,--build-id=0x0123456789abcdef")
    assert address_of(ours, "served") == address_of(other, "served")
    samples = record(*OFTEN, *fetching(f"served=@{ours}:served:s32"),
                     command=["sh", "-c", f"{ours} spin; {other} spin; true"])
    assert {(sample["stack"][0]["module"], sample["fetch"]["served"])
            for sample in in_function(samples, "spin")} == {(str(ours), 42), (str(other), None)}


def test_thread_that_could_not_be_stopped_has_null_for_each_value():
    """The queue still holds earlier samples, whose stacks must not be taken for its values."""
    ours = program("-no-pie")
    traced = f"{need_program('strace')} -f -e trace=none -o /dev/null {ours} spin"
    asked = fetching(f"served=@{ours}:served:s32", f"tag=@{ours}:header:string")
    samples = record(*OFTEN, *asked, command=["sh", "-c", f"{ours} spin; {traced}"])
    unseen = [sample["fetch"] for sample in samples if sample["stack_end"] == "no_registers"]
    assert unseen and all(values == {"served": None, "tag": None} for values in unseen)


@needs_x86_64
@pytest.mark.parametrize("options", [(), ("--call-graph", "none")], ids=str)
def test_no_byte_beside_the_values_is_stored(options):
    perflet("record", *OFTEN, *options, *fetches(), *fetching("flags=%si:b8@8/64"), "--",
            build_program("fetch_secrets.c"), "hold")
    assert all(values == {**FIRST, "flags": 0x95}
               for values in fetched(in_function(script(), "hold")))
    check_no_secret("perflet.data")


@needs_x86_64
def test_named_registers_and_fetches_are_of_one_moment():
    samples = record(*OFTEN, "--user-regs=di,ip",
                     *fetching("request=%di", "at=%ip", "port=+26(%rdi):u16", "caller=+0(%sp)"),
                     command=[program(), "spin"])
    for sample in in_function(samples, "spin"):
        registers = sample["regs"]["user"]
        assert registers["ip"] == sample["stack"][0]["address"]
        assert sample["fetch"] == {"request": registers["di"], "at": registers["ip"], "port": 443,
                                   "caller": sample["stack"][1]["address"]}


def test_locals_come_from_the_stack_data():
    perflet("record", *OFTEN, "--stack-data", "--", program(), "spin")
    for sample in in_function(script("--locals"), "spin"):
        assert sample["stack"][1]["locals"]["copy.ports[2]"] == 8080
