"""Kernel frames from guests, against their /proc/kallsyms, and embedding on other machines."""
import bisect
import re
import struct
from pathlib import Path

import pytest

from guests.support import STEADY_CLOCK, boot, cross_program, glibc_files
from guest_runner.debian import kernel
from harness import PERFLET, need_program, perflet, run, symbols
from needs import need_bpf
from symbol_support import decode
from viewing.listings import annotate

# The first reads kallsyms and gets no build ids from its kernel. The second asks through eBPF.
MACHINES = [("x86_64", "oldest"), ("arm", "current")]

# The module that does the work is loaded while the recorder runs.
WORK = """
perflet record -a -e cpu-clock -F 199 --call-graph fp -- sh -ec '
    for module in /modules/*; do insmod $module; done
    echo 8M >/sys/block/zram0/disksize
    dd if=/bin/busybox of=/dev/zram0 bs=64k conv=fsync'
cp /proc/kallsyms /sys/kernel/notes .
"""


@pytest.fixture(scope="module", params=MACHINES, ids="-".join)
def guest(request):
    """A module has no names until the recorder has seen it come, which a loaded host delays."""
    with boot(request.param[0], kernel=request.param[1], qemu=STEADY_CLOCK) as running:
        yield running


class KernelRun:
    def __init__(self, guest, folder):
        modules = kernel(guest.machine).modules(["lzo_rle", "zram"]).values()
        files = guest.run(WORK, put={f"/modules/{i}.ko": data for i, data in enumerate(modules)},
                          get=["perflet.data", "kallsyms", "notes"]).files
        self.recording = folder / "perflet.data"
        self.recording.write_bytes(files["/out/perflet.data"])
        self.notes = files["/out/notes"]
        self.names = {}
        for line in files["/out/kallsyms"].decode().splitlines():
            address, _, name, *module = line.split()
            if name in ("$a", "$d", "$t"):  # arm marks where code and data start, within functions
                continue
            self.names.setdefault(int(address, 16), set()).add(
                (name, module[0] if module else "[kernel.kallsyms]"))
        self.starts = sorted(self.names)

    def frames(self, *options):
        """Each kernel frame, with the start of the symbol that kallsyms has for it."""
        samples, self.warnings = decode(*options, self.recording)
        for sample in samples:
            outer = [f for f in sample["stack"] if f.get("kernel") and not f.get("inlined")]
            for depth, frame in enumerate(outer):
                address = int(frame["address"], 16) - bool(depth)
                yield frame, self.starts[bisect.bisect_right(self.starts, address) - 1]

    def address_of(self, name):
        return next(at for at in self.starts if (name, "[kernel.kallsyms]") in self.names[at])


@pytest.fixture(scope="module")
def kernel_run(guest, tmp_path_factory):
    return KernelRun(guest, tmp_path_factory.mktemp("kernel"))


def test_kernel_frames_are_named_as_kallsyms_has_them(kernel_run):
    frames = list(kernel_run.frames())
    named = [(frame, start) for frame, start in frames if "symbol" in frame]
    # A module's initialization code is freed, with its symbols, once it has run.
    assert len(frames) >= 100 and len(named) >= 0.98 * len(frames)
    wrong = [frame for frame, start in named if not frame["symbol"].endswith("init")
             and (frame["symbol"], frame["module"]) not in kernel_run.names[start]]
    assert wrong == []
    assert {"[zram]", "[lzo_rle]"} & {frame["module"] for frame, _ in named}


def make_vmlinux(kernel_run, starts, notes):
    """A stand-in, linked elsewhere than the kernel ran. Its Nth function is all on line N."""
    text = kernel_run.address_of("_text")
    source = ['.file 1 "kernel.c"', ".text", ".globl _text, _stext", "_text:"]
    for line, start in enumerate(starts, 1):
        source += [f".org {start - text}", f".loc 1 {line}", "nop"]
    source += [f".org {starts[-1] - text + 2**16}"]
    source += ['.section .notes, "a", %note', '.incbin "notes"']
    Path("notes").write_bytes(notes)
    Path("kernel.s").write_text("\n".join(source) + "\n")
    run("gcc", "-nostdlib", "-static", "-Wl,--build-id=none,-Ttext=0xffffffff80200000,-e,_text",
        "kernel.s", "-o", "vmlinux")


@pytest.mark.only_with(guest=MACHINES[:1])  # the stand-in for vmlinux is made for x86_64
def test_vmlinux_gives_lines_wherever_the_kernel_was_loaded(guest, kernel_run):
    end = kernel_run.address_of("_etext")
    own = [(frame, start) for frame, start in kernel_run.frames()
           if frame["module"] == "[kernel.kallsyms]" and start < end]
    starts = sorted({start for _, start in own})
    make_vmlinux(kernel_run, starts, kernel_run.notes)
    lines = [(frame.get("line"), starts.index(start) + 1)
             for frame, start in kernel_run.frames("--vmlinux=vmlinux") if start in starts]
    assert len(lines) == len(own) > 0 and all(ours == known for ours, known in lines)

    name, start = next((frame["symbol"], start) for frame, start in own if "symbol" in frame)
    listed = annotate("--vmlinux=vmlinux", "-s", name, kernel_run.recording)["instructions"][0]
    assert (listed["text"], listed["line"]) == ("nop", starts.index(start) + 1)
    assert "give --vmlinux" in annotate("-s", name, kernel_run.recording)["notes"][0]

    perflet("export", "--format=bundle", "--vmlinux=vmlinux", "-o", "bundle", kernel_run.recording)
    assert decode("bundle")[0] == decode("--vmlinux=vmlinux", kernel_run.recording)[0]

    make_vmlinux(kernel_run, starts, struct.pack("<3I4s20s", 4, 20, 3, b"GNU", b"another build"))
    assert not any("line" in frame for frame, _ in kernel_run.frames("--vmlinux=vmlinux"))
    assert "not using vmlinux: its build id" in kernel_run.warnings


def test_embedded_recording_of_a_guest_decodes_without_a_sysroot(guest, tmp_path):
    arch = guest.machine.arch
    flags = ("-funwind-tables", "-g0", "-static-libgcc")
    files = {"/bin/app": cross_program(arch, "symbols/app.c", *flags, libc="glibc"),
             "/lib/libwork.so": cross_program(arch, "symbols/library.c", *flags, "-shared", "-fPIC",
                                              libc="glibc")}
    guest.run("perflet record --embed -e cpu-clock:u -F 299 -- app" + 6 * " /lib/libwork.so",
              put={**files, **glibc_files(arch)})
    samples, warnings = decode(guest.get("perflet.data", tmp_path / "perflet.data"))
    inside = [sample for sample in samples if symbols(sample)[0] == "library_work"]
    assert len(inside) >= 5 and warnings == ""
    for sample in inside:
        assert [f["symbol"] for f in sample["stack"] if "libc.so" not in f["module"]] == [
            "library_work", "library_entry", "compare", "outer", "main", "_start"]
        assert sample["stack_end"] == "complete"


def test_names_are_asked_of_the_kernel_where_ebpf_is_allowed():
    need_bpf()
    run(need_program("strace"), "-f", "-o", "calls", "-e", "bpf", PERFLET, "record", "-e",
        "cpu-clock", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000")
    assert re.search(r"BPF_PROG_TEST_RUN.* = 0", Path("calls").read_text())
    known = set(Path("/proc/kallsyms").read_text().split())
    names = {frame.get("symbol") for sample in decode()[0] for frame in sample["stack"]
             if frame.get("kernel")}
    assert "vfs_read" in names and names <= known
