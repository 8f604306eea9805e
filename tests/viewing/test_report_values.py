"""--weight in report, svg and folded, and the keys address, line and field.NAME."""
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import LARGE_RINGS, PROGRAMS, build_program, perflet, run, script
from made_in_order import (CALLCHAIN, IN_USER, PID, RAW, Event, Machine, Made, padded, raw_data,
                           tracepoint_format)
from made_up import BASE, Recording, make_module
from needs import need_tracepoints, need_uprobes

pytestmark = pytest.mark.sanitize
MACHINE = Machine("x86_64", "<", 8)
FIELDS = [("u64 size", "Q"), ("long result", "l"), ("u64 runtime", "Q"), ("char kind[4]", "4s")]


class MadeHere(Made):
    """It names no host, so its module is looked for on this one."""

    def features(self):
        return {number: data for number, data in super().features().items() if number != 3}


def traced(hits, name="made:demo", clock_samples=0):
    """Each hit is a function that `main` called, a period, and the fields that are not 0."""
    module = Path("libapp.so").resolve()
    offsets = make_module(module, ["main", "a", "b"])
    layout = tracepoint_format(MACHINE, name.split(":")[1], 300, FIELDS)
    made = MadeHere(MACHINE, [Event(name, 2, 300, RAW | CALLCHAIN, format=layout),
                              Event(fields=CALLCHAIN)])
    made.comm("app")
    made.add(1, MACHINE.pack("II3Q", PID, PID, BASE, 2**24, 0) + padded(module))
    for function, period, fields in hits:
        chain = [BASE + offsets[each] + 4 for each in (function, "main")]
        body = MACHINE.pack("QlQ4s", *(fields.get(key, 0) for key in ("size", "result", "runtime")),
                            fields.get("kind", b""))
        made.sample(chain[0], chain=[IN_USER, *chain], raw=raw_data(MACHINE, 300, body),
                    period=period)
    for _ in range(clock_samples):
        made.sample(chain[0], event=1, chain=[IN_USER, *chain])
    return made.write("perflet.data")


def event(*arguments):
    [only] = json.loads(perflet("report", "--json", *arguments).stdout)["events"]
    return only


def selves(*arguments, key="symbol", figure="self_weight"):
    return {row.get(key): row[figure] for row in event(*arguments)["rows"] if row["self_samples"]}


def folded(*arguments):
    result = perflet("export", "--format", "folded", *arguments)
    lines = [line.rsplit(" ", 1) for line in result.stdout.splitlines()]
    return {stack.split(";")[-1]: int(count) for stack, count in lines}, result.stderr


def picture(*arguments):
    return perflet("export", "--format", "svg", *arguments).stdout


def test_every_output_sums_a_field():
    traced([("a", 1, {"size": 10})] * 9 + [("b", 1, {"size": 910})])
    flags, expected = ["--weight", "field.size"], {"a": 90, "b": 910}
    assert selves(*flags) == expected and folded(*flags) == (expected, "")
    summary = event(*flags, "--tree")
    assert (summary["measure"], summary["weight"], summary["period"], summary["estimated"]) == \
        ("field.size", 1000, 10, False)
    first, _, main = summary["rows"]
    assert (first["symbol"], first["self_percent"], first["self_period"]) == ("b", 91, 1)
    assert (main["total_weight"], main["callees"][0]["percent"]) == (1000, 91)
    assert [(row["symbol"], row["weight"]) for row in summary["tree"]["rows"]] == \
        [("main", 1000), ("b", 910), ("a", 90)]
    text = perflet("report", *flags).stdout
    assert "Weighed by field.size: 1000 in all" in text
    assert re.search(r"Samples +field.size .*\n +91.00% +91.00% +1 +910 ", text)
    assert "910 field.size, 91.00%" in picture(*flags)


def test_shares_of_all_samples_are_of_all_values():
    traced([("a", 1, {"size": 10}), ("b", 1, {"size": 30})])
    summary = event("--weight", "field.size", "-S", "a")
    assert (summary["weight"], summary["all_weight"], summary["all_period"]) == (10, 40, 2)
    assert summary["rows"][0]["self_percent"] == 25


def test_a_sample_that_stands_for_several_hits_counts_as_often():
    traced([("a", 1, {"size": 10}), ("a", 8, {"size": 5}), ("b", 1, {"size": 7})])
    counts, notices = folded("--weight", "field.size")
    assert counts == selves("--weight", "field.size") == {"a": 50, "b": 7}
    assert "estimates" in notices and event("--weight", "field.size")["estimated"]
    assert "about 50 field.size" in picture("--weight", "field.size")


