"""What --sched costs a 1 kHz loop, beside `perf sched record`: latency, and bytes."""

import re
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from common import ROOT, Row, compare, figure, need, run

sys.path.append(str(ROOT / "scripts"))
from guest_runner import Guest, Machine  # noqa: E402
from guest_runner.programs import debian_programs  # noqa: E402

SECONDS = 10
CYCLICTEST = f"cyclictest --mlockall --priority 80 --interval 1000 --loops {SECONDS * 1000} -N -v"
WORKLOAD = f"sh -c 'cat /proc/uptime >clocks; {CYCLICTEST} >cycles; cat /proc/uptime >>clocks'"
KERNELS = {"rt": "PREEMPT_RT", "current": "stock kernel"}
FILE_SIZE = "stat -c %s data; rm data"
# Each is the start of a command line, and a command that then prints the bytes written.
ALONE = ("", "echo 0")
PERF = ("perf sched record --no-bpf-event -N -o data --", FILE_SIZE)
OURS = {"`record --sched`": ("perflet record --sched -o data --", FILE_SIZE),
        "`keep start --sched --trigger delay:2ms`": (
            "perflet keep start late --foreground --sched --trigger delay:2ms --",
            "awk '$1 == \"bytes\" { print $2 }' /run/perflet/late/counters")}


@dataclass(frozen=True)
class Cost:
    median: float  # of cyclictest's latencies, in microseconds
    worst: float
    bytes_a_second: float
    busy: float  # percent of the CPU


def measure(guest: Guest, recorder: str, size: str) -> Cost:
    result = guest.run(f"set -e; {recorder} {WORKLOAD}; {size}", get=["cycles", "clocks"])
    cycles = re.findall(rb"^ *0: *\d+: *(\d+)$", result.files["/out/cycles"], re.M)
    if len(cycles) < SECONDS * 990:
        raise RuntimeError(f"cyclictest reported only {len(cycles)} cycles under: {recorder}")
    latencies = [int(nanoseconds) / 1000 for nanoseconds in cycles]
    start, idle_before, end, idle_after = map(float, result.files["/out/clocks"].split())
    return Cost(statistics.median(latencies), max(latencies), int(result.stdout) / SECONDS,
                100 * (1 - (idle_after - idle_before) / (end - start)))


def kernel_rows(kernel: str) -> Iterator[Row]:
    machine = Machine("x86_64", kernel=kernel, exact_clock=2)
    need(machine.facts["qemu"].split()[0])
    with Guest(machine) as guest:
        guest.run("mkdir /dev/shm; mount -t tracefs none /sys/kernel/tracing",
                  put={"/bin/perflet": ROOT / "build/x86_64-device/perflet",
                       **debian_programs(machine, "cyclictest", "perf")})
        alone, perf = measure(guest, *ALONE), measure(guest, *PERF)
        yield Row(f"cyclictest alone, {KERNELS[kernel]}: median and worst latency",
                  f"{figure([alone.median], 'µs')}, {figure([alone.worst], 'µs')}")
        for name, commands in OURS.items():
            ours = measure(guest, *commands)
            yield compare(f"{name}: added to the median", [ours.median - alone.median],
                          [perf.median - alone.median], "µs", least=1)
            yield compare("… the worst latency", [ours.worst], [perf.worst], "µs")
            yield compare("… bytes a second", [ours.bytes_a_second], [perf.bytes_a_second], "B",
                          least=10)
            yield compare("… added to the CPU's load", [ours.busy - alone.busy],
                          [perf.busy - alone.busy], "%")


def rows() -> Iterator[Row]:
    run("make", "-s", "-C", ROOT, "ARCH=x86_64", "HOST_MODE=0")
    for kernel in KERNELS:
        yield from kernel_rows(kernel)
