"""The guest runner itself."""
import os
import re
import sys

import pytest

from guest_runner import busybox
from guests.support import (DEVICE_ARCHITECTURES, Guest, GuestError, Machine, cross_program,
                            shared_guest, tool)
from harness import PROGRAMS, ROOT, run

guest = shared_guest(*DEVICE_ARCHITECTURES)


def test_files_go_in_and_come_out_unchanged(guest, tmp_path):
    data = os.urandom(100_001)
    guest.put({"/deep/er/odd name": data})
    guest.run("cp '/deep/er/odd name' 'the copy'")
    assert guest.get("the copy", tmp_path / "copy").read_bytes() == data
    with pytest.raises(GuestError, match="no file /out/absent"):
        guest.get("absent", tmp_path / "absent")


def test_status_and_output_are_the_scripts(guest):
    result = guest.run("echo out; echo err >&2; ls /sys/class/net; exit 7", check=False)
    assert (result.status, result.stdout, result.stderr) == (7, "out\nlo\n", "err\n")
    with pytest.raises(GuestError, match="status 1 from: false"):
        guest.run("false")


def test_second_serial_port_reaches_the_host(guest):
    guest.run(f"echo hello >{guest.serial_device}")
    guest.serial.settimeout(60)
    assert guest.serial.makefile("rb").readline() == b"hello\r\n"


def test_disk_keeps_what_was_synced_before_a_power_cut(tmp_path):
    disk = tmp_path / "disk"
    disk.write_bytes(bytes(4 << 20))
    init = "#!/bin/sh\necho my init is process $$\nexec /sbin/agent\n"
    machine = Machine("aarch64", disks=[disk], modules=["ext4"], initramfs={"/mine": init},
                      append="rdinit=/mine")
    with Guest(machine) as guest:
        guest.expect("my init is process 1")
        guest.start("mke2fs /dev/vdb; mount -t ext4 /dev/vdb /mnt; echo kept >/mnt/a; sync;"
                    "echo lost >/mnt/b; echo written >/dev/console; sleep 600")
        guest.expect("written")
        guest.cut_power()
    with Guest(machine) as guest:
        assert guest.run("mount -t ext4 /dev/vdb /mnt; cat /mnt/a").stdout == "kept\n"
        assert "running" in guest.monitor("info status")


def test_guest_that_stops_is_an_error_with_its_console():
    with Guest(Machine("aarch64")) as guest:
        with pytest.raises(GuestError, match="(?s)has stopped.*Kernel panic"):
            guest.run("echo c >/proc/sysrq-trigger")


def test_command_line_passes_files_and_status_on(tmp_path):
    (tmp_path / "in").write_text("abc")
    run(sys.executable, ROOT / "scripts/guest", "aarch64", "--put", "in:/in", "--get", "big",
        "tr a-z A-Z </in >big; exit 3", status=3)
    assert (tmp_path / "big").read_text() == "ABC"


def facts_of(guest):
    """What a program finds out about the machine."""
    program = cross_program(guest.machine.arch, "machine_facts.c")
    lines = guest.run("facts", put={"/bin/facts": program}).stdout.splitlines()
    return dict(line.split(": ") for line in lines)


def test_byte_order_is_the_architectures(guest):
    expected = "big" if guest.machine.arch == "mips" else "little"
    assert facts_of(guest)["byte order"] == expected


def test_timer_runs_in_a_resumed_mips():
    """If it did not, the guest would sleep until its counter wraps, for 20 seconds or more."""
    with Guest(Machine("mips")) as guest:
        before, after = guest.run("cut -d' ' -f1 /proc/uptime; sleep 0.1;" * 2).stdout.split()
    assert 0.09 <= float(after) - float(before) < 10


@pytest.mark.only_with(guest=["armv5", "mips", "mipsel"])
def test_default_kernel_has_dumps_tracepoints_and_probes(guest):
    facts = facts_of(guest)
    assert (facts["perf events"], facts["stack dumps"], facts["process_vm_readv"]) == ("ok",) * 3
    guest.run("""mount -t tracefs none /sys/kernel/tracing; cd /sys/kernel/tracing
        ls events/sched/sched_switch events/raw_syscalls/sys_enter kprobe_events uprobe_events""")


@pytest.mark.only_with(guest=["armv5"])
def test_armv5_has_such_a_core_with_thumb_and_no_floating_point(guest):
    assert guest.run("uname -m").stdout == "armv5tejl\n"
    features = guest.run("grep Features /proc/cpuinfo").stdout.split()
    assert "thumb" in features and "vfp" not in features
    assert facts_of(guest)["floating point"] == "Illegal instruction"


def test_raspberry_pi_is_armv6_and_moves_files():
    data = os.urandom(100_001)
    with Guest(Machine("armv5", kernel="rpi")) as guest:
        result = guest.run("uname -m; cp /in copy", put={"/in": data}, get=["copy"])
        assert (result.stdout, result.files) == ("armv6l\n", {"/out/copy": data})
        assert facts_of(guest)["stack dumps"] == "ok"


@pytest.mark.only_with(guest=["mips", "mipsel"])
def test_default_mips_has_floating_point(guest):
    assert facts_of(guest)["floating point"] == "ok"


def test_oldest_mipsel_has_perf_events_without_dumps():
    with Guest(Machine("mipsel", kernel="oldest")) as guest:
        assert guest.run("uname -r").stdout.startswith("5.10.")
        facts = facts_of(guest)
    assert facts["perf events"] == "ok" and facts["stack dumps"] != "ok"


def test_router_has_32_mb_and_mips16_and_lacks_what_routers_lack():
    with Guest(Machine("mips", kernel="without-perf")) as guest:
        assert 24 << 10 < int(guest.run("grep MemTotal /proc/meminfo").stdout.split()[1]) < 32 << 10
        assert "mips16" in guest.run("grep ASEs /proc/cpuinfo").stdout.split()
        assert facts_of(guest) == {
            "byte order": "big", "floating point": "Illegal instruction",
            **dict.fromkeys(["perf events", "stack dumps", "process_vm_readv"],
                            "Function not implemented")}
        assert guest.run("awk 'BEGIN { print 1 / 4 + 2e3 }'").stdout == "2000.25\n"


def test_built_busybox_has_no_floating_point_instruction():
    code = run(tool("mips", "objdump"), "-d", busybox.program(Machine("mips"))).stdout
    assert "\taddiu\t" in code and not re.search(r"\$f\d|\t(cfc1|ctc1|bc1[tf])", code)


def test_soft_float_agrees_with_the_processor():
    run("gcc", "-O2", "-o", "check", PROGRAMS / "soft_float_check.c", busybox.SOFT_FLOAT)
    assert run("./check").stdout == "300000 pairs\n"


@pytest.mark.parametrize("arch", ["mips", "armv5"])
def test_kernel_that_a_guest_lacks_is_an_error(arch):
    with pytest.raises(GuestError, match=f"{arch} has no kernel newest"):
        Guest(Machine(arch, kernel="newest"))


@pytest.mark.parametrize("arch", ["mips", "armv5"])
def test_small_kernel_takes_an_init_and_a_disk(arch, tmp_path):
    disk = tmp_path / "disk"
    disk.write_bytes(bytes(1 << 20))
    init = "#!/bin/sh\necho my init is process $$\nexec /sbin/agent\n"
    machine = Machine(arch, disks=[disk], initramfs={"/mine": init}, append="rdinit=/mine")
    with Guest(machine) as guest:
        guest.expect("my init is process 1")
        guest.run("echo on the disk >/dev/vdb; sync")
    assert disk.read_bytes().startswith(b"on the disk\n")
