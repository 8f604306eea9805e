"""report --tree, -g and -G."""
import json
import random
import re
import shutil
from collections import Counter

import pytest

from harness import LARGE_RINGS, build_program, perflet
from made_up import HOSTILE, Recording, hostile, simple
from perf_tools import new_perf
from terminal import Terminal

pytestmark = pytest.mark.sanitize


def events(*arguments):
    return json.loads(perflet("report", "--json", *arguments).stdout)["events"]


def by_path(rows, key="symbol"):
    """A tree's rows by the names from the top down to them."""
    paths = []
    for row in rows:
        name = row.get("cut") or row.get(key) or row["comm"]
        paths.append((paths[row["parent"]] if "parent" in row else ()) + (name,))
        assert len(paths[-1]) == row["depth"] + 1
    assert len(set(paths)) == len(paths)
    return dict(zip(paths, rows))


def tree(*arguments, key="symbol"):
    [event] = events(*arguments)
    return by_path(event["tree"]["rows"], key)


def samples(*arguments, key="symbol"):
    return {" ".join(path): row["samples"] for path, row in tree(*arguments, key=key).items()}


def drawing(*arguments):
    """The text to the right of the figures, without the marks of a chain of frame pointers."""
    lines = perflet("report", "-q", *arguments).stdout.splitlines()
    start = re.match(r"( +[\d.]+%)+ +\d+  ", lines[0]).end()
    return [re.sub(r" \[(partly )?guessed\]", "", line[start:]) for line in lines]


def branching():
    recording = simple().add("main parse lex read", 7).add("main parse lex", 3)
    return recording.add("main work read", 4, comm="db", pid=20, period=5000000).write()


def perf_stacks(path, *flags):
    text = new_perf("report", "-i", path, "--stdio", "-q", "-s", "sym", *flags).stdout
    return re.findall(r"(?m)^\d\S* \S+$", text)


def without_recursion(stack):
    return [name for name, last in zip(stack, [None, *stack]) if name != last]


@pytest.mark.parametrize("direction, order", [("callees", "caller"), ("callers", "callee")])
def test_weights_are_the_sums_of_perfs_stacks(direction, order):
    generator, recording = random.Random(1), Recording(["cycles"])
    for _ in range(300):
        stack = generator.choices(["walk", "visit", "emit", "read"], k=generator.randint(0, 6))
        recording.add(["main", *stack], period=generator.randint(1, 1000))
    path, totals, selves = recording.write(), Counter(), Counter()
    for line in perf_stacks(path, "--no-children", "-g", f"folded,0,{order},period"):
        period, stack = line.split()
        stack = tuple(without_recursion(stack.split(";")))
        selves[stack] += int(period)
        for depth in range(len(stack)):
            totals[stack[:depth + 1]] += int(period)
    rows = tree(f"--tree={direction}", "--percent-limit", "0")
    assert len(totals) > 100 and {path: row["weight"] for path, row in rows.items()} == totals
    if direction == "callees":
        assert +Counter({path: row["self_weight"] for path, row in rows.items()}) == selves


@pytest.mark.parametrize("flags", [
    "-g folded,0", "-g folded,10,callee,count", "-g folded,caller,period", "-g folded,0,1",
    "-g folded,callee -G", "--call-graph=fo,0,callee,function,percent"])
def test_folded_stacks_are_those_of_perf(flags):
    path, flags = branching(), ["--no-children", *flags.split()]
    text = perflet("report", "-s", "sym", *flags).stdout
    assert re.findall(r"(?m)^\d\S* \S+$", text) == perf_stacks(path, *flags) != []


def test_flat_stacks_are_those_of_perf():
    path, flags = branching(), ["--no-children", "-q", "-s", "sym", "-g", "flat,5"]
    theirs = new_perf("report", "-i", path, "--stdio", *flags).stdout
    ours = perflet("report", *flags).stdout
    lines = [re.findall(r"(?m)^ {10,}(\S+)", text) for text in (ours, theirs)]
    assert lines[0] == lines[1] and "lex" in lines[0]


@pytest.mark.parametrize("style, figure", [("graph", "percent"), ("fractal", "parent_percent")])
def test_shares_of_callers_are_those_in_perfs_graph(style, figure):
    path, flags = branching(), ["--no-children", "-g", f"{style},0.5,callee", "-S", "read"]
    text = new_perf("report", "-i", path, "--stdio", "-s", "sym", *flags).stdout
    expected = {name: share for share, name in re.findall(r"--([\d.]+)%--(\w+)", text)}
    assert len(expected) == 4
    assert {path[1]: f"{row[figure]:.2f}" for path, row in tree(*flags).items()
            if len(path) == 2} == expected


