"""The largest stack dumps, of threads that sleep under more stack than a record can hold."""
import signal

import pytest

from harness import symbols
from needs import need_bpf, need_tracepoints
from recording.targets import attached
from recording.varied import of_type, read_back, varied

pytestmark = pytest.mark.sanitize

DEPTHS = [0, 10, 62, 63, 64, 100]  # kilobytes, with a frame for each and one more
FRAMES_IN_A_DUMP = 40  # at least; the default dump holds 30


@pytest.mark.parametrize("size, options", [
    ("64K", ""),
    ("65528", "--scrub"),
    ("65528", "--user-regs"),
    ("64K", "--user-regs --intr-regs --scrub"),
    ("65528", "--fetch=known=@answer:s32 --fetch=top=+0(%sp):bytes[256]"),
    ("65400", "--locks --syscalls -g"),
    ("65001", "--scrub --armor"),
])
def test_deep_sleepers_read_back_with_their_stacks(size, options):
    need_tracepoints()
    if "--fetch" in options:
        need_bpf()
    sleepers = " ".join(f"sleeper={depth}" for depth in DEPTHS)
    with varied(f"answer=42 {sleepers} napper=100 depth=100 nap=20") as target:
        with attached(target.process, "-e", "cpu-clock:u", "--off-cpu", "--memory=128M",
                      f"--call-graph=dwarf,{size}", *options.split()) as recorder:
            target.do("spin=40 nap=20")
            recorder.send_signal(signal.SIGINT)
            stderr = recorder.communicate(timeout=60)[1]
        depths = dict(zip(target.threads("sleeper"), DEPTHS, strict=True))
    assert recorder.returncode == 0, stderr
    items = read_back(stderr)

    waits = [wait for wait in of_type(items, "off_cpu") if wait["tid"] in depths]
    assert sorted(wait["tid"] for wait in waits) == sorted(depths)
    for wait in waits:
        frames, most = symbols(wait).count("descend"), depths[wait["tid"]] + 1
        assert wait["unfinished"] and "await_lock" in symbols(wait)
        assert min(most, FRAMES_IN_A_DUMP) <= frames <= most
    naps = [wait for wait in of_type(items, "off_cpu") if "work_and_nap" in symbols(wait)]
    spins = [sample for sample in of_type(items, "sample") if "spin" in symbols(sample)]
    assert naps and len(spins) >= 10
    assert all(symbols(item).count("descend") >= FRAMES_IN_A_DUMP for item in naps + spins)
    if "--fetch" in options:
        assert {sample["fetch"]["known"] for sample in spins} == {42}
