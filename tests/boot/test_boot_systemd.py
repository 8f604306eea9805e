"""Debian's systemd, in the initrd and then on a disk."""
import re
import shutil

import pytest

from booting import (LOAD_MODULES, OUTPUT, PREPARE, await_log, boot_report, busybox_root,
                     log_lines, make_disk, start)
from guest_runner import debian
from guests.support import Link, Machine, cross_program, make_sysroot
from harness import info, need_program, run

PROGRAMS = ["lib/systemd/systemd", "bin/systemctl", "lib/systemd/systemd-journald"]
LIBRARIES = """libsystemd-shared libc6 libacl1 libapparmor1 libaudit1 libblkid1 libcap2 libcap-ng0
libcrypt1 libgcrypt20 libgpg-error0 libip4tc2 libkmod2 liblz4-1 liblzma5 libmount1 libpam0g
libpcre2-8-0 libseccomp2 libselinux1 libssl3 libzstd1""".split()
UNITS = "/etc/systemd/system/"


def systemd_files():
    """The programs and the libraries that they need, by their paths in the guest."""
    facts = Machine("x86_64").facts
    systemd, *trees = (debian.package_tree(facts["current"], facts["debian"], package)
                       for package in ["systemd", *LIBRARIES])
    libraries = {path.name: path for tree in trees for path in tree.rglob("*.so*")
                 if path.is_file() and path.resolve().is_relative_to(tree.resolve())}
    files = {f"/{name}": systemd / name for name in PROGRAMS}
    files["/lib64/ld-linux-x86-64.so.2"] = libraries["ld-linux-x86-64.so.2"]
    waiting = list(files.values())
    while waiting:
        dynamic = run(need_program("readelf"), "-d", waiting.pop()).stdout
        for name in re.findall(r"Shared library: \[(.*)\]", dynamic):
            if f"/lib/{name}" not in files and not name.startswith("ld-"):
                files[f"/lib/{name}"] = libraries[name]
                waiting.append(libraries[name])
    for name in "systemd-journald.service", "systemd-journald.socket":
        files[UNITS + name] = systemd / "lib/systemd/system" / name
    return files


def service(command, after="", more="Type=oneshot"):
    return (f"[Unit]\nDefaultDependencies=no\nAfter={after}\n"
            f"[Service]\n{more}\nExecStart={command}\n")


def target(*services):
    return "[Unit]\nWants=" + " ".join(services) + "\n"


@pytest.mark.sleeps
def test_the_recorder_outlives_systemd_s_initrd(tmp_path):
    systemd = systemd_files()
    slow = cross_program("x86_64", "boot_slow.c")
    initrd = {
        **systemd, "/init": Link("/lib/systemd/systemd"), "/etc/initrd-release": "ID=test\n",
        "/bin/mount-root": PREPARE + LOAD_MODULES +
        "mkdir /sysroot\nmount -o ro /dev/vdb /sysroot\nsleep 1000 &\n",
        UNITS + "initrd.target": target("root.service", "switch.service"),
        UNITS + "root.service": service("/bin/mount-root", more="Type=oneshot\nKillMode=none"),
        UNITS + "switch.service": service("/bin/systemctl --no-block switch-root /sysroot",
                                          "root.service"),
    }
    root = busybox_root(tmp_path / "root", "x86_64", {
        **systemd, "/sbin/init": Link("/lib/systemd/systemd"), "/etc/os-release": "ID=test\n",
        "/etc/machine-id": "1" * 32 + "\n", "/bin/slow": slow, "/bin/ready": "#!/bin/sh\n",
        "/etc/modem": "#!/bin/sh\nslow sleep 8000\ntrue\n",
        UNITS + "default.target": target("systemd-journald.service", "remount.service",
                                         "modem.service", "ready.service", "agent.service"),
        UNITS + "remount.service": service("/bin/busybox mount -o remount,rw /"),
        UNITS + "modem.service": service("/etc/modem", "remount.service"),
        UNITS + "ready.service": service("/bin/ready", "modem.service systemd-journald.service"),
        UNITS + "agent.service": service("/sbin/agent", "ready.service", "Type=simple")})
    disk = make_disk(tmp_path / "root.img", "64M", root)
    shutil.rmtree(root)
    with start("x86_64", "rdinit=/perflet root=/dev/vdb perflet.until=ready printk.devkmsg=on",
               initrd, disks=[disk], modules=["ext4"], memory=384) as guest:
        guest.run(await_log("") + "! pidof sleep")  # the sweep took place
        line, = log_lines(guest)
        assert line.startswith(f"saved {OUTPUT}")
        recording = guest.get(OUTPUT, tmp_path / "boot.data")
    assert info(recording)["ended"] == "clean"
    sysroot = make_sysroot(tmp_path / "sys", {"/bin/slow": slow})
    report = boot_report("--sysroot", sysroot, recording)
    names = {name for process in report["processes"] for name in process["name"].split(" → ")}
    assert {"systemd", "mount-root", "insmod", "systemctl", "systemd-journald", "modem",
            "ready"} <= names
    top = report["slowest"][0]
    assert top["path"].endswith("> modem > slow") and "await_modem" in top["stack"]
