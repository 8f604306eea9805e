"""The files of simpleperf and hiperf: made after their layouts, and simpleperf's own."""
import gzip
import re
import struct
from pathlib import Path

import pytest

import made_relatives as made
from harness import build_program, info, perflet, run, script, symbols
from made_events import words
from made_perf_data import record, records_of
from perf_tools import export, new_perf, shared_recording

pytestmark = pytest.mark.sanitize


def stacks(path):
    """The name and the offset of each frame. The file must be read without a complaint."""
    result = perflet("script", "--strict", path)
    assert result.stderr == ""
    frame = re.compile(r"\t *\w+ (.*)\+(0x\w+) \(")
    return [[(name, int(offset, 16)) for name, offset in frame.findall(one)]
            for one in result.stdout.strip().split("\n\n")]


@pytest.mark.parametrize("version", [made.FILES, made.FILES_2])
def test_simpleperf_names_every_kind_of_module(version):
    path = made.android(version)
    assert stacks(path) == [made.ANDROID_STACK]
    assert script(path)[0]["stack_end"] == "complete"


@pytest.mark.parametrize("dedup", [False, True])
def test_hiperf_names_every_kind_of_module(dedup):
    path = made.harmony(dedup)
    assert stacks(path) == [made.HARMONY_STACK]
    found = info(path)
    assert found["ended"] == "clean" and "hiperf record -d 1" in perflet("info", path).stdout
    assert "ab" * 16 in [module.get("build_id") for module in found["modules"]]
    Path("zipped.data").write_bytes(gzip.compress(path.read_bytes()))
    assert stacks("zipped.data") == [made.HARMONY_STACK]


def test_hiperfs_odd_addresses_are_named_on_arm():
    path = made.hiperf([*made.HARMONY_MAPPINGS[3:], made.sample(5, [0x501000, 0x800123])],
                       {made.SYMBOLS: made.HARMONY_SYMBOLS}, arch="armv7l")
    assert symbols(script(path)[0]) == ["Ace::Draw()", "onClick"]


@pytest.mark.parametrize("kind", ["perflet", "bundle"])
def test_names_survive_an_export(kind):
    assert stacks(export(kind, made.android())) == [made.ANDROID_STACK]
    assert stacks(export(kind, made.harmony(dedup=True))) == [made.HARMONY_STACK]


def test_perf_reads_the_stacks_of_an_export():
    text = new_perf("script", "-F", "ip", "-i", export("perf", made.harmony(dedup=True))).stdout
    assert len(text.split()) == len(made.HARMONY_STACK)


def test_merged_files_keep_each_builds_names():
    def recording(number, identity, address):
        path = "/system/lib64/libx.so"
        return made.simpleperf(
            [made.mapping(path, 0x500000, 0x1000), made.sample(number, [0x500000 + address])],
            {made.BUILD_IDS: made.build_id(path, identity * 20),
             made.FILES: made.file_entry(path, made.ELF_FILE, 0, 0, [(address, 8, f"f{number}")])},
            path=f"{number}.data")

    merged = export("perflet", recording(1, b"a", 64), recording(2, b"b", 64),
                    recording(3, b"a", 128))
    assert [symbols(sample) for sample in script(merged)] == [["f1"], ["f2"], ["f3"]]


def test_public_recording_has_the_kernel_names_that_it_lists():
    path = shared_recording("simpleperf-aarch64-dumps.data")
    table = path.read_bytes().rsplit(b"[kernel.kallsyms]\0" + bytes(12), 1)[1]
    listed, at = {}, 4
    for _ in range(struct.unpack_from("<I", table)[0]):
        end = table.index(b"\0", at + 12)
        listed[table[at + 12:end].decode()], at = struct.unpack_from("<QI", table, at), end + 1
    frames = [frame for sample in script(path) for frame in sample["stack"] if frame.get("kernel")]
    assert {frame["symbol"] for frame in frames} == set(listed) != set()
    assert all(0 <= int(frame["address"], 16) - listed[frame["symbol"]][0]
               <= listed[frame["symbol"]][1] for frame in frames)
    assert "/system/lib64/libc.so" in perflet("report", path).stderr  # its dumps need that file


@pytest.mark.parametrize("recorder", ["simpleperf", "hiperf"])
def test_a_hosts_file_of_the_same_build_adds_inlined_frames(recorder):
    program = build_program("viewing_inlined.c", "-no-pie", "-Wl,--build-id=0x" + "cd" * 20)
    start, size = (int(number, 16) for number in re.search(
        r"(\w+) (\w+) t outer_function", run("nm", "-S", program).stdout).groups())
    address = next(hex(address) for address in range(start, start + size) if run(
        "addr2line", "-fe", program, hex(address)).stdout.startswith("inlined_loop"))
    records = [made.mapping("/system/bin/app", 0x401000, 0x1000, 0x1000),
               made.sample(5, [int(address, 16)])]
    listed = [(start, size, "as_listed")]
    if recorder == "hiperf":
        path = made.hiperf(records, {made.SYMBOLS: made.hiperf_symbols(
            ("/system/bin/app", made.HIPERF_ELF, 0x401000, 0x1000, "cd" * 20, listed))},
            arch="x86_64")
    else:
        path = made.simpleperf(records, {
            made.ARCH: made.text("x86_64"),
            made.BUILD_IDS: made.build_id("/system/bin/app", b"\xcd" * 20),
            made.FILES: made.file_entry("/system/bin/app", made.ELF_FILE, 0x401000, 0x1000,
                                        listed)})
    assert symbols(script(path)[0]) == ["as_listed"]
    sample, = script("--debug-dir", program.parent, path)
    assert symbols(sample) == ["inlined_loop", "outer_function"] and sample["stack"][0]["line"]


