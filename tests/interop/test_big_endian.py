"""perf.data files of big-endian machines, which perf 7.2 confirms, and what is made of them."""
import re
from pathlib import Path

import pytest

from harness import info, perflet, script
from made_in_order import (ID, IDENTIFIER, MIPS, MIPSEL, S390X, Machine, Made, traced, two_events)
from perf_tools import export, new_perf

pytestmark = pytest.mark.sanitize

WRITERS = pytest.mark.parametrize("machine", [MIPS, S390X], ids=["32 bits", "64 bits"])
TEXT = "-2 because 1099511627777 -300 443 70000 /etc/os {0x102,0x304} 00000001,00000005 abc " \
    "192.168.1.7:8080"
FIELDS = {"result": -2, "why": "0x80501000", "total": 2**40 + 1, "delta": -300, "port": 443,
          "counts[0]": 7, "counts[1]": 70000, "path": "/etc/os", "comm": "abc"}


def outline(path):
    return [(s["event"], s["comm"], s["pid"], s["tid"], s["cpu"], s["time"], s["period"],
             [(frame["address"], frame.get("kernel", False)) for frame in s["stack"]])
            for s in script(path)]


def assert_two_events(path):
    thread = "worker", 70, 71, 3
    assert outline(path) == [
        ("cpu-clock", *thread, 3 * 10**6, 1000,
         [("0x80100010", True), ("0x80100220", True), ("0x400330", False)]),
        ("cycles", *thread, 4 * 10**6, 1000, [("0x400440", False)]),
        ("cpu-clock", *thread, 5 * 10**6, 1000, [("0x400550", False), ("0x400660", False)])]
    assert perflet("info", "--missing", path).stdout == "0123456789abcdef" * 2 + "01234567\n"
    branches = perflet("script", "-F", "hw:brstack", path).stdout
    assert re.findall(r"(\w+)/(\w+)/(.)/-/-/(\d+)", branches) == [
        ("0x400110", "0x400220", "M", "300"), ("0x400230", "0x400000", "P", "5")]


def assert_perf_reads_two_events(path):
    text = new_perf("script", "-f", "-i", path, "--ns", "-G", "-F",
                    "comm,pid,tid,cpu,time,period,event,ip").stdout
    assert [line.split() for line in text.splitlines()] == [
        ["worker", "70/71", "[003]", f"0.00{time}000000:", "1000", f"{event}:", ip]
        for time, event, ip in [(3, "cpu-clock", "80100010"), (4, "cycles", "400440"),
                                (5, "cpu-clock", "400550")]]
    assert "01234567 /usr/sbin/absent" in new_perf("buildid-list", "-f", "-i", path).stdout


@WRITERS
@pytest.mark.parametrize("layout, id_field", [("file", IDENTIFIER), ("file", ID), ("pipe", ID),
                                              ("zstd", IDENTIFIER), ("folder", IDENTIFIER)])
def test_samples_are_read_in_each_layout(machine, layout, id_field):
    path = two_events(machine, id_field).write(layout=layout)
    assert_two_events(path)
    facts = info(path)
    assert (facts["arch"], facts["damaged_bytes"], facts["ended"]) == (machine.name, 0, "clean")
    header = perflet("script", "--header", path).stdout
    for line in "hostname : router", "nrcpus online : 4", "total memory : 32768 kB":
        assert f"# {line}\n" in header
    assert "exclude_kernel = 1" in header and "exclude_user" not in header


@WRITERS
@pytest.mark.parametrize("layout", ["file", "zstd"])
def test_perf_reads_the_made_files_alike(machine, layout):
    assert_perf_reads_two_events(two_events(machine).write(layout=layout))


def test_damage_costs_only_its_own_records():
    made = two_events(MIPS)
    made.records[3] = bytes(len(made.records[3]))
    path = made.write()
    assert [sample["ip"] for sample in script(path)] == ["0x80100010", "0x400550"]
    assert info(path)["damaged_bytes"] == len(made.records[3])


