"""Files in forms that perf cannot be made to write here. Where it can, perf 7.2 judges them."""
import json
import re
import struct
from pathlib import Path

import pytest

import made_perf_data as made
from harness import info, perflet, script
from perf_tools import export, new_perf, offline
from trace_processor import Trace
from viewers import firefox_profiler, pprof_total

pytestmark = pytest.mark.sanitize

KERNEL, USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
KERNEL_TEXT = 0xffffffff81000000
CALLCHAIN, IDENTIFIER, DEFERS = 0x20, 0x10000, 3 << 38
SECOND, MARK = 10**9, 2**64 - 2**32
ROUND = made.record(made.ROUND)
ARCH, E_MACHINE = 6, 33


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def text(value):
    return made.sized(value.encode().ljust(64, b"\0"), "I")


def trailer(time, tid=7):
    return struct.pack("<IIQQ", tid, tid, time, 0)


def chained(time, *chain, tid=7):
    body = struct.pack("<QIIQQQ", chain[1], tid, tid, time, 0, 1000) + words(len(chain), *chain)
    return made.record(made.SAMPLE, body, misc=1 if chain[0] == KERNEL else 2)


def waiting(time, cookie, tid=7):
    return chained(time, KERNEL, KERNEL_TEXT, DEFERRED, cookie, tid=tid)


def callers(time, cookie, address, tid=7):
    return made.record(22, words(cookie, 1, address) + trailer(time, tid), misc=2)


def write_chains(records, features=None):
    attribute = made.attr(sample_type=made.IP_TID_TIME_CPU_PERIOD | CALLCHAIN, flags=DEFERS)
    return made.write_file("a.data", attribute, records, features)


def outermost(path, *arguments):
    return [(item["time"], "lost" if item["stack_end"] == "chain_lost"
             else int(item["stack"][-1]["address"], 16)) for item in script(path, *arguments)]


def test_chain_finds_its_samples_wherever_it_lies():
    others = [[chained(time, USER, 0x999, tid=9), ROUND] for time in range(22, 27)]
    path = write_chains([
        callers(13, 1, 0x100), ROUND, waiting(11, 1), waiting(12, 1),   # in another CPU's ring
        waiting(20, 2), waiting(21, 2, tid=8), *sum(others, []),        # rounds later
        callers(30, 2, 0x800, tid=8), callers(31, 2, 0x200),            # one cookie, two threads
        waiting(40, 3), waiting(41, 4), callers(42, 4, 0x400),          # one was lost
        waiting(50, 5), made.record(made.COMM, words(7 << 32 | 7) + b"new".ljust(8, b"\0")
                                    + trailer(51), misc=1 << 13), callers(52, 5, 0x500),
        ROUND, ROUND, ROUND, waiting(60, 6)])
    expected = [(11, 0x100), (12, 0x100), (20, 0x200), (21, 0x800),
                *((time, 0x999) for time in range(22, 27)),
                (40, "lost"), (41, 0x400), (50, "lost"), (60, "lost")]
    assert outermost(path) == outermost(export("perf", path)) == expected
    assert outermost(export("perflet", "--time", "0.000000040,", path)) == expected[-4:]
    assert "[cut: chain_lost]" in export("folded", path).read_text()


def test_long_sleep_keeps_its_chain_and_holds_nothing_back():
    filler = made.record(20, bytes(60000) + trailer(0)) + ROUND
    path = write_chains([waiting(1, 1), filler * 600, chained(2, USER, 0x999, tid=9), ROUND, ROUND,
                         callers(3, 1, 0x100)])
    assert outermost(path) == [(2, 0x999), (1, 0x100)]


def write_sleeps(packed):
    """Thread 8 of process 7 sleeps for 0.9 s, and for 50 and 20 ms in all at two other places."""
    def sleep(time, period, address, ids=(7, 8)):
        chain = words(3, USER, address, 0x403000)
        if not packed:
            return made.record(made.SAMPLE, struct.pack("<QQIIQQQ", 2, address, 7, 8, time, 0,
                                                        period) + chain, misc=2)
        raw = struct.pack("<IIQ", *ids, period) + chain + bytes(12)
        return made.record(made.SAMPLE, words(2, 0, 0, time, 0, 1) + made.sized(raw, "I"), misc=1)

    def work(time):
        return made.record(made.SAMPLE, struct.pack("<QQIIQQQ", 1, 0x401000, 7, 8, time, 0, 10**6),
                           misc=2)

    plain = made.IP_TID_TIME_CPU_PERIOD | IDENTIFIER
    events = {"cpu-clock": made.attr(sample_type=plain),
              "offcpu-time": made.attr(1, 10, plain | (made.RAW if packed else CALLCHAIN))}
    described = struct.pack("<II", 2, 112) + b"".join(
        attribute + struct.pack("<I", 1) + text(name) + words(number)
        for number, (name, attribute) in enumerate(events.items(), 1))
    Path("piped.data").write_bytes(b"".join([
        b"PERFILE2", words(16),
        *(made.record(64, attribute + words(number))
          for number, attribute in enumerate(events.values(), 1)),
        made.record(80, words(12) + described),
        made.record(made.COMM, struct.pack("<II8s", 7, 8, b"sleeper") + trailer(0) + words(0)),
        sleep(2 * SECOND, 900_000_000, 0x402000, ids=(8, 7)), work(SECOND), ROUND,
        work(3 * SECOND), ROUND, sleep(MARK, 50_000_000, 0x402100),
        sleep(MARK + 1, 20_000_000, 0x402200)]))
    return Path("piped.data")


