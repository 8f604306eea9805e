"""What sysfs shows on the machines behind the shared recordings, and what those files hold."""
import re
import struct

from harness import need_program, run
from interop.made_perf_data import AUXTRACE, records_of
from interop.perf_tools import perf_reads

AUXTRACE_INFO = 70

# The Core m7-6Y75 of intel_pt-4.14.data.
SKYLAKE_PT = {
    **{f"format/{term}": f"config:{bits}" for term, bits in dict(
        pt=0, cyc=1, pwr_evt=4, fup_on_ptw=5, mtc=9, tsc=10, noretcomp=11, ptw=12, branch=13,
        mtc_period="14-17", cyc_thresh="19-22", psb_period="24-27").items()},
    **{f"caps/{name}": value for name, value in dict(
        psb_cyc=1, mtc=1, ptwrite=0, power_event_trace=0, topa_multiple_entries=1,
        mtc_periods="249", cycle_thresholds="3fff", psb_periods="3f").items()},
    "max_nonturbo_ratio": 12, "nr_addr_filters": 2,
}

# The phone of simpleperf-etm.data, with the terms of the machine of branch_stack_hw_index.data.
CORESIGHT = {
    "format/contextid": "config:15", "format/timestamp": "config:28", "format/cycacc": "config:12",
    **{f"cpu{cpu}/{name}": value for cpu in range(2) for name, value in {
        "trcidr/trcidr0": "0x28000ea1", "trcidr/trcidr1": "0x4100f422",
        "trcidr/trcidr2": "0x20001088", "trcidr/trcidr8": "0x0", "mgmt/trcauthstatus": "0x8c",
    }.items()},
}

# The terms of Linux 6.1 below EL2, and those of 7.3 at EL2, where `timestamp` is an interval.
ETM_TERMS = {f"format/{term}": f"config:{bit}" for term, bit in dict(
    branch_broadcast=8, cycacc=12, contextid=14, contextid1=14, contextid2=15, timestamp=28,
    retstack=29).items()}
NEW_ETM_TERMS = {**ETM_TERMS, "format/contextid": "config:15", "format/timestamp": "config:4-7"}

# Bit 22 of ETMCCER stands for timestamps, and bit 23 for a return stack.
PTM = {"mgmt/etmidr": "0x411cf312", "mgmt/etmccer": "0x34c01ac2"}
PLAIN_ETM3 = {"mgmt/etmidr": "0x410cf250", "mgmt/etmccer": "0x340008f2"}
ETM4 = {name.removeprefix("cpu0/"): value for name, value in CORESIGHT.items() if "cpu0" in name}


def coresight(terms, *units):
    """The files of a cs_etm PMU with these units, by CPU."""
    return {"nr_addr_filters": 2, **terms,
            **{f"cpu{cpu}/{name}": value for cpu, unit in enumerate(units)
               for name, value in unit.items()}}


SPE = {"cpumask": "0-1", "caps/min_interval": 1024, "format/ts_enable": "config:0",
       "format/jitter": "config:16", "format/min_latency": "config2:0-11"}


def buffers(path):
    """The CPU (or -1), thread, offset and bytes of each trace buffer in a perf.data."""
    found = []
    for _, kind, content in records_of(path):
        if kind == AUXTRACE:
            offset, _, _, tid, cpu = struct.unpack_from("<QQiii", content, 16)
            found.append((cpu, tid, offset, content[48:]))
    return found


def info_words(path):
    content = next(content for _, kind, content in records_of(path) if kind == AUXTRACE_INFO)
    return list(struct.unpack_from(f"<{len(content) // 8 - 2}Q", content, 16))


def attributes(path, event):
    """What perf shows of the attributes of the first event whose name starts so."""
    lines = perf_reads("evlist", path, "-v").splitlines()
    line = next(line for line in lines if line.startswith(event))
    return dict(re.findall(r"(\w+)(?: })?: ([\w|]+)(?:,|$)", line))


def etm_packets(path):
    text = run(need_program("perf"), "script", "-D", "-i", path, status=None).stdout
    return re.findall(r"Idx:\d+; ID:\w+;(.*)", text)
