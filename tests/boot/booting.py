"""Parts for guests that boot with perflet as their init."""
import json
import re
from xml.etree import ElementTree

from guests.support import Link, Machine, boot, cross_program, device_build, steady_clock
from guest_runner import debian
from guest_runner.archive import Node
from guest_runner.boot import AGENT
from harness import need_program, perflet, run

OUTPUT = "/var/log/perflet-boot.data"

# The runner's agent would do these later; an init that needs a disk needs them first.
PREPARE = """#!/bin/sh
export PATH=/bin:/sbin
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /run /mnt /var/log
"""
LOAD_MODULES = 'for module in /modules/*.ko; do insmod "$module"; done; rm -r /modules\n'
MOUNT_BASICS = "mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev\n"


def witness_files(arch):
    return {"/bin/witness": cross_program(arch, "boot_witness.c"), "/kmsg": Node(1, 11)}


def start(arch, append, files, **options):
    """Boots with perflet at /perflet, and with no /init unless `files` has one."""
    return boot(arch, append=append, qemu=steady_clock(arch),
                initramfs={"/perflet": device_build(arch), "/init": None, **files}, **options)


def log_lines(guest):
    """perflet's lines in the kernel's log."""
    return re.findall(r"\] perflet: (.*)", guest.run("dmesg").stdout)


def await_log(pattern):
    """A shell command that waits for such a line of perflet's."""
    return f"until dmesg | grep -q 'perflet: .*{pattern}'; do sleep 0.5; done\n"


def boot_report(*arguments):
    return json.loads(perflet("report", "--boot", "--json", *arguments).stdout)


def chart_of(*arguments):
    return ElementTree.fromstring(perflet("export", "--format", "bootchart", *arguments).stdout)


def drawn_at(chart, pid, time):
    """The class of the topmost shape that a process's row has at a time."""
    row, = (row for row in chart.findall("{*}g") if f", pid {pid}:" in row.findtext("{*}title", ""))
    ticks = [(float(text.text[:-2]) * 1e9, float(text.get("x")))
             for text in chart.findall("{*}text[@text-anchor='middle']")]
    (early, left), (late, right) = ticks[0], ticks[-1]
    x, bar = left + (right - left) * (time - early) / (late - early), row.find("{*}rect")
    assert 0 <= x - float(bar.get("x")) <= float(bar.get("width"))
    return [bar.get("class"), *(
        path.get("class") for path in row.findall("{*}path")
        for start, end in re.findall(r"M([\d.]+) \d+H([\d.]+)", path.get("d"))
        if float(start) <= x <= float(end))][-1]


def busybox_root(folder, arch, files):
    """Lays out a root with busybox, the runner's agent and `files`: text, a Path or a Link."""
    base = {"/bin/busybox": debian.busybox(Machine(arch)), "/bin/sh": Link("busybox"),
            "/sbin/agent": AGENT, "/bin/perflet": device_build(arch)}
    for name in "proc sys dev run tmp mnt var/log etc".split():
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, content in {**base, **files}.items():
        path = folder / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content.read_bytes())
            path.chmod(0o755)
    return folder


def make_disk(image, size, folder=None):
    run(e2fs("mke2fs"), "-q", "-t", "ext4", "-m", "0",
        *(["-d", folder] if folder else []), image, size)
    return image


def e2fs(name):
    """These are in /usr/sbin, which an ordinary user's PATH lacks."""
    return need_program(f"/usr/sbin/{name}")
