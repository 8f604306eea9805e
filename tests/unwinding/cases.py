"""The ways in which the programs with known chains are built and run on this machine."""
import bisect
import os
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional

from guests.support import cross_program
from harness import LARGE_RINGS, PROGRAMS, ROOT, build_program, need_program, perflet, run, script
from unwinding.chains import (ASSEMBLY, DEEP, FAMILY, GOROUTINES, KNOWN_CHAIN, MOMENTS, OBJECTS,
                              RARE_RULES, TRAITS, Program)

SAMPLING = ("-e", "cpu-clock", "-F", "2999", *LARGE_RINGS)
MILLISECONDS = 20
EXIDX = ("-g0", "-funwind-tables", "-static-libgcc")
NO_TABLES = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


@dataclass(frozen=True)
class Case:
    program: Program = KNOWN_CHAIN
    flags: tuple = ()
    compiler: str = "gcc"
    edit: Optional[Callable] = None  # changes a copy of the built file, which must be no PIE
    guesses: bool = False  # some code has no unwind tables

    def build(self):
        for flag in self.flags:
            if flag.startswith("-fuse-ld="):
                need_program(flag.replace("-fuse-ld=", "ld."))
        if self.compiler == "musl":
            return cross_program("x86_64", self.program.source, *self.flags)
        need_program(self.compiler)
        if self.compiler in ("rustc", "go"):
            return build_other(self.compiler, PROGRAMS / self.program.source, self.flags)
        return build_program(self.program.source, *self.flags, compiler=self.compiler)

    def command(self, folder):
        binary = self.build()
        if self.edit:
            binary = Path(shutil.copy(binary, folder))
            self.edit(binary)
        library = [build_program("chains/library.c", "-shared", "-fPIC")]
        # Go's scheduler would take over a busy goroutine's thread, and so bear the phase's name.
        prefix = ["env", "GODEBUG=asyncpreemptoff=1"] if self.compiler == "go" else []
        return [*prefix, binary, MILLISECONDS,
                *(library if self.program in (FAMILY, MOMENTS) else [])]

    def record(self, folder, *options):
        perflet("record", *SAMPLING, *options, "-o", folder / "case.data", "--",
                *self.command(folder))
        return folder / "case.data"

    def samples(self, *arguments):
        return self.with_names(script("--no-inline", *arguments))

    def with_names(self, samples):
        """An edited file has lost its symbols, so nm gives them from the file as it was built."""
        if not self.edit:
            return samples
        lines = map(str.split, run("nm", "-nS", self.build()).stdout.splitlines())
        table = [(int(line[0], 16), int(line[1], 16), line[3]) for line in lines if len(line) == 4]
        for sample in samples:
            for depth, frame in enumerate(sample["stack"]):
                address = int(frame["address"], 16) - (depth > 0)
                start, size, name = table[bisect.bisect(table, (address + 1,)) - 1]
                if start <= address < start + size:
                    frame["symbol"] = name
        return samples


def build_other(compiler, source, flags):
    folder = ROOT / "build" / "programs" / "-".join((compiler, *flags)).replace("=", "")
    output = folder / source.stem
    if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"partial{os.getpid()}"
        run(compiler, "build" if compiler == "go" else "-O", *flags, "-o", partial, source,
            cwd=folder, env={**os.environ, "CGO_ENABLED": "0"}, timeout=600)
        partial.rename(output)
    return output


def same_with_plain_libunwind(*arguments):
    """Checks the cached rules and the reuse of outer frames against libunwind alone."""
    def stacks(**environment):
        return perflet("script", "--no-inline", "--json", *arguments,
                       env={**os.environ, **environment}).stdout.splitlines()
    cached, plain = stacks(), stacks(PERFLET_PLAIN_UNWIND="1")
    assert len(cached) == len(plain) > 100
    for ours, theirs in zip(cached, plain):
        assert ours == theirs


def strip(path):
    run("strip", path)


def drop_section_headers(path):
    strip(path)
    image = bytearray(path.read_bytes())
    struct.pack_into("<Q", image, 0x28, 0)  # e_shoff
    struct.pack_into("<HH", image, 0x3c, 0, 0)  # e_shnum, e_shstrndx
    path.write_bytes(image)