@pytest.mark.parametrize("flags", [
    "-g", "-G", "-g --no-children", "-g graph", "-g graph --no-children", "-g caller", "-g callee",
    "-g 0.5 --no-children", "-g fractal", "-g graph,0.5,caller", "--call-graph=callee",
    "-g callee -G"])
def test_perfs_flags_give_the_direction_that_perf_takes(flags):
    path = Recording().add("outer inner", 1).add("other inner", 1).write()
    text = new_perf("report", "-i", path, "--stdio", "-s", "sym", "-S", "inner",
                    *flags.split()).stdout
    callers_first = text.count("inner") > 2  # it then ends each branch
    [event] = events(*flags.split())
    assert event["tree"]["direction"] == ("callees" if callers_first else "callers")


@pytest.mark.parametrize("name", ["my.data", "1.data", "graph.data", "a"])
def test_a_bare_g_leaves_a_file_alone(name):
    path = simple().write(name)
    expected = perflet("report", "--tree", path).stdout
    assert "Callees" in expected
    for words in ["-g", path], [path, "-g"], ["-g", "-i", path], ["-g", "graph", path]:
        assert perflet("report", *words).stdout == expected


@pytest.mark.parametrize("flags, remedy", [
    ("--tree=up", "callers"), ("-g graph,0.5,calller", "caller or callee"), ("-gx", "fractal"),
    ("-g 150", "0 to 100"), ("-g graph,branch", "--branches"), ("--tree --mem", "leave out"),
    ("--tree -s comm,pid,tid,cpu,field.a,field.b,field.c,field.d", "give fewer")])
def test_a_wrong_shape_is_refused_with_a_remedy(flags, remedy):
    assert remedy in perflet("report", *flags.split(), simple().write(), status=2).stderr


def test_only_forks_indent():
    branching()
    assert drawing("--tree") == [
        "main (libapp.so)", "  |-parse", "  | |-read", "  | `-lex", "  |   read",
        "  |-draw [recursive: up to 3 deep]", "  | read", "  `-work", "    read"]


def test_a_real_program_has_its_known_shares_and_its_inlined_frame():
    program = shutil.copy(build_program("viewing_shares.c"), "app")
    perflet("record", *LARGE_RINGS, "-e", "page-faults:u", "-c", "1", "--", f"./{program}")
    below_main = {path[path.index(" main") + 1:]: count
                  for path, count in samples("--tree", "-S", "touch").items() if " main" in path}
    assert below_main == {"main": 60, "main parse": 40, "main parse touch": 30,
                          "main parse lex": 10, "main parse lex touch": 10, "main draw": 20,
                          "main draw touch": 20}
    rows = tree("--tree=callers", "-S", "touch", "--percentage", "relative")
    assert rows["touch", "parse"]["percent"] == 50
    assert rows["touch", "lex"]["inlined"] and "inlined" not in rows["touch", "lex", "parse"]
    assert rows["touch", "draw"]["most_in_a_row"] == 3
    text = perflet("report", "--tree", "-S", "touch").stdout
    assert "`-lex [inlined]\n" in text and "guessed" not in text


def test_frames_that_script_calls_guessed_are_marked():
    Recording().add("main work", 1).add("main work read", 1).write()
    stacks = [json.loads(line)["stack"] for line in perflet("script", "--json").stdout.splitlines()]
    assert [[frame.get("guessed") for frame in stack] for stack in stacks] == \
        [[None, True], [None, True, True]]
    assert re.findall(r"\w+(?: \[.*\])?$", perflet("report", "-q", "--tree", "-s", "sym").stdout,
                      re.M) == ["main [guessed]", "work [partly guessed]", "read"]


def test_cut_stacks_hang_under_their_reason_and_leave_the_table_alone():
    simple().write()
    flags = ["--max-stack", "2"]
    assert samples("--tree", *flags) == {
        "depth_limit": 90, "depth_limit parse": 50, "depth_limit parse read": 50,
        "depth_limit draw": 40, "depth_limit draw read": 15, "main": 10, "main parse": 10}
    assert samples("--tree=callers", *flags)["read parse depth_limit"] == 50
    assert drawing("--tree", *flags)[0] == "[cut: depth_limit]"
    assert events("--tree", *flags)[0]["rows"] == events(*flags)[0]["rows"]


def test_what_is_hidden_is_told():
    recording = Recording().add("main hot", 990).add("stray", 1)
    for name in "abc":
        recording.add(["main", name], 3)
    text = perflet("report", "--tree", recording.write()).stdout
    assert "[0.90% in 3 hidden]" in text and "and 1 more, with 0.10%" in text
    assert "Hidden: 4 branches below 0.5%; --percent-limit" in text
    assert samples("--tree") == {"main": 999, "main hot": 990}
    assert len(tree("--tree", "--percent-limit", "0.3")) == len(tree("-g", "graph,0.3")) == 5
    assert list(samples("--tree", "--percent-limit", "0", "--limit", "2")) == \
        ["main", "main hot", "main a", "no_unwind_info", "no_unwind_info stray"]
    assert "2 branches beyond" in perflet("report", "-g", "0", "--limit", "2").stdout


