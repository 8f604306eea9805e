"""ELF files whose counts and indexes do not fit their headers."""
import re
import struct
from pathlib import Path

import pytest

from harness import perflet, run, script, symbols
from symbol_support import build_id, in_module, install, record, sample_addresses

COUNT = 66000
MAIN = """
volatile long sink;
__attribute__((noipa, section("last"))) void leaf(void)
{ for (long i = 0; i < 100000000; i++) sink += i; }
int main(void) { leaf(); return 0; }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Each function has a section of its own. Those with odd numbers have neither type nor size."""
    folder = tmp_path_factory.mktemp("sections")
    (folder / "main.c").write_text(MAIN)
    (folder / "many.s").write_text("".join(
        f'.section s{i},"ax"\nf{i}: inc %eax; ret\n' + f".type f{i},@function\n.size f{i},3\n"
        * (i % 2 == 0) for i in range(COUNT)) + '.section .note.GNU-stack,""\n')
    run("gcc", "-O2", "-g", "-fuse-ld=lld", "-Wl,--build-id", "many.s", "main.c", "-o", "app",
        cwd=folder)
    assert re.search(r"Number of section headers: +0 \(66\d\d\d\)",
                     run("readelf", "-h", folder / "app").stdout)
    return folder / "app"


def test_functions_in_high_sections_have_their_names(program):
    listed = re.findall(r"(?m)^(\w+) t (f\d+)$", run("nm", program).stdout)
    wanted = {int(address, 16) + 2: name for address, name in listed
              if int(name[1:]) > 65000 or int(name[1:]) % 99 == 0}
    assert len(listed) == COUNT
    assert [symbols(sample) for sample in script(sample_addresses(program, list(wanted)))] == \
        [[name] for name in wanted.values()]


def test_the_device_identifies_and_embeds_such_a_file(program):
    install(program, "app")
    record("./app", options=["--embed"])
    assert {s["stack"][0]["line"] for s in script() if symbols(s)[0] == "leaf"} == {4}
    Path("app").unlink()
    samples = in_module(script(), "/app")
    assert [symbols(sample)[:2] for sample in samples].count(["leaf", "main"]) > 0.9 * len(samples)
    assert build_id(program) in perflet("info", "--missing").stdout


@pytest.mark.sanitize
@pytest.mark.parametrize("flags", [(), ("-m32",)])
def test_small_counts_may_be_given_in_the_same_way(flags):
    run("gcc", *flags, "-shared", "-nostdlib", "-xassembler", "-", "-o", "plain.so",
        input=".type work,@function\nwork: inc %eax; ret\n.size work,.-work\n")
    address = int(re.search(r"(\w+) t work", run("nm", "plain.so").stdout)[1], 16)
    image = bytearray(Path("plain.so").read_bytes())
    word, table_at, counts_at, size_at = ("I", 32, 44, 20) if flags else ("Q", 40, 56, 32)
    [table] = struct.unpack_from(f"<{word}", image, table_at)
    segments, entry_size, sections, names = struct.unpack_from("<4H", image, counts_at)
    struct.pack_into("<4H", image, counts_at, 0xffff, entry_size, 0, 0xffff)
    struct.pack_into(f"<{word}II", image, table + size_at, sections, names, segments)
    Path("extended.so").write_bytes(image)
    assert f"65535 ({segments})" in run("readelf", "-h", "extended.so").stdout
    [sample] = script(sample_addresses("extended.so", [address]))
    assert symbols(sample) == ["work"]
