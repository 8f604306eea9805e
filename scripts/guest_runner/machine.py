"""What a guest is made of: the user's choices, and the facts in arch/*/guest.ini."""

import configparser
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .archive import Files
from .common import ROOT, GuestError


def architectures() -> list[str]:
    return sorted(path.parent.name for path in ROOT.glob("arch/*/guest.ini"))


def description(arch: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser()
    if not parser.read(ROOT / "arch" / arch / "guest.ini"):
        raise GuestError(f"no guest for {arch}: choose from {', '.join(architectures())}")
    return parser


def built_kernels(arch: str) -> list[str]:
    return [name.removeprefix("kernel ") for name, section in description(arch).items()
            if "options" in section]


@dataclass(frozen=True)
class Machine:
    arch: str
    cpus: int = 1
    memory: int | None = None  # in MB, if not the guest's usual amount
    kernel: str = "current"  # "oldest", "newest", Debian's SUITE[/FLAVOUR], or one that is built
    cpu: str | None = None  # QEMU's -cpu
    append: str = ""  # for the kernel's command line
    modules: Sequence[str] = ()  # loaded at the start, with all that they need
    initramfs: Files = field(default_factory=dict)  # there before process 1 starts
    disks: Sequence[Path] = ()  # raw images, as /dev/vdb and on
    qemu: Sequence[str] = ()  # more arguments for QEMU
    # If given, time is a count of instructions, of 2**this ns each, and leaps over idle spells.
    exact_clock: int | None = None
    fresh: bool = False  # boot, even if a saved state could be resumed
    stock: bool = False  # take no short cuts: the packed kernel, KASLR, every initcall

    @property
    def facts(self) -> Mapping[str, str]:
        """Those of the section [guest], and over them those of this kernel's own section."""
        parser = description(self.arch)
        facts = dict(parser["guest"])
        if (own := f"kernel {self.kernel}") in parser:
            facts.update(parser[own])
        return facts

    @property
    def megabytes(self) -> int:
        return self.memory or int(self.facts.get("memory", "256"))

    @property
    def builds_kernel(self) -> bool:
        return "options" in self.facts

    @property
    def kernel_source(self) -> tuple[str, str]:
        """The Debian suite that the kernel comes from, and its flavour."""
        if "flavour" not in self.facts:
            raise GuestError(f"{self.arch} has no kernel {self.kernel}: see docs/guests.md")
        suite, _, flavour = self.facts.get("suite", self.kernel).partition("/")
        usual = ""
        if suite in ("current", "oldest", "newest"):
            if suite not in self.facts:
                raise GuestError(f"{self.arch} has no kernel {suite}: see docs/guests.md")
            suite, _, usual = self.facts[suite].partition("/")
        return suite, flavour or usual or self.facts["flavour"]

    @property
    def resumable(self) -> bool:
        """A saved state would hold stale contents of the user's files and disks."""
        return self.facts.get("resumes") != "no" and not (
            self.fresh or self.initramfs or self.disks or self.qemu)