def drop_search_table(path):
    """Leaves .eh_frame_hdr as ld does when it cannot sort the entries."""
    headers = run("readelf", "-lW", path).stdout
    offset = int(headers.split("GNU_EH_FRAME")[1].split()[0], 16)
    image = bytearray(path.read_bytes())
    image[offset + 2:offset + 4] = b"\xff\xff"  # DW_EH_PE_omit, for the count and the table
    path.write_bytes(image)


def drop_table_and_headers(path):
    drop_search_table(path)
    drop_section_headers(path)


def drop_all_tables(path):
    run("strip", "-R", ".eh_frame", "-R", ".eh_frame_hdr", path)


def drop_debug_frame(path):
    run("strip", "--strip-debug", path)


LAYOUTS = {
    f"{linker}-{kind.strip('-')}": Case(flags=(f"-fuse-ld={linker}", kind))
    for linker in ("bfd", "gold", "lld", "mold")
    for kind in ("-pie", "-no-pie", "-static", "-static-pie")
    if (linker, kind) != ("gold", "-static-pie")  # gold cannot link one
} | {
    "shared-file-offset": Case(flags=("-fuse-ld=lld", "-Wl,-z,noseparate-code")),
    "read-only-first": Case(flags=("-fuse-ld=gold", "-Wl,--rosegment")),
    "one-segment": Case(flags=("-Wl,-z,noseparate-code",)),
    "64k-bfd": Case(flags=("-Wl,-z,max-page-size=65536",)),
    "64k-lld": Case(flags=("-fuse-ld=lld", "-Wl,-z,max-page-size=65536")),
    "no-eh-frame-hdr": Case(flags=("-Wl,--no-eh-frame-hdr",)),
    "no-search-table": Case(flags=("-no-pie",), edit=drop_search_table),
    "debug-frame": Case(flags=("-fno-asynchronous-unwind-tables",)),
    "debug-frame-clang": Case(flags=("-fno-asynchronous-unwind-tables", "-gz"), compiler="clang"),
    "debug-frame-mixed": Case(flags=("-fno-asynchronous-unwind-tables", "-static")),
    "no-section-headers": Case(flags=("-no-pie",), edit=drop_section_headers),
    "no-headers-no-table": Case(flags=("-no-pie",), edit=drop_table_and_headers),
    "lto": Case(flags=("-flto",)),
    "lto-clang": Case(flags=("-flto", "-fuse-ld=lld"), compiler="clang"),
}

LANGUAGES = {
    "gcc-O0": Case(flags=("-O0",)),
    "clang": Case(compiler="clang"),
    "g++": Case(OBJECTS, compiler="g++"),
    "clang++": Case(OBJECTS, compiler="clang++"),
    "rust": Case(TRAITS, compiler="rustc"),
    "go": Case(GOROUTINES, compiler="go"),
    "go-without-dwarf": Case(GOROUTINES, ("-ldflags=-w",), "go", guesses=True),
    "go-stripped": Case(GOROUTINES, ("-ldflags=-s -w",), "go", guesses=True),
    "assembly": Case(ASSEMBLY, guesses=True),
    "assembly-stripped": Case(ASSEMBLY, ("-no-pie",), edit=strip, guesses=True),
    "musl": Case(compiler="musl"),
    "musl-without-tables": Case(compiler="musl", edit=drop_debug_frame, guesses=True),
    "musl-no-tables-at-all": Case(flags=NO_TABLES, compiler="musl", edit=strip, guesses=True),
    "no-tables": Case(flags=NO_TABLES, guesses=True),
    "no-tables-clang": Case(flags=NO_TABLES, compiler="clang", guesses=True),
    "no-tables-frame-pointers": Case(flags=(*NO_TABLES, "-fno-omit-frame-pointer"), guesses=True),
    "no-tables-static": Case(flags=("-static",), edit=drop_all_tables, guesses=True),
}

SITUATIONS = {
    "family": Case(FAMILY),
    "rare-rules": Case(RARE_RULES),
    "rare-rules-debug-frame": Case(RARE_RULES, ("-fno-asynchronous-unwind-tables", "-gz")),
    "moments": Case(MOMENTS, ("-fno-builtin",)),
    "moments-lld": Case(MOMENTS, ("-fno-builtin", "-fuse-ld=lld")),
    "moments-mold": Case(MOMENTS, ("-fno-builtin", "-fuse-ld=mold")),
}

CASES = LAYOUTS | LANGUAGES | SITUATIONS
DEEP_CASE = Case(DEEP, ("-fno-stack-clash-protection",))
