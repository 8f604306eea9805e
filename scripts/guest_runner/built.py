"""Builds small kernels from Debian's source, once. Sections of arch/*/guest.ini describe them."""

import gzip
import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .common import ROOT, GuestError, cached, output_of
from .debian import Kernel, package_tree
from .machine import Machine

SUITE, SOURCE = "bookworm", "linux-source-6.1"

# Every built kernel has these. What nothing names or selects is off.
COMMON_OPTIONS = " ".join([
    "EMBEDDED CC_OPTIMIZE_FOR_SIZE SLOB",  # as in `make tinyconfig`
    # For the runner: its agent, its two serial ports and its disk.
    "BLK_DEV_INITRD BINFMT_ELF BINFMT_SCRIPT PROC_FS PROC_SYSCTL SYSFS DEVTMPFS MULTIUSER PRINTK",
    "TTY SERIAL_8250 SERIAL_8250_CONSOLE PCI BLOCK BLK_DEV VIRTIO_MENU VIRTIO_PCI VIRTIO_BLK",
    # For perflet and the programs that it records.
    "HZ_100 HIGH_RES_TIMERS POSIX_TIMERS COMPAT_32BIT_TIME TIMERFD FUTEX EPOLL SYSVIPC NET UNIX",
    "FILE_LOCKING INOTIFY_USER SHMEM TMPFS UNIX98_PTYS",
])

# Most of the source, and never compiled. The Kconfig files among it must stay.
UNUSED = ["Documentation/*.rst", "Documentation/devicetree", "tools/testing", "tools/perf",
          *(f"{folder}/*.[ch]" for folder in ("sound", *(f"drivers/{name}" for name in (
              "gpu", "net/*", "media", "staging", "infiniband", "scsi", "iio", "usb"))))]


@dataclass(frozen=True)
class Recipe:
    """All that decides what a kernel is. docs/guests.md explains the keys of guest.ini."""
    source_version: str
    compiler_version: str
    linux_arch: str
    triple: str
    image: str
    options: tuple[str, ...]
    edit: str  # a shell script's text


def source_package() -> Path:
    return package_tree(SUITE, output_of("dpkg", "--print-architecture").strip(), SOURCE)


def read_recipe(arch: str, facts: Mapping[str, str]) -> Recipe:
    changelog = source_package() / "usr/share/doc" / SOURCE / "changelog.Debian.gz"
    with gzip.open(changelog, "rt") as log:
        version = log.readline().split()[1]
    return Recipe(
        source_version=version,
        compiler_version=output_of(f"{facts['triple']}-gcc", "--version").splitlines()[0],
        linux_arch=facts["linux_arch"], triple=facts["triple"], image=facts["image"],
        options=tuple(f"{COMMON_OPTIONS} {facts['options']}".split()),
        edit=(ROOT / "arch" / arch / facts["edit"]).read_text() if "edit" in facts else "")


def make(recipe: Recipe, tree: Path, *arguments: str) -> None:
    # Under `make test`, the environment holds perflet's own variables and job server.
    output_of("env", "-i", f"PATH={os.environ['PATH']}", "make", "-s",
              f"-j{len(os.sched_getaffinity(0))}", f"ARCH={recipe.linux_arch}",
              f"CROSS_COMPILE={recipe.triple}-", *arguments, cwd=tree)


def configure(recipe: Recipe, tree: Path) -> None:
    lines = [f"CONFIG_{option}" + "=y" * ("=" not in option) for option in recipe.options]
    (tree / "wanted.config").write_text("\n".join(lines) + "\n")
    make(recipe, tree, "KCONFIG_ALLCONFIG=wanted.config", "allnoconfig")
    # Kconfig drops an option whose dependencies are off, without a word.
    if dropped := sorted(set(lines) - set((tree / ".config").read_text().splitlines())):
        raise GuestError(f"the {recipe.linux_arch} kernel does not take {' '.join(dropped)}: "
                         "add what that depends on to the options in guest.ini")


def install(recipe: Recipe, tree: Path, folder: Path) -> None:
    """Lays the kernel out as Debian's packages do."""
    release = (tree / "include/config/kernel.release").read_text().strip()
    for name, place in ((recipe.image, f"boot/vmlinuz-{release}"),
                        (".config", f"boot/config-{release}"),
                        ("modules.builtin", f"lib/modules/{release}/modules.builtin")):
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tree / name, folder / place)


def build(recipe: Recipe, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        tree = Path(name)
        output_of("tar", "-xf", source_package() / "usr/src" / f"{SOURCE}.tar.xz",
                  "--strip-components=1", *(f"--exclude={SOURCE}/{part}" for part in UNUSED),
                  cwd=tree)
        output_of("sh", "-c", recipe.edit, cwd=tree)
        configure(recipe, tree)
        make(recipe, tree, Path(recipe.image).name)
        install(recipe, tree, folder)


def kernel(machine: Machine) -> Kernel:
    recipe = read_recipe(machine.arch, machine.facts)
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    return Kernel(cached(f"built/{machine.arch}-{machine.kernel}-{key}",
                         lambda folder: build(recipe, folder)))