def test_a_period_in_nanoseconds_is_not_taken_for_hits():
    traced([("a", 4000, {"runtime": 4000}), ("b", 3 * 500, {"runtime": 500})],
           "sched:sched_stat_runtime")
    assert selves("--weight", "field.runtime") == {"a": 4000, "b": 1500}


def test_negative_values_weigh_nothing_and_are_told():
    traced([("a", 1, {"result": 5}), ("a", 1, {"result": -11}), ("b", 1, {"result": -2})])
    flags, told = ["--weight", "field.result"], "2 samples have a negative value"
    counts, notices = folded(*flags)
    assert counts == {"a": 5} and told in notices and told in perflet("report", *flags).stdout
    assert selves(*flags) == {"a": 5, "b": 0}
    assert event(*flags)["weightless_samples"] == {"negative": 2}
    assert "without 2 samples that have a negative value" in picture(*flags)


def test_sums_are_exact_up_to_64_bits_and_right_beyond():
    traced([("a", 1, {"size": 2**63}), ("b", 1, {"size": 2**63 - 1})])
    assert selves("--weight", "field.size") == {"a": 2**63, "b": 2**63 - 1}
    traced([("a", 1, {"size": 2**63})] * 2 + [("b", 6, {"size": 2**63})])
    expected = {"a": pytest.approx(2**64), "b": pytest.approx(6 * 2**63)}
    assert selves("--weight", "field.size") == expected
    assert selves("--weight", "field.size", figure="self_percent") == {"a": 25, "b": 75}
    counts, notices = folded("--weight", "field.size")
    unit = float(re.search(r"in units of (\S+),", notices)[1])
    assert {name: count * unit for name, count in counts.items()} == expected


@pytest.mark.parametrize("command", [["report"], ["report", "--json"], ["export", "-o", "a.svg"],
                                     ["export", "-o", "a.folded"]], ids=str)
@pytest.mark.parametrize("measure, status, message", [
    ("field.kind", 1, "not a number"), ("field.sise", 1, "field.size, field.result"),
    ("fetch.size", 1, "field.size"), ("field.", 2, "field.NAME"), ("bytes", 2, "fetch.NAME")])
def test_a_measure_without_numbers_fails(command, measure, status, message):
    traced([("a", 1, {"kind": b"abc"})])
    result = perflet(*command, "--weight", measure, status=status)
    assert message in result.stderr and not result.stdout and not list(Path().glob("a.*"))


def test_values_that_are_all_zero_are_told():
    traced([("a", 1, {})])
    assert "every value is 0" in folded("--weight", "field.size")[1]
    assert "nan" not in picture("--weight", "field.size").split("<script")[0]
    assert "field.size: 0 in all" in perflet("report", "--tree", "--weight", "field.size").stdout


def test_an_event_without_the_measure_is_left_out_and_told():
    traced([("a", 1, {"size": 3})], clock_samples=2)
    for measure, shown, left_out in [("field.size", "made:demo", "cpu-clock"),
                                     ("time", "cpu-clock", "made:demo")]:
        assert event("--weight", measure)["name"] == shown
        assert f"{left_out} is left out" in perflet("report", "--weight", measure).stderr
    assert "2 samples have no such value" in folded("--weight", "field.size")[1]


@pytest.mark.parametrize("measure, expected", [
    ("samples", {"often": 9, "seldom": 1}), ("period", {"often": 90, "seldom": 910}),
    ("time", {"often": 900000, "seldom": 9100000})])
def test_report_weighs_by_samples_periods_and_time(measure, expected):
    """Ten samples at 1000 Hz are 10 ms, which go to the functions by their cycles."""
    recording = Recording(["cycles"], frequency=True).add("main often", 9, period=10)
    recording.add("main seldom", period=910).write()
    assert selves("--weight", measure) == expected
    assert event("--weight", measure)["rows"][0]["symbol"] == max(expected, key=expected.get)
    assert f"Weighed by {measure}" in perflet("report", "--weight", measure).stdout


def test_by_time_waits_get_a_tree_too():
    need_tracepoints()
    perflet("record", "--off-cpu", "--", "sleep", "0.05")
    asleep = sum(wait["duration"] for wait in script(kind="off_cpu"))
    events = json.loads(perflet("report", "--json", "--tree", "--weight", "time",
                                "--percent-limit", "0").stdout)["events"]
    [waits] = [each for each in events if each["name"] == "off_cpu"]
    assert 0 < asleep == waits["weight"] == \
        sum(row["weight"] for row in waits["tree"]["rows"] if not row["depth"])


