"""On real programs, stacks are complete and the hottest functions are those that perf finds."""
import json
import math
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import PERFLET, need_program, need_shared, perflet, run

WORKLOADS = {"cxx": "g++", "python": "python3", "sqlite": "sqlite3", "xz": "xz"}
SAMPLING = ["-e", "cpu-clock:u", "-F", "999"]


def label(symbol, module):
    """perf 6.1 names only some of the PLT's stubs and of the vDSO's code."""
    if re.search(r"^\[unknown]$|@plt$|\+0x\w+$", symbol) or module == "[vdso]":
        return f"[{Path(module).name.strip('[]')}]"
    return symbol


def perf_counts(name):
    """Samples by function, with a module's unnamed code as one, and the recorder left out."""
    text = run("perf", "script", "-i", name, "-G", "--no-demangle", "-F", "ip,sym,dso").stdout
    text = re.sub(r"@@?GLIBC\S*", "", text)
    return Counter(label(symbol, module)
                   for symbol, module in re.findall(r"(?m)^ *\w+ (.*) \((.*)\)$", text)
                   if module != str(PERFLET))


def perflet_event(name):
    result = perflet("report", "--json", "--no-inline", "--no-demangle", "--sort", "module,symbol",
                     name)
    [event] = json.loads(result.stdout)["events"]
    counts = Counter()
    for row in event["rows"]:
        if Path(row["module"]).name != PERFLET.name:
            counts[label(row["symbol"], row["module"])] += row["self_samples"]
    return event, counts


def hottest(*counts):
    return {name for count in counts for name, _ in count.most_common(10)}


@pytest.mark.parametrize("workload", WORKLOADS)
def test_agreement_with_perf(workload):
    need_program(WORKLOADS[workload])
    # Both watch the same run, so that only the sampling differs.
    run(need_program("perf"), "record", "-N", "--no-bpf-event", *SAMPLING, "-o", "perf.data", "--",
        PERFLET, "record", "-e", "cpu-clock:u", "-o", "own.data", "--",
        "sh", need_shared(f"workloads/{workload}.sh"), timeout=600)
    expected = perf_counts("perf.data")
    _, same_file = perflet_event("perf.data")
    event, own = perflet_event("own.data")

    assert event["samples"] > 500
    assert event["stack_ends"]["complete"] >= 0.99 * event["samples"], event["stack_ends"]
    assert {name: same_file[name] for name in hottest(expected, same_file)} == \
        {name: expected[name] for name in hottest(expected, same_file)}
    for name in hottest(expected, own):
        scaled = expected[name] * event["samples"] / sum(expected.values())
        assert abs(own[name] - scaled) <= 5 * math.sqrt(own[name] + scaled), name
