"""The HTML export of real programs: totals, annotations, calls and waits, and what is in doubt."""
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from explorer import Explorer, number, percent, report
from harness import build_program, perflet, run, script
from made_up import START, Recording, padded, simple
from needs import need_tracepoints, need_x86_64, needs_root
from second_reader import checksum, record
from tracing.traced import known_waits
from viewing.listings import SOURCE, annotate, file_offset, functions, marked_line, objdump

pytestmark = pytest.mark.sanitize

RECORD_NAME, NAME_MARKER = 1029, 5


@pytest.fixture(scope="module")
def two_programs(tmp_path_factory):
    path, program = tmp_path_factory.mktemp("html") / "two.data", build_program("hot_line.c")
    perflet("record", "-e", "cpu-clock", "-e", "page-faults", "-o", path, "--",
            "sh", "-c", f"{program} 200 & {program} 300; wait")
    return path


def test_totals_equal_reports_for_each_selection(browser, two_programs):
    page = Explorer(browser, two_programs)
    counts = [page.check_against_report(two_programs)["samples"]]
    page.click("#timeline-0 .label")
    counts.append(page.check_against_report(two_programs)["samples"])
    page.drag(0.3, 0.95)
    counts.append(page.check_against_report(two_programs)["samples"])
    assert counts[0] > counts[1] > counts[2]
    page.click("#clear")
    page.choose("#event", "page-faults")
    assert page.check_against_report(two_programs)["name"].startswith("page-faults")
    assert page.problems() == []


def check_against_annotate(page, symbol, recording):
    theirs = annotate(*page.flags, symbol, recording)

    def expected(each):
        return (each["samples"], percent(100 * each["period"] / (theirs["period"] or 1)),
                percent(100 * (each["total_period"] - each["period"]) / theirs["total_period"]))

    def shown(row):
        return tuple(number(row[key]) for key in ("count", "self", "calls"))

    assert {int(row["address"].strip("▸↑↓ "), 16): (row["text"].split("  <")[0], *shown(row))
            for row in page.rows("instructions") if row["address"]} \
        == {int(each["address"], 16): (each["text"], *expected(each))
            for each in theirs["instructions"]}
    assert {int(row["line"]): shown(row) for row in page.rows("lines")
            if row["count"] or row["calls"]} \
        == {each["line"]: expected(each) for each in theirs["lines"] if each["total_samples"]} != {}
    return theirs["total_samples"]


@pytest.mark.parametrize("symbol", ["parse_row", "main"])
def test_source_has_annotates_counts_for_each_selection(browser, two_programs, symbol):
    page = Explorer(browser, "--annotate", two_programs, fragment="view=source")
    page.choose("#listed", symbol)
    whole = check_against_annotate(page, symbol, two_programs)
    page.click("#timeline-0 .label")
    page.drag(0.3, 0.95)
    assert check_against_annotate(page, symbol, two_programs) < whole
    assert page.problems() == []


def test_source_follows_the_event(browser):
    need_x86_64()
    program = build_program("hot_line.c")
    start, _ = functions("x86_64", program)["parse_row"]
    second = objdump("x86_64", program, start, 32)[1].address
    recording = Recording(events=("cpu-clock", "page-faults"))
    recording.add([start], 5).add([start], 1, period=9, event=1).add([second], 2, period=3, event=1)
    # The recording puts a sample 4 bytes after its offset.
    recording.write(module=program, offsets={
        address: file_offset(program, address) - 4 for address in (start, second)})
    page = Explorer(browser, "--annotate", fragment="view=source")
    assert page.rows("instructions", "count", "self")[1:3] == [("5", "100.00%"), ("", "")]
    page.choose("#event", "page-faults")
    assert page.rows("instructions", "count", "self")[1:3] == [("1", "60.00%"), ("2", "40.00%")]


def test_source_opens_at_the_hot_line_and_follows_jumps(browser, two_programs):
    page = Explorer(browser, "--annotate", two_programs, fragment="view=functions")
    page.double_click("#functions-0")
    line, text = marked_line("HOT")
    assert (page.cursor("lines", "line"), page.cursor("lines", "text").strip()) == (str(line), text)
    rows = [row for row in page.rows("instructions") if row["address"]]
    assert {row["place"] for row in rows if "related" in row["marks"]} == {f"hot_line.c:{line}"}

    page.press("4", "n")
    assert page.cursor("lines", "line") != str(line)
    page.press("N")
    assert page.cursor("lines", "line") == str(line)
    page.press("HOME", *["DOWN"] * page.rows("lines", "line").index((str(marked_line("WARM")[0]),)))
    assert f"in warm_up ← hot_line.c:{marked_line('CALL')[0]} in parse_row" in page.text("#origin")
    jump = next(index for index, row in enumerate(rows) if "↑" in row["address"])
    page.run("document.getElementById('instructions').focus()")
    page.press("HOME", *["DOWN"] * (len(page.rows("instructions")) - len(rows) + jump), "ENTER")
    assert f"0x{page.cursor('instructions', 'address').strip('▸↑↓ ')}" in rows[jump]["text"]
    assert page.cursor("instructions", "place") == f"hot_line.c:{page.cursor('lines', 'line')}"


def test_sources_are_found_where_the_flags_say(browser):
    Path("moved").mkdir()
    shutil.copy(SOURCE, "moved")
    run("gcc", "-O2", "-g", f"-fdebug-prefix-map={SOURCE.parent}=/builder", SOURCE, "-o", "app")
    perflet("record", "--", "./app", 50)
    page = Explorer(browser, "--annotate", fragment="view=source")
    assert "give --source-dir" in page.text("#annotated")
    for flags in (["--source-dir", "moved"], ["--prefix-map", "/builder=moved"]):
        page = Explorer(browser, "--annotate", *flags, fragment="view=source")
        assert page.cursor("lines", "text").strip() == marked_line("HOT")[1]


