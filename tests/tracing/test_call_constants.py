"""The names in system calls, against the headers of each architecture."""
import re
from pathlib import Path

import pytest

from guests.support import tool
from harness import ROOT, run

ARCHITECTURES = sorted(path.parent.name for path in ROOT.glob("arch/*/arch.mk"))
KERNEL_HEADERS = """asm/errno.h asm/signal.h asm/socket.h asm/termios.h asm/ioctls.h
    linux/capability.h linux/close_range.h linux/eventpoll.h linux/fadvise.h linux/falloc.h
    linux/fcntl.h linux/fs.h linux/futex.h linux/in.h linux/in6.h linux/inotify.h linux/io_uring.h
    linux/ipc.h linux/membarrier.h linux/memfd.h linux/mman.h linux/net.h linux/netlink.h
    linux/pidfd.h linux/prctl.h linux/ptrace.h linux/random.h linux/resource.h linux/sched.h
    linux/seccomp.h linux/signalfd.h linux/sockios.h linux/stat.h linux/tcp.h linux/timerfd.h
    linux/wait.h linux/xattr.h""".split()
# The kernel leaves these names to the C library.
LIBRARY_HEADERS = """fcntl.h netinet/in.h netinet/tcp.h netinet/udp.h sched.h sys/eventfd.h
    sys/mount.h sys/socket.h sys/stat.h unistd.h""".split()
LIBRARY_NAMES = re.compile(
    r"(AF|SOCK|MSG|SHUT|SOL|EFD|SPLICE|MNT|UMOUNT)_.*|S_IF.*|[FRWX]_OK|O_ASYNC|SCHED_OTHER")
# Later than Linux 6.1, whose headers Debian 12 has. They are checked where the headers have them.
LATER = """AT_EXECVE_CHECK F_CREATED_QUERY F_DUPFD_QUERY F_SEAL_EXEC MADV_GUARD_INSTALL
    MADV_GUARD_REMOVE MAP_ABOVE4G MAP_DROPPABLE MFD_EXEC MFD_NOEXEC_SEAL O_EMPTYPATH PIDFD_THREAD
    PR_GET_MDWE PR_SET_MDWE RWF_ATOMIC RWF_DONTCACHE RWF_NOAPPEND SCHED_EXT STATX_DIO_READ_ALIGN
    STATX_MNT_ID_UNIQUE STATX_SUBVOL STATX_WRITE_ATOMIC""".split()
# In no header for programs, or in one for x86 alone.
ELSEWHERE = re.compile(r"ERESTART.+|ENOIOCTLCMD|SIGRT_\d+|ARCH_[GS]ET_[FG]S")


@pytest.fixture(scope="module")
def call_names(tmp_path_factory):
    program = tmp_path_factory.mktemp("call_names") / "call_names"
    calls = ROOT / "src/host/resolve/stages/calls"
    run("gcc", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/src", "-ffunction-sections",
        "-Wl,--gc-sections", "-o", program, ROOT / "tests/programs/call_names.c",
        *(path for path in calls.glob("*.c") if path.stem != "syscall_stage"),
        *ROOT.glob("arch/*/calls.c"), *ROOT.glob("arch/*/descriptor.c"),
        ROOT / "arch/arch.c", ROOT / "arch/call_abi.c",
        *(ROOT / f"src/base/{name}.c" for name in "common file heap map printer text".split()))
    return program


def compile_for(arch, headers, lines, *flags):
    Path("check.c").write_text("".join(f"#include <{name}>\n" for name in headers)
                               + "\n".join(lines) + "\n")
    return run(tool(arch, "gcc"), "-D_GNU_SOURCE", *flags, "check.c").stdout


def assertion(name, number):
    line = f'_Static_assert((unsigned)({name}) == {number}u, "{name}");'
    optional = name in LATER or re.fullmatch("F_[GS]ETLKW?64", name)
    return f"#ifdef {name}\n{line}\n#endif" if optional else line


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_each_constant_has_the_number_that_the_headers_give(call_names, arch):
    # armv5 is only a build of arm.
    described = "arm" if arch == "armv5" else arch
    ours = [line.split() for line in run(call_names, described).stdout.splitlines()]
    ours = [(name, number) for name, number in ours if not ELSEWHERE.fullmatch(name)]
    assert len(ours) > 800
    for headers, of_library in (KERNEL_HEADERS, False), (LIBRARY_HEADERS, True):
        compile_for(arch, headers, [assertion(name, number) for name, number in ours
                                    if bool(LIBRARY_NAMES.fullmatch(name)) == of_library],
                    "-fsyntax-only")

    # Where architectures differ most, no name is missing either.
    macros = compile_for(arch, KERNEL_HEADERS, [], "-E", "-dM")
    theirs = set(re.findall(r"^#define ((?:O_|MAP_|PROT_|SIG)[A-Z0-9_]+) (?:0|[1-9]\d?$)", macros,
                            re.M))
    others = {name for name in theirs if re.match("SIG(EV|_|IOT|UNUSED|SWI|RTMAX)", name)}
    assert len(theirs) > 60
    names = {name for name, _ in ours}
    assert theirs - others - names == theirs & {"MAP_TYPE", "MAP_UNINITIALIZED"}
    errors = set(re.findall(r"^#define (E[A-Z0-9]+) \d+$", compile_for(
        arch, ["asm/errno.h"], [], "-E", "-dM"), re.M))
    assert len(errors) > 120 and errors <= names


