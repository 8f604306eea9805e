"""Records the program with known chains in a guest, and checks its stacks here."""
from dataclasses import dataclass

from guests.support import cross_program, glibc_files, make_sysroot, tool
from harness import build_program, need_program, script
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


def record(guest, variant, folder):
    """Returns the arguments that make a host command read the result."""
    files = variant.files()
    # An emulator is slow enough for the CPU bound to take most of the samples.
    command = f"perflet record -e cpu-clock -F 999 -o chain.data -- {variant.name} {MILLISECONDS}"
    result = guest.run(command, put=files, get=["chain.data"])
    (folder / "chain.data").write_bytes(result.files["/out/chain.data"])
    return "--sysroot", make_sysroot(folder / "sysroot", files), folder / "chain.data"


def check_chains(arguments):
    return KNOWN_CHAIN.check(script("--no-inline", *arguments))