def test_a_named_function_is_the_top_and_counts_once():
    Recording().add("main walk visit walk read", 3).add("main other walk", 2).add("main").write()
    assert samples("--tree", "--symbol-filter", "walk") == {
        "walk": 5, "walk visit": 3, "walk visit walk": 3, "walk visit walk read": 3}
    callers = samples("--tree=callers", "--symbol-filter", "walk")
    assert callers == {"walk": 5, "walk main": 3, "walk other": 2, "walk other main": 2}
    by_total = samples("--tree=callers", "--children")
    assert callers.items() < by_total.items()
    assert {name: count for name, count in by_total.items() if " " not in name} == \
        {"main": 6, "walk": 5, "visit": 3, "read": 3, "other": 2}
    assert "no row" in perflet("report", "--tree", "--symbol-filter", "absent").stderr


def test_keys_of_samples_are_the_first_level():
    branching()
    assert {path: count for path, count in samples("--tree", "-s", "comm").items()
            if path.startswith("db")} == \
        {"db": 4, "db main": 4, "db main work": 4, "db main work read": 4}
    assert samples("--tree=callers", "--children", "-s", "comm")["app"] == 110
    assert drawing("--tree", "-s", "comm,pid", "--comm", "db")[:2] == ["db  pid=20", "  main"]
    assert drawing("--tree", "-s", "module") == ["libapp.so"]


def test_events_have_a_tree_each_and_filters_apply():
    recording = Recording(["cpu-clock", "page-faults"]).add("main a", 3).add("main b", 1, cpu=1)
    recording.add("main c", 2, event=1).write()
    assert [list(by_path(event["tree"]["rows"]))[1] for event in events("--tree")] == \
        [("main", "a"), ("main", "c")]
    assert samples("--tree", "-C", "1") == {"main": 1, "main b": 1}
    assert tree("--tree", "-S", "a")["main", ]["percent"] == 75


def test_separated_rows_have_their_depth():
    Recording().add(["main", "a,b"], 3).add("main").write()
    assert perflet("report", "--tree", "-q", "-t", ",", "-s", "sym").stdout == \
        "0,100.00%,25.00%,4,main,[partly guessed]\n1,75.00%,75.00%,3,a.b,-\n"


def test_a_recording_without_stacks_says_so():
    path = Recording(stacks=False).add("main a").write()
    assert "No stacks were recorded" in perflet("report", "--tree", path).stdout


@pytest.mark.parametrize("direction", ["callees", "callers"])
def test_functions_that_call_each_other_take_a_few_lines(direction):
    Recording().add(["main", *["odd", "even"] * 4000, "read"]).write()
    lines = drawing(f"--tree={direction}")
    assert len(lines) == 5 and lines[3] == "  [the last 2 rows, 3999 more times]"
    assert len(events(f"--tree={direction}")[0]["tree"]["rows"]) == 8002


def test_a_fork_at_every_depth_stays_within_the_terminal():
    generator, recording, stack = random.Random(2), Recording(), ["main"]
    for _ in range(400):
        stack.append(generator.choice([name for name in "abc" if [name] != stack[-1:]]))
        recording.add([*stack, "leaf_" + "long" * 40, "end"])
    recording.write()
    lines = drawing("--tree", "--percent-limit", "0")
    assert len(lines) == 1201 and max(len(line.split("leaf_")[0]) for line in lines) < 70
    with Terminal("report", "-g", "0", environment={"NO_COLOR": "1"}) as terminal:
        lines = terminal.finish().splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(bool(re.search(r"leaf_long\w*\.\. \[guessed\]$", line)) for line in lines) == 400


@pytest.mark.parametrize("flags", ["--tree", "--tree -t ,", "-g flat", "-g folded"])
def test_hostile_names_stay_text(flags):
    text = perflet("report", *flags.split(), "-s", "comm", hostile().write(),
                   text=False).stdout.decode()
    assert "\x1b" not in text and "\nlines" not in text
    assert r"two\x0alines" in text and r"bad\xff\xfe" in text
    assert {path[-1] for path in tree("--tree")} == \
        {"main", *(name.decode(errors="replace") for name in HOSTILE)}


def test_a_module_is_named_also_after_a_function_that_has_its_name_in_it():
    Recording().add(["libapp.so_run"]).write()
    assert "libapp.so_run (libapp.so)" in perflet("report", "--tree").stdout