@pytest.mark.parametrize("packed", [False, True])
def test_time_off_the_cpu_has_its_thread_stack_and_length(packed):
    path = write_sleeps(packed)
    sleeps = script("--strict", "--event", "offcpu-time", path)
    assert [(item["pid"], item["tid"], item["comm"], item["time"]) for item in sleeps] == [
        (7, 8, "sleeper", time * SECOND) for time in (2, 3, 3)]
    shown = new_perf("script", "-F", "period,event,ip", "-i", "-", input=path.read_bytes(),
                     text=False).stdout.decode()
    assert [(item["period"], int(item["stack"][0]["address"], 16)) for item in sleeps] == [
        (int(period), int(address, 16))
        for period, address in re.findall(r"(\d+) +offcpu-time:\s+(\w+)", shown)]
    assert [len(item["stack"]) for item in sleeps] == [2] * 3
    assert info(path)["duration"] == 2 * SECOND
    for window, count in ("1.5,", 1), (",2.5", 1), ("0,9", 3):
        assert len(script("--event", "offcpu-time", "--time", window, path)) == count
    assert script("--event", "offcpu-time", export("perf", "--tid", 8, path)) == sleeps


def test_time_off_the_cpu_is_marked_as_including_the_wait_for_one():
    path = write_sleeps(packed=True)
    assert {(item["event"], "includes_ready" in item) for item in script(path, kind="sample")} == {
        ("offcpu-time", True), ("cpu-clock", False)}
    assert json.loads(perflet("report", "--json", path).stdout)["off_cpu_includes_ready"]
    assert "include the wait for a CPU" in perflet("report", path).stdout


def test_time_off_the_cpu_adds_up_in_every_view():
    path, total = write_sleeps(packed=True), 970_000_000
    profile = export("pprof", path)
    assert (pprof_total(profile, "offcpu_time"), pprof_total(profile, "cpu")) == (total, 2_000_000)
    folded = export("folded", "--weight", "period", "--event", "offcpu-time", path).read_text()
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == total
    assert re.search(r"offcpu-time.*970", perflet("report", path).stdout)
    trace = Trace(export("perfetto", path))
    assert trace.slices("off CPU") == [("off_cpu", 1_100_000_000, 2 * SECOND)]
    assert sum(end - start for _, start, end in trace.slices()
               if end - start != 2 * SECOND) == total
    assert len(trace.samples()) == 2
    assert " 2.0 ms running" in export("bootchart", path).read_text()


def test_firefox_profiler_takes_time_off_the_cpu_for_waiting():
    path = export("firefox", write_sleeps(packed=True))
    profile = json.loads(path.read_text())
    assert sum(sum(track["samples"].get("threadCPUDelta", []))
               for track in profile["threads"]) == 2_000_000
    with firefox_profiler(path) as ask:
        [handle] = [thread["threadHandle"] for thread in ask("thread", "list")["threads"]
                    if "offcpu-time" in thread["name"]]
        functions = ask("thread", "functions", "--thread", handle)["functions"]
    assert sum(row["selfSamples"] for row in functions) == 970
    only_sleeps = export("firefox", "--event", "offcpu-time", "piped.data")
    assert json.loads(only_sleeps.read_text())["meta"]["interval"] == 1


def kernel_mapping(start, name=b"[kernel.kallsyms]_text"):
    return made.record(1, struct.pack("<iI", -1, 0) + words(start, 1 << 24, start)
                       + name.ljust(32, b"\0") + trailer(0), misc=1)


@pytest.mark.parametrize("name, machine, kernel_at, expected", [
    ("x86", None, None, "x86_64"), ("x86", 62, None, "x86_64"), ("x86", 3, None, "x86"),
    ("x86", 3, KERNEL_TEXT, "x86_64"), ("x86", None, 0xc1000000, "x86"),
    ("i686", None, None, "x86"), ("i686", 3, KERNEL_TEXT, "x86_64"),
    ("arm64", 183, None, "aarch64"), ("arm", 40, 0xc0008000, "arm"),
    ("armv8l", None, 0xffff800080000000, "aarch64"), ("riscv", 243, None, "riscv64"),
    ("riscv", 243, 0xc0000000, "riscv"), (None, 183, None, "aarch64"),
    ("powerpc", 21, None, "powerpc")])