# The registers are as syscall(2) and clone(2) give them.
@pytest.mark.parametrize("architectures, call, expected", [
    ("arm mipsel", "pread64 3 16 5 9 2 1", "3, 0x10, 5, 4294967298"),
    ("mips", "pread64 3 16 5 9 1 2", "3, 0x10, 5, 4294967298"),
    ("mips", "fallocate 3 0 1 2 0 5", "3, 0, 4294967298, 5"),
    ("mips mipsel", "_llseek 3 1 2 16 0", "3, 4294967298, 0x10, SEEK_SET"),
    ("mips", "fadvise64 3 9 1 2 0 5", "3, 4294967298, 5, ..."),
    ("mipsel", "sync_file_range 3 9 2 1 5 0", "3, 4294967298, 5, ..."),
    ("mips mipsel", "pipe 16", ""),
    ("mips mipsel", "clone 0x280012 16 1 2 3",
     "CLONE_SETTLS|CLONE_CHILD_CLEARTID|SIGCHLD, 0x10, tls=0x2, child_tid=0x3"),
    ("mips mipsel", "setuid 0x1ffff", "131071"),
    ("x86", "pread64 3 16 5 2 1 9", "3, 0x10, 5, 4294967298"),
    ("x86_64 aarch64 riscv64", "pread64 3 16 5 2 1 9", "3, 0x10, 5, 2"),
    ("arm", "ftruncate64 3 9 2 1", "3, 4294967298"),
    ("arm x86 mips mipsel", "preadv 3 16 5 2 1 9", "3, 0x10, 5, 4294967298"),
    ("arm x86", "lseek 3 0xffffffff 1", "3, -1, SEEK_CUR"),
    ("x86_64 aarch64 riscv64", "lseek 3 0xffffffff 9", "3, 4294967295, 9"),
    ("x86_64", "clone 0x280011 16 1 2 3",
     "CLONE_SETTLS|CLONE_CHILD_CLEARTID|SIGCHLD, 0x10, child_tid=0x2, tls=0x3"),
    ("x86 arm aarch64 riscv64", "clone 0x280011 16 1 2 3",
     "CLONE_SETTLS|CLONE_CHILD_CLEARTID|SIGCHLD, 0x10, tls=0x2, child_tid=0x3"),
    ("x86", "mmap 16 1 2 3 4 5", "0x10"),
    ("x86", "socketcall 3 16", "SYS_CONNECT, 0x10"),
    ("x86 arm", "setuid 0x1ffff", "-1"),
    ("x86 arm", "setuid32 0x1ffff", "131071"),
    ("x86 arm", "clock_nanosleep_time64 1 0 16 0", "CLOCK_MONOTONIC, 0, 0x10, NULL"),
    ("aarch64", "mprotect 16 1 0x15", "0x10, 1, PROT_READ|PROT_EXEC|PROT_BTI"),
    ("x86_64 riscv64", "mprotect 16 1 0x15", "0x10, 1, PROT_READ|PROT_EXEC|0x10"),
    ("riscv64", "mmap 0 1 0 0x64 -1 0", "NULL, 1, PROT_NONE, MAP_ANONYMOUS|0x44, -1, 0"),
    ("aarch64", "fcntl 3 999 5", "3, 999, 0x5"),
    ("aarch64", "ioctl 3 0xffffffff80001234 0", "3, 0x80001234, NULL"),
    ("aarch64", "kill 0xffffffff 65", "-1, 65"),
    ("aarch64", "syscall_999 0 1 2 3 4 10", "0, 0x1, 0x2, 0x3, 0x4, 0xa"),
])
def test_registers_are_read_as_the_architecture_passes_them(call_names, architectures, call,
                                                            expected):
    for arch in architectures.split():
        assert run(call_names, arch, *call.split()).stdout == expected + "\n", arch
