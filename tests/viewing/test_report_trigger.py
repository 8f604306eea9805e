"""What `report` and the pictures make of a snapshot. Guests compare its backtraces with gdb's."""
import datetime
import json
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from explorer import Explorer
from harness import PROGRAMS, build_program, perflet, run, script
from needs import need_tracepoints
from second_reader import METADATA, PREAMBLES, TRIGGER, build_sample, checksum, read

pytestmark = pytest.mark.sanitize

CHAIN = ["length_of", "parse", "handle", "serve", "main"]
OFFSET = 24  # of the member that the program reads through a null pointer
SOURCE = (PROGRAMS / "crash_kinds.c").read_text().splitlines()
FAULT_LINE = 1 + next(i for i, line in enumerate(SOURCE) if "/* the fault */" in line)
BY_PTRACE = ["--sampler", "ptrace", "--trigger", "crash"]
RECORD_END = 1033


def program():
    return build_program("crash_kinds.c", "-pthread", "-fno-stack-protector")


def snapshot(folder, options, *command):
    """The first one of a kept event. Its ring is `keep:app`, if PERFLET_RUN_DIR is `folder`."""
    perflet("keep", "start", "app", "--foreground", *options, "--", *command, status=None,
            env={**os.environ, "PERFLET_RUN_DIR": str(folder)})
    return Path(folder) / "app" / "app.1.data"


def crash(*words, options=BY_PTRACE):
    return snapshot(os.environ["PERFLET_RUN_DIR"], options, program(), *words)


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    """The program starts two threads, spins for 0.2 s, sleeps for 1.1 s and crashes."""
    return snapshot(tmp_path_factory.mktemp("lived"), BY_PTRACE, program(), "wait")


def report(*arguments):
    return json.loads(perflet("report", "--json", *arguments).stdout)


def names(item):
    return [frame.get("symbol") for frame in item["stack"]]


def test_text_leads_with_the_signal_the_address_and_the_backtrace(lived):
    lines = perflet("report", lived).stdout.splitlines()
    assert lines[:2] == ["Crash: SIGSEGV, no mapping at this address",
                         f"  address  {OFFSET:#x}, a null pointer plus {OFFSET}"]
    date = datetime.datetime.fromisoformat(lines[2].split(maxsplit=1)[1].replace(" UTC", "+00:00"))
    assert abs(date.timestamp() - lived.stat().st_mtime) < 60
    frames = [line.split() for line in lines[lines.index("Backtrace") + 1:][:len(CHAIN)]]
    assert [frame[1] for frame in frames] == CHAIN
    assert frames[0] == ["#0", "length_of", f"crash_kinds.c:{FAULT_LINE}", "(inlined)"]
    assert sum(line.startswith("2 threads: ") for line in lines) == 1


def test_json_has_the_other_threads_and_the_seconds_before(lived):
    trigger = report(lived)["trigger"]
    assert (trigger["event"], trigger["signal"], trigger["fault"]) == (
        "crash", "SIGSEGV", "null_pointer")
    assert ["sleeper" in names(thread) for thread in trigger["threads"]] == [True, True]
    spans = trigger["before"]
    samples = script("--event", "cpu-clock", "--time", f",{trigger['time'] / 10**9:.9f}", lived)
    assert [span["end"] for span in spans] == [*(span["start"] for span in spans[1:]),
                                               trigger["time"]]
    assert sum(span["samples"] for span in spans) == len(samples)
    assert max(spans, key=lambda span: span["samples"])["hottest"][0]["symbol"] == "spin"
    # A sample may catch the program between its sleep and the crash.
    sleep = [span for span in spans if not span["samples"]][-1]
    assert sleep["start"] in [sample["time"] for sample in samples]
    assert sleep["end"] - sleep["start"] >= 10**9
    assert not any("spin" in names(sample) for sample in samples if sample["time"] > sleep["start"])
    started = {step["tid"] for step in trigger["steps"] if step["type"] == "thread_start"}
    assert started == {thread["tid"] for thread in trigger["threads"]}


def test_profiles_have_only_the_cpu_samples_unless_the_trigger_is_named(lived):
    assert [event["name"] for event in report(lived)["events"]] == ["cpu-clock"]
    folded = perflet("export", "--format", "folded", lived).stdout
    assert ";spin" in folded and "parse" not in folded and "signal" not in folded
    [event] = report("--event", "signal:signal_deliver", lived)["events"]
    assert event["samples"] == 1


@pytest.mark.parametrize("options", [["--sort", "comm"], ["--tid", 1], ["--time", "+0,+0.01"]],
                         ids=str)
def test_keys_and_filters_leave_the_backtrace_whole(lived, options):
    trigger = report(*options, lived)["trigger"]
    assert names(trigger)[:len(CHAIN)] == CHAIN and trigger["stack"][0]["line"] == FAULT_LINE
    assert ("before" in trigger) == (options[0] == "--sort")


def test_quiet_report_has_rows_alone(lived):
    assert "SIGSEGV" not in perflet("report", "--quiet", lived).stdout


def test_page_shows_the_crash_above_the_cpu_samples(browser, lived):
    page = Explorer(browser, lived)
    assert page.text("#triggers summary") == "Crash: SIGSEGV, no mapping at this address"
    assert re.search(rf"#0 +length_of +crash_kinds.c:{FAULT_LINE} ", page.text("#triggers pre"))
    assert page.check_against_report(lived)["name"] == "cpu-clock"
    assert page.problems() == []


