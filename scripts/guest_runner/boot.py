"""Starts a machine: from its kernel, or from the state that an earlier boot saved."""

import mmap
import shlex
import struct
import time
from pathlib import Path

from . import built, busybox, debian
from .archive import Content, Link, Node, write_cpio
from .common import GuestError, cached, key_of, output_of
from .machine import Machine
from .qemu import Qemu

AGENT = Path(__file__).with_name("agent.sh")
READY = b"\x06"
BOOT_TIMEOUT = 600
TRANSFER_SIZE = 1 << 30  # of the sparse disk that carries files in and out
# Starts a section of a saved state. The third 64-bit number after it is the clock.
CLOCK_SECTION = b"\x05timer" + struct.pack(">II", 0, 2)

# Self-tests and work for hardware that an emulated guest does not have.
SHORT_CUTS = "mitigations=off cryptomgr.notests rodata=off init_on_alloc=0 audit=0 nosoftlockup"
SKIPPED_INITCALLS = ["crypto_kdf108_init", "jent_mod_init"]


def kernel_of(machine: Machine) -> debian.Kernel:
    return built.kernel(machine) if machine.builds_kernel else debian.kernel(machine)


def uses_sd_card(machine: Machine) -> bool:
    return machine.facts.get("transfer") == "sd"


def module_files(machine: Machine, names: list[str]) -> dict[str, Content]:
    modules = kernel_of(machine).modules(names)
    return {f"/modules/{index:02}-{name}.ko": data
            for index, (name, data) in enumerate(modules.items())}


def write_initramfs(machine: Machine, path: Path) -> None:
    drivers = [] if uses_sd_card(machine) else ["virtio_pci", "virtio_blk"]
    modules = [*drivers, *(() if machine.resumable else machine.modules)]
    files: dict[str, Content] = {
        "/init": AGENT.read_bytes(),
        "/sbin/agent": AGENT.read_bytes(),
        "/bin/busybox": busybox.program(machine),
        "/bin/sh": Link("busybox"),
        "/dev/console": Node(5, 1),
        "/etc/passwd": "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n",
        "/etc/group": "root:x:0:\nuser:x:1000:\n",
        **module_files(machine, modules),
        **machine.initramfs,
    }
    with open(path, "wb") as out:
        write_cpio(out, files)


def kernel_arguments(machine: Machine) -> str:
    facts = machine.facts
    words = [f"console={facts['console']}", "quiet", "panic=-1", facts.get("append", "")]
    skipped = facts.get("skipped_initcalls", "").split()
    if not machine.stock:
        words.append(SHORT_CUTS)
        skipped += SKIPPED_INITCALLS
    if skipped:
        words.append("initcall_blacklist=" + ",".join(skipped))
    return " ".join(filter(None, [*words, machine.append]))


def accelerator(machine: Machine) -> str:
    """An x86 kernel patches its code by way of int3, as when a tracepoint is enabled. With a
    thread for each CPU, QEMU 7.2 can keep the int3's translation, and the guest then spins.
    Stock machines keep their threads, since boots are timed on them."""
    at_risk = machine.arch.startswith("x86") and machine.cpus > 1
    return "tcg,thread=single" if at_risk and not machine.stock else "tcg"


def second_serial_port(machine: Machine) -> list[str]:
    device = machine.facts["serial"].partition(" ")[0]
    if not device:
        return []
    if device == "board":
        return ["-serial", "chardev:serial"]
    return ["-device", f"{device},chardev=serial"]


def clock(machine: Machine) -> list[str]:
    """With sleep=on an idle guest would wait for the host's timers, and share their lateness."""
    if machine.exact_clock is None:
        return []
    return ["-icount", f"shift={machine.exact_clock},sleep=off", "-rtc", "clock=vm"]


def hardware(machine: Machine) -> list[str]:
    """The part of QEMU's command that names no temporary file."""
    facts = machine.facts
    kernel = kernel_of(machine)
    tree = facts.get("device_tree")
    return [
        *facts["qemu"].split(), "-cpu", machine.cpu or facts["cpu"],
        "-accel", accelerator(machine), "-smp", str(machine.cpus), "-m", str(machine.megabytes),
        "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", *clock(machine),
        "-serial", "chardev:console", *second_serial_port(machine),
        "-kernel", str(kernel.image if machine.stock else kernel.quick_image),
        *(["-dtb", str(kernel.device_tree(tree))] if tree else []),
        "-append", kernel_arguments(machine),
    ]


def launch(machine: Machine, initramfs: Path, transfer: Path, *more: str) -> Qemu:
    command = [*hardware(machine), "-initrd", str(initramfs)]
    if uses_sd_card(machine) and machine.disks:
        raise GuestError(f"the machine of the kernel {machine.kernel} takes no more disks")
    device = "sd-card" if uses_sd_card(machine) else "virtio-blk-pci"
    for index, disk in enumerate([transfer, *machine.disks]):
        name = str(disk).replace(",", ",,")
        command += ["-drive", f"file={name},format=raw,if=none,id=disk{index},cache=unsafe",
                    "-device", f"{device},drive=disk{index}"]
    return Qemu([*command, *machine.qemu, *more])


def advance_clock(state: Path, seconds: int) -> None:
    """Changes a saved state as if the machine had stood still for so long before it was saved."""
    with open(state, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        if (section := data.find(CLOCK_SECTION)) < 0:
            raise GuestError("this QEMU saves its clock in an unknown form: use --fresh")
        place = section + len(CLOCK_SECTION) + 16
        nanoseconds, = struct.unpack_from(">q", data, place)
        struct.pack_into(">q", data, place, nanoseconds + seconds * 10**9)


def save_state(machine: Machine, transfer: Path, folder: Path) -> None:
    write_initramfs(machine, folder / "initramfs")
    qemu = launch(machine, folder / "initramfs", transfer)
    try:
        qemu.expect(READY, 0, BOOT_TIMEOUT)
        qemu.execute("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        qemu.execute("migrate", uri=f"exec:cat >{shlex.quote(str(folder / 'state'))}")
        while (status := qemu.execute("query-migrate").get("status")) != "completed":
            if status == "failed":
                raise qemu.failure("cannot save the guest's state: is the disk full?")
            time.sleep(0.02)
        qemu.execute("quit")  # unlike a kill, this waits for `cat`
        qemu.wait(BOOT_TIMEOUT)
    finally:
        qemu.close()
    if "resume_after" in machine.facts:
        advance_clock(folder / "state", int(machine.facts["resume_after"]))


def saved_state(machine: Machine, transfer: Path) -> Path:
    command = hardware(machine)
    image = kernel_of(machine).image
    inputs = (command, output_of(command[0], "--version"), image, image.stat().st_mtime,
              busybox.program(machine), machine.facts.get("resume_after"),
              AGENT.read_text(), Path(__file__).read_text())
    return cached(f"states/{machine.arch}-{key_of(inputs)}",
                  lambda folder: save_state(machine, transfer, folder))


def start(machine: Machine, transfer: Path) -> Qemu:
    """Makes the disk `transfer`, and any other file that QEMU needs beside it."""
    with open(transfer, "wb") as disk:
        disk.truncate(TRANSFER_SIZE)
    if machine.resumable:
        saved = saved_state(machine, transfer)
        source = f"exec:cat {shlex.quote(str(saved / 'state'))}"
        return launch(machine, saved / "initramfs", transfer, "-incoming", source)
    write_initramfs(machine, transfer.with_name("initramfs"))
    return launch(machine, transfer.with_name("initramfs"), transfer)
