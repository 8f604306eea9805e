"""The repair of calls on each architecture, and where Yama makes the tracer stay attached."""
import signal

import pytest

from guests.support import ARCHITECTURES, boot, cross_program, setting, shared_guest
from harness import script
from ptrace.unnoticed import assert_no_difference

guest = shared_guest(*ARCHITECTURES, "mipsel")

RECORD = "perflet record --sampler ptrace -o /tmp/perflet.data"
PREPARE = ("ip link set lo up; mkdir -p /dev/pts; mount -t devpts none /dev/pts; "
           "chmod 666 /dev/ptmx /dev/zero /dev/urandom; rm -f /tmp/perflet.data")

NOISE = "--noise 10000"

# One of each way in which a call is repaired.
CHECKS = ["epoll_wait", "epoll_pwait", "semtimedop", "recv_timeout", "write_pipe", "sendmsg",
          "recv_all", "getrandom", "cut_by_timeout", "signals_epoll", "signals_masked"]
# These need a kernel that tells a call's end from the return of a handler.
WITH_HANDLERS = ["signals_read", "signals_write"]
# These have arguments on the stack there, or socket types with other numbers.
ON_MIPS = ["splice", "copy_file_range", "sendmmsg", "recvmmsg", "signals_sigtimedwait"]


def as_user(guest, scope, command, **options):
    return guest.run(f"{PREPARE}; echo {scope} >/proc/sys/kernel/yama/ptrace_scope; "
                     f"su user -c '{command}'", check=False, **options)


def check_calls(guest, tmp_path, arch, scope, noise):
    is_certain = guest.machine.arch in ("x86", "x86_64", "arm", "mipsel")
    checks = CHECKS + WITH_HANDLERS * is_certain + ON_MIPS * ("mips" in arch)
    result = as_user(guest, scope, f"{RECORD} -F 499 -- calls {noise} 30 {' '.join(checks)}",
                     put={"/bin/calls": cross_program(arch, "unnoticed_calls.c")})
    assert_no_difference(result.stdout, checks, result.stderr)
    recording = guest.get("/tmp/perflet.data", tmp_path / "perflet.data")
    assert any(sample["comm"] == "calls" for sample in script(recording))


@pytest.mark.only_with(guest=["arm", "aarch64", "riscv64", "mipsel"])
def test_no_call_fails_or_returns_short(guest, tmp_path):
    check_calls(guest, tmp_path, guest.machine.arch, scope=0, noise="")


@pytest.mark.only_with(guest=["arm", "aarch64", "riscv64", "mipsel"])
def test_ignored_signals_cut_no_call_and_timeouts_end(guest, tmp_path):
    check_calls(guest, tmp_path, guest.machine.arch, scope=1, noise=NOISE)


@pytest.mark.only_with(guest=["mipsel"])
def test_nor_those_that_glibc_makes_through_the_indirect_call(guest):
    checks = ["sigtimedwait", "sendmmsg", "getrandom", "write_pipe", "epoll_wait"]
    program = cross_program("mipsel", "unnoticed_calls.c", "-static", libc="glibc")
    result = as_user(guest, 1, f"{RECORD} -F 499 -- calls {NOISE} 30 {' '.join(checks)}",
                     put={"/bin/calls": program})
    assert_no_difference(result.stdout, checks, result.stderr)


@pytest.mark.only_with(guest=["mipsel"])
def test_nor_a_write_like_one_that_a_handler_has_cut_before(guest):
    """That handler's frame still lies below the stack, with the same arguments and count."""
    result = as_user(guest, 1, f"{RECORD} -F 499 -- calls --noise 1000 500 signals_write",
                     put={"/bin/calls": cross_program("mipsel", "unnoticed_calls.c")})
    assert_no_difference(result.stdout, ["signals_write"], result.stderr)


@pytest.mark.parametrize("arch, kernel", [("mips", "without-perf"), ("armv5", "current")])
def test_nor_those_on_a_router(arch, kernel):
    checks = ["epoll_wait", "epoll_pwait", "sigtimedwait", "recv_timeout", "write_pipe", "sendmsg",
              "recvmsg_all", "signals_epoll", "signals_masked", "signals_sigtimedwait",
              *WITH_HANDLERS]
    with boot(arch, kernel=kernel) as router:
        result = router.run(f"{RECORD} -F 499 -- calls {NOISE} 30 {' '.join(checks)}", check=False,
                            put={"/bin/calls": cross_program(arch, "unnoticed_calls.c")})
    assert_no_difference(result.stdout, checks, result.stderr)


@pytest.mark.only_with(guest=["aarch64"])
def test_nor_those_of_a_32_bit_program(guest, tmp_path):
    check_calls(guest, tmp_path, setting(guest.machine.arch, "partner"), scope=1, noise=NOISE)


def test_first_argument_is_found_on_a_recent_aarch64_kernel(tmp_path):
    """It overwrites its copy of that argument when a tracer sets the call's number."""
    with boot("aarch64", kernel="newest") as recent:
        check_calls(recent, tmp_path, "aarch64", scope=1, noise=NOISE)


def test_privileged_programs_keep_their_privilege_while_attached(guest):
    program = cross_program(guest.machine.arch, "privileged.c")
    guest.run("chmod u+s /bin/as_user; chmod g+s /bin/as_group; plain --grant /bin/as_capable",
              put={f"/bin/{name}": program
                   for name in ["plain", "as_user", "as_group", "as_capable"]})
    commands = 'cd /; export GREETING=hi; plain 1; as_user \\"2 3\\"; bin/as_group 4; as_capable 5'
    result = as_user(guest, 1, f'{RECORD} -- sh -c "{commands}"')
    assert result.stdout.splitlines() == [
        "user=0 group=0 raw=0 hi [plain] [1]",
        "user=1 group=0 raw=1 hi [as_user] [2 3]",
        "user=0 group=1 raw=0 hi [bin/as_group] [4]",
        "user=0 group=0 raw=1 hi [as_capable] [5]",
    ], result.stderr


@pytest.mark.only_with(guest=["x86_64"])
def test_process_1_of_a_container_dies_of_its_fault_while_attached(guest):
    result = as_user(guest, 1, f"{RECORD} -- odd_targets fault",
                     put={"/bin/odd_targets": cross_program("x86_64", "odd_targets.c")})
    assert result.stdout == f"{signal.SIGSEGV:d}\n", result.stderr