def test_hostile_name_stays_text(browser):
    name = "<b>\x1b[31m\n"
    path = snapshot("run", BY_PTRACE, Path(shutil.copy(program(), name)).resolve(), "null")
    assert r"  thread   <b>\x1b[31m\x0a " in perflet("report", path).stdout
    assert r"  thread   <b>\x1b[31m\x0a " in Explorer(browser, path).text("#triggers pre")


def test_overflow_is_named_and_its_recursion_is_folded():
    text = perflet("report", crash("overflow")).stdout
    assert "stack overflow" in text.splitlines()[1]
    backtrace = text.partition("Backtrace\n")[2].partition("\n\n")[0]
    assert len(backtrace.splitlines()) < 15
    assert int(re.search(r"recursion: #\d to #\d come (\d+) more times", backtrace)[1]) > 50


def test_null_call_blames_no_module():
    result = perflet("report", crash("nullcall"))
    assert re.search(r"#0 +<no code at 0x0>\n +#1 +call_at ", result.stdout)
    assert "missing" not in result.stdout + result.stderr and "guessed" not in result.stdout


def test_call_into_an_unloaded_library_names_the_function_that_was_there():
    Path("plugin.c").write_text("void plugin_entry(void) {}")
    run("gcc", "-shared", "-fPIC", "-o", "plugin.so", "plugin.c")
    trigger = report(crash(Path("plugin.so").resolve()))["trigger"]
    assert (trigger["fault"], names(trigger)[:2]) == ("unloaded_code", ["plugin_entry", "call_at"])


def test_frame_pointer_chain_has_the_caller_of_a_null_pointer():
    with_records = build_program("crash_kinds.c", "-pthread", "-fno-omit-frame-pointer")
    perflet("record", "-e", "page-faults:u", "-c", 1, "--call-graph", "fp", "--", with_records,
            "nullcall", status=None)
    assert names(script()[-1])[:5] == [None, "call_at", "handle", "serve", "main"]


def test_overwritten_return_address_gets_no_callers_but_the_last_sample():
    trigger = report(crash("spin smash"))["trigger"]
    assert (trigger["fault"], trigger["stack_end"], names(trigger)) == (
        "bad_return", "bad_frame", [None])
    assert "handle" in names(trigger["last_sample"])


def test_kept_ring_leads_with_its_last_crash():
    crash("null")
    assert names(report("keep:app")["trigger"])[:len(CHAIN)] == CHAIN


def as_in_the_first_release(path):
    """The same records without those of triggers, and with the end that a snapshot had."""
    data = PREAMBLES[0]
    items = (build_sample(item) if isinstance(item, dict) else item
             for item in read(path.read_bytes()))
    records = [item for item in items if struct.unpack_from("<I", item)[0] != TRIGGER]
    for number, item in enumerate(records):
        if struct.unpack_from("<I", item)[0] == RECORD_END:
            item = struct.pack("<IHH8s16s", RECORD_END, 0, 32, item[8:16], b"a trigger")
        item += bytes(-len(item) % 8)
        head = struct.pack("<4sIIIQ", b"\xf7pf\xc1", METADATA | len(item) << 8, len(item) << 8,
                           number, 1)
        data += head + checksum(0, head) + item + checksum(1 ^ number, item)
    Path("old.data").write_bytes(data)
    return "old.data"


def test_snapshot_without_a_trigger_record_tells_of_its_crash():
    old = report(as_in_the_first_release(crash("null")))
    assert (old["trigger"]["signal"], names(old["trigger"])[:len(CHAIN)]) == ("SIGSEGV", CHAIN)
    assert old["trigger"]["address"] == hex(OFFSET) and "date" in old["trigger"]
    assert {event["name"] for event in old["events"]} <= {"cpu-clock"}


def test_crash_under_perf_events_has_its_last_calls_and_no_kernel_frames():
    need_tracepoints()
    found = report(crash("bus", options=["--trigger", "crash", "--syscalls"]))
    assert names(found["trigger"])[0] == "read_past_file" and found["events"] == []
    calls = [step["text"] for step in found["trigger"]["steps"] if step["type"] == "syscall"]
    assert '"/proc/self/exe"' in calls[-2] and calls[-1].startswith(f"mmap(NULL, {1 << 26}, ")


def test_tracepoint_as_a_trigger_leads_with_its_fields_and_its_stack():
    need_tracepoints()
    path = crash("spin doublefree", options=["--trigger", "syscalls:sys_enter_tgkill"])
    for each in path, as_in_the_first_release(path):
        text = perflet("report", each).stdout
        assert re.match(r"Trigger: syscalls:sys_enter_tgkill\n  fields .* sig: (0x0*)?6\n", text)
        assert "free_twice" in text.partition("\ncpu-clock: ")[0]
        assert "\nsyscalls:sys_enter_tgkill: " not in text


def test_exit_of_the_target_is_named():
    path = snapshot("run", [], "true")
    assert perflet("report", path).stdout.startswith("Trigger: the target exited\n")


def test_plain_recording_has_no_trigger_and_ranks_its_signals():
    need_tracepoints()
    perflet("record", "-e", "cpu-clock", "-e", "signal:signal_deliver", "--", program(), "null",
            status=None)
    found = report()
    assert "trigger" not in found
    assert "signal:signal_deliver" in [event["name"] for event in found["events"]]