@pytest.mark.parametrize("filler, pieces", [(0, False), (5000, True), (5000, False)],
                         ids=["small", "split", "large"])
def test_symbols_and_chains_in_records_are_used(filler, pieces):
    assert stacks(made.old_android(filler, pieces)) == [
        [("schedule", 4), ("wlan_poll", 8), ("old", 16), ("older", 4)]]


@pytest.mark.parametrize("pack", [list, made.compressed])
def test_initial_mappings_and_compressed_records_are_read(pack):
    path = made.android(records=pack([made.sample(5, made.ANDROID_CHAIN)]),
                        features={made.EARLY: b"".join(pack(made.ANDROID_MAPPINGS))})
    assert stacks(path) == [made.ANDROID_STACK]


def test_a_compressed_trace_is_unpacked():
    trace = bytes(range(256)) * 300
    exported = export("perf", made.packed_trace(trace))
    assert [content[48:] for _, kind, content in records_of(exported) if kind == 71] == [trace]


@pytest.mark.parametrize("kind, pieces", [(66, False), (made.FORMATS, False), (made.FORMATS, True)])
def test_formats_ids_and_names_of_events_are_read(kind, pieces):
    path = made.traced_android(kind, pieces)
    sample, = script("--strict", path)
    assert (sample["event"], sample["fields"]["next_comm"]) == ("sched:sched_switch", "pong")
    assert "raw-cpu-cycles" in perflet("info", path).stdout


def test_simpleperfs_off_cpu_mode_gives_sleeps():
    sleep, = script(made.sleeping_android(), kind="off_cpu")
    assert (sleep["duration"], symbols(sleep)) == (5000, ["old"])
    assert sleep["includes_ready"]


def test_what_simpleperf_dropped_counts_as_lost():
    counts = "kernelspace_lost_records=0,userspace_lost_samples=12,userspace_lost_non_samples=3"
    path = made.android(features={made.META: made.facts(record_stat=counts)})
    assert [item["count"] for item in script(path, kind="lost")] == [12, 3]


def test_frames_of_a_microkernels_servers_are_not_named_from_the_caller():
    path = made.microkernel()
    assert [symbols(sample) for sample in script(path)] == [["old"], [None, "old"]]
    assert "servers" in perflet("report", path).stderr


@pytest.mark.parametrize("make, notice", [
    (lambda: made.sleeping_android(switches=False), "off-CPU time"),
    (lambda: made.harmony(features={made.CPU_OFF: words(1)}), "off-CPU time"),
    (lambda: made.android(features={made.BRANCH_LISTS: b"\0"}), "branch lists"),
    (lambda: made.android(features={140: b"\0"}), "feature 140"),
    (lambda: made.harmony(features={210: b"\0"}), "feature 210"),
    (lambda: made.android(records=[record(32790)]), "record type 32790"),
    (lambda: made.android(records=[made.large(32791, bytes(100000))]), "record type 32791"),
    (lambda: made.hiperf([record(82, b"\0\0\1\0odd")]), "merged")])
def test_what_is_not_used_gets_a_notice(make, notice):
    said = perflet("script", make()).stderr
    assert notice in said and "damaged" not in said


@pytest.mark.parametrize("make", [
    lambda: made.android(features={made.FILES_2: made.file_message(*made.ANDROID_FILES[2])[:-9]}),
    lambda: made.android(features={made.FILES_2: struct.pack("<I", 2) + b"\x0f\x01"}),
    lambda: made.android(features={made.FILES: struct.pack("<I", 3) + b"abc"}),
    lambda: made.android(features={made.META: b"key\0cut"}),
    lambda: made.android(features={made.EARLY: made.ANDROID_MAPPINGS[0][:-8]}),
    lambda: made.android(records=made.split(made.KALLSYMS, bytes(300), 100)[1:]),
    lambda: made.android(records=made.split(made.KALLSYMS, bytes(300), 100)[:-1]),
    lambda: made.android(records=[made.large(made.KALLSYMS, bytes(100000))[:-8]]),
    lambda: made.android(records=[record(made.SYMBOL, words(1, 1, 77, 0x41))]),
    lambda: made.harmony(features={made.SYMBOLS: made.HARMONY_SYMBOLS[:-5]}),
    lambda: made.harmony(features={made.COMMAND: struct.pack("<I", 99) + b"hiperf\0"}),
    lambda: made.harmony(True, {made.STACKS: made.stack_table([1])[0][:-3]})])
def test_damage_is_still_reported(make):
    assert "is damaged" in perflet("script", make()).stderr


def test_a_stack_that_the_table_lacks_is_marked():
    sample, = script(made.harmony(True, {made.STACKS: bytes(4)}))
    assert sample["stack_end"] == "chain_lost"
