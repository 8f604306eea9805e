"""Boots that leave their first root behind."""
import pytest

from booting import (LOAD_MODULES, OUTPUT, PREPARE, await_log, boot_report, busybox_root, e2fs,
                     log_lines, make_disk, start)
from guests.support import device_build
from harness import info, run

MOUNT_DISK = (PREPARE + "mount -t devtmpfs dev /dev\n" + LOAD_MODULES +
              "mount -t ext4 -o ro /dev/vdb /mnt\n")


def test_an_initramfs_switches_to_a_root_that_starts_read_only(tmp_path):
    root = busybox_root(tmp_path / "root", "x86_64", {
        "/sbin/init": "#!/bin/sh\nexport PATH=/bin\nbusybox mount -t devtmpfs dev /dev\n"
                      "/etc/fsck\nbusybox mount -t proc proc /proc\n"
                      "busybox mount -o remount,rw /\n/etc/writable\n"
                      "busybox mount -t ext4 /dev/vdc /var\n/etc/ready\nexec /sbin/agent\n",
        "/etc/fsck": "#!/bin/sh\nbusybox sleep 1\n", "/etc/ready": "#!/bin/sh\n",
        "/etc/writable": "#!/bin/sh\nbusybox sleep 0.5\n",
        "/etc/fstab": "# a comment\n/dev/vdc  /var\text4 defaults 0 0\n"})
    (tmp_path / "var" / "log").mkdir(parents=True)
    disks = [make_disk(tmp_path / "root.img", "16M", root),
             make_disk(tmp_path / "var.img", "16M", tmp_path / "var")]
    init = MOUNT_DISK + "umount /dev || echo BUSY\nexec switch_root /mnt /sbin/init\n"
    with start("x86_64", "rdinit=/perflet root=/dev/vdb perflet.until=ready", {"/init": init},
               disks=disks, modules=["ext4"]) as guest:
        guest.run(await_log("saved") + "while pidof perflet; do sleep 0.1; done")
        assert len(log_lines(guest)) == 1 and "BUSY" not in guest.console
        recording = guest.get(OUTPUT, tmp_path / "boot.data")
        assert guest.run("umount /var && ls -A /var/log").stdout == ""
    names = [process["name"] for process in boot_report(recording)["processes"]]
    assert names[0].startswith("init → switch_root → init")
    assert {"insmod", "umount", "fsck", "writable", "ready"} <= set(names)
    assert info(recording)["ended"] == "clean"


@pytest.mark.sleeps
def test_with_no_options_it_frees_its_root_and_saves_30_seconds(tmp_path):
    first = busybox_root(tmp_path / "first", "x86_64", {
        "/perflet": device_build("x86_64"),
        "/sbin/init": "#!/bin/sh\nexport PATH=/bin\nbusybox mount -t devtmpfs dev /dev\n"
                      "busybox mount -t ext4 /dev/vdc /mnt\nbusybox umount /dev\ncd /mnt\n"
                      "busybox pivot_root . mnt\nexec /bin/busybox chroot . /sbin/init\n"})
    second = busybox_root(tmp_path / "second", "x86_64", {
        "/sbin/init": "#!/bin/sh\n/bin/busybox umount /mnt\necho $? >/unmounted\n"
                      "exec /sbin/agent\n"})
    disks = [make_disk(tmp_path / f"{root.name}.img", "16M", root) for root in (first, second)]
    init = MOUNT_DISK + "exec switch_root /mnt /perflet\n"
    with start("x86_64", "", {"/init": init}, disks=disks, modules=["ext4"]) as guest:
        in_use = guest.run("cat /unmounted; ls /sys/fs/ext4").stdout.split()
        assert in_use == ["0", "features", "vdc"]
        guest.run("sleep 28\n" + await_log("saved"))
        guest.cut_power()
    run(e2fs("e2fsck"), "-fy", disks[1], status=None)
    run(e2fs("debugfs"), "-R", f"dump {OUTPUT} {tmp_path / 'boot.data'}", disks[1])
    summary = info(tmp_path / "boot.data")
    assert summary["ended"] == "clean" and 30e9 <= summary["duration"] < 32e9
