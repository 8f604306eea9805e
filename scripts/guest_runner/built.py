"""Builds small kernels from Debian's source, once. Sections of arch/*/guest.ini describe them."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from . import kbuild, linux_source
from .common import ROOT, cached, key_of, output_of
from .debian import Kernel
from .machine import Machine

COMPILER = Path(__file__).with_name("kernel-cc.sh")

# Every built kernel has these. What nothing names or selects is off.
COMMON_OPTIONS = " ".join([
    "EMBEDDED CC_OPTIMIZE_FOR_SIZE SLOB INIT_STACK_NONE",  # as in `make tinyconfig`
    # For the runner: its agent, its two serial ports and its disk.
    "BLK_DEV_INITRD BINFMT_ELF BINFMT_SCRIPT PROC_FS PROC_SYSCTL SYSFS DEVTMPFS MULTIUSER PRINTK",
    "TTY SERIAL_8250 SERIAL_8250_CONSOLE PCI BLOCK BLK_DEV VIRTIO_MENU VIRTIO_PCI VIRTIO_BLK",
    # For perflet and the programs that it records.
    "HZ_100 HIGH_RES_TIMERS POSIX_TIMERS COMPAT_32BIT_TIME TIMERFD FUTEX EPOLL SYSVIPC NET UNIX",
    "FILE_LOCKING INOTIFY_USER SHMEM TMPFS UNIX98_PTYS",
])

# Names that stand for several options.
OPTION_SETS = {
    "@malta": "MIPS_MALTA CPU_MIPS32_R2 32BIT PCI_QUIRKS POWER_RESET POWER_RESET_SYSCON",
    # What a kernel has where it is built for development, but no more than perflet uses.
    "@tracing": "PERF_EVENTS KALLSYMS FTRACE FTRACE_SYSCALLS MODULES KPROBES KPROBE_EVENTS "
                "UPROBE_EVENTS BPF_SYSCALL BPF_EVENTS CROSS_MEMORY_ATTACH PROC_CHILDREN "
                "PROC_PAGE_MONITOR DEBUG_KERNEL SCHEDSTATS PRINTK_TIME EXT2_FS",
}

# What most files include. kernel-cc.sh precompiles them.
COMMON_HEADERS = [*(f"linux/{name}.h" for name in """
    kernel sched sched/signal fs mm slab module device uaccess interrupt seq_file proc_fs blkdev pci
    of security syscalls netdevice""".split()), "net/sock.h"]


@dataclass(frozen=True)
class Recipe:
    """All that decides what a kernel is. docs/guests.md explains the keys of guest.ini."""
    source: linux_source.Source
    compiler_version: str
    compiler_script: str  # the text of COMPILER
    linux_arch: str
    triple: str
    image: str
    device_tree: str
    options: tuple[str, ...]
    edit: str  # a shell script's text


def read_recipe(arch: str, facts: Mapping[str, str]) -> Recipe:
    return Recipe(
        source=linux_source.fetch(*facts.get("source", linux_source.USUAL).split("/")),
        compiler_version=kbuild.compiler_version(facts["triple"]),
        compiler_script=COMPILER.read_text(),
        linux_arch=facts["linux_arch"], triple=facts["triple"], image=facts["image"],
        device_tree=facts.get("device_tree", ""),
        options=tuple(option for word in f"{COMMON_OPTIONS} {facts['options']}".split()
                      for option in OPTION_SETS.get(word, word).split()),
        edit=(ROOT / "arch" / arch / facts["edit"]).read_text() if "edit" in facts else "")


def compile_kernel(recipe: Recipe, tree: Path) -> None:
    def make(*arguments: str) -> None:
        kbuild.make(tree, f"ARCH={recipe.linux_arch}", f"CROSS_COMPILE={recipe.triple}-",
                    f"CC={tree / COMPILER.name} {recipe.triple}-gcc", "HOSTCFLAGS=-O0", *arguments)

    shutil.copy(COMPILER, tree)
    (tree / "init/common.c").write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS))
    output_of("sed", "-i", "$a targets += common.o", tree / "init/Makefile")
    (tree / "wanted.config").write_text("\n".join(kbuild.config_lines(recipe.options)) + "\n")
    make("KCONFIG_ALLCONFIG=wanted.config", "allnoconfig")
    kbuild.check_config(tree, recipe.options)
    make("init/common.o")
    make(Path(recipe.image).name)
    if recipe.device_tree:
        make(recipe.device_tree)


def install(recipe: Recipe, tree: Path, folder: Path) -> None:
    """Lays the kernel out as Debian's packages do."""
    release = (tree / "include/config/kernel.release").read_text().strip()
    places = {recipe.image: f"boot/vmlinuz-{release}", ".config": f"boot/config-{release}",
              "modules.builtin": f"lib/modules/{release}/modules.builtin"}
    if name := recipe.device_tree:
        places[f"arch/{recipe.linux_arch}/boot/dts/{name}"] = (
            f"usr/lib/linux-image-{release}/{name}")
    for name, place in places.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tree / name, folder / place)


def build(recipe: Recipe, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        tree = Path(name)
        recipe.source.link_into(tree)
        output_of("sh", "-c", recipe.edit, cwd=tree)
        compile_kernel(recipe, tree)
        install(recipe, tree, folder)


def kernel(machine: Machine) -> Kernel:
    recipe = read_recipe(machine.arch, machine.facts)
    return Kernel(cached(f"built/{machine.arch}-{machine.kernel}-{key_of(recipe)}",
                         lambda folder: build(recipe, folder)))
