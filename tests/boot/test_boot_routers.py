"""perflet as the init of a big-endian router with 32 MB, and of an ARMv5 board."""
import pytest

from booting import MOUNT_BASICS, OUTPUT, PREPARE, await_log, boot_report, start
from guests.support import cross_program, make_sysroot
from harness import info


@pytest.mark.parametrize("arch, kernel, sampler", [
    ("mips", "without-perf", "ptrace"), ("mips", "current", "perf"), ("armv5", "current", "perf")])
def test_slow_scripts_are_found_with_their_stacks(arch, kernel, sampler, tmp_path):
    program = {f"/bin/{name}": cross_program(arch, "boot_slow.c") for name in ["waits", "works"]}
    # Init does not wait for the sampling to begin.
    files = {**program, "/init": PREPARE + MOUNT_BASICS + "sleep 1; /etc/rcS; exec /sbin/agent\n",
             "/etc/rcS": "#!/bin/sh\nwaits sleep 1000\nworks spin 400\n/etc/ready\ntrue\n",
             "/etc/ready": "#!/bin/sh\nsleep 0.2\ntrue\n"}
    with start(arch, "rdinit=/perflet perflet.until=ready", files, kernel=kernel) as guest:
        guest.run(await_log("saved"))
        path = guest.get(OUTPUT, tmp_path / "boot.data")
    summary = info("--strict", path)
    assert (summary["sampler"], summary["ended"]) == (sampler, "clean")
    report = boot_report("--sysroot", make_sysroot(tmp_path / "root", program), path)
    stacks = {row["state"]: row["stack"] for row in report["slowest"]
              if row["path"].endswith(("rcS > waits", "rcS > works"))}
    assert "await_modem" in stacks["sleeping"]
    assert {"generate_keys", "main"} <= set(stacks["running"])
