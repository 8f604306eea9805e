"""Boots kernels in QEMU and runs commands in them. docs/guests.md is the manual."""

from .common import GuestError
from .guest import Guest, Result
from .machine import Machine, architectures

__all__ = ["Guest", "GuestError", "Machine", "Result", "architectures"]
