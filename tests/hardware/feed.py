"""Guests with the test module, tests/module/aux_feed.c, as their trace unit."""
import hashlib
import re
import shutil
import struct

from tracing.event_support import make_sysfs
from guest_runner.common import cached
from guest_runner.debian import kernel, package_tree
from guests.support import boot, cross_program, setting
from harness import ROOT, need_program, run

SOURCE = ROOT / "tests" / "module" / "aux_feed.c"
UNITS = "bus/event_source/devices"
UNTIL_IT_EXITS = "while grep -qs 'State:.[RSD]' /proc/$!/status; do sleep 0.05; done"
NEWER_THAN_GCC_12 = "ASSUME|COUNTED_BY|MIN_FUNCTION_ALIGNMENT"


def runnable_tools(tools, suite, host, copy):
    """Kbuild's programs. Those that need a newer C library than is here get their suite's."""
    too_new = [path for path in tools.rglob("*.real-*")
               if "not found" in run("ldd", path, status=None).stdout]
    if not too_new:
        return tools
    library = package_tree(suite.removesuffix("-backports"), host, "libc6")
    loader = next(library.glob("**/lib/*-linux-gnu/ld-linux*"))
    shutil.copytree(tools, copy, symlinks=True)
    for path in too_new:
        (copy / path.relative_to(tools)).write_text(
            f'#!/bin/sh\nexec "{loader}" --library-path "{loader.parent}" "{path}" "$@"\n')
    return copy


def build_module(machine, source=SOURCE):
    """Builds against Debian's headers for the guest's kernel, unpacked in the cache."""
    release, debian = kernel(machine).release, machine.facts["debian"]
    suite, flavour = machine.kernel_source
    compiler = f"{setting(machine.arch, 'triple')}-"
    need_program(compiler + "gcc")

    def fill(folder):
        def tree(package, architecture=debian):
            return next(package_tree(suite, architecture, package).glob(f"usr/*/{package}"))

        host = run("dpkg", "--print-architecture").stdout.strip()
        build, common = folder / "build", folder / "common"
        shutil.copytree(tree(f"linux-headers-{release}"), build, symlinks=True)
        common.mkdir()
        shared = "common-rt" if flavour.startswith("rt-") else "common"
        for part in tree(f"linux-headers-{release.removesuffix(flavour)}{shared}").iterdir():
            (common / part.name).symlink_to(part)
        kbuild = (build / "scripts").readlink().parent.name
        tools = runnable_tools(tree(kbuild, host).resolve(), suite, host, folder / "tools")
        for place in (build, common):
            for name in ("scripts", "tools"):
                (place / name).unlink()
                (place / name).symlink_to(tools / name)
        # The kernel's Makefile finds its sources beside its own real path.
        top = (common / "Makefile").read_bytes()
        (common / "Makefile").unlink()
        (common / "Makefile").write_bytes(top)
        (build / "Makefile").write_text(f"KBUILD_OUTPUT={build}\ninclude {common}/Makefile\n")
        # The compiler here may be older than the one that the kernel was configured for.
        for name in ("generated/autoconf.h", "config/auto.conf"):
            settings = build / "include" / name
            settings.write_text(re.sub(rf".*CONFIG_CC_HAS_({NEWER_THAN_GCC_12}).*\n", "",
                                       settings.read_text()))
        shutil.copy(source, folder)
        (folder / "Kbuild").write_text(f"obj-m := {source.stem}.o\n")
        run("make", "-s", "-C", build, f"M={folder}", f"CROSS_COMPILE={compiler}",
            f"CC={compiler}gcc", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules", timeout=900,
            env={"PATH": "/usr/bin:/bin"})
        for part in (build, common, folder / "tools"):
            shutil.rmtree(part, ignore_errors=True)

    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:16]
    return cached(f"{source.stem}-{release}-{digest}", fill) / f"{source.stem}.ko"


def player(arch):
    return cross_program(arch, "hardware/player.c", "-static", "-no-pie")


def feeding_guest(arch, **options):
    guest = boot(arch, cpus=2, **options)
    guest.put({"/aux_feed.ko": build_module(guest.machine), "/bin/player": player(arch)})
    return guest


def become(guest, unit, files, folder, parameters=""):
    """Loads the module under a unit's name. With PERFLET_SYSFS=/fake, the unit has these files."""
    root = folder / "fake"
    shutil.rmtree(root, ignore_errors=True)
    make_sysfs(root, {unit: {"type": 0, **files}})
    guest.run("rm -rf /fake")
    guest.run(f"""rmmod aux_feed 2>/dev/null
        address=$(sed -n '/ perf_output_copy_aux$/{{s/ .*//p;q}}' /proc/kallsyms)
        insmod /aux_feed.ko name={unit} copy_aux=0x$address {parameters} &&
        cp /sys/{UNITS}/{unit}/type /fake/{UNITS}/{unit}/""",
              put={f"/{path.relative_to(folder)}": path for path in root.rglob("*")
                   if path.is_file()})


def playlist(turns):
    return b"".join(struct.pack("<I", len(turn)) + turn for turn in turns)


def trace_brood(guest, options=""):
    """A script that attaches to a process while it makes threads, and fails if one is missed."""
    guest.put({"/bin/brood": cross_program(guest.machine.arch, "hardware/brood.c", "-static")})
    return f"""rm -f go ready; brood go >ready &
        until [ -s ready ]; do sleep 0.05; done
        perflet record -e aux_feed// {options} -p $! -- sh -c "touch go; {UNTIL_IT_EXITS}" ||
            {{ kill $!; exit 1; }}
        wait $!"""
