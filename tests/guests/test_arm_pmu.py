"""The kernel's own driver for Arm's PMU, on QEMU's."""
import json
import struct

import pytest

from guests.known_chain import MILLISECONDS, Variant, check_chains
from guests.support import boot, cross_program, device_build, make_sysroot, shared_guest
from harness import info, need_program, perflet, run, script

guest = shared_guest("aarch64", cpus=2)


def put_loop(guest):
    guest.put({"/bin/pinned_loop": cross_program("aarch64", "pinned_loop.c")})


def test_new_processes_start_at_the_full_period(guest, tmp_path):
    """QEMU counts a cycle a nanosecond. In the kernel's frequency mode, each would start at 1."""
    guest.run("echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent\n"  # or the rate may come down
              "perflet record -m 4M -F 999 -- sh -c 'for n in $(seq 30); do /bin/true; done'")
    samples = script(guest.get("perflet.data", tmp_path / "perflet.data"))
    assert len({sample["pid"] for sample in samples}) > 5
    assert {sample["event"] for sample in samples} == {"cycles"}
    assert all(sample["period"] == pytest.approx(1e9 / 999, rel=0.2) for sample in samples)


def test_a_precise_level_that_the_driver_ignores_is_not_claimed(guest):
    put_loop(guest)
    said = guest.run("perflet record -d -- pinned_loop loop 0 30").stderr
    assert "precise level 0" in said and "no sample has a data address" in said
    rows = {row["feature"]: row.get("remedy")
            for row in json.loads(guest.run("perflet doctor --json").stdout)}
    assert rows["cycles"] is None and "not precise" in rows["precise"]


@pytest.mark.parametrize("personality", ["", "linux32"])
def test_a_32_bit_recorder_asks_for_the_kernels_own_program_counter(guest, personality, tmp_path):
    variant = Variant("arm", "musl")
    guest.run(f"{personality} perflet32 record -e cpu-clock -F 999 -- "
              f"{variant.name} {MILLISECONDS}",
              put={**variant.files(), "/bin/perflet32": device_build("arm")})
    path = guest.get("perflet.data", tmp_path / "perflet.data")
    samples = check_chains(("--sysroot", make_sysroot(tmp_path / "root", variant.files()), path))
    assert not any("regs" in sample for sample in samples)
    assert "sample_regs_user: 0x10000ffff" in perf_attributes(path)


def perf_attributes(path):
    perflet("export", "--format", "perf", "-o", "perf.data", path)
    return run(need_program("perf"), "evlist", "-v", "-i", "perf.data").stdout


def test_a_board_with_the_wrong_interrupt_gets_cpu_clock(tmp_path):
    """The device tree names private interrupt 6 for the PMU, which raises 7."""
    tree = tmp_path / "board.dtb"
    run(need_program("qemu-system-aarch64"), "-M", f"virt,dumpdtb={tree}", "-cpu", "cortex-a72",
        "-m", 256, "-nic", "none", "-display", "none")
    right, wrong = (struct.pack(">3I", 1, number, 0x104) for number in (7, 6))
    dump = tree.read_bytes()
    assert dump.count(right) == 1
    # QEMU pads the tree to 1 MB, and doubles it when it loads it, past what the kernel takes.
    size = sum(struct.unpack_from(">12xI16xI", dump))
    tree.write_bytes(dump[:4] + struct.pack(">I", size) + dump[8:size].replace(right, wrong))
    with boot("aarch64", qemu=["-dtb", str(tree)]) as guest:
        put_loop(guest)
        assert json.loads(guest.run("perflet stat --json -e cycles true").stdout)[0]["count"] > 0
        said = guest.run("perflet record -- pinned_loop loop 0 300").stderr
        assert "does not interrupt; sampling cpu-clock instead" in said
        assert info(guest.get("perflet.data", tmp_path / "perflet.data"))["samples"] > 10