@needs_root
@pytest.mark.parametrize("flag, mode, kind, key", [
    ("--syscalls", "sleeps", "syscall", "syscalls"), ("--locks", "locks", "lock", "locks"),
    ("--off-cpu", "sleeps", "off_cpu", "off_cpu")])
def test_calls_and_waits_are_on_the_timeline_and_can_be_the_profile(browser, flag, mode, kind, key):
    need_tracepoints()
    perflet("record", flag, "--", known_waits(), mode, stdin=subprocess.DEVNULL)
    longest = max(script(kind=kind), key=lambda item: item["duration"])
    page = Explorer(browser, "--event", kind, fragment="view=items")
    assert len(page.rows("items")) == page.count == len(script(kind=kind))

    page.click("#items-by-duration")
    page.double_click("#items-0")
    start, end = (round(float(time) * 1e9) for time in page.fragment["time"].split(","))
    assert end - start == longest["duration"]
    page.click("#zoom-in")
    track = f"[data-tid='{longest['tid']}']"
    assert len(page.places_with(f"{track} canvas", kind)) > 500
    assert longest.get("name", "state") in " ".join(page.hover(f"{track} .plot"))

    counts, shares = Counter(), Counter()
    for row in report(*page.flags)[key]:
        name = row.get("name") or f"state {row['state']}"
        counts[name] += row["count"]
        shares[name] += row["percent"]
    page.click("#tab-functions")
    assert {name: (number(count), number(share)) for name, count, share
            in page.rows("functions", "name", "self-count", "self") if count} \
        == {name: (counts[name], pytest.approx(shares[name], abs=0.01)) for name in counts} != {}
    assert page.problems() == []


def test_guessed_frames_are_marked(browser):
    perflet("record", "-e", "cpu-clock:u", "--", build_program(
        "hot_line.c", "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"), 100)
    samples = script()
    guessed = sum(each["period"] for each in samples
                  if any(frame.get("guessed") for frame in each["stack"]))
    share = 100 * guessed / sum(each["period"] for each in samples)
    page = Explorer(browser, fragment="direction=bottom-up")
    assert f"{share:.2f}% with guessed frames" in page.text("#figures") and share > 50
    assert [page.frame_at(0.1, depth)[-1] for depth in (1, 2)] \
        == ["hot_line", "hot_line, guessed in 100.00%"]
    page.press("2", "HOME", "RIGHT")
    assert page.rows("tree", "name", "tags")[:2] == [("parse_row", []), ("main", ["guessed"])]


def test_cut_stacks_and_losses_are_marked(browser):
    recording = simple()
    recording.lost = 7
    recording.write()
    page = Explorer(browser, "--max-stack", 3)
    assert "25.00% in cut stacks" in page.text("#figures")
    assert page.frame_at(0.9, 1)[:2] == ["[cut: depth_limit]", "25.00%: 25 samples, 25.0 ms"]
    assert "7 records lost" in page.text("#figures")
    assert page.places_with("#overall canvas", "lost")[0] > 0.98
    assert "7 lost" in page.hover("#overall", 0.999)[-1]
    page.drag(0.1, 0.5)
    assert page.text("#figures").count("lost") == page.text("#figures").count("cut") == 0


def test_recording_without_samples_says_so(browser):
    simple().write()
    page = Explorer(browser, "--annotate", "--tid", 99)
    assert "there are no samples" in page.warnings
    page.drag(0.2, 0.6)
    page.press("0", "DOWN", "ENTER", "RIGHT", "zei543", "DOWN", "21", "DOWN")
    assert page.count == 0 and "no samples" in page.text("#empty")
    assert page.problems() == []


def add_supplement(path, records):
    """Appends a chunk to a recording, as docs/format.md lays it out."""
    data = path.read_bytes()
    last = data.rindex(bytes.fromhex("f77066c1"))
    sequence, identity = struct.unpack_from("<IQ", data, last + 12)
    head = data[last:last + 4] + struct.pack(
        "<IIIQ", 4 | len(records) << 8, len(records) << 8, sequence + 1, identity)
    path.write_bytes(data + head + checksum(0, head) + records
                     + checksum(identity ^ sequence + 1, records))


def test_markers_are_on_the_timeline_and_in_the_list(browser):
    def marker(millisecond, duration, text):
        return record(RECORD_NAME, padded(struct.pack(
            "<QIIQQ", START + millisecond * 10**6, NAME_MARKER, 0, 0, duration) + text))

    perflet("export", "--format", "perflet", "-o", "own.data", simple().write())
    add_supplement(Path("own.data"), marker(25, 0, b"<b>link up") + marker(80, 10**7, b"initcall"))
    page = Explorer(browser, "own.data", fragment="view=items")
    assert page.rows("items", "end", "duration", "kind", "what") == [
        ("0.025000", "", "marker", "<b>link up"), ("0.080000", "10.0 ms", "marker", "initcall")]
    places = page.places_with("#overall canvas", "marker")
    assert (places[0], places[-1]) == pytest.approx((0.25, 0.8), abs=0.015)
    assert page.hover("#overall", 0.75)[-1] == "marker 10.0 ms: initcall"
    page.press("/", "link")
    assert page.rows("items", "what") == [("<b>link up",)]
