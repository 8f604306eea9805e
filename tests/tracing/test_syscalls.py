"""--syscalls, against strace."""
import json
import re
import subprocess
from collections import Counter
from itertools import compress
from pathlib import Path

import pytest

from guests.support import cross_program
from harness import need_program, perflet, run, script, symbols
from needs import need_x86_programs, needs_root
from recording.targets import as_nobody
from tracing.traced import attach_and_finish, check_written_paths, known_calls, written_paths

pytestmark = needs_root


def record(*options, program=None, folder="ours"):
    Path(folder).mkdir()
    perflet("record", "-o", "../perflet.data", *options, "--", program or known_calls(),
            cwd=folder, stdin=subprocess.DEVNULL)
    return script(kind="syscall")


def straced(program):
    """For each process, parent first: the name, arguments, result, error and time of its calls."""
    Path("theirs").mkdir()
    run(need_program("strace"), "-ff", "-T", "-e", "raw=all", "-e", "signal=none", "-o",
        "../strace", program, cwd="theirs", stdin=subprocess.DEVNULL)
    pattern = r"^(\w+)\((.*)\) += (\S+)(?: (E\w+))?"
    logs = [re.findall(pattern, path.read_text(), re.M) for path in Path().glob("strace.*")]
    return sorted(logs, key=len, reverse=True)


def by_process(calls):
    pids = [pid for pid, _ in Counter(call["pid"] for call in calls).most_common()]
    return [[call for call in calls if call["pid"] == pid] for pid in pids]


def check_against_strace(calls, program):
    assert calls
    for ours, theirs in zip(by_process(calls), straced(program), strict=True):
        # strace looks into socketcall(), and shows the call that it stands for.
        same = [call["name"] != "socketcall" for call in ours]
        assert len(ours) == len(theirs)
        ours, theirs = list(compress(ours, same)), list(compress(theirs, same))
        assert [(call["name"], call.get("error", "")) for call in ours] == [
            (name, error) for name, _, _, error in theirs]
        for call, (name, arguments, result, _) in list(zip(ours, theirs))[1:]:
            numbers = [int(word, 16) for word in arguments.split(", ") if word]
            assert len(call["args"]) == len(numbers), name
            if name in ("write", "close", "dup", "dup2", "fchdir"):
                assert int(call["args"][0], 16) == numbers[0]
                assert call["result"] == (-9 if result == "-1" else int(result, 16))


@pytest.mark.sanitize
def test_calls_are_those_that_strace_sees_and_descriptors_have_paths(tmp_path):
    calls = record("--syscalls")
    check_against_strace(calls, known_calls())
    check_written_paths(calls, tmp_path / "ours")
    (sleep,) = [call for call in calls if "nanosleep" in call["name"]]
    assert 100e6 <= sleep["duration"] <= sleep["time"] - calls[calls.index(sleep) - 1]["time"]
    assert [call["time"] for call in calls] == sorted(call["time"] for call in calls)
    assert re.search(r'openat\(.*\) = -2 ENOENT "/absent/file" <0\.\d+>', perflet("script").stdout)

    rows = {row["name"]: row for row in json.loads(perflet("report", "--json").stdout)["syscalls"]}
    assert {name: row["count"] for name, row in rows.items()} == Counter(
        call["name"] for call in calls)
    assert rows["write"]["errors"] == 1 and rows[sleep["name"]]["duration"] == sleep["duration"]


def test_32_bit_process_has_its_own_names():
    need_x86_programs()
    program = cross_program("x86", "known_calls.c", "-static", libc="glibc")
    check_against_strace(record("--syscalls", program=program), program)
    # 4 is write there, and stat here; 1 is write here.
    listed = record("--syscalls=write", program=program, folder="listed")
    assert [call["name"] for call in listed] == ["write"] * 12


def test_list_shows_only_its_calls_and_keeps_their_paths(tmp_path):
    calls = record("--syscalls=write, dup*", "-g")
    assert {call["name"] for call in calls} == {"write", "dup", "dup2"}
    check_written_paths(calls, tmp_path / "ours")
    assert all("main" in symbols(call) for call in calls)


def test_descriptor_from_before_attaching_has_its_path(tmp_path):
    attach_and_finish([known_calls()], "--syscalls")
    calls = script(kind="syscall")
    check_written_paths(calls, tmp_path)
    assert calls[0]["name"] == "read" and calls[0]["path"].startswith("pipe:")
    assert calls[0]["result"] == 1


def test_long_path_is_whole_in_a_child_too(tmp_path):
    path = tmp_path / ("x" * 200)
    path.write_text("seven..")
    perflet("record", "--syscalls=read", "--", "sh", "-c", f"cat {path}; true")
    assert [call["result"] for call in script(kind="syscall")
            if call.get("path") == str(path)] == [7, 0]


def test_descriptor_that_exec_closed_is_not_taken_for_its_successor(tmp_path):
    perflet("record", "--syscalls", "--", "/usr/bin/python3", "-Sc",
            "import os; os.open('gone', os.O_CREAT); os.execv('/bin/sh', "
            "['sh', '-c', 'echo 123456789abcdefg >&3 2>&-; echo 123456 >kept'])")
    calls = script(kind="syscall")
    last_exec = max(i for i, call in enumerate(calls) if call["name"] == "execve")
    assert f"{tmp_path}/gone" not in [call.get("path") for call in calls[last_exec:]]
    assert written_paths(calls[last_exec:]).get(17) is None
    assert f"{tmp_path}/kept" in [call.get("path") for call in calls if call["name"] == "write"]


def test_mistyped_call_gets_a_suggestion_and_a_user_the_remedy():
    result = perflet("record", "--syscalls=read,opneat", "--", "true", status=2)
    assert "'opneat'" in result.stderr and "did you mean 'openat'" in result.stderr
    with as_nobody() as (drop, folder):
        for option in ("--syscalls", "--locks"):
            assert "root" in run(*drop, "./perflet", "record", option, "--", "true", cwd=folder,
                                 status=125).stderr
