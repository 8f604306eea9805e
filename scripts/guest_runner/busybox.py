"""A guest's busybox: Debian's, or where Debian has none, one that is built from Debian's source."""

import re
import shutil
import tempfile
from pathlib import Path

from . import debian, kbuild
from .common import ROOT, cached, key_of, output_of
from .machine import Machine

SOFT_FLOAT = Path(__file__).with_name("soft_float.c")

# Like a router's. As there, base64, od, stat and timeout cannot be taken for granted, but tests use
# them.
OPTIONS = """
    STATIC LFS LONG_OPTS SHOW_USAGE BUSYBOX FEATURE_INSTALLER INSTALL_NO_USR FEATURE_SUID
    FLOAT_DURATION FEATURE_HUMAN_READABLE
    SH_IS_ASH ASH ASH_INTERNAL_GLOB ASH_BASH_COMPAT ASH_JOB_CONTROL ASH_ALIAS ASH_ECHO ASH_PRINTF
    ASH_TEST ASH_GETOPTS ASH_CMDCMD FEATURE_SH_MATH FEATURE_SH_MATH_64 FEATURE_SH_READ_FRAC
    FEATURE_FANCY_ECHO TEST TEST1 FEATURE_TEST_64 ECHO PRINTF TRUE FALSE YES EXPR SEQ ENV
    SLEEP FEATURE_FANCY_SLEEP USLEEP TIMEOUT TIME DATE NOHUP SETSID NICE RENICE TASKSET
    CAT CP MV RM LN MKDIR RMDIR MKFIFO MKNOD MKTEMP TOUCH CHMOD CHOWN TRUNCATE SYNC DF DU PWD
    LS FEATURE_LS_SORTFILES FEATURE_LS_TIMESTAMPS FEATURE_LS_USERNAME FEATURE_LS_FOLLOWLINKS
    FEATURE_LS_RECURSIVE STAT FEATURE_STAT_FORMAT READLINK FEATURE_READLINK_FOLLOW REALPATH
    BASENAME DIRNAME WHICH FIND FEATURE_FIND_TYPE FEATURE_FIND_EXEC FEATURE_FIND_MAXDEPTH
    XARGS FEATURE_XARGS_SUPPORT_ZERO_TERM
    DD FEATURE_DD_IBS_OBS OD HEXDUMP BASE64 MD5SUM SHA256SUM FEATURE_MD5_SHA1_SUM_CHECK CMP
    HEAD FEATURE_FANCY_HEAD TAIL FEATURE_FANCY_TAIL CUT SORT FEATURE_SORT_BIG UNIQ WC TEE
    TR FEATURE_TR_CLASSES GREP EGREP FEATURE_GREP_CONTEXT SED AWK
    CPIO TAR FEATURE_TAR_CREATE FEATURE_TAR_GNU_EXTENSIONS GZIP GUNZIP ZCAT
    KILL KILLALL PIDOF PS FEATURE_PS_WIDE FREE UPTIME ID UNAME SU STTY DMESG FEATURE_DMESG_PRETTY
    BB_SYSCTL MOUNT FEATURE_MOUNT_FLAGS UMOUNT MKE2FS CHROOT PIVOT_ROOT SWITCH_ROOT
    INIT FEATURE_USE_INITTAB HALT POWEROFF REBOOT
""".split()


def source(suite: str) -> Path:
    def download(folder: Path) -> None:
        output_of(debian.APT, suite, "source", "apt-get", "-qq", "source", "--download-only",
                  "busybox", cwd=folder)

    return next(cached(f"busybox-{suite}-source", download).glob("busybox_*.orig.tar.*"))


def configure(tree: Path) -> None:
    """busybox's Kconfig cannot start from a list, so this edits a configuration with nothing."""
    kbuild.make(tree, "allnoconfig")
    lines = [line for line in (tree / ".config").read_text().splitlines()
             if not (name := re.search(r"CONFIG_(\w+)", line)) or name[1] not in OPTIONS]
    (tree / ".config").write_text("\n".join([*lines, *kbuild.config_lines(OPTIONS), ""]))
    output_of("sh", "-c", "yes '' | env -i PATH=\"$PATH\" make oldconfig", cwd=tree)
    kbuild.check_config(tree, OPTIONS)


def build(machine: Machine, archive: Path, folder: Path) -> None:
    """With the musl of the device build, whose compiler uses no floating-point instruction."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        tree = Path(name)
        output_of("tar", "-xf", archive, "--strip-components=1", cwd=tree)
        output_of("env", "-u", "MAKEFLAGS", "make", f"ARCH={machine.arch}", "HOST_MODE=0",
                  f"WORK={tree}/libc", "libraries", cwd=ROOT)
        compiler = tree / "libc/vendor/musl/bin/musl-gcc"
        output_of(compiler, "-O2", "-c", SOFT_FLOAT, cwd=tree)
        configure(tree)
        kbuild.make(tree, f"CROSS_COMPILE={machine.facts['triple']}-", f"CC={compiler}",
                    f"CFLAGS_busybox={tree}/soft_float.o", "busybox")
        shutil.copy(tree / "busybox", folder)


def program(machine: Machine) -> Path:
    facts = machine.facts
    if "debian" in facts:
        return debian.busybox(machine)
    archive = source(facts["current"])
    key = key_of((archive.name, OPTIONS, SOFT_FLOAT.read_text(),
                  kbuild.compiler_version(facts["triple"])))
    return cached(f"built/{machine.arch}-busybox-{key}",
                  lambda folder: build(machine, archive, folder)) / "busybox"
