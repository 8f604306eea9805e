"""diff --fail-above."""
import os
from pathlib import Path

import pytest

from comparing import coloured, diff, fills, profile, rows_of
from harness import build_program, perflet
from made_up import Recording
from needs import need_tracepoints, needs_root

pytestmark = pytest.mark.sanitize


def slower():
    """hot grows by 10 points, of which about 4 are noise."""
    return profile("1", {"hot": 1200, "rest": 1800}), profile("2", {"hot": 1500, "rest": 1500})


def gate(*arguments, points=5, status=0):
    return diff("--fail-above", points, *arguments, status=status)["gate"]


def causes(*arguments, **options):
    verdict = gate(*arguments, status=3, **options)
    assert verdict["result"] == "failed"
    return [(row.get("symbol") or row["module"], row["by"], row["change"])
            for row in verdict["grew"]]


def test_a_growth_must_pass_both_the_threshold_and_noise():
    before, after = slower()
    assert causes(before, after, points="9.9%") == [("hot", "self", 10)]
    assert gate(before, after, points=10) == {
        "fail_above": 10, "result": "passed", "grew": [], "obstacles": [], "limits": []}
    close = profile("3", {"hot": 1260, "rest": 1740})
    assert gate(before, close, points=0)["result"] == "passed"
    assert perflet("diff", "--strict", "--fail-above", 5, before, close).stderr == ""
    assert "gate" not in diff(before, after)


@pytest.mark.parametrize("output", [[], ["--json"], ["-o", "x.svg"], ["-o", "x.html"]], ids=str)
def test_a_failure_is_explained_and_the_output_is_still_written(output):
    result = perflet("diff", "--fail-above", 5, *slower(), *output, status=3)
    assert "gate failed" in result.stderr
    assert "hot grew from 40.00% to 50.00%" in (result.stderr if output else result.stdout)
    assert "failed" in (Path(output[1]).read_text() if "-o" in output else result.stdout)


def test_a_reader_that_leaves_does_not_make_it_pass():
    reading, writing = os.pipe()
    os.close(reading)
    perflet("diff", "--fail-above", 5, *slower(), stdout=writing, status=3)
    os.close(writing)


def test_rows_beyond_the_limit_count():
    before = profile("1", {"gone": 900, "a": 700, "b": 700, "c": 700})
    after = profile("2", {"a": 1000, "b": 1000, "c": 1000})
    assert list(rows_of(diff("--limit", 1, before, after))) == ["gone"]
    assert causes("--limit", 1, before, after) == [(name, "self", 10) for name in "abc"]


def test_a_growth_that_is_spread_over_callees_counts_in_their_caller():
    before, after = (profile(str(each), {**{f"parse step{n}": each for n in range(10)},
                                         "draw": 3000 - 10 * each}) for each in (100, 130))
    assert causes(before, after) == [("parse", "total", 10)]


def test_a_new_function_counts_by_its_own_samples_only():
    before = profile("1", {"loop hot": 2000, "rest": 1000})
    renamed = profile("2", {"cycle hot": 2000, "rest": 1000})
    verdict = gate(before, renamed)
    assert verdict["result"] == "passed"
    assert [limit.startswith("cycle is new, and has 66.67%") for limit in verdict["limits"]] == [1]
    more = profile("3", {"loop hot": 1800, "rest": 900, "check": 300})
    assert causes(before, more) == [("check", "self", 10)]


def test_absolute_tells_a_slower_function_from_one_that_others_left_behind():
    before = profile("1", {"same": 2000, "tuned": 2000})
    after = profile("2", {"same": 2000, "tuned": 500})
    assert "--absolute" in perflet("diff", "--fail-above", 5, before, after, status=3).stdout
    assert gate("--absolute", before, after)["result"] == "passed"
    evenly = profile("3", {"same": 3000, "tuned": 3000})
    assert gate(before, evenly)["result"] == "passed"
    assert causes("--absolute", before, evenly, points=30) == [("main", "total", 50)]


def test_the_rows_of_the_sort_keys_are_judged():
    files = slower()
    assert gate("--sort", "module", *files)["limits"] == []
    [limit] = gate("--sort", "file", *files)["limits"]
    assert "[no lines: libapp.so], with 100.00%, were not compared one by one" in limit


def test_too_few_samples_pass_only_with_the_smallest_change_that_would_show():
    before, after = (profile(name, {"hot": count, "rest": 20 - count})
                     for name, count in (("1", 8), ("2", 12)))
    detectable = diff(before, after)["events"][0]["detectable_change"]
    told = f"a growth of up to {detectable:.2f} points can hide in noise"
    assert detectable > 40
    text = perflet("diff", "--fail-above", 5, before, after).stdout
    assert "passed with limits" in text and told in text
    assert told in perflet("diff", "--fail-above", 5, before, after, "-o", "x.svg").stderr
    assert told in perflet("diff", "--fail-above", 5, "--strict", before, after, status=1).stderr


def test_lost_records_are_a_limit():
    lossy = Recording().add("main hot", 1200).add("main rest", 1800)
    lossy.lost = 1000
    [limit] = gate(slower()[0], lossy.write("lossy"))["limits"]
    assert limit.startswith("25.00% of the records after were lost")


def obstacle(*arguments):
    result = perflet("diff", "--fail-above", 5, *arguments, status=1)
    assert "could not compare" in result.stderr and "passed" not in result.stdout
    verdict = gate(*arguments, status=1)
    assert (verdict["result"], verdict["grew"]) == ("not_compared", [])
    return " ".join(verdict["obstacles"])


