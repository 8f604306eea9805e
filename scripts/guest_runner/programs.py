"""Debian's dynamic programs for a guest, with just the libraries that they load."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .common import GuestError, cached, output_of
from .debian import APT
from .machine import Machine

PACKAGES = {"cyclictest": "rt-tests", "perf": "linux-perf"}


def unpack_with_dependencies(suite: str, architecture: str, packages: list[str],
                             tree: Path) -> None:
    (tree / "partial").mkdir()
    output_of(APT, suite, architecture, "apt-get", "-qq", "--download-only",
              "--no-install-recommends", "-o", f"Dir::Cache::Archives={tree}", "install", *packages)
    for archive in tree.glob("*.deb"):
        output_of("dpkg-deb", "-x", archive, tree)


def with_libraries(tree: Path, programs: Sequence[str]) -> dict[str, Path]:
    """The programs of a tree in /bin, their loader, and all that it needs for them in /lib."""
    libraries = {path.name: path for path in tree.rglob("*.so*")
                 if path.is_file() and path.resolve().is_relative_to(tree.resolve())}
    files = {f"/bin/{program}": tree / "usr/bin" / program for program in programs}
    waiting = list(files.values())
    while waiting:
        headers = output_of("readelf", "--dynamic", "--program-headers", waiting.pop())
        places = re.findall(r"program interpreter: (.*)\]", headers)
        places += [f"/lib/{name}" for name in re.findall(r"Shared library: \[(.*)\]", headers)]
        for place in set(places) - set(files):
            if (name := Path(place).name) not in libraries:
                raise GuestError(f"no package that {', '.join(programs)} depend on has {name}")
            files[place] = libraries[name]
            waiting.append(libraries[name])
    return files


def debian_programs(machine: Machine, *names: str) -> dict[str, Path]:
    """The files for some of PACKAGES' programs, by their paths in the guest."""
    suite, architecture = machine.facts["current"], machine.facts["debian"]

    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as tree:
            unpack_with_dependencies(suite, architecture, [PACKAGES[name] for name in names],
                                     Path(tree))
            for place, source in with_libraries(Path(tree), names).items():
                target = folder / place.lstrip("/")
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target)

    folder = cached(f"programs-{suite}-{architecture}-{'-'.join(names)}", fill)
    return {f"/{path.relative_to(folder)}": path for path in folder.rglob("*") if path.is_file()}