def test_architecture_follows_name_machine_and_addresses(name, machine, kernel_at, expected):
    features = {ARCH: name and text(name), E_MACHINE: machine and struct.pack("<II", machine, 0)}
    records = [kernel_mapping(kernel_at) if kernel_at else b"", made.sample(1)]
    path = made.write_file("a.data", made.attr(), records,
                           {number: data for number, data in features.items() if data})
    assert info(path)["arch"] == expected


def test_kcore_folder_names_the_kernel_from_its_own_list():
    folder = Path("folder")
    (folder / "kcore_dir").mkdir(parents=True)
    write_chains([kernel_mapping(KERNEL_TEXT), chained(1, KERNEL, KERNEL_TEXT + 0x104)]).rename(
        folder / "data")
    for start, name in (KERNEL_TEXT, "of_the_board"), (KERNEL_TEXT + 0x200000, None):
        (folder / "kcore_dir" / "kallsyms").write_text(
            f"{start:x} T _text\n{start + 0x100:x} T of_the_board\n{start + 0x200:x} T _etext\n")
        assert [item["stack"][0].get("symbol") for item in script(folder)] == [name]


@pytest.mark.parametrize("attribute, records, features, expected", [
    (made.attr(), [made.record(kind, bytes(32)) for kind in (8, 16, 18, 19, 20, 73, 74, 82, 84)],
     dict.fromkeys((10, 20, 25, 26, 31, 32, 34), bytes(8)), None),
    (made.attr(), [made.record(kind, bytes(32)) for kind in (23, 99, 23, 85)], {},
     "record type 23, record type 99, the counts of `perf sched stats`"),
    (made.attr(), [made.record(1030, bytes(32))], {}, "record type 1030"),
    (made.attr(), [], {60: bytes(8)}, "feature 60"),
    (made.attr(sample_type=made.IP_TID_TIME_CPU_PERIOD | 1 << 25), [], {}, "sample_type bit 25"),
    (made.attr(read_format=1 << 5), [], {}, None),
    (made.attr(sample_type=0x197, read_format=1 << 5), [], {}, "read_format bit 5"),
    (made.attr(flags=1 << 40), [], {}, "attribute flag bit 40"),
    (made.attr(size=160)[:-1] + b"\1", [], {}, "the attribute field at byte 152"),
])
def test_what_is_not_known_gets_one_notice(attribute, records, features, expected):
    path = made.write_file("a.data", attribute, [*records, made.sample(1, rest=bytes(8))], features)
    result = perflet("script", "--strict", path)
    assert re.findall("does not read: (.*)", result.stderr) == [expected] * bool(expected)
    assert json.loads(perflet("info", "--json", path).stdout).get("unread") == expected


def test_kernel_and_module_keep_their_names_when_perf_injects_mappings():
    """The kernel is met only in a call chain, and its list of symbols is in perf's cache."""
    module, path, build_id = 0xffffffffc0000000, b"/lib/modules/9/snd-pcm.ko", bytes(range(20))
    cache = Path(".debug/[kernel.kallsyms]", build_id.hex())
    cache.mkdir(parents=True)
    (cache / "kallsyms").write_text(
        f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT + 0x100:x} T caller\n"
        f"{KERNEL_TEXT + 0x200:x} T _etext\n{module:x} t play\t[snd_pcm]\n")
    link = Path(".debug/.build-id", build_id.hex()[:2], build_id.hex()[2:])
    link.parent.mkdir(parents=True)
    link.symlink_to(cache.absolute())
    table = made.record(0, struct.pack("<i24s64s", -1, build_id, b"[kernel.kallsyms]"), misc=1)
    attribute = made.attr(sample_type=made.IP_TID_TIME_CPU_PERIOD | CALLCHAIN, flags=1 << 8)
    made.write_file("a.data", attribute, [
        kernel_mapping(KERNEL_TEXT), kernel_mapping(module, path),
        chained(1, KERNEL, module + 4, KERNEL_TEXT + 0x104)], {2: table})
    new_perf("inject", "--mmap2-buildids", "-i", "a.data", "-o", "b.data")
    for name in "a.data", "b.data":
        shown = json.loads(perflet("script", "--json", name, env=offline()).stdout)
        assert [frame.get("symbol") for frame in shown["stack"]] == ["play", "caller"], name


def test_file_without_events_is_not_called_damaged():
    path = made.write_file("a.data", made.attr(), [made.record(85, bytes(72))])
    content = bytearray(path.read_bytes())
    content[32:40] = bytes(8)
    path.write_bytes(content)
    assert "it has no events" in perflet("info", path, status=1).stderr