def test_an_empty_side_cannot_be_compared():
    full = slower()[0]
    empty = Recording().write("empty", Path("unused"), {})
    assert "Recording 1 (before) has no samples" in obstacle(empty, full)
    assert "Recording 3 (after) has no samples" in obstacle(full, "--vs", full, empty)
    assert "Recording 2 (after)" in obstacle("--comm", "nobody", full, full)
    assert all(row["not_compared"] for row in rows_of(diff(empty, full)).values())
    assert coloured(empty, full) == set()


def test_a_cut_side_cannot_be_compared():
    before = slower()[0]
    whole = Path(before).read_bytes()
    Path("cut").write_bytes(whole[:len(whole) // 2])
    assert "cut short" in obstacle(before, "cut")


def two_events(name, faults):
    recording = Recording(["cpu-clock", "page-faults"]).add("main hot", 1200).add("main rest", 1800)
    for stack, count in faults.items():
        recording.add(f"main {stack}", count, period=1, event=1)
    return recording.write(name)


def test_every_event_is_judged():
    before, after = two_events("a", {"hot": 300, "rest": 300}), two_events("b", {"hot": 600})
    assert [(row["event"], row["symbol"]) for row in gate(before, after, status=3)["grew"]] == \
        [("page-faults", "hot")]
    assert gate("--event", "cpu-clock", before, after)["result"] == "passed"


def test_an_event_that_one_side_did_not_record_cannot_be_compared():
    one, both = slower()[0], two_events("both", {"hot": 600})
    assert "page-faults was not recorded in every run before" in obstacle(one, both)
    assert gate("--event", "cpu-clock", one, both)["result"] == "passed"
    assert coloured(one, both) == set()
    assert "leaves out page-faults" in Path("diff.svg").read_text()
    assert gate(two_events("none", {}), both)["limits"] == \
        ["page-faults has no samples before, so it was not judged."]


def test_events_of_other_names_are_judged_only_if_they_measure_the_same():
    counts = {"hot": 1200, "rest": 1800}
    clock, cycles, faults = (profile(event, counts, events=[event])
                             for event in ("cpu-clock", "cycles", "page-faults"))
    assert gate(clock, cycles)["result"] == "passed"
    assert "count different things" in obstacle("--absolute", clock, cycles)
    assert "count different things" in obstacle(clock, faults)


@pytest.mark.parametrize("arguments, advice", [
    ("a b c", "--vs"), ("--vs a b", "before --vs"), ("a b --vs", "after --vs"),
    ("a --vs b --vs c", "twice"), ("-i a --vs b", "without -i"),
    ("a b --fail-above x", "such as 2"), ("a b --fail-above -1", "0 or more"),
    ("a b --fail-above nan", "0 or more"), ("a b --fail-above 2%x", "0 or more"),
    ("a b --fail-above 2 --sort pid", "sort by symbol"),
    ("a b --fail-above 2 --sort symbol,line", "by line"), ("a b --json -o x.html", "leave out -o")])
def test_wrong_usage_gets_advice(arguments, advice):
    assert advice in perflet("diff", *arguments.split(), status=2).stderr
    assert os.listdir() == []


def test_a_filter_by_function_keeps_the_shares_of_all_samples():
    files = slower()
    assert causes("-S", "hot", *files) == [("hot", "self", 10), ("main", "total", 10)]
    assert list(rows_of(diff("-S", "hot", *files))) == ["hot", "main"]
    assert gate("-S", "absent", *files, status=1)["result"] == "not_compared"


def test_a_program_that_is_evenly_slower_is_a_limit():
    files = profile("1", {"hot": 1200, "rest": 1800}), profile("2", {"hot": 2400, "rest": 3600})
    [limit] = gate(*files)["limits"]
    assert "cpu-clock rose by 100% in all" in limit and "--absolute" in limit
    assert gate(*reversed(files))["limits"] == []


def test_noise_limits_a_threshold_of_0_and_a_share_with_callees():
    few = profile("few", {"hot": 2, "rest": 3})
    assert "can hide in noise" in gate(few, few, points=0)["limits"][0]
    spread = profile("spread", {f"caller{n % 2} leaf{n}": 50 for n in range(40)})
    assert max(row["self_noise"] for row in rows_of(diff(spread, spread)).values()) < 3
    assert "can hide in noise" in gate(spread, spread, points=3)["limits"][0]


def test_the_kernel_alone_is_not_compared_with_user_code():
    class KernelOnly(Recording):
        def attribute(self, name):
            exclude_user_at, attribute = 40, bytearray(super().attribute("cpu-clock"))
            attribute[exclude_user_at] |= 1 << 4
            return bytes(attribute)

    kernel = KernelOnly(["cpu-clock:k"]).add("main hot", 100).write("kernel")
    assert "count different things" in gate(slower()[0], kernel, status=1)["obstacles"][0]


@needs_root
@pytest.mark.sleeps
def test_a_sleep_that_is_new_is_told_and_drawn():
    need_tracepoints()
    program = build_program("hot_line.c")
    recording = ["record", "-e", "cpu-clock", "--off-cpu", "-o"]
    perflet(*recording, "busy", "--", program, 50)
    perflet(*recording, "sleepy", "--", "sh", "-c", f"sleep 2; exec {program} 50")
    told = "The waits of off_cpu rose"
    assert any(told in note for note in diff("busy", "sleepy")["notes"])
    assert any(told in limit for limit in gate("busy", "sleepy", points=100)["limits"])
    assert any(tip.startswith("off_cpu") for tip in fills("busy", "sleepy"))
    assert not any(told in note for note in diff("sleepy", "busy")["notes"])
