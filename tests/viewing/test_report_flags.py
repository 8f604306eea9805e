"""perf's flags in `report`: rows and shares are compared with perf 7.2's on the same file."""
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from harness import build_program, need_shared, perflet, script
from made_up import Recording
from perf_tools import export, new_perf


def mixed():
    recording = Recording().add("main parse read", 50).add("main parse", 10, cpu=1)
    recording.add("main draw read", 12, comm="worker", tid=11, cpu=2, period=2000000)
    recording.add(["main", "draw", "pair<a, b>"], 13, comm="worker", tid=11, cpu=1)
    return recording.add("main idle", 3, comm="other", pid=20).write()


def perf_shares(path, flags, key="sym"):
    """By Children with --children, and otherwise by Self."""
    text = new_perf("report", "-f", "-i", path, "--stdio", "-g", "none", "-q", "-t", "|",
                    "-s", key, "--no-children", *flags).stdout
    rows = [line.split("|") for line in text.splitlines() if "|" in line]
    return {re.sub(r"^\[.\] ", "", row[-1].strip()): float(row[0].strip(" %")) for row in rows}


def our_shares(path, flags, key="symbol"):
    figure = "total_percent" if "--children" in flags else "self_percent"
    events = json.loads(perflet("report", "-f", "-i", path, "--json", "-s", key, *flags).stdout)
    return {row[key]: pytest.approx(row[figure], abs=0.006)
            for row in events["events"][0]["rows"] if row[figure]}


@pytest.mark.parametrize("order", ["--no-children", "--children"])
@pytest.mark.parametrize("flags", [
    "-S read", "--symbols read,parse", "-S read --percentage relative", "-S file://names",
    "-S idle,file://names", "-d libapp.so", "-C 1", "--cpu 1-2 -S read", "-c worker",
    "--comms worker,other --percentage relative", "--tid 11 --percentage absolute",
    "--pid 10 --percentage absolute -C 0", "--percent-limit 12", "--percent-limit=13.5 -c worker",
    "--percent-limit 0", "--force -n -v --stdio --inline --demangle"])
def test_rows_and_shares_are_those_of_perf(flags, order):
    path, flags = mixed(), [order, *shlex.split(flags)]
    Path("names").write_text("pair<a, b>\nparse\n")
    expected = perf_shares(path, flags)
    assert expected and our_shares(path, flags) == expected


@pytest.mark.sanitize
def test_text_has_the_shares_of_json_and_says_what_they_are_of():
    mixed()
    text = perflet("report", "-S", "read").stdout
    assert "Shares are of all 88 samples; the filters keep 74.00%" in text
    assert re.search(r"74.00% +74.00% +62 +libapp.so +read", text)
    [event] = json.loads(perflet("report", "-S", "read", "--json").stdout)["events"]
    assert (event["samples"], event["all_samples"], event["all_period"]) == (62, 88, 10**8)
    assert "idle" not in perflet("report", "--percent-limit", "4").stdout


def test_the_first_releases_filters_stay_relative():
    path = mixed()
    for ours, theirs in ("--comm", "--comms"), ("--tid", "--tid"):
        value = "11" if ours == "--tid" else "worker"
        assert our_shares(path, [ours, value]) == \
            perf_shares(path, [theirs, value, "--percentage", "relative"])


@pytest.mark.sanitize
def test_totals_count_only_the_frames_that_perf_script_keeps():
    """perf's own report keeps the outermost frames instead, against its manual."""
    path = mixed()
    text = new_perf("script", "-i", path, "--max-stack", "2", "-F", "period,ip,sym").stdout
    expected = Counter()
    for period, *frames in (block.strip().split("\n") for block in text.split("\n\n")[:-1]):
        for frame in frames:
            expected[frame.split(maxsplit=1)[1]] += int(period) / 10**6
    assert expected and our_shares(path, ["--children", "--max-stack", "2"]) == expected


@pytest.mark.sanitize
def test_a_name_may_hold_commas():
    assert our_shares(mixed(), ["-S", "idle,pair<a, b>"]) == {"idle": 3, "pair<a, b>": 13}


@pytest.mark.parametrize("name, modules", [
    ("armv7-3.4", "[kernel.kallsyms]"), ("armv7-3.4", "libc-2.15.so,[kernel.kallsyms]"),
    ("armv7-3.4", "/lib/libc-2.15.so"), ("raw_callgraph_branch-3.4", "[mac80211]")])
def test_modules_go_by_the_names_that_perf_gives_them(name, modules):
    path = need_shared(f"recordings/{name}.data")
    expected = new_perf("script", "-f", "-i", path, "--dsos", modules, "-GF", "ip").stdout.split()
    assert expected
    assert [sample["ip"][2:] for sample in script("-d", modules, path)] == expected


def test_shares_of_a_module_are_those_of_perf():
    path, flags = need_shared("recordings/branch-4.14.data"), ["--no-branch-stack", "-d"]
    flags.append("[kernel.kallsyms]")
    expected = perf_shares(path, flags, "comm")
    assert expected and our_shares(path, flags, "comm") == expected


