"""A disk with Debian's 32-bit ARM builds of the programs that the workloads run."""

import hashlib
import shutil
import sys
from pathlib import Path

from common import ROOT, need, run

sys.path.append(str(ROOT / "scripts"))
from guest_runner.common import cached, output_of  # noqa: E402
from guest_runner.debian import APT  # noqa: E402

SUITE = "bookworm"
PACKAGES = ["clang", "coreutils", "dash", "g++", "gdb", "git", "mawk", "python3", "sqlite3",
            "xz-utils"]


def fill(folder: Path) -> None:
    archives, tree = folder / "archives", folder / "tree"
    (archives / "partial").mkdir(parents=True)
    output_of(APT, SUITE, "armhf", "apt-get", "-qq", "--download-only", "--no-install-recommends",
              "-o", f"Dir::Cache::Archives={archives}", "install", *PACKAGES)
    for archive in archives.glob("*.deb"):
        run("dpkg-deb", "-x", archive, tree)
    # The packages' own scripts would make these.
    (tree / "usr/bin/awk").symlink_to("mawk")
    run(sys.executable, "-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash",
        tree / "usr/lib/python3.11", tree / "usr/share/gdb/python")
    for name in "dev", "proc", "sys", "tmp":
        (tree / name).mkdir(exist_ok=True)
    run(need("mke2fs"), "-q", "-t", "ext4", "-O", "^has_journal", "-d", tree, folder / "disk", "1G")
    shutil.rmtree(archives)
    shutil.rmtree(tree)


def disk() -> Path:
    """The image is in the guests' cache, so a guest must mount it read-only."""
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:16]
    return cached(f"system-{SUITE}-armhf-{recipe}", fill) / "disk"
