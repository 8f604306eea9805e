"""What is said, and shown, where kernel addresses have no names."""
import struct
from pathlib import Path

import pytest

from guests.support import shared_guest
from interop.made_perf_data import SAMPLE, attr, record, write_file
from symbol_support import decode

guest = shared_guest("arm")

TEXT = 0xc0300000
CALLCHAIN, CONTEXT_KERNEL, FEATURE_HOST, FEATURE_ARCH = 0x20, 2**64 - 128, 3, 6
WORK = "perflet record -e cpu-clock --call-graph fp -- ls -R /sys/kernel /sys/bus >/dev/null"


def kernel_frames(samples):
    return [[frame for frame in sample["stack"] if frame.get("kernel")] for sample in samples]


def test_roots_recording_on_arm_has_only_kernel_text_and_no_advice(guest):
    listed = guest.run(f"{WORK}; grep -E ' _[se]text$' /proc/kallsyms").stdout
    start, end = (int(line.split()[0], 16) for line in listed.splitlines())
    samples, warnings = decode(guest.get("perflet.data", Path("perflet.data")))
    frames = sum(kernel_frames(samples), [])
    assert len(frames) >= 100 and "kernel" not in warnings and "as root" not in warnings
    assert all(start <= int(f["address"], 16) <= end or "symbol" in f for f in frames)


@pytest.mark.parametrize("hindrance, undo, need", [
    ("echo 2 >kernel/kptr_restrict", "echo 0 >kernel/kptr_restrict", "kptr_restrict below 2"),
    ("echo 1 >kernel/kptr_restrict; echo 1 >kernel/perf_event_paranoid; who=user",
     "echo 0 >kernel/kptr_restrict", "root")], ids=["restricted", "user"])
def test_advice_names_what_the_recorder_lacked(guest, hindrance, undo, need):
    said = guest.run(f"""who=root; cd /proc/sys; {hindrance}; cd /tmp; rm -f perflet.data*
                         su $who -c '{WORK}'; cp perflet.data /out; cd /proc/sys; {undo}""").stderr
    warnings = decode(guest.get("perflet.data", Path("perflet.data")))[1]
    for text in said, warnings.replace("sysroot", ""):
        assert need in text and ("root" in text) == (need == "root")


@pytest.mark.parametrize("junk", [0x2f2f2f2f, 0xffffff9c, 7])
def test_junk_is_left_out_of_a_chain_without_names(junk):
    chain = [CONTEXT_KERNEL, TEXT + 0x100, TEXT + 0x2000, junk]
    path = b"[kernel.kallsyms]_stext\0"
    mapping = record(1, struct.pack("<iIQQQ", -1, 0, TEXT, 2**24, TEXT) + path + bytes(24), misc=1)
    sample = record(SAMPLE, struct.pack(f"<QIIQQQQ{len(chain)}Q", chain[1], 7, 7, 1, 0, 1,
                                        len(chain), *chain), misc=1)
    write_file("perf.data", attr(sample_type=0x187 | CALLCHAIN), [mapping, sample],
               {FEATURE_HOST: struct.pack("<I8s", 8, b"board"),
                FEATURE_ARCH: struct.pack("<I8s", 8, b"armv7l")})
    samples, warnings = decode("perf.data")
    assert [int(frame["address"], 16) for frame in samples[0]["stack"]] == chain[1:3]
    assert "--vmlinux" in warnings and "root" not in warnings