def test_rows_by_a_field():
    path = traced([("a", 1, {"kind": b"get"})] * 2 + [("a", 1, {"kind": b"put"})])
    assert selves("-s", "field.kind", key="field.kind", figure="self_samples") == \
        {"get": 2, "put": 1}
    for command in ["top", path], ["diff", path, path]:
        assert re.search(r"66.67%.* get\n", perflet(*command, "-s", "field.kind").stdout)
    for command in ["report"], ["top", path], ["diff", path, path]:
        for key in "field.kin", "fetch.kind":
            assert "the samples have field.size, field.result, field.runtime, field.kind" in \
                perflet(*command, "-s", key).stderr


def bytes_by_caller(measure):
    rows = event("--weight", measure, "--children")["rows"]
    return {row["symbol"]: row["total_weight"] for row in rows
            if row.get("symbol") in ("parse", "draw")}


def test_a_programs_bytes_by_a_tracepoint():
    need_tracepoints()
    perflet("record", *LARGE_RINGS, "-e", "syscalls:sys_enter_write", "-g", "--",
            build_program("viewing_shares.c"))
    assert bytes_by_caller("field.count") == {"parse": 3000, "draw": 70}


def test_a_programs_bytes_by_a_probe_and_a_read_that_fails():
    need_uprobes()
    program = build_program("viewing_shares.c")
    perflet("record", *LARGE_RINGS, "-e", f"uprobe:{program}:emit", "--fetch", "size=$arg1",
            "--fetch", "never=?", "--", program)
    assert bytes_by_caller("fetch.size") == {"parse": 3000, "draw": 70}
    assert "13 samples have a value that could not be read" in \
        perflet("report", "--weight", "fetch.never", status=1).stderr


def record_faults(*flags):
    """Two runs, each at its own random addresses."""
    shutil.copy(build_program("viewing_shares.c", "-pie", "-fpie", *flags), "app")
    perflet("record", *LARGE_RINGS, "-e", "page-faults:u", "-c", "1", "--",
            "sh", "-c", "./app; ./app")


def faulting_line():
    source = (PROGRAMS / "viewing_shares.c").read_text().splitlines()
    [number] = [number for number, line in enumerate(source, 1) if "the faulting line" in line]
    return f"viewing_shares.c:{number}"


def test_an_address_is_as_linked_in_every_process():
    record_faults()
    [row] = [row for row in event("-s", "address", "-S", "touch")["rows"] if row["self_samples"]]
    assert (row["module"], row["symbol"], row["self_samples"]) == ("app", "touch", 120)
    function, place = run("addr2line", "-sfe", "app", row["address"]).stdout.split()[:2]
    assert (function, place) == ("touch", faulting_line())
    for command in ["top", "perflet.data"], ["diff", "perflet.data", "perflet.data"]:
        assert re.search(rf" app +{row['address']} +touch\n",
                         perflet(*command, "-s", "address").stdout)


def test_the_lines_of_one_function():
    record_faults()
    flags = ["-s", "line", "--symbol-filter"]
    assert selves(*flags, "touch", key="line", figure="self_samples") == {faulting_line(): 120}
    assert {row["symbol"] for row in event(*flags, "touch")["rows"]} == {"touch"}
    calls = event(*flags, "parse", "--children", "-S", "touch")["rows"]
    assert [row["total_samples"] for row in calls] == [60, 20]
    [row] = event(*flags, faulting_line())["rows"]
    assert row["self_samples"] == 120 and "symbol" not in row
    rows = event(*flags, "parse", "--tree", "-S", "touch")["tree"]["rows"]
    assert (rows[0]["samples"], rows[1]["line"], rows[1]["samples"]) == (60, faulting_line(), 60)


@pytest.mark.parametrize("key", ["line", "file"])
def test_modules_without_lines_are_named_with_the_remedy(key):
    record_faults("-g0")
    result = perflet("report", "-s", key, "-S", "touch")
    assert re.search(r" 120 +\[no lines: app\]\n", result.stdout)
    assert re.search(r"100.0% +app\n +build with -g, or give --debug-dir", result.stderr)
    row = event("-s", key, "-S", "touch")["rows"][0]
    assert row[f"{key}_missing_in"] == "app" and key not in row
    assert "%  app\n" in perflet("report", "-s", key, "--symbol-filter", "touch").stderr
    record_faults()
    for flag in "-S", "--symbol-filter":
        assert "no source lines" not in perflet("report", "-s", key, flag, "touch").stderr
