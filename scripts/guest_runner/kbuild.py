"""Drives the build system that Linux and busybox have in common."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from .common import GuestError, output_of


@functools.cache
def compiler_version(triple: str) -> str:
    return output_of(f"{triple}-gcc", "--version").splitlines()[0]


def make(tree: Path, *arguments: str) -> None:
    # Under `make test`, the environment holds perflet's own variables and job server.
    output_of("env", "-i", f"PATH={os.environ['PATH']}", "make", "-s",
              f"-j{len(os.sched_getaffinity(0))}", *arguments, cwd=tree)


def config_lines(options: Sequence[str]) -> list[str]:
    """An option is NAME or NAME=VALUE."""
    return [f"CONFIG_{option}" + "=y" * ("=" not in option) for option in options]


def check_config(tree: Path, options: Sequence[str]) -> None:
    """Kconfig drops an option whose dependencies are off, without a word."""
    taken = (tree / ".config").read_text().splitlines()
    if dropped := sorted(set(config_lines(options)) - set(taken)):
        raise GuestError(f"the configuration in {tree.parent.name} does not take "
                         f"{' '.join(dropped)}: add the options that this depends on")
