"""perf.data is read as perf reads it."""
import random
import re
import struct
import subprocess
from pathlib import Path

import pytest

import made_perf_data as made
from harness import info, perflet, script
from perf_tools import (DWARF, READ_BY_PERF, our_samples, perf, perf_reads, perf_record,
                        perf_samples, shared_recording)
from recording.targets import target

pytestmark = pytest.mark.sanitize


@pytest.mark.parametrize("name", READ_BY_PERF)
def test_public_recording_has_the_samples_that_perf_sees(name):
    path = shared_recording(name)
    expected = perf_samples(path)
    assert expected
    assert our_samples("--strict", path) == expected


@pytest.mark.parametrize("output", ["perf.data", "piped.data"])
@pytest.mark.parametrize("options", [(), ("-z",)])
@pytest.mark.parametrize("events", ["cpu-clock:u", "{cpu-clock:u,task-clock:u},page-faults:u"])
def test_fresh_recording_has_the_samples_that_perf_sees(output, options, events):
    path = perf_record(*DWARF, *options, output=output, events=events)
    expected = perf_samples(path)
    assert len(expected) > 50
    assert our_samples("--strict", path) == expected


@pytest.mark.parametrize("name", ["lost_samples-4.4.data", "piped.lost_samples-4.4.data"])
def test_either_layout_is_read_from_a_pipe(name):
    path = shared_recording(name)
    piped = perflet("script", "--strict", "--json", "-", input=path.read_bytes(), text=False)
    assert piped.stdout.decode() == perflet("script", "--json", path).stdout != ""


def test_build_ids_are_those_that_perf_lists():
    path = shared_recording("i686-3.4.data")
    listed = {tuple(line.split(" ", 1)) for line in perf_reads("buildid-list", path).splitlines()}
    ours = {(module.get("build_id"), module["path"]) for module in info(path)["modules"]}
    assert len(listed) == 6 and listed <= ours


def test_simpleperf_trace_is_read_though_perf_refuses_it():
    found = info(shared_recording("simpleperf-etm.data"))
    assert (found["arch"], found["ended"]) == ("aarch64", "clean")
    assert [unit["bytes"] for unit in found["aux"]] == [384]


def test_padded_compressed_records_are_read():
    """Later versions of perf write the same zstd stream in records of another type."""
    path = perf_record("-z", *DWARF, output="piped.data")
    content = path.read_bytes()[:16]
    for _, kind, record in made.records_of(path):
        if kind == made.COMPRESSED:
            # In halves, which also cuts the records inside them.
            for half in record[8:len(record) // 2 + 4], record[len(record) // 2 + 4:]:
                content += made.record(made.COMPRESSED2, made.sized(half) + bytes(-len(half) % 8))
        else:
            content += record
    Path("new.data").write_bytes(content)
    assert content != path.read_bytes()
    assert our_samples("--strict", "new.data") == perf_samples(path)


@pytest.mark.parametrize("size", [64, 72, 136, 256])
def test_attributes_of_any_size_are_read(size):
    path = made.write_file("a.data", made.attr(size=size), [made.sample(5), made.sample(6)])
    assert [(item["event"], item["time"]) for item in script("--strict", path)] == [
        ("cpu-clock:HG", 5), ("cpu-clock:HG", 6)]


@pytest.mark.parametrize("piped", [False, True])
def test_tracepoint_is_named_and_decoded_by_its_format(piped):
    samples = script("--strict", made.write_switches("a.data", piped))
    assert {sample["event"] for sample in samples} == {"sched:sched_switch"}
    assert [sample["fields"]["next_comm"] for sample in samples] == ["pong", "ping"] * 2


def test_unfinished_file_is_read_and_unwound():
    path = perf_record(*DWARF)
    content = bytearray(path.read_bytes())
    del content[made.data_section(content)[1]:]
    content[48:56] = bytes(8)
    Path("killed.data").write_bytes(content)

    assert info("killed.data")["ended"] == "cut"
    assert "cut short" in perflet("script", "--strict", "killed.data", status=1).stderr
    assert [item["stack"] for item in script("killed.data")] == [
        item["stack"] for item in script(path)]


def test_cut_file_keeps_every_whole_record():
    path = made.write_file("a.data", made.attr(), [made.sample(time) for time in range(1, 11)])
    path.write_bytes(path.read_bytes()[:-60])
    assert [sample["time"] for sample in script(path)] == list(range(1, 9))
    assert info(path)["ended"] == "cut"


def test_reading_goes_on_after_damage():
    records = [made.sample(time) for time in range(1, 21)]
    records[5:8] = [bytes(len(records[0]) * 3)]
    path = made.write_file("a.data", made.attr(), records)
    assert [sample["time"] for sample in script(path)] == [*range(1, 6), *range(9, 21)]
    assert info(path)["damaged_bytes"] == len(records[5])


@pytest.mark.parametrize("start, cause", [
    (b"2ELIFREP" + struct.pack(">Q", 104), "header is cut or damaged"),
    (b"PERFFILE" + struct.pack("<Q", 104), "version 1"),
    (b"PERFILE2" + struct.pack("<Q", 104), "header is cut or damaged"),
])
def test_unsupported_file_is_refused_by_name(start, cause):
    Path("a.data").write_bytes(start + bytes(200))
    assert cause in perflet("script", "a.data", status=1).stderr


@pytest.mark.parametrize("name", ["group_desc-4.14.data", "piped.intel_pt-4.14.data",
                                  "simpleperf-etm.data", "switches"])
def test_scrambled_file_never_crashes(name):
    path = made.write_switches("a.data") if name == "switches" else shared_recording(name)
    chance = random.Random(name)
    for attempt in range(40):
        content = bytearray(path.read_bytes())
        for _ in range(8):
            at = chance.randrange(8, min(len(content), chance.choice([400, 12000])))
            content[at] = chance.choice([0, 1, 0x7f, 0xff, chance.randrange(256)])
        Path("bad.data").write_bytes(content)
        inputs = ["bad.data"] * (1 + attempt % 2)
        result = perflet("export", "--format", "perf", *inputs, status=None,
                         stdout=subprocess.DEVNULL)
        assert result.returncode in (0, 1) and "Sanitizer" not in result.stderr, result.stderr
        assert "runtime error" not in result.stderr


def test_perfs_closing_totals_do_not_count_losses_twice():
    # The command stops perf, so that its ring overflows.
    command = ["sh", "-c", 'kill -STOP $PPID; "$0" spin=50; kill -CONT $PPID; "$0" spin=100',
               target()]
    path = perf_record("--call-graph", "dwarf,8192", "-m", 4, rate=20000, command=command)
    counts = re.findall(r"Total Lost Samples: (\d+)", perf("report", "--stdio", "-i", path).stdout)
    assert int(counts[0]) > 0
    assert info(path)["lost_by_cause"].keys() == {"ring_full"}
    assert info(path)["lost"] == pytest.approx(int(counts[0]), rel=0.1)


def test_script_heads_a_sample_as_perf_does():
    path = perf_record(*DWARF, command=[target(), "spin=50"])
    ours, theirs = (re.findall(r"(?m)^\S.*", tool("script", "-i", path).stdout)
                    for tool in (perflet, perf))
    assert [line.split() for line in ours] == [line.split() for line in theirs] != []
