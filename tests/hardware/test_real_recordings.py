"""Recordings from real PT, PEBS, LBR and ETM hardware, against perf."""
import os
import re
from pathlib import Path

import pytest

from tracing.event_support import make_sysfs
from hardware.units import attributes, buffers, etm_packets
from harness import PERFLET, info, need_program, perflet, run, script
from interop.perf_tools import export, perf_reads, perf_script, shared_recording

CORE = {"type": 4, "format/event": "config:0-7", "format/umask": "config:8-15",
        "format/ldlat": "config1:0-15", "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"}


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["intel_pt-4.14.data", "piped.intel_pt-4.14.data"])
def test_pt_packets_are_those_of_perf(name):
    path = shared_recording(name)
    dumps = perf_reads("script", path, "-D").split("Intel Processor Trace data")[1:]
    theirs = [(int(offset, 16), text) for dump in dumps for offset, text in
              re.findall(r"(?m)^\.  (\w{8}): .{48} (?!PAD)([A-Z].*)$", dump.split("\n\n")[0])]
    lines = perflet("script", "--dump-aux", path).stdout
    ours = [(int(offset, 16), text)
            for offset, text in re.findall(r"(?m)^cpu\d (\w+): (?!PAD)(.*)$", lines)]
    assert len(theirs) > 80000
    assert sorted(ours) == sorted(theirs)


@pytest.mark.sanitize
def test_pt_without_its_binaries_gives_errors_in_time_with_the_samples():
    items = script(shared_recording("intel_pt-4.14.data"), kind=None)
    assert [item["time"] for item in items] == sorted(item["time"] for item in items)
    assert sum(item["type"] == "sample" for item in items) == 15
    reasons = [item["reason"] for item in items if item["type"] == "trace_error"]
    assert reasons and all(reason.startswith("no code at") for reason in reasons)
    # The kernel reported each of the ten stretches of trace at its end.
    ends = [int(time) for time in re.findall(
        r"(\d+) 0x\w+ \[0x40\]: PERF_RECORD_AUX ",
        perf_reads("script", shared_recording("intel_pt-4.14.data"), "-D"))]
    begins = [item["time"] for item in items if item.get("kind") == "trace_begin"]
    assert len(begins) == len(ends) == 10
    assert all(0 < end - begin < 200000 for begin, end in zip(begins, sorted(ends)))


@pytest.mark.parametrize("name, unit", [("intel_pt-4.14.data", "intel_pt"),
                                        ("simpleperf-etm.data", "cs_etm")])
def test_aux_bytes_survive_conversion(name, unit):
    path = shared_recording(name)
    converted = export("perflet", path)
    assert buffers(export("perf", converted)) == buffers(path) != []
    size = sum(len(data) for *_, data in buffers(path))
    aux, = info(converted)["aux"]
    assert (aux["pmu"].replace("-", "_"), aux["bytes"]) == (unit, size)


def test_etm_is_exported_for_perf_to_decode():
    path = shared_recording("simpleperf-etm.data")
    assert etm_packets(export("perf", path)) == etm_packets(path) != []
    assert "export --format perf" in perflet("script", path).stderr


@pytest.mark.parametrize("name", ["raw_callgraph_branch-3.4.data", "branch_stack_hw_index.data",
                                  "simpleperf-lbr.data"])
def test_branch_stacks_are_those_of_perf(name):
    path = shared_recording(name)
    theirs = re.findall(r"(0x\w+)/(0x\w+)/([MP-])", perf_script(path, "-F", "brstack"))
    ours = [(branch["from"], branch["to"], branch["mispredicted"])
            for sample in script(path) for branch in sample.get("branches", [])]
    assert theirs and ours == [(source, target, flag == "M") for source, target, flag in theirs]


def first_attributes(*options):
    """What perflet first asks of the kernel for a core event, whatever the answer."""
    sysfs = make_sysfs("sys", {"cpu": CORE, "software": {"type": 1}})
    run(need_program("strace"), "-o", "calls", "-v", "-e", "perf_event_open", PERFLET, "record",
        *options, "--", "true", status=None, env={**os.environ, "PERFLET_SYSFS": sysfs})
    line = re.search(r".*type=PERF_TYPE_RAW.*", Path("calls").read_text())[0]
    return dict(re.findall(r"(\w+)=([\w|]+)", re.sub(r"PERF_SAMPLE_(BRANCH_(?!STACK))?", "", line)))


@pytest.mark.parametrize("name, event, options, same", [
    ("weight_struct.data", "MEM_TRANS", "-e cpu/mem-loads,ldlat=64/pp -c 10009 -d -W",
     {"config": "config", "config1": "config1", "sample_period": "sample_freq"}),
    ("branch-4.14.data", "cycles", "-e cpu/event=0x3c/ppp -F 4000 -b",
     {"branch_sample_type": "branch_sample_type", "sample_freq": "sample_freq"}),
])
def test_precise_events_ask_for_what_perf_asked_for(name, event, options, same):
    theirs, ours = attributes(shared_recording(name), event), first_attributes(*options.split())
    for key, their_key in {**same, "precise_ip": "precise_ip"}.items():
        assert ours[key] == theirs[their_key]
    wanted = set(theirs["sample_type"].replace("WEIGHT_STRUCT", "WEIGHT").split("|")) - {"ID"}
    assert wanted <= set(ours["sample_type"].replace("WEIGHT_STRUCT", "WEIGHT").split("|"))


def test_lbr_call_graph_asks_for_the_call_stack():
    ours = first_attributes("-e", "cpu/event=0x3c/", "--call-graph", "lbr")
    assert {"USER", "CALL_STACK"} <= set(ours["branch_sample_type"].split("|"))


def test_a_timer_says_that_it_is_not_precise():
    message = perflet("record", "-e", "cpu-clock:upp", "--", "true").stderr
    assert "gives precise level 0, not 2" in message


def test_machine_without_the_unit_says_so_and_what_to_use():
    environment = {**os.environ, "PERFLET_SYSFS": make_sysfs("sys", {"software": {"type": 1}})}
    message = perflet("record", "-e", "intel_pt//", "true", status=125, env=environment).stderr
    assert "no intel_pt unit" in message and "-e cpu-clock" in message
    assert "need a hardware trace" in perflet("record", "-S", "--", "true", status=2).stderr
