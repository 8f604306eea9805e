"""Records the program with known chains in a guest, and checks its stacks here."""
import re
from dataclasses import dataclass

from guests.support import STEADY_CLOCK, boot, cross_program, glibc_files, make_sysroot, tool
from harness import build_program, need_program, run, script, symbols
from unwinding.cases import EXIDX
from unwinding.chains import KNOWN_CHAIN, KNOWN_CHAIN_WITHOUT_TAIL_CALLS
from unwinding.firmware import firmware_files, firmware_program, install_stripped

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


def record_files(guest, files, name, folder, sampler):
    # An emulator is slow enough for the CPU bound to take most of the samples.
    command = (f"perflet record --sampler {sampler} -e cpu-clock -F 999 -o chain.data "
               f"-- {name} {MILLISECONDS}")
    result = guest.run(command, put=files, get=["chain.data"])
    (folder / "chain.data").write_bytes(result.files["/out/chain.data"])
    return "--sysroot", make_sysroot(folder / "sysroot", files), folder / "chain.data"


def boot_for_stacks(arch):
    """ARMv5 gives no dump during a task switch, which takes long by the host's clock."""
    return boot(arch, **({"qemu": STEADY_CLOCK} if arch == "armv5" else {}))


def record(guest, variant, folder, sampler="perf"):
    """Returns the arguments that make a host command read the result."""
    return record_files(guest, variant.files(), variant.name, folder, sampler)


def check_firmware(guest, arch, folder, sampler, *flags):
    """Records the program with a shared musl, both after sstrip, and checks its stacks twice: with
    nothing but those files, and with the build tree's too. Returns the samples of the first."""
    built = firmware_program(arch, KNOWN_CHAIN.source, *flags)
    tree = firmware_files(arch, built, "app")
    arguments = record_files(guest, install_stripped(tree, folder / "stripped"), "app", folder,
                             sampler)
    known = KNOWN_CHAIN_WITHOUT_TAIL_CALLS if arch == "armv5" else KNOWN_CHAIN
    names = {hex(int(address, 16) & ~1): name for address, name
             in re.findall(r"(?m)^(\w+) [tT] (\S+)", run(tool(arch, "nm"), built).stdout)}
    samples = script("--no-inline", *arguments)
    for frame in (frame for each in samples for frame in each["stack"]):
        if frame.get("module") == "/bin/app" and "function" in frame:
            frame["symbol"] = names.get(frame["function"])
    named = known.check(script("--no-inline", "--debug-dir", make_sysroot(folder / "tree", tree),
                               *arguments))
    in_leaf = [each["stack"] for each in named if symbols(each)[:2] == ["leaf", "in_leaf"]]
    assert in_leaf and not any(frame.get("guessed") for stack in in_leaf for frame in stack[:8])
    return known.check(samples)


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