@pytest.mark.parametrize("machine", [MIPS, MIPSEL, S390X, Machine("ppc", ">", 4)], ids=str)
def test_tracepoint_has_its_fields_and_its_text(machine):
    for layout in "file", "pipe":
        path = traced(machine).write(layout=layout)
        [sample] = script(path)
        assert FIELDS.items() <= sample["fields"].items()
        assert sample["fields"]["sizes"] == machine.pack("2H", 0x102, 0x304).hex()
        assert perflet("script", "-F", "trace", path).stdout.strip() == TEXT


@WRITERS
def test_exports_keep_the_byte_order(machine):
    for made, name in (two_events(machine), "samples"), (traced(machine), "traced"):
        recording = export("perflet", made.write(), output=f"{name}.perflet")
        header = export("perf", recording, output=f"{name}.perf").read_bytes()
        # The machine's own perf finds the host's name as bit 3 of its first long of features.
        assert header[:8] == b"2ELIFREP" and header[72 + machine.long - 1] & 1 << 3
    for kind in "perflet", "perf":
        assert_two_events(f"samples.{kind}")
        assert perflet("script", "-F", "trace", f"traced.{kind}").stdout.strip() == TEXT
    assert_perf_reads_two_events("samples.perf")
    assert "# total memory : 32768 kB" in new_perf("report", "-f", "--header-only", "-i",
                                                   "samples.perf").stdout
    ours, made = (new_perf("script", "-f", "-F", "trace", "-i", path).stdout
                  for path in ("traced.perf", "perf.data"))
    assert ours == made and " 1099511627777 " in made and " 443 70000 /etc/os " in made


@pytest.mark.parametrize("name, order, kernel_address, shown", [
    ("mips", ">", 0x80100000, "mips"),
    ("mips", "<", 0x80100000, "mipsel"),
    ("mips", ">", 0xffffffff80100000, "mips64"),  # perf 7.2 names only the family
    ("mips64", "<", None, "mips64el"),
    ("armv7b", ">", 0xc0008000, "armeb"),
    ("arm64", ">", 0xffff800008000000, "aarch64_be"),
    ("ppc", ">", 0xc0008000, "ppc"),
])
def test_machine_is_never_taken_for_a_relative(name, order, kernel_address, shown):
    made = Made(Machine(name, order, 4))
    made.sample(kernel_address or 0x400000, misc=1 if kernel_address else 2)
    path = made.write()
    for file in path, export("perflet", path), export("perf", path):
        assert info(file)["arch"] == shown


def test_profiles_of_both_orders_merge():
    paths = [two_events(machine).write(f"{index}.data")
             for index, machine in enumerate([MIPS, MIPSEL, S390X])]
    alone, merged = (export("folded", *inputs).read_text().splitlines()
                     for inputs in (paths[:1], paths))
    assert len(alone) == 3
    assert merged == [re.sub(r"\d+$", lambda count: str(3 * int(count[0])), line) for line in alone]
    assert re.search(r"\b6 samples", perflet("report", *paths).stdout)
    changes = re.findall(r"[-+]\d+\.\d+%", perflet("diff", *paths[:2]).stdout)
    assert changes and {float(change[:-1]) for change in changes} == {0}


@pytest.mark.parametrize("kind", ["perf", "perflet", "bundle"])
@pytest.mark.parametrize("first, second, named", [
    (MIPS, MIPSEL, "mips and mipsel"),
    (Machine("ppc64", "<", 8), Machine("ppc64", ">", 8), "a big-endian machine and a little"),
    (S390X, Machine("ppc", ">", 4), "s390x and ppc"),
])
def test_one_file_takes_one_kind_of_machine(kind, first, second, named):
    paths = two_events(first).write("a.data"), two_events(second).write("b.data")
    result = perflet("export", "--format", kind, "-o", "out", *paths, status=1)
    assert f"recordings from {named}" in result.stderr and "cannot share one file" in result.stderr
    assert not Path("out").exists()


def test_big_endian_files_merge_into_one():
    paths = [traced(MIPS).write(f"{index}.data") for index in (0, 1)]
    merged = export("perf", *paths)
    assert perflet("script", "-F", "trace", merged).stdout.split() == 2 * TEXT.split()
    assert new_perf("script", "-f", "-F", "trace", "-i", merged).stdout.count(" 443 70000 ") == 2
