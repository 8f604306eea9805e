"""The builds for MIPS and ARMv5 on real kernels. Those that are big-endian differ most.

test_stacks.py has their stacks, test_probes_guest.py their probes, and tests/ptrace their calls.
"""
import json
import re
import struct
import sys
from pathlib import Path

import pytest

from guests.support import boot, cross_program, make_sysroot, minimal_build, shared_guest
from harness import ROOT, info, perflet, script, symbols

sys.path.append(str(ROOT / "tests" / "format"))
from second_reader import build_sample, read, samples_of  # noqa: E402

guest = shared_guest("mips", "mipsel", "armv5")

SECRET = "correct-horse-battery-staple-7431"
WRITE = {"mips": 4004, "mipsel": 4004, "armv5": 4}  # from the kernel's asm/unistd.h


@pytest.fixture(autouse=True)
def emptied(request):
    if "guest" in request.fixturenames:
        request.getfixturevalue("guest").run("rm -rf /out/*")


def install(guest, *names):
    """Gives the options with which the host finds these programs."""
    files = {f"/bin/{name}": cross_program(guest.machine.arch, f"{name}.c") for name in names}
    guest.put(files)
    return ["--sysroot", make_sysroot(Path("root"), files)]


def record(guest, line):
    """Runs a line that writes perflet.data. The device's own `info` must agree with the host's."""
    result = guest.run(f"({line}) >&2 && perflet info --json", get=["perflet.data"])
    Path("perflet.data").write_bytes(result.files["/out/perflet.data"])
    assert json.loads(result.stdout) == info("--strict")
    return Path("perflet.data").read_bytes()


def in_inner(samples):
    """Those in the kernel are left out, since ARMv5 gives no dump during a task switch."""
    chosen = [sample for sample in samples if sample["stack"][0].get("symbol") == "inner"]
    assert len(chosen) >= 5
    return chosen


def test_recording_states_its_architecture_and_byte_order(guest):
    record(guest, "perflet record -- true")
    assert (info()["arch"], info()["byte_order"]) == {
        "mips": ("mips", "big"), "mipsel": ("mipsel", "little"), "armv5": ("arm", "little")}[
            guest.machine.arch]


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_dumps_keep_the_targets_bytes_and_only_if_asked(guest, sampler):
    sysroot = install(guest, "recording_target")
    line = (f"perflet record --sampler {sampler} -F 199 %s -- "
            f"recording_target say={SECRET} spin=100")
    for options, has_secret in ("--stack-data", True), ("", False):
        dumps = [sample["dump"] for sample in samples_of(record(guest, line % options))]
        assert any(SECRET.encode() in dump for dump in dumps) == has_secret
        assert not has_secret or not any(SECRET[4:8].encode()[::-1] in dump for dump in dumps)
        assert {tuple(symbols(sample)[:3]) for sample in in_inner(script(*sysroot))} == {
            ("inner", "outer", "main")}


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
@pytest.mark.parametrize("flags", [("-O2",), ("-O0",), ("-O0", "-g0")], ids=" ".join)
def test_threads_that_sleep_in_system_calls_have_their_callers(guest, sampler, flags):
    """On MIPS the C library pushes arguments behind its table's back, and the kernel does not save
    the frame pointer."""
    files = {"/bin/slow": cross_program(guest.machine.arch, "boot_slow.c", *flags)}
    guest.put(files)
    record(guest, f"perflet record --sampler {sampler} --off-cpu -- slow sleep 300")
    longest = max(script("--sysroot", make_sysroot(Path("root"), files), kind="off_cpu"),
                  key=lambda sleep: sleep["duration"])
    names = symbols(longest)
    assert names[-5:-3] == ["await_modem", "main"] and "nanosleep" in names[-6], names
    assert longest["stack_end"] == "complete"


@pytest.mark.only_with(guest=["mips"])
def test_host_decodes_what_the_formats_description_says(guest):
    """Both coders, with registers, chains and raw data, against the second reader."""
    install(guest, "recording_target")
    for options in "--stack-data", "":
        data = record(guest, f"perflet record {options} -e cpu-clock/freq=199/,sched:sched_switch "
                             "-- sh -c 'recording_target spin=50; sleep 0.01; sleep 0.01'")
        wanted = [build_sample(item) for item in read(data) if isinstance(item, dict)]
        perflet("export", "-o", "again.data", "--format", "perflet")
        assert len(wanted) > 10
        assert sorted(map(build_sample, samples_of(Path("again.data").read_bytes()))) == sorted(
            wanted)


@pytest.mark.only_with(guest=["mips"])
def test_samples_that_are_stored_as_they_are_become_little_endian(guest):
    """The build with no feature has no coder for these fields."""
    sysroot = install(guest, "recording_target")
    guest.put({"/bin/minimal": minimal_build("mips", "none", "minimal")})
    data = record(guest, "minimal record -F 199 --intr-regs -- recording_target spin=100")
    stored = [item for item in read(data) if isinstance(item, bytes)
              and struct.unpack_from("<I", item) == (9,)]
    assert len(stored) == info()["samples"]
    for sample in in_inner(script(*sysroot)):
        assert symbols(sample)[:3] == ["inner", "outer", "main"]
        assert int(sample["regs"]["intr"]["pc"][2:][-8:], 16) == int(sample["ip"], 16)
    assert json.loads(guest.run("minimal info --json").stdout) == info()