@pytest.mark.parametrize("command", [
    ["report"], ["report", "--json"], ["script"], ["export", "--format", "folded"],
    ["export", "--format", "perf", "-o", "out.data"]], ids=str)
def test_a_filter_that_matches_nothing_says_so(command):
    mixed()
    for flag, value in [("dsos", "libc.so"), ("symbols", "rea"), ("cpu", "3"), ("comm", "work"),
                        ("pid", "11"), ("time", "1,2")]:
        result = perflet(*command, f"--{flag}", value, status=None)
        assert f"no sample is of --{flag} {value}\n" in result.stderr


@pytest.mark.parametrize("command", ["report", "script"])
def test_choosing_cpus_fails_as_in_perf_where_none_were_recorded(command):
    path = need_shared("recordings/branch-4.14.data")
    assert "Remove -C" in new_perf(command, "-f", "-i", path, "-C", "0", status=None).stderr
    result = perflet(command, "-C", "0", path, status=1)
    assert "--sample-cpu" in result.stderr and not result.stdout


@pytest.mark.sanitize
def test_exports_have_the_samples_that_perf_chooses():
    path, flags = mixed(), ["-S", "read", "-C", "0,1", "--dsos", "libapp.so"]
    expected = new_perf("script", "-i", path, "-F", "time,ip", *flags).stdout
    assert new_perf("script", "-i", export("perf", *flags), "-F", "time,ip").stdout == expected
    assert export("folded", "--max-stack", "2", *flags).read_text() == \
        "app;[cut: depth_limit];parse;read 50\n"


@pytest.mark.sanitize
def test_separated_quiet_rows_have_the_figures_of_perf():
    path = mixed()
    flags = ["-q", "-t", ",", "-n", "--show-total-period", "--no-children", "-s", "overhead,sym"]
    theirs = new_perf("report", "-i", path, "--stdio", "-g", "none", *flags).stdout
    expected = [[cell.strip() for cell in line.replace("[.] ", "").split(",")]
                for line in theirs.splitlines() if line]
    rows = [line.split(",") for line in perflet("report", *flags).stdout.splitlines()]
    assert [[row[0], *row[2:]] for row in rows if row[2] != "0"] == expected
    assert ["13.00%", "13", "13000000", "pair<a. b>"] in expected


def test_source_files_and_lines_are_those_of_perf():
    new_perf("record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "499", "-o",
             "perf.data", build_program("viewing_inlined.c"))
    for theirs, ours in ("srcfile", "file"), ("srcline", "line"):
        for flags in ["-S", "outer_function"], ["-S", "outer_function", "--full-source-path"]:
            expected = perf_shares("perf.data", flags, theirs)
            assert expected and our_shares("perf.data", flags, ours) == expected


@pytest.mark.parametrize("flags", ["-g none", "-gnone", "--call-graph=none,0.5", "--no-call-graph"])
def test_without_a_call_graph_there_are_only_the_rows_of_perf(flags):
    path = mixed()
    text = perflet("report", *flags.split()).stdout
    rows = re.findall(r"(?m)^ +(\S+)% +\S+% +[1-9]\d* +libapp.so +(.*)", text)
    assert {name: float(share) for share, name in rows} == perf_shares(path, [])
    assert text.count("parse") == 1 < perflet("report").stdout.count("parse")


def test_a_stack_of_no_frames_leaves_the_shares_of_perf():
    path, flags = mixed(), ["--max-stack", "0"]
    assert our_shares(path, ["--children", *flags]) == perf_shares(path, flags) != {}


def test_diff_does_not_take_a_flag_of_perf_for_a_filter():
    path = mixed()
    assert "--absolute" in perflet("diff", "-c", "ratio", path, path, status=2).stderr
    assert perflet("diff", "-f", path, path).stdout == perflet("diff", path, path).stdout


def test_colour_can_be_asked_for():
    mixed()
    assert "\x1b[" in perflet("report", "--stdio-color", "always").stdout
    assert "\x1b[" not in perflet("report", "--stdio-color=never").stdout


@pytest.mark.parametrize("command", ["report", "script"])
def test_every_flag_of_perf_is_taken_or_refused_with_a_remedy(command):
    mixed()
    usage = new_perf(command, "-h", status=None)
    flags = re.findall(r"(?m)^ {4,8}(?:(-\w), )?(--[\w-]+)( <)?", usage.stdout + usage.stderr)
    assert len(flags) > 60
    for letter, name, value in flags:
        for flag in filter(None, (letter, name)):
            result = perflet(command, flag, *["1"] * bool(value or flag == "-d"), status=None)
            lines = [line for line in result.stderr.splitlines() if "--help'" not in line]
            assert "unknown option" not in result.stderr
            assert result.returncode == 0 or len(lines) >= 2, flag
