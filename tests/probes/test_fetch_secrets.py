"""Only the values that were asked for are stored, and one that cannot be read is null."""
import pytest

from harness import PERFLET, build_program, perflet, run, script
from needs import need_bpf, need_uprobes, needs_x86_64
from probing import fetched, fetching, in_function, record
from secrets_nearby import FILTERS, FIRST, VISITS, check_no_secret, fetches

NO_STACK = ("--call-graph", "none")


def program():
    return build_program("fetch_secrets.c")


def visit():
    need_uprobes()
    return "-e", f"uprobe:{program()}:visit"


def launcher(with_bpf):
    if with_bpf:
        need_bpf()
    return [PERFLET] if with_bpf else [build_program("without_bpf.c"), PERFLET]


@pytest.mark.parametrize("with_bpf", [True, False])
def test_probe_stores_values_and_nulls_and_nothing_beside_them(with_bpf):
    run(*launcher(with_bpf), "record", *NO_STACK, *visit(), *fetches(), "--", program())
    assert fetched(script()) == VISITS
    plain = check_no_secret("perflet.data")
    assert plain.count(b"first\0") == plain.count(b"TSRQ") == VISITS.count(FIRST)


def test_kept_ring_and_its_snapshot_have_nothing_beside_the_values():
    perflet("keep", "start", "k", "--foreground", "--snapshot-dir", ".", *NO_STACK, *visit(),
            *fetches(), "--", program())
    for recording in ("keep:k", "k.1.data"):
        assert fetched(script(recording)) == VISITS
        check_no_secret(recording)


def test_filter_holds_for_no_value_that_could_not_be_read():
    events = [word for number, (text, _) in enumerate(FILTERS)
              for word in (*visit(), *fetches(), "--filter", text,
                           *fetching("call=$arg2:s32", f"number=\\{number}:u8"))]
    values = fetched(record(*NO_STACK, *events, command=[program()]))
    assert [(text, [each["call"] for each in values if each["number"] == number])
            for number, (text, _) in enumerate(FILTERS)] == FILTERS


@pytest.mark.parametrize("command, text, problem", [
    (["stat"], "id == 0", "cannot tell here if id was read"),
    (["record", "--scrub"], "call == 1 || id == 0", "cannot tell here if id was read"),
    (["record"], "low < 0", "cannot see the sign of low"),
])
def test_filter_that_would_be_wrong_is_refused(command, text, problem):
    need_uprobes()
    perflet("probe", "add", program(),
            "app:in=visit id=+0($arg1):u32 call=$arg2:s32 low=$arg2:sb2@0/32")
    result = perflet(*command, "-e", "probe:app:in", "--filter", text, "--", program(), status=2)
    assert problem in result.stderr
    perflet(*command, "-e", "probe:app:in", "--filter", "call == 1", "--", program())


def test_global_outside_the_program_is_null():
    need_uprobes()
    binary = build_program("fetch_secrets.c", "-no-pie")
    samples = record("-e", f"uprobe:{binary}:visit", *fetching("lost=@0x1000:u32"),
                     command=[binary])
    assert fetched(samples) == [{"lost": None}] * len(VISITS)


@needs_x86_64
@pytest.mark.parametrize("with_bpf", [True, False])
@pytest.mark.parametrize("options", [NO_STACK, ("--call-graph", "fp", "--user-regs=ip")], ids=str)
def test_timer_sample_keeps_no_register_and_no_dump_that_only_a_fetch_needed(with_bpf, options):
    run(*launcher(with_bpf), "record", "-e", "cpu-clock:u", *options,
        *fetching("bits=%si:b8@8/64", "top=+0(%sp):u8"), "--", program(), "hold")
    for sample in in_function(script(), "hold"):
        assert sample["fetch"]["bits"] == 0x95 and sample["fetch"]["top"] is not None
        assert options != NO_STACK or sample.get("stack_end") != "no_registers"
    check_no_secret("perflet.data")
