"""A crash's cause, address and stack in guests: with and without kprobes, and with ptrace."""
from guests.support import cross_program, shared_guest
from harness import info
from keeping.dying import check_crash, trigger_and_callers

guest = shared_guest("x86_64", "arm", "aarch64", "mips")

OVERFLOW, SURVIVAL = "overflow seen-altstack", "null recover"
PTRACE = "--sampler ptrace"
RUNS = [("", "wild none"), ("", "bus exit"), ("", "null raise-altstack"), ("", OVERFLOW),
        ("", SURVIVAL), (PTRACE, "null-thread exit"), (PTRACE, OVERFLOW)]
RUNS_WITHOUT_KPROBES = [("", "null exit"), ("--stack-data", "wild exit"), ("", "wild exit")]


def test_cause_address_and_stack_are_those_of_the_fault(guest, tmp_path):
    program = cross_program(guest.machine.arch, "ways_to_die.c")
    lacks_probes = guest.machine.arch == "mips"
    # Even without perflet, the program hangs at its SIGBUS there, and crashes in sigsetjmp().
    runs = [(number, run) for number, run in enumerate(RUNS + RUNS_WITHOUT_KPROBES)
            if not (lacks_probes and run[1] in ("bus exit", SURVIVAL))]
    lines = [f"""READ_RING='perflet keep read k{number} -o - >/dev/null' \\
                 perflet keep start k{number} --foreground {options} --trigger crash --size 256K \\
                     --snapshot-dir /out -- {program} {words} >/out/printed{number}"""
             for number, (options, words) in runs]
    lines.insert(-len(RUNS_WITHOUT_KPROBES), """mount -t tracefs none /sys/kernel/tracing
        mount --bind /proc/version /sys/kernel/tracing/kprobe_events""")
    guest.run("\n".join([*lines, "true"]), put={str(program): program})
    for number, (options, words) in runs:
        path = guest.get(f"k{number}.1.data", tmp_path / f"{number}.data")
        printed = guest.get(f"printed{number}", tmp_path / "printed").read_text().strip()
        if words == SURVIVAL:
            assert info(path)["trigger"]["event"] == "exit"
        elif words == OVERFLOW:
            trigger, callers = trigger_and_callers(path)
            assert "address" in trigger or lacks_probes
            assert len(callers) > 10 and set(callers) == {"recurse"}
        else:
            # The sieve erases a wild pointer, so nothing can tell its address.
            check_crash(words, None if (options, words) == ("", "wild exit") else printed, path,
                        may_lack_address=lacks_probes and not options and "null" not in words)
