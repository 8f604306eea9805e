"""The rules of the probe cache."""
import re
import shutil
from pathlib import Path

import pytest

from harness import PERFLET, need_program, perflet, run, start_perflet
from needs import need_uprobes
from probing import (address_of, check_sdt_arguments, fetched, listed, own_copy, program,
                     record)

VERSION_1 = (Path(__file__).parent / "cache_version_1.txt").read_text()
VERSION_1_LISTED = """\
/opt/my shop/app (0123abcd):
shop:order=take_order+183
shop:order=retry+0
shop:open=0x1400+0
app:request=handle+0 length=+8(+16(%di)):u32 level=+14(%si):sb5@1/8
app:done=handle+0%return retval=$retval:s32
"""
REBUILT = ("-O1",)


def add(binary, definition, **options):
    return perflet("probe", "add", binary, definition, **options)


def entries(*arguments):
    return {entry["name"]: (entry["kind"], entry["sites"]) for entry in listed(*arguments)}


def cache_file():
    [path] = Path("cache").iterdir()
    return path


def plant(text):
    Path("cache").mkdir()
    Path("cache/0123abcd.probes").write_bytes(text.encode())


@pytest.mark.sanitize
@pytest.mark.parametrize("edit", [
    str, lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"), str.strip,
], ids=["as written", "BOM, CRLF and blank lines", "no last newline"])
def test_version_1_cache_reads_the_same_for_ever(edit):
    plant(edit(VERSION_1))
    assert perflet("probe", "list").stdout == VERSION_1_LISTED
    assert listed()[0] == {"name": "shop:order", "kind": "sdt", "binary": "/opt/my shop/app",
                           "build_id": "0123abcd", "sites": ["take_order+183", "retry+0"]}


def test_version_1_entries_still_record():
    need_uprobes()
    binary = own_copy()
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]
    plant(f"perflet probe cache 1\r\n\r\nbinary {binary}\r\n"
          f"#app:in=handle+0 {address_of(binary, 'handle'):#x} 0x0 0x0 extra=$arg2:s32 "
          f"last=@{address_of(binary, 'table'):#x}+12:s32 level=+14(\\0):sb5@1/8 gone=?\r\n")
    cache_file().rename(f"cache/{build_id}.probes")
    assert fetched(record("-e", "probe:app:in", command=[binary]))[0] == {
        "extra": 1, "last": -40, "level": None, "gone": None}


@pytest.mark.parametrize("text, message", [
    ("perflet probe cache 2\n", "line 1 is of a newer format"),
    ("perflet probe cache 1\n\n%shop:order\n", "line 3 is malformed"),
])
def test_unreadable_file_is_named_and_never_overwritten(text, message):
    perflet("probe", "scan", program())
    cache_file().write_text(text)
    assert message in perflet("probe", "list").stderr
    assert message in add(program(), "app:in=handle", status=1).stderr
    assert cache_file().read_text() == text


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["python3", "libstdc++.so.6", "probed"])
def test_scan_agrees_with_readelf(name):
    binary = (program() if name == "probed" else Path("/usr/bin/python3") if name == "python3"
              else Path(run(need_program("g++"), f"-print-file-name={name}").stdout.strip()))
    notes = run("readelf", "-n", binary).stdout
    expected = [(f"{provider}:{probe}", int(address, 16), int(semaphore, 16), arguments.count("@"))
                for provider, probe, address, semaphore, arguments in re.findall(
                    r"Provider: (\S+)\s+Name: (\S+)\s+Location: (\w+), Base: \w+, "
                    r"Semaphore: (\w+)\s+Arguments:(.*)", notes)]
    assert expected
    perflet("probe", "scan", binary)
    rows = [line.split() for line in cache_file().read_text().split("\n") if line[:1] == "%"]
    assert [(row[0][1:].split("=")[0], int(row[1], 16), int(row[2], 16), len(row) - 4)
            for row in rows] == expected
    heading = f"{binary.resolve()} ({re.search('Build ID: (.+)', notes)[1]}):"
    assert perflet("probe", "list").stdout.split("\n")[0] == heading


def test_list_gives_function_and_offset():
    perflet("probe", "scan", program("-O0"))
    notes = run("readelf", "-n", program("-O0")).stdout
    start = address_of(program("-O0"), "twice")
    offsets = [int(site, 16) - start for site in re.findall(r"twice\s+Location: (\w+)", notes)]
    assert entries()["shop:twice"] == ("sdt", [f"twice+{offset}" for offset in offsets])
    assert f"\nshop:twice=twice+{offsets[1]}\n" in perflet("probe", "list").stdout


def test_scan_of_a_folder_finds_binaries_and_passes_over_the_rest():
    binary = own_copy(to="root/usr/bin/app")
    Path("root/notes.txt").write_text("text")
    Path("root/loop").symlink_to(".")
    run("mkfifo", "root/fifo")
    perflet("probe", "scan", "root")
    assert {entry["binary"] for entry in listed()} == {str(binary)}
    assert "not a program" in perflet("probe", "scan", "root/notes.txt", status=1).stderr


def test_kinds_are_marked_in_the_text():
    perflet("probe", "scan", program())
    add(program(), "app:in=handle")
    text = cache_file().read_text()
    assert "\n%shop:sizes=" in text and "\n#app:in=handle+0" in text


