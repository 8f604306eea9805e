"""-e gives the kernel the attributes that perf gives it, as strace sees them."""
import json
import os
import re
from pathlib import Path

import pytest

from tracing.event_support import make_sysfs, with_tracefs
from harness import PERFLET, need_program, perflet, run
from needs import needs_root, needs_two_cpus

CORE = {
    "format/event": "config:0-7,32-35", "format/umask": "config:8-15", "format/edge": "config:18",
    "format/cmask": "config:24-31", "format/ldlat": "config1:0-15",
    "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3", "events/open": "event=0x1,cmask=?",
}
MEMORY = {
    "cpumask": "0", "format/event": "config:0-7", "events/cas": "event=4",
    "events/cas.scale": "6.103515625e-5", "events/cas.unit": "MiB",
}
SERVER = {
    "software": {"type": 1}, "cpu": {"type": 4, **CORE},
    "uncore_imc_0": {"type": 200, **MEMORY}, "uncore_imc_1": {"type": 201, **MEMORY},
    "arm_spe_0": {"type": 202, "cpumask": "0", "format/deep": "config3:4-7"},
}
HYBRID = {
    "software": {"type": 1},
    "cpu_core": {"type": 4, "cpus": "0", **CORE}, "cpu_atom": {"type": 10, "cpus": "1", **CORE},
}
COMPARED = """type config config1 config2 bp_type bp_addr bp_len exclude_user exclude_kernel
    exclude_hv exclude_idle exclude_host precise_ip pinned exclusive""".split()


def opened(command, sysfs=None, real=0):
    """The events that a command opens. After `real` of them, strace lets each succeed."""
    environment = {**os.environ, **({"SYSFS_PATH": sysfs, "PERFLET_SYSFS": sysfs} if sysfs else {})}
    trace = [need_program("strace"), "-o", "calls", "-v", "-X", "raw",
             "-e", "perf_event_open,ioctl", *(["-e", "inject=ioctl:retval=0"] if real else []),
             "-e", f"inject=perf_event_open:retval=900:when={real + 1}+"]
    run(*(with_tracefs(*trace) if os.geteuid() == 0 else trace), *command, env=environment,
        status=None)
    events = []
    for body, pid, cpu, group in re.findall(r"\(\{(.*)\}, (\S+), (\S+), (\S+),",
                                            Path("calls").read_text()):
        event = {"pid": int(pid), "cpu": int(cpu), "grouped": group != "-1"}
        for key, value in re.findall(r"(\w+)=([\w<|]+)", body):
            parts = [(part.split("<<") + ["0"])[:2] for part in value.split("|")]
            event[key] = sum(int(number, 0) << int(shift) for number, shift in parts)
        events.append(event)
    return events


def ours(text, sysfs=None):
    """Without the dummy events that only tell how long a thread was counted, or if at all."""
    return [event for event in opened([PERFLET, "stat", "-e", text, "true"], sysfs)
            if (event["type"], event["config"]) != (1, 9)
            or ("dummy" in text and not event["mmap"])]


def assert_like_perf(text, sysfs=None):
    def essence(events):
        return [{key: event.get(key) for key in [*COMPARED, "grouped"]} for event in events
                if event["pid"] > 0]

    expected = essence(opened([need_program("perf"), "stat", "-e", text, "true"], sysfs))
    assert len(expected) >= text.count(",") // 3 + 1
    assert essence(ours(text, sysfs)) == expected


@pytest.mark.parametrize("text", [
    "cycles,cpu-cycles,instructions,cache-references,cache-misses,branches,branch-instructions,"
    "branch-misses,bus-cycles,stalled-cycles-frontend,idle-cycles-backend,ref-cycles",
    "cpu-clock,task-clock,faults,page-faults,cs,migrations,minor-faults,major-faults,"
    "alignment-faults,emulation-faults,dummy,cgroup-switches",
    "L1-dcache-loads,L1-dcache-load-misses,L1-icache-prefetches,LLC-store-misses,dTLB-stores,"
    "iTLB-load-misses,branch-loads,branch-load-misses,node-prefetch-misses,l1d-miss,LLC,L2-write",
    "cycles:u,cycles:k,cycles:h,cycles:uk,cycles:I,cycles:G,cycles:H,cycles:upp,cycles:D,cycles:e",
    "r1a8,rdeadbeef:u,cycles/period=5/k,cs/config=2/",
    "mem:0x1000,mem:0x1000:w,mem:4096/8:rw:u,mem:0x2000:x,mem:0x1000/2",
    "{cycles,instructions}:u,cs,named{faults:k,branches}:u,{cycles,branches}:D",
    "cpu/event=0x1a8,umask=2,edge/u,cpu/mem-loads/pp,cpu/config=5,config1=6,config2=7/,cpu/r1a8/,"
    "cpu/event=1,name='a,b'/,cpu/open,cmask=3/,cpu//",
])
def test_attributes_equal_perfs(text):
    assert_like_perf(text, make_sysfs("sys", SERVER))


