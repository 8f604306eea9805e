"""Debian's source of Linux, unpacked once for all the kernels that are built from it."""

import functools
import gzip
from dataclasses import dataclass
from pathlib import Path

from .common import cached, key_of, output_of
from .debian import package_tree

USUAL = "bookworm/linux-source-6.1"

# Most of the source, and never compiled. The Kconfig files among it must stay.
UNUSED = [
    "Documentation/*.rst", "Documentation/devicetree", "tools/testing", "tools/perf",
    *(f"arch/{name}" for name in "arm64/boot powerpc/*.[chS] powerpc/boot sh m68k ia64".split()),
    *(f"{folder}/*.[ch]" for folder in ("sound", *(f"drivers/{name}" for name in """
        gpu net/* media staging infiniband scsi iio usb crypto hwmon input/* mtd misc/* hid comedi
        pinctrl/* mmc dma ata md phy regulator spi watchdog isdn""".split())))]


@dataclass(frozen=True)
class Source:
    suite: str
    package: str
    version: str

    def link_into(self, tree: Path) -> None:
        """Fills a folder of the cache with hard links. Replace such a file; never write to it."""
        def unpack(folder: Path) -> None:
            archive = files_of(self.suite, self.package) / "usr/src" / f"{self.package}.tar.xz"
            output_of("tar", "-xf", archive, "--strip-components=1",
                      *(f"--exclude={self.package}/{part}" for part in UNUSED), cwd=folder)

        unpacked = cached(f"built/{self.package}-{key_of((self, UNUSED))}", unpack)
        output_of("cp", "-al", f"{unpacked}/.", tree)


def files_of(suite: str, package: str) -> Path:
    return package_tree(suite, output_of("dpkg", "--print-architecture").strip(), package)


@functools.cache
def fetch(suite: str, package: str) -> Source:
    changelog = files_of(suite, package) / "usr/share/doc" / package / "changelog.Debian.gz"
    with gzip.open(changelog, "rt") as log:
        return Source(suite, package, log.readline().split()[1])
