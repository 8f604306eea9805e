"""Programs as a router has them: small code, a shared musl, and nothing but their segments."""
import fcntl
import functools
import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from guests.support import tool
from harness import ROOT, build_program, run
from symbol_support import sstrip


@dataclass(frozen=True)
class Firmware:
    loader: str
    flags: tuple  # for all code
    library: tuple  # more for the C library
    program: tuple  # and for programs


# OpenWrt's flags. Its musl is 32-bit code, since MIPS16 has no instruction for a system call.
MIPS = ("-mips32r2", "-mtune=24kc", "-mno-branch-likely", "-msoft-float")
MIPS16 = ("-mips16", "-minterlink-mips16")
FIRMWARES = {
    "mips": Firmware("/lib/ld-musl-mips-sf.so.1", MIPS, (), MIPS16),
    "armv5": Firmware("/lib/ld-musl-arm.so.1", ("-march=armv5te", "-mfloat-abi=soft"),
                      ("-mthumb",), ("-mthumb",)),
}

BUILD_MUSL = """
    tar -xf "$TARBALL" --strip-components=1 && rm -r src/complex
    ./configure --target="$($CC -dumpmachine)" --prefix="$PWD/prefix" \
        --syslibdir="$PWD/prefix/lib" --disable-static --disable-wrapper --enable-optimize=size
    make -s -j"$(nproc)" install
    for header in linux/types.h asm/unistd.h asm-generic/int-ll64.h; do
        path=$($CC -M -include $header -xc /dev/null | tr ' ' '\n' | grep -m1 "/$header$")
        cp -RL "$(dirname "$path")" prefix/include/
    done
"""


@functools.cache
def shared_musl(arch):
    """The folder with its include/ and lib/, which is built once and kept in the cache."""
    firmware, compiler = FIRMWARES[arch], tool(arch, "gcc")
    settings = {"CC": " ".join((str(compiler), *firmware.flags)), "AR": str(tool(arch, "ar")),
                "CFLAGS": " ".join((*firmware.library, "-g")),
                "TARBALL": run(ROOT / "vendor/fetch.sh", "musl", timeout=600).stdout.strip()}
    key = hashlib.sha256(repr((settings, BUILD_MUSL, run(compiler, "--version").stdout)).encode())
    cache = Path(run(ROOT / "scripts/cache-dir.sh").stdout.strip()) / "libraries"
    cache.mkdir(parents=True, exist_ok=True)
    built = cache / f"shared-musl-{arch}-{key.hexdigest()[:16]}"
    with open(f"{built}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists():
            with tempfile.TemporaryDirectory(dir=cache) as work:
                run("sh", "-euc", BUILD_MUSL, cwd=work, timeout=3600,
                    env={"PATH": os.environ["PATH"], **settings})
                Path(work, "prefix").rename(built)
    return built


def firmware_program(arch, source, *flags):
    """Unstripped, as a build tree has it. Later flags win, so `flags` may undo the usual ones."""
    firmware, compiler, musl = FIRMWARES[arch], tool(arch, "gcc"), shared_musl(arch)
    own_headers = run(compiler, "-print-file-name=include").stdout.strip()
    return build_program(source, "-Os", *firmware.flags, *firmware.program, "-nostdinc",
                         "-isystem", musl / "include", "-isystem", own_headers, f"-B{musl}/lib",
                         f"-L{musl}/lib", "-static-libgcc",
                         f"-Wl,-dynamic-linker,{firmware.loader}", *flags, compiler=compiler)


def firmware_files(arch, program, name):
    """The unstripped files that /bin/NAME needs, by their paths on the device."""
    return {f"/bin/{name}": program, FIRMWARES[arch].loader: shared_musl(arch) / "lib/libc.so"}


def install_stripped(files, root):
    """Lays files out below `root` after sstrip. Returns those, by their paths on the device."""
    return {place: sstrip(source, root / place.lstrip("/"), cuts_zeros=False)
            for place, source in files.items()}