def test_users_entry_replaces_an_earlier_one():
    add(program(), "app:in=handle")
    add(program(), "app:in=many%return $retval")
    assert entries() == {"app:in": ("user", ["many+0%return"])}


def test_sdt_entries_are_fixed():
    perflet("probe", "scan", program())
    before = cache_file().read_text()
    assert "SDT" in add(program(), "shop:sizes=handle", status=1).stderr
    assert "SDT" in perflet("probe", "remove", program(), "shop:sizes", status=1).stderr
    perflet("probe", "scan", program())
    assert cache_file().read_text() == before


def test_later_scan_replaces_a_users_entry_and_says_so():
    add(program(), "shop:sizes=handle")
    add(program(), "app:in=handle")
    assert "shop:sizes replaces your definition" in perflet("probe", "scan", program()).stderr
    assert (entries()["shop:sizes"][0], entries()["app:in"][0]) == ("sdt", "user")


def test_remove_takes_out_one_entry():
    add(program(), "app:in=handle")
    add(program(), "other:in=many")
    assert "app:in or other:in" in perflet("probe", "remove", program(), "in", status=1).stderr
    perflet("probe", "remove", program(), "app:in")
    assert list(entries()) == ["other:in"]
    assert "no definition" in perflet("probe", "remove", program(), "app:in", status=1).stderr


def test_bare_name_is_accepted_only_when_it_is_unique():
    need_uprobes()
    first = own_copy()
    perflet("probe", "scan", first)
    assert len(record("-e", "sdt:twice", "-e", "sdt:bank:open", command=[first])) == 3
    refusal = perflet("record", "-e", "sdt:open", "true", status=125).stderr
    assert f"sdt:{first}:shop:open" in refusal and f"sdt:{first}:bank:open" in refusal
    second = own_copy(*REBUILT, to="second")
    perflet("probe", "scan", second)
    refusal = perflet("record", "-e", "sdt:twice", "true", status=125).stderr
    assert f"sdt:{first}:shop:twice" in refusal and f"sdt:{second}:shop:twice" in refusal
    assert len(entries(second)) == len(listed()) / 2


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_rebuilt_binary_never_gets_a_stale_offset(flags):
    need_uprobes()
    binary = own_copy(*flags)
    perflet("probe", "scan", binary)
    add(binary, "app:in=handle")
    own_copy(*flags, *REBUILT)
    assert record("-e", "sdt:shop:guarded", command=[binary])[0]["fields"] == {"arg1": 77}
    assert "rebuilt" in perflet("record", "-e", "probe:app:in", binary, status=125).stderr
    perflet("probe", "scan", binary)
    add(binary, "app:in=handle")
    assert len(record("-e", "probe:app:in", command=[binary])) == 5
    assert cache_file()


def test_writers_at_once_lose_nothing_and_readers_see_whole_files():
    writers = [start_perflet("probe", "add", program(), f"app:n{n}=handle") for n in range(20)]
    writers.append(start_perflet("probe", "scan", program()))
    while any(writer.poll() is None for writer in writers):
        assert not perflet("probe", "list").stderr
    assert all(writer.communicate() and writer.returncode == 0 for writer in writers)
    assert {"shop:sizes", *(f"app:n{n}" for n in range(20))} <= set(entries())


def test_failed_write_leaves_the_cache_as_it_was():
    add(program(), "app:in=handle")
    before = cache_file().read_text()
    result = run("sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", PERFLET, "probe", "scan",
                 program(), status=1)
    assert "cannot write the probe cache" in result.stderr
    assert cache_file().read_text() == before


def test_cache_from_unstripped_binaries_serves_stripped_ones_elsewhere(monkeypatch):
    need_uprobes()
    built = own_copy(to="host/app")
    perflet("probe", "scan", built)
    add(built, "app:in=handle request->header->length served again=@served:s32")
    Path("device").mkdir()
    run("strip", "-R", ".note.stapsdt", "-o", "device/service", built)
    shutil.rmtree("host")
    monkeypatch.setenv("PERFLET_CACHE_DIR", shutil.move("cache", "device/cache"))
    samples = record("-e", "sdt:shop:*", "-e", "probe:app:in", command=["device/service"])
    check_sdt_arguments(samples[:7])
    assert samples[7]["fetch"] == {"length": 512, "served": 42, "again": 42}
    before = entries()
    perflet("probe", "scan", "device/service")
    assert entries() == before


def test_cache_is_under_xdg_cache_home_by_default(monkeypatch, tmp_path):
    monkeypatch.delenv("PERFLET_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert listed() == []
    perflet("probe", "scan", program())
    assert len(list(Path("xdg/perflet/probes").iterdir())) == 1
    assert "sdt:shop:sizes" in perflet("list", "sdt").stdout


def test_scanned_name_is_probed_in_the_build_that_runs():
    need_uprobes()
    perflet("probe", "scan", own_copy(to="scanned/app"))
    assert len(record("-e", "sdt:shop:twice", command=[own_copy(*REBUILT)])) == 2
    assert "no probe was hit" in perflet("record", "-e", "sdt:shop:twice", "--", "true").stderr
