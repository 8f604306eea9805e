"""Made-up perf.data files of a kernel whose code has changed by the time that it is listed."""
import os
import struct
from pathlib import Path

import pytest

from interop.made_perf_data import SAMPLE, attr, record, write_file
from symbol_support import decode
from viewing.made_up import padded

TEXT, AREA = 0xffffffff81000000, 0xffffffffc0000000
BUILD_ID = bytes(range(20))
MMAP, KSYMBOL, FEATURE_BUILD_ID, FEATURE_HOST = 1, 17, 2, 3
ONE, TWO = (f"bpf_prog_0123456789abcdef_{name}" for name in ("one", "two"))


def trailer(time=0):
    return struct.pack("<IIQQ", 7, 7, time, 0)


def mapping(path, start, size):
    body = struct.pack("<iIQQQ", -1, 0, start, size, start * (start == TEXT))
    return record(MMAP, body + padded(path.encode()) + trailer(), misc=1)


def ksymbol(time, name, goes=False):
    return record(KSYMBOL, struct.pack("<QIHH", AREA, 256, 1, goes) + padded(name.encode())
                  + trailer(time))


def sample(time, address):
    return record(SAMPLE, struct.pack("<QIIQQQ", address, 7, 7, time, 0, 1), misc=1)


def names(kallsyms, *records):
    """Decodes with perf's cached copy of the kernel's symbols."""
    cache = Path(os.environ["PERF_BUILDID_DIR"], ".build-id/00", BUILD_ID[1:].hex(), "kallsyms")
    cache.parent.mkdir(parents=True)
    cache.write_text(f"{TEXT:x} T _text\n{TEXT + 64:x} T schedule\n{TEXT + 128:x} T _etext\n"
                     + "".join(f"{AREA + at:x} {rest}\n" for at, rest in kallsyms.items()))
    identity = record(0, struct.pack("<i24s", -1, BUILD_ID) + padded(b"[kernel.kallsyms]"), misc=1)
    write_file("perf.data", attr(),
               [mapping("[kernel.kallsyms]_text", TEXT, 128), sample(1, TEXT + 70), *records],
               {FEATURE_BUILD_ID: identity, FEATURE_HOST: struct.pack("<I8s", 8, b"board")})
    samples, warnings = decode("perf.data")
    first, *rest = (item["stack"][0].get("symbol") for item in samples)
    assert first == "schedule" and "root" not in warnings
    return rest


def test_bpf_code_has_a_name_only_while_it_is_registered():
    assert names({0: f"t {TWO}\t[bpf]"},
                 sample(5, AREA + 8), ksymbol(10, ONE), sample(15, AREA + 8),
                 ksymbol(20, ONE, goes=True), sample(25, AREA + 8), ksymbol(30, TWO),
                 sample(35, AREA + 8)) == [None, ONE, None, TWO]


@pytest.mark.parametrize("start, module, name", [
    (0x4000, "snd_pcm", "work"), (0x4000, "other", None), (0x2000, "snd_pcm", None)],
    ids=["as recorded", "replaced", "loaded elsewhere"])
def test_later_list_names_a_module_only_if_it_is_as_recorded(start, module, name):
    assert names({start: f"t work\t[{module}]", start + 0x2800: f"t last\t[{module}]"},
                 mapping("/lib/modules/6.1/snd-pcm.ko.xz", AREA + 0x4000, 0x4000),
                 sample(5, AREA + 0x4010), sample(6, AREA + 0x20000)) == [name, None]
