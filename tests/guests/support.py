"""Guests with perflet in them, and programs to run there. docs/guests.md has examples."""
import fcntl
import functools
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import ROOT, build_program, need_program, run

sys.path.append(str(ROOT / "scripts"))
import builds  # noqa: E402
from guest_runner import Guest, GuestError, Machine, architectures  # noqa: E402, F401
from guest_runner.archive import Link  # noqa: E402, F401

DEVICE_ARCHITECTURES = architectures()  # each has a guest and a device build
ARCHITECTURES = [arch for arch in DEVICE_ARCHITECTURES if arch in builds.full_architectures()]


def setting(arch, name):
    """A variable of arch/ARCH/arch.mk, or None."""
    text = (ROOT / "arch" / arch / "arch.mk").read_text()
    match = re.search(rf"^{arch}\.{name} *:= *(.*)$", text, re.M)
    return match and match[1]


def tool(arch, name):
    return need_program(f"{setting(arch, 'triple')}-{name}")


def make(arch, *arguments, then=None):
    """`then` is called before anyone else may build for `arch`."""
    tool(arch, "gcc")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    command = builds.command([f"ARCH={arch}", *arguments])
    with open(ROOT / "build" / f"{arch}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(*command, cwd=ROOT, env=environment, timeout=3600)
        return then and then()


@functools.cache
def device_build(arch):
    make(arch, "HOST_MODE=0")
    return ROOT / "build" / f"{arch}-device" / "perflet"


def minimal_build(arch, features, copy):
    """A copy of the device build with these features."""
    (_, *arguments), binary = builds.with_features(arch, features)

    def take_copy():
        shutil.copy(f"{binary}.debug", f"{copy}.debug")
        return Path(shutil.copy(binary, copy)).resolve()
    return make(arch, *arguments, then=take_copy)


def constants_of(arch, binary):
    """The messages and tables of a device build, which only its .debug holds as they are."""
    run(tool(arch, "objcopy"), "-O", "binary", "-j", ".constants", "-j", ".packed_constants*",
        f"{binary}.debug", "constants")
    return Path("constants").read_bytes()


@functools.cache
def full_build(arch):
    make(arch)
    return ROOT / "build" / arch / "perflet"


def cross_program(arch, source, *flags, libc="musl", name=None):
    """Compiles tests/programs/SOURCE: static with musl, or dynamic with glibc_files(arch)."""
    compiler = tool(arch, "gcc")
    if libc == "musl":
        device_build(arch)
        compiler = ROOT / "build" / "work" / f"{arch}-device" / "vendor/musl/bin/musl-gcc"
        flags = ("-Wl,--eh-frame-hdr", *flags)
    return build_program(source, *flags, compiler=compiler, name=name)


@functools.cache
def glibc_files(arch, compiler=None):
    """The loader and the libraries that a dynamic program needs, by their paths in the guest."""
    compiler = compiler or tool(arch, "gcc")
    plan = run(compiler, "-###", "-xc", "/dev/null").stderr
    loader = Path(re.search(r'-dynamic-linker"? "?([^ "]+)', plan)[1])
    folder = Path("/lib") / run(compiler, "-print-multiarch").stdout.strip()
    places = [loader, folder / "libc.so.6", folder / "libm.so.6"]
    return {str(place): Path(run(compiler, f"-print-file-name={place.name}").stdout.strip())
            for place in places}


def make_sysroot(folder, files):
    """Lays the files that were put into a guest out in a folder, for --sysroot."""
    for place, source in files.items():
        target = folder / place.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    return folder


# Time goes by instructions, 4 ns each, so a loaded host changes nothing in a guest.
STEADY_CLOCK = ["-icount", "shift=2"]


def steady_clock(arch):
    """A Malta board polls the real-time clock to time its CPU, which a slow CPU does sooner."""
    return ["-icount", "shift=4", "-rtc", "clock=vm"] if "mips" in arch else STEADY_CLOCK


def boot(arch, **options):
    """A guest whose /bin/perflet is the device build. The options are those of Machine."""
    machine = Machine(arch, **options)
    need_program(machine.facts["qemu"].split()[0])
    files = {"/bin/perflet": device_build(arch)}
    if not machine.resumable:
        return Guest(Machine(arch, **{**options, "initramfs": {**files, **machine.initramfs}}))
    guest = Guest(machine)
    guest.put(files)
    return guest


def shared_guest(*arches, **options):
    """`guest = shared_guest("arm", "x86")` gives a file's tests one guest of each to share."""
    @pytest.fixture(scope="module", params=arches)
    def fixture(request):
        with boot(request.param, **options) as guest:
            yield guest
    return fixture