@pytest.mark.only_with(guest=["mips"])
def test_big_endian_device_reads_a_little_endian_recording(guest):
    perflet("record", "--stack-data", "-e", "cpu-clock:u,page-faults:u", "--", "sh", "-c",
            "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done")
    shown = guest.run("perflet info --json /copy", put={"/copy": Path("perflet.data")}).stdout
    assert json.loads(shown) == info() and info()["samples"]


def test_stat_counts_known_calls_and_computes_without_an_fpu(guest):
    install(guest, "known_counts")
    calls = f"-e raw_syscalls:sys_enter --filter 'id == {WRITE[guest.machine.arch]}'"
    text = guest.run(f"perflet stat -r 2 -e task-clock {calls} -- known_counts calls 42").stdout
    milliseconds = float(re.search(r"([\d.]+) msec task-clock", text)[1])
    count, rate, unit = re.search(r"(\d+) +raw_syscalls\S+ +# +([\d.]+) (K?)/sec", text).groups()
    assert int(count) == 42
    assert float(rate) * (1000 if unit else 1) == pytest.approx(42000 / milliseconds, rel=0.02)


def test_doctor_finds_the_probes_that_work(guest):
    rows = guest.run("perflet doctor", check=False).stdout
    assert re.search(r"(?m)^ *uprobes +yes", rows), rows


def test_tracepoints_have_their_fields(guest):
    install(guest, "known_counts")
    record(guest, "perflet record -e syscalls:sys_enter_write,sched:sched_process_exec -- "
                  "sh -c 'exec /bin/known_counts calls 300'")
    fields = [sample["fields"] for sample in script()]
    assert [each["count"] for each in fields if "count" in each] == list(range(300))
    assert [each["filename"] for each in fields if "filename" in each][-1] == "/bin/known_counts"


def test_system_calls_have_names_arguments_paths_and_errors(guest):
    record(guest, "ln -s loop loop; perflet record --syscalls -- "
                  "sh -c 'echo abc >file; kill -USR1 99999; read x <loop; :' 2>notices")
    calls = script(kind="syscall")
    assert not [call for call in calls if call["name"].startswith("syscall_")]
    assert ("kill", "99999, SIGUSR1", "ESRCH") in [
        (call["name"], call.get("args_text"), call.get("error")) for call in calls]
    if "mips" in guest.machine.arch:  # these paths take a kprobe, which is not safe there
        assert "get no path" in guest.run("cat notices").stdout
        assert "ELOOP" in [call.get("error") for call in calls]
    else:
        assert ("/out/loop", "ELOOP") in [(call.get("path"), call.get("error")) for call in calls]
        written, = (call for call in calls if call.get("path") == "/out/file"
                    and call["name"] in ("write", "writev"))
        assert written["result"] == 4
    record(guest, "perflet record --syscalls=kill -- sh -c 'kill -USR1 99999; :'")
    assert [call["name"] for call in script(kind="syscall")] == ["kill"]


@pytest.mark.only_with(guest=["mipsel"])
def test_calls_that_glibc_makes_through_the_indirect_call_are_chosen_by_name(guest):
    guest.put({"/bin/indirect": cross_program("mipsel", "indirect_calls.c", "-static",
                                              libc="glibc")})
    record(guest, "perflet record --syscalls=umask -- indirect")
    assert [(call["name"], call["args_text"]) for call in script(kind="syscall")] == [
        ("umask", "0123")]
    record(guest, "perflet record --locks -- indirect")
    waits = [wait["duration"] for wait in script(kind="lock") if wait["duration"] > 1e7]
    assert len(waits) == 1 and waits[0] >= 5e7


@pytest.mark.parametrize("mode", ["", "--kernel"])
def test_kept_events_are_read_back(guest, mode):
    record(guest, f"""perflet keep start k {mode} -e syscalls:sys_enter_umask --filter 'mask > 99'
        (umask 177); (umask 377); perflet keep stop k; perflet keep read k -o perflet.data
        perflet keep remove k""")
    assert [sample["fields"]["mask"] for sample in script()] == [0o177, 0o377]
    assert info()["byte_order"] == ("big" if guest.machine.arch == "mips" else "little")


@pytest.mark.parametrize("name, crashes", [("BUS", True), ("SYS", True), ("XFSZ", False)])
@pytest.mark.only_with(guest=["mips"])
def test_crash_trigger_knows_the_numbers_of_mips(guest, name, crashes):
    guest.run(f"""perflet keep start c --foreground --trigger crash -- \\
                      sh -c 'sh -c "kill -{name} \\$\\$"; sleep 0.3'""")
    listing = guest.run("perflet keep list --json; perflet keep remove c").stdout
    assert json.loads(listing)[0]["snapshots"] == 1 + crashes  # one is for the exit


def test_kernel_without_dumps_gets_the_ptrace_sampler():
    with boot("mipsel", kernel="oldest") as old:
        sysroot = install(old, "recording_target")
        result = old.run("perflet record -F 99 -- recording_target spin=200", get=["perflet.data"])
    Path("perflet.data").write_bytes(result.files["/out/perflet.data"])
    assert info()["sampler"] == "ptrace" and "no registers or stacks" in result.stderr
    assert {tuple(symbols(sample)[:3]) for sample in in_inner(script(*sysroot))} == {
        ("inner", "outer", "main")}
