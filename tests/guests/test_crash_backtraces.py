"""Each kind of crash: `report`'s backtrace beside gdb's, from the core of the same crash."""
import json
import signal
import tarfile
from pathlib import Path

import pytest

from guests.support import cross_program, glibc_files, make_sysroot, shared_guest
from harness import need_program, perflet, run

guest = shared_guest("x86_64", "arm", "aarch64")

# By the program's arguments, the kind of fault that the report must name.
FAULTS = {
    "null": "null_pointer", "doublefree": None, "overflow": "stack_overflow",
    "nullcall": "null_call", "wildcall": "wild_call", "datacall": "wild_call",
    "tailcall": "null_call", "smash": "bad_return", "constant": "read_only", "bus": None,
    "divide": None, "trap": None,
    "null exit": "null_pointer", "null raise": "null_pointer", "null altstack": "null_pointer",
    "null abort": "null_pointer", "nullcall abort": "null_call",
    "overflow altstack": "stack_overflow",
}
# Each sampler meets both C libraries and both kinds of code, though not on one machine.
PLANS = {
    "x86_64": [("perf", "glibc", "-O2"), ("ptrace", "musl", "-O0")],
    "arm": [("perf", "musl", "-O2"), ("ptrace", "glibc", "-O0")],
    "aarch64": [("perf", "glibc", "-O0"), ("ptrace", "musl", "-O2")],
}

# Without randomization, a crash that leaves no core has the addresses of its twin that does. The
# recorder must read an overflowed stack before the process is gone, so the kernel keeps that until
# the program that takes its core has seen the snapshot.
SCRIPT = """
    echo 0 >/proc/sys/kernel/randomize_va_space
    export PERFLET_RUN_DIR=/tmp/run
    rm -rf /tmp/crashes; mkdir /tmp/crashes; cd /tmp/crashes
    echo 1 >/proc/sys/kernel/core_pipe_limit
    echo '|/bin/sh /tmp/take-core' >/proc/sys/kernel/core_pattern
    cat >/tmp/take-core <<'END'
        cd /tmp/crashes; number=$(cat /tmp/number); cat >core.$number
        for try in $(seq 1000); do test -e app.$number.data && break; sleep 0.02; done
END
    cat >/tmp/crash-all <<'END'
        ulimit -s 128; number=0
        for case in "$@"; do
            number=$((number + 1)); echo $number >/tmp/number
            crash_kinds $case 2>/dev/null
            for try in $(seq 100); do test -e app.$number.data && break; sleep 0.1; done
            test -e app.$number.data || {{ echo "$case has left no snapshot"; exit; }}
        done
END
    perflet keep start app --foreground --sampler {sampler} --trigger crash --snapshots 99 \\
        --snapshot-dir /tmp/crashes -- sh /tmp/crash-all {cases} || true
    tar cf /out/crashes.tar ."""


def by_gdb(program, sysroot, cores):
    output = run(need_program("gdb-multiarch"), "-batch", "-nx", "-ex", f"set sysroot {sysroot}",
                 "-ex", f"file {program}", "-x", Path(__file__).with_name("gdb_frames.py"),
                 env={"CORES": " ".join(map(str, cores))}).stdout
    found = [json.loads(line[5:]) for line in output.splitlines() if line.startswith("CORE ")]
    assert len(found) == len(cores)
    return dict(zip(cores, found))


def place_by_gdb(frame):
    is_own = frame["file"] == "crash_kinds.c"
    return (frame["address"], frame["symbol"], frame["line"]) if is_own else (frame["address"],)


def place_by_perflet(frame):
    address = int(frame["address"], 16)
    is_own = frame.get("file", "").endswith("crash_kinds.c")
    return (address, frame["symbol"].split(".")[0], frame["line"]) if is_own else (address,)


def up_to_main(places):
    """Below main() gdb often loses its way, and a library's inlined frames depend on its files."""
    places = [place for place, outer in zip(places, [*places[1:], None])
              if len(place) > 1 or place != outer]
    ends = [i for i, place in enumerate(places) if place[1:2] == ("main",)]
    return places[:ends[0] + 1] if ends else places


def differences(case, trigger, core, is_optimized):
    frames = core["frames"]
    # After a handler has run, the snapshot has the fault's own stack, which gdb shows below it.
    if trigger["signal"] != signal.Signals(core["signal"]).name:
        frames = frames[[frame["is_signal"] for frame in frames].index(True) + 1:]
    expected = up_to_main([place_by_gdb(frame) for frame in frames])
    found = up_to_main([place_by_perflet(frame) for frame in trigger["stack"]])
    if case.startswith("overflow") and trigger["stack_end"] != "complete":
        expected = expected[:max(len(found), 50)]
    if case == "smash":  # gdb goes on to list the words of the overrun
        expected = expected[:len(found)] if trigger["stack_end"] == "bad_frame" else []
    # gdb gives up inside Debian's glibc for arm. The rest of this chain is known.
    if case == "doublefree" and all(len(place) == 1 for place in expected):
        own = [place[1] for place in found if len(place) > 1]
        if own == ["free_twice", "handle", "serve", "main"]:
            found = found[:max(len(expected), 3)]
    # Optimized code may have several lines at one address. gdb takes another than addr2line.
    if is_optimized and case.startswith("overflow"):
        found[0], expected[0] = found[0][:2], expected[0][:2]
    if found != expected:
        yield f"frames {found[:12]}, but gdb has {expected[:12]}"
    if trigger.get("fault") != FAULTS[case]:
        yield f"the fault is {trigger.get('fault')}"
    if core["code"] in range(1, 0x80) and core["signal"] in (signal.SIGSEGV, signal.SIGBUS):
        if int(trigger.get("address", "-1"), 16) != core["address"]:
            yield f"address {trigger.get('address')}, but gdb has {core['address']:#x}"


@pytest.mark.parametrize("plan", [0, 1], ids=["perf", "ptrace"])
def test_backtrace_of_each_kind_of_crash_equals_gdbs(guest, plan, tmp_path):
    arch = guest.machine.arch
    sampler, libc, level = PLANS[arch][plan]
    # Arm divides by zero without a fault.
    cases = [case for case in FAULTS if case != "divide" or arch == "x86_64"]
    program = cross_program(arch, "crash_kinds.c", level, "-fno-stack-protector", "-pthread",
                            libc=libc)
    files = {"/bin/crash_kinds": program, **(glibc_files(arch) if libc == "glibc" else {})}
    commands = SCRIPT.format(sampler=sampler, cases=" ".join(f"'{case}'" for case in cases))
    assert guest.run(commands, put=files).stdout == ""
    with tarfile.open(guest.get("crashes.tar", tmp_path / "crashes.tar")) as archive:
        archive.extractall(tmp_path)
    sysroot = make_sysroot(tmp_path / "sysroot", files)
    cores = {case: tmp_path / f"core.{cases.index(case.removesuffix(' exit')) + 1}"
             for case in cases}
    truth = by_gdb(program, sysroot, sorted(set(cores.values())))
    report = json.loads(perflet("report", "--json", "--sysroot", sysroot, *(
        tmp_path / f"app.{number + 1}.data" for number in range(len(cases)))).stdout)
    triggers = [report["trigger"], *report["more_triggers"]]
    assert len(triggers) == len(cases)
    faults = [f"{case}: {difference}" for case, trigger in zip(cases, triggers)
              for difference in differences(case, trigger, truth[cores[case]], level != "-O0")]
    assert not faults, "\n+ ".join(["", *faults])
