"""The error type, and a cache that any number of processes may fill at once."""

import fcntl
import functools
import hashlib
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class GuestError(Exception):
    pass


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    try:
        result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    except FileNotFoundError:
        raise GuestError(f"{command[0]} is missing: run scripts/setup.sh guests") from None
    if result.returncode != 0:
        raise GuestError(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


@functools.cache
def cache_folder() -> Path:
    return Path(output_of(ROOT / "scripts" / "cache-dir.sh").strip()) / "guests"


def key_of(inputs: object) -> str:
    """For the name of what is made from `inputs`."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder `name`. One process fills it, and it appears whole or not at all."""
    folder = cache_folder() / name
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            work = Path(f"{folder}.work")
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir()
            fill(work)
            work.rename(folder)
    return folder
