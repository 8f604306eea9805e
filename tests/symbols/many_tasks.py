"""Writes perf.data files with any number of processes, threads and mappings."""
import struct
from pathlib import Path

from interop.made_perf_data import ROUND, SAMPLE, attr, record, write_file
from viewing.made_up import make_module, padded, words

MMAP, COMM, EXIT, FORK = 1, 3, 4, 7
PAGE = 4096


class Tasks:
    """Collects records. Each mapping is the page of code of a library with one function."""

    def __init__(self, *functions):
        self.records, self.libraries = [], {}
        for name in functions:
            path = Path(f"lib{name}.so").absolute()
            self.libraries[name] = bytes(path), make_module(path, [name])[name]

    def add(self, kind, pid, tid, body):
        self.records.append(record(kind, body + struct.pack("<II", pid, tid)
                                   + words(self.tick(), 0), misc=2))

    def tick(self):
        if len(self.records) % 1000 == 0:
            self.records.append(record(ROUND))
        return len(self.records) * 1000

    def map(self, pid, page, function, pages=1):
        """Without a function, it maps data."""
        path, offset = self.libraries.get(function, (b"//anon", 0))
        body = struct.pack("<II", pid, pid) + words(page * PAGE, pages * PAGE, offset & -PAGE)
        self.add(MMAP, pid, pid, body + padded(path))
        if not function:
            self.records[-1] = record(MMAP, self.records[-1][8:], misc=0x2002)

    def task(self, kind, pid, parent, tid=None):
        tid = tid or pid
        self.add(kind, pid, tid, struct.pack("<IIIIQ", pid, parent, tid, parent, self.tick()))

    def sample(self, pid, page, tid=None):
        address = page * PAGE + next(iter(self.libraries.values()))[1] % PAGE
        body = struct.pack("<QIIQQQ", address, pid, tid or pid, self.tick(), 0, 1000)
        self.records.append(record(SAMPLE, body, misc=2))

    def write(self, path="perflet.data"):
        return write_file(path, attr(), self.records)
