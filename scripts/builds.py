"""The builds that the tests use. A build is the arguments of one `make`."""

import re
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

Build = Sequence[str]


def architectures() -> list[str]:
    return sorted(path.parent.name for path in ROOT.glob("arch/*/arch.mk"))


def full_architectures() -> list[str]:
    """Those that have a build with host mode, beside their device build."""
    return [arch for arch in architectures() if not re.search(
        rf"^{arch}\.device_only *:= *1", (ROOT / "arch" / arch / "arch.mk").read_text(), re.M)]


def command(build: Build, *options: str) -> list[str]:
    """The command waits while another process makes the same build."""
    lock = ROOT / "build" / "locks" / re.sub(r"\W+", "-", " ".join(["make", *build[:3]]))
    lock.parent.mkdir(parents=True, exist_ok=True)
    return ["flock", str(lock), "make", "-fMakefile", "-fscripts/cached-links.mk", *options, *build]


def with_features(arch: str, features: str) -> tuple[Build, Path]:
    """The build and its binary. Each set of features has its own place, so it is linked once."""
    build = [f"ARCH={arch}", "HOST_MODE=0", f"FEATURES={features}"]
    folder = f"build/{arch}-minimal"
    if features != "none":
        folder += "/" + "-".join(features.split())
        build += [f"BINARY={folder}/perflet", f"LINK_INPUTS={folder}/link-inputs"]
    return build, ROOT / folder / "perflet"
