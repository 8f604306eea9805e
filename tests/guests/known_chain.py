"""Records the program with known chains in a guest, and checks its stacks here."""
from dataclasses import dataclass

from guests.support import cross_program, glibc_files, make_sysroot, tool
from harness import build_program, need_program, script, symbols
from unwinding.cases import EXIDX
from unwinding.chains import KNOWN_CHAIN

MILLISECONDS = 120  # an emulator that a busy machine holds up gives no timer interrupts meanwhile


@dataclass(frozen=True)
class Variant:
    arch: str
    libc: str
    label: str = ""
    flags: tuple = ()
    compiler: str = ""  # another than the architecture's own

    @property
    def name(self):
        return "-".join(filter(None, (self.arch, self.libc, self.label)))

    def files(self):
        """All that a guest needs to run it as /bin/NAME."""
        if self.libc == "musl":
            return {f"/bin/{self.name}": cross_program(self.arch, KNOWN_CHAIN.source, *self.flags)}
        compiler = need_program(self.compiler) if self.compiler else tool(self.arch, "gcc")
        program = build_program(KNOWN_CHAIN.source, *self.flags, compiler=compiler)
        return {f"/bin/{self.name}": program, **glibc_files(self.arch, compiler)}


def record(guest, variant, folder, sampler="perf"):
    """Returns the arguments that make a host command read the result."""
    files = variant.files()
    # An emulator is slow enough for the CPU bound to take most of the samples.
    command = (f"perflet record --sampler {sampler} -e cpu-clock -F 999 -o chain.data "
               f"-- {variant.name} {MILLISECONDS}")
    result = guest.run(command, put=files, get=["chain.data"])
    (folder / "chain.data").write_bytes(result.files["/out/chain.data"])
    return "--sysroot", make_sysroot(folder / "sysroot", files), folder / "chain.data"


def check_chains(arguments):
    return KNOWN_CHAIN.check(script("--no-inline", *arguments))


SMALL_CHAIN = ("leaf", *["recurse"] * 4, "small_frame", "large_frame", "main")


def frame_pointer_program(arch):
    """On arm, the kernel follows only APCS frames."""
    flags = ("-marm", "-mapcs-frame", *EXIDX) if arch == "arm" else ()
    return cross_program(arch, "chains/frame_pointers.c", "-fno-omit-frame-pointer",
                         "-fasynchronous-unwind-tables", "-Wl,-z,now", *flags, libc="glibc")


def record_frame_pointers(guest, arch, folder):
    """Like record(), for that program."""
    files = {"/bin/frame_pointers": frame_pointer_program(arch), **glibc_files(arch)}
    command = f"perflet record -e cpu-clock -F 999 --call-graph fp -- frame_pointers {MILLISECONDS}"
    result = guest.run(command, put=files, get=["perflet.data"])
    (folder / "pointers.data").write_bytes(result.files["/out/perflet.data"])
    return "--sysroot", make_sysroot(folder / "pointers", files), folder / "pointers.data"


def check_leaf_callers(*arguments):
    """Of a recording of that program. A stack that stops short must say that it is cut."""
    samples = [sample for sample in script("--no-inline", *arguments)
               if sample["comm"] == "chain" and symbols(sample)[:1] == ["leaf"]]
    callers = set()
    for sample in samples:
        names = tuple(symbols(sample))
        truth = SMALL_CHAIN if names[1] == "recurse" else ("leaf", "large_frame", "main")
        marks = [frame.get("guessed") for frame in sample["stack"] if not frame.get("kernel")]
        sure = names[:marks.index(True)] if True in marks else names
        assert sure[:len(truth)] == truth[:len(sure)]
        assert "main" in sure or sample["stack_end"] != "complete" or sure != names
        callers.add(sure[1])
    assert callers == {"recurse", "large_frame"}
    return samples
