"""Fetches kernels and busybox from Debian, once."""

import itertools
import lzma
import re
import struct
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .common import ROOT, GuestError, cached, output_of
from .machine import Machine

APT = ROOT / "scripts" / "apt-private.sh"

# Most of a kernel package, and of no use in a guest.
UNUSED = ["*/kernel/sound", *(f"*/kernel/drivers/{name}" for name in (
    "gpu", "net", "media", "staging", "infiniband", "iio", "usb", "hid", "hwmon", "comedi"))]

# The kernel finds these by alias, which takes a modprobe.
PROVIDERS = {"crc32c": "crc32c_generic", "crypto_crc32c": "crc32c_generic"}


def unpack(suite: str, architecture: str, package: str, into: Path) -> None:
    output_of(APT, suite, architecture, "apt-get", "-qq", "download", package, cwd=into)
    archive, = into.glob("*.deb")
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive], stdout=subprocess.PIPE) as deb:
        tar = subprocess.run(["tar", "-x", "-C", into, *(f"--exclude={name}" for name in UNUSED)],
                             stdin=deb.stdout)
    if deb.returncode != 0 or tar.returncode != 0:
        raise GuestError(f"cannot unpack {archive.name}: is the disk full?")
    archive.unlink()


def package_tree(suite: str, architecture: str, package: str) -> Path:
    """A folder with the files of one Debian package."""
    return cached(f"{package}-{suite}-{architecture}",
                  lambda folder: unpack(suite, architecture, package, folder))


def dependencies(suite: str, architecture: str, package: str, start: str) -> list[str]:
    """The packages that one depends on, of those whose names start with the pattern."""
    needs = output_of(APT, suite, architecture, "apt-cache", "depends", package)
    return re.findall(rf"Depends: ({start}\S*)", needs)


def busybox(machine: Machine) -> Path:
    tree = package_tree(machine.facts["current"], machine.facts["debian"], "busybox-static")
    return next(tree.glob("**/bin/busybox"))


def unpacked_x86_kernel(image: bytes) -> bytes | None:
    """The ELF file inside a bzImage. QEMU starts it directly if it has Xen's PVH note."""
    if image[0x202:0x206] != b"HdrS":
        return None
    offset, size = struct.unpack_from("<II", image, 0x248)
    payload = image[(image[0x1f1] + 1) * 512 + offset:][:size]
    if not payload.startswith(b"\xfd7zXZ"):
        return None
    kernel = lzma.LZMADecompressor().decompress(payload)
    return kernel if b"\x12\0\0\0Xen\0" in kernel else None


@dataclass(frozen=True)
class Kernel:
    tree: Path

    @property
    def image(self) -> Path:
        return next(itertools.chain(self.tree.glob("boot/vmlinu[xz]-*"),
                                    self.tree.glob("usr/lib/modules/*/vmlinu[xz]")))

    @property
    def quick_image(self) -> Path:
        unpacked = self.tree / "unpacked"
        return unpacked if unpacked.exists() else self.image

    @property
    def release(self) -> str:
        return self.image.name.partition("-")[2] or self.image.parent.name

    @property
    def config(self) -> Path:
        return self.image.with_name(re.sub("^vmlinu[xz]", "config", self.image.name))

    def device_tree(self, name: str) -> Path:
        return self.tree / "usr/lib" / f"linux-image-{self.release}" / name

    def modules(self, names: Iterable[str]) -> dict[str, bytes]:
        """The modules and all that they need, in loading order, less those that are built in."""
        def module_name(path: str) -> str:
            return Path(path).name.split(".")[0].replace("-", "_")

        folder = next(self.tree.glob(f"**/lib/modules/{self.release}"))
        paths = {module_name(path.name): path for path in folder.rglob("*.ko*")}
        built_in = set(map(module_name, (folder / "modules.builtin").read_text().split()))
        found: dict[str, bytes] = {}

        def add(name: str) -> None:
            if name in found or name in built_in:
                return
            if name not in paths:
                raise GuestError(f"Linux {self.release} has no module {name}")
            data = paths[name].read_bytes()
            data = lzma.decompress(data) if paths[name].suffix == ".xz" else data
            for line in re.findall(rb"\0(?:depends=|softdep=pre:)([^\0]*)", data):
                for needed in map(module_name, re.findall(r"[\w-]+", line.decode())):
                    if PROVIDERS.get(needed, needed) in paths:
                        add(PROVIDERS.get(needed, needed))
            found[name] = data

        for name in names:
            add(module_name(name))
        return found


def kernel(machine: Machine) -> Kernel:
    facts = machine.facts
    suite, flavour = machine.kernel_source
    name = f"linux-image-{flavour}"

    def fill(folder: Path) -> None:
        images = dependencies(suite, facts["debian"], name, "linux-image-")
        if not images:
            raise GuestError(f"Debian {suite} has no {name} for {facts['debian']}")
        # Newer image packages are empty, and depend on the kernel's parts.
        parts = dependencies(suite, facts["debian"], images[0], r"linux-(?:base|binary|modules)-\d")
        for package in (images[0], *parts):
            unpack(suite, facts["debian"], package, folder)
        if unpacked := unpacked_x86_kernel(Kernel(folder).image.read_bytes()):
            (folder / "unpacked").write_bytes(unpacked)

    return Kernel(cached(f"{name}-{suite}-{facts['debian']}", fill))
