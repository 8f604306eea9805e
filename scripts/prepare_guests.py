"""Builds each kernel and busybox that a guest needs and the cache lacks."""

import sys

from guest_runner import GuestError, Machine, architectures, built, busybox
from guest_runner.machine import built_kernels


def main() -> None:
    for arch in architectures():
        for name in built_kernels(arch):
            machine = Machine(arch, kernel=name)
            busybox.program(machine)
            built.kernel(machine)


if __name__ == "__main__":
    try:
        main()
    except GuestError as error:
        sys.exit(f"prepare_guests: {error}")