@needs_root
def test_tracepoints_and_globs_equal_perfs():
    assert_like_perf("sched:sched_switch,sched:sched_wak*:k,sysc*:sys_enter_getp?id")


def test_terms_override_an_alias_wherever_they_stand():
    events = ours("cpu/ldlat=30,mem-loads/,mem-loads:u", make_sysfs("sys", SERVER))
    assert [(event["config"], event["config1"]) for event in events] == [(0x1cd, 30), (0x1cd, 3)]


def test_numbered_units_open_together_on_their_own_cpus():
    sysfs = make_sysfs("sys", SERVER)
    for text in ["uncore_imc/cas/", "imc/event=4/", "uncore_i*/cas/", "cas"]:
        assert sorted((event["type"], event["config"], event["pid"], event["cpu"])
                      for event in ours(text, sysfs)) == [(200, 4, -1, 0), (201, 4, -1, 0)]
    [event] = ours("arm_spe/deep=3/", sysfs)
    assert (event["type"], event["size"]) == (202, 136) and event["pid"] > 0


@needs_two_cpus
def test_generic_events_open_on_each_kind_of_core():
    sysfs = make_sysfs("sys", HYBRID)
    events = ours("{cycles,instructions},r12,cpu_atom/LLC-loads/", sysfs)
    assert [(event["cpu"], event["type"], event["config"], event["grouped"])
            for event in events] == [
        (0, 0, 4 << 32, False), (0, 0, 4 << 32 | 1, True), (0, 4, 0x12, False),
        (1, 0, 10 << 32, False), (1, 0, 10 << 32 | 1, True), (1, 10, 0x12, False),
        (1, 3, 10 << 32 | 2, False)]


@pytest.mark.parametrize("text, message", [
    ("cylces", "did you mean 'cycles'"),
    ("L1-dcache-load-mises", "did you mean 'L1-dcache-load-misses'"),
    ("mem-load", "did you mean 'cpu/mem-loads/'"),
    ("cpu/umsk=1/", "did you mean 'umask'"),
    ("cpus/event=1/", "did you mean 'cpu'"),
    ("cpu/umask=0x100/", "8 bits"),
    ("cpu/event=x/", "not a whole number"),
    ("cpu/open/", "needs a value for cmask"),
    ("cpu/event=1", "closing '/'"),
    ("iTLB-stores", "unknown event"),
    ("cycles:z", "unknown modifier"),
    ("cycles:pppp", "too many p"),
    ("cycles/bogus=1/", "unknown term 'bogus'"),
    ("cycles/call-graph=deep/", "fp dwarf lbr"),
    ("cycles/period=0/", "out of range"),
    ("mem:0x10:q", "mem:ADDRESS"),
    ("{cs,faults", "closing '}'"),
    ("cs}", "unexpected"),
    ("cs,,cs", "missing"),
    ("", "missing"),
    pytest.param("x" * 5000, "too long", id="long"),
    pytest.param(",".join(["cs"] * 1025), "more than 1024", id="many"),
])
def test_bad_event_is_explained_and_nothing_runs(text, message, monkeypatch):
    monkeypatch.setenv("PERFLET_SYSFS", make_sysfs("sys", SERVER))
    assert message in perflet("stat", "-e", text, "touch", "ran", status=2).stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("unit", ["intel_pt", "cs_etm", "arm_spe"])
def test_missing_trace_unit_says_what_to_use(unit, monkeypatch):
    monkeypatch.setenv("PERFLET_SYSFS", make_sysfs("sys", HYBRID))
    message = perflet("stat", "-e", f"{unit}//u", "true", status=125).stderr
    assert f"no {unit} unit" in message and "-e cpu-clock" in message


def listed(*patterns):
    return [item["name"] for item in json.loads(perflet("list", "--json", *patterns).stdout)]


def test_list_shows_aliases_and_takes_patterns(monkeypatch):
    monkeypatch.setenv("PERFLET_SYSFS", make_sysfs("sys", SERVER))
    assert listed("pmu") == ["arm_spe_0//", "cpu/mem-loads/", "cpu/open/", "uncore_imc_0/cas/",
                             "uncore_imc_1/cas/"]
    assert listed("m[ai]?or-f*") == ["major-faults", "minor-faults"]
    assert perflet("list", "task-clo").stdout.split() == ["task-clock", "software"]


@needs_root
def test_list_has_the_tracepoints_that_the_kernel_offers():
    offered = run(*with_tracefs("cat", "/sys/kernel/tracing/available_events")).stdout.split()
    assert listed("tracepoint") == sorted(offered)
    assert "'sched:sched_switch'" in perflet("stat", "-e", "sched_swich", "true", status=2).stderr
