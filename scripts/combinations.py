"""Random combinations of a recorder's options, its target, its output and the way that it ends.

A seed and a number always give the same combination. combination_runs.py runs and judges them.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

# The flags of `record --help` and `keep --help` that no combination has, and why.
EXCLUDED = {
    "--help": "it records nothing",
    "--json": "it belongs to `keep list`",
    "--via": "the recorder runs on another machine; tests/via has it",
    "--no-modules": "it belongs to --via",
}

TIMERS = ["cpu-clock", "cpu-clock:u", "task-clock", "cpu-clock/call-graph=fp/",
          "{cpu-clock,page-faults}", "cpu-clock/call-graph=dwarf,stack-size=65528/"]
COUNTERS = ["page-faults", "minor-faults:u", "context-switches", "{page-faults,minor-faults}:S"]
TRACEPOINTS = ["sched:sched_switch", "sched:sched_process_*", "syscalls:sys_enter_clock_nanosleep"]
PROBES = ["uprobe:./target:nap", "uprobe:./target:work%return"]
FETCHES = ["a=%sp", "b=+0(%sp)", "c=+8(%sp):bytes[256]", "d=+0(+0(%sp)):string",
           "e=@./target:answer:s32", "f=+60000(%sp):u8"]
HARDSHIPS = ["idle=300", "sleeper=10", "sleeper=100", "napper=1 napper=100", "depth=100",
             "lockers=4", "forker", "mappings=5000", "names=5000", "noise=1024"]
PTRACE = "--sampler=ptrace"
NEED_PERF_EVENTS = {"--filter", "--intr-regs", "--data", "--weight", "--switch-events",
                    "--syscalls", "--locks", "--machine-checks"}


@dataclass(frozen=True)
class Setting:
    """What the machine that runs the combinations allows."""
    root: bool = False
    whole_system: bool = False  # it is a guest, so all of it may be recorded
    x86: bool = False  # it runs 32-bit x86 programs
    both_threads: bool = False  # favour what makes the recorder's two threads work together


@dataclass
class Combination:
    name: str
    setting: Setting
    mode: str = "record"  # or "keep"
    target: str = "command"  # or the flag that names it
    privileged: bool = False
    program: str = "target"
    steps: list[str] = field(default_factory=list)  # of tests/programs/varied_target.c
    work: str = ""  # the steps that it takes while it is recorded
    options: list[str] = field(default_factory=list)
    output: str = "file"  # or "pipe", "slow pipe" or "fifo"
    ending: str = "exit"  # of the target; or "TERM", "HUP", or for `keep` "stop"
    reads: list[str] = field(default_factory=list)  # of a kept event: "follow", "read", "USR2"

    def flags(self) -> set[str]:
        words = [*self.options, self.target, *["--output"] * (self.mode == "record"),
                 *(f"--{read}" for read in self.reads if read == "follow")]
        return {word.partition("=")[0] for word in words if word.startswith("--")}


Values = Callable[[random.Random, Combination], Sequence[str | None]]


@dataclass(frozen=True)
class Option:
    flag: str
    share: float  # of the combinations that have it
    values: Sequence[str | None] | Values = (None,)
    mode: str = ""  # the only command that has it
    root: bool = False
    whole_system: bool = False
    hardware: bool = False  # a machine without the unit refuses it

    def suits(self, made: Combination) -> bool:
        return (self.mode in ("", made.mode) and made.privileged >= self.root
                and made.setting.whole_system >= self.whole_system)

    def words(self, chance: random.Random, made: Combination) -> list[str]:
        value = chance.choice(self.values(chance, made) if callable(self.values) else self.values)
        return [self.flag if value is None else f"{self.flag}={value}"]


def events(chance: random.Random, made: Combination) -> list[str]:
    if PTRACE in made.options:
        return [timer for timer in TIMERS if "," not in timer.partition("/")[0]]
    others = COUNTERS + (TRACEPOINTS + PROBES) * made.privileged
    chosen = [chance.choice(TIMERS)] * (chance.random() < 0.85)
    return [",".join(chosen + chance.sample(others, chance.randint(not chosen, 2)))]


def frequencies(_: random.Random, made: Combination) -> list[str]:
    """An emulator would do nothing but take samples, and a real PMU would lower a sysctl."""
    if made.setting.whole_system:
        return ["49", "250", "500"]
    timed = any(word.startswith("--event") for word in made.options)
    return ["1", "499", "2000", "4000", *["15000"] * timed]


def periods(_: random.Random, made: Combination) -> list[str]:
    if any(word.startswith("--event") and "clock" not in word for word in made.options):
        return ["1", "7"]
    return ["4000000", "1000000000", *["300000"] * (not made.setting.whole_system)]


def call_graphs(chance: random.Random, _: Combination) -> list[str]:
    sizes = ["8", "512", "60000", "65520", "65528", "64K", "64K", str(chance.randrange(1, 65536))]
    return ["none", "fp", "fp", "dwarf", "lbr", *(f"dwarf,{size}" for size in sizes)]


def triggers(_: random.Random, made: Combination) -> list[str]:
    return ["page-faults:u", *["crash", "sched:sched_process_exec"] * made.privileged,
            *["oom", "delay:5ms"] * made.setting.whole_system]


OPTIONS = [
    Option("--sampler", 0.25, ["auto", "perf", *["ptrace"] * 8]),
    Option("--fetch", 0.08, FETCHES[:2]),  # before any event, so for all
    Option("--event", 0.6, events),
    Option("--fetch", 0.15, FETCHES, root=True),
    Option("--filter", 0.08, ["common_pid != 1", "prev_state != 0"], root=True),
    Option("--freq", 0.45, frequencies),
    Option("--count", 0.1, periods),
    Option("--clockid", 0.2, ["monotonic", "monotonic_raw", "boottime", "realtime"]),
    Option("--call-graph", 0.55, call_graphs),
    Option("--stacks", 0.2),
    Option("--user-regs", 0.2, [None, "sp"]),
    Option("--intr-regs", 0.15, [None, "sp"]),
    Option("--data", 0.1),
    Option("--weight", 0.1),
    Option("--switch-events", 0.1),
    Option("--no-inherit", 0.05),
    Option("--delay", 0.05, ["0", "5", "1-200", "0-20,40-500"]),
    Option("--uid", 0.05, ["0", "root"], whole_system=True),
    Option("--scrub", 0.2),
    Option("--stack-data", 0.4),
    Option("--embed", 0.2),
    Option("--syscalls", 0.2, [None, None, "read,open*", "futex,clone*,execve"], root=True),
    Option("--locks", 0.2, root=True),
    Option("--off-cpu", 0.3),
    Option("--sched", 0.2, whole_system=True),
    Option("--duration", 0.12, ["1ms", "50ms", "300ms", "3600"]),
    Option("--max-size", 0.15, ["4K", "9000", "40K", "100K", "300K", "1G"]),
    Option("--max-rate", 0.15, ["1", "2K", "50K", "1M", "1G"]),
    Option("--max-cpu", 0.15, ["0.01", "1", "5%", "100"]),
    Option("--memory", 0.45, ["1M", "2M", "3M", "5M", *["16M"] * 4, "64M", "256M"]),
    Option("--mmap-pages", 0.15, ["1", "16", "32", "128K", "1M", "4M", "64,"]),
    Option("--realtime", 0.05, ["1", "2", "50"], root=True),
    Option("--armor", 0.2, mode="record"),
    Option("--quiet", 0.03, mode="record"),
    Option("--size", 0.7, ["32K", "64K", "100001", "256K", "256K", "1M", "64M"], mode="keep"),
    Option("--sync", 0.3, ["1ms", "100ms", "3600"], mode="keep"),
    Option("--foreground", 0.5, mode="keep"),
    Option("--trigger", 0.25, triggers, mode="keep"),
    Option("--snapshots", 0.3, ["0", "1", "3"], mode="keep"),
    Option("--snapshot-dir", 0.2, ["snapshots"], mode="keep"),
    Option("--machine-checks", 0.1, mode="keep", whole_system=True),
    Option("--kernel", 0, mode="keep", whole_system=True),
    Option("--branch-any", 0.002, hardware=True),
    Option("--snapshot", 0.002, [None, "64K"], hardware=True),
    Option("--aux-sample", 0.002, [None, "4K"], hardware=True),
    Option("--kcore", 0.002, hardware=True),
    Option("--per-thread", 0.002, hardware=True),
]
BOTH_THREADS = {"--embed": 0.5, "--max-size": 0.25, "--max-rate": 0.25, "--sync": 0.6, "--size": 1}


def choose_options(chance: random.Random, made: Combination, forced: Option) -> None:
    for option in OPTIONS:
        share = option.share
        if made.setting.both_threads:
            share = 0 if option.hardware else BOTH_THREADS.get(option.flag, share / 2)
        if option is not forced and (chance.random() >= share or not option.suits(made)):
            continue
        # Pairs that are always refused are left to the forced option, or they would be most runs.
        if option is not forced and (clashes(option.flag, made.flags() | {forced.flag})
                                     or PTRACE in made.options and option.flag in NEED_PERF_EVENTS):
            continue
        if option.flag == "--filter":
            made.options.append("--event=sched:sched_switch")
        made.options += option.words(chance, made)
    if forced.flag == "--kernel":
        made.target, made.ending, made.reads = "none", "stop", ["read"]
        made.options = ["--kernel", f"--event={chance.choice(TRACEPOINTS)}",
                        *(word for word in made.options if word.startswith("--size"))]


def clashes(flag: str, flags: set[str]) -> bool:
    return any(flag in pair and pair - {flag} <= flags
               for pair in ({"--scrub", "--fetch"}, {"--scrub", "--stack-data"},
                            {"--freq", "--count"}, {"--sched", "--clockid"}))


def choose_target(chance: random.Random, made: Combination) -> None:
    setting = made.setting
    if setting.whole_system:
        made.target = chance.choice(["--all-cpus", "--all-cpus", "--cpu", "--cgroup", "--comm"])
    else:
        # For root, --comm watches the whole system.
        made.target = chance.choice(["command", "--pid", "--pid", "--tid",
                                     *["--comm"] * 3 * (not made.privileged)])
    if setting.x86 and chance.random() < 0.2:
        made.program = "target32"
    made.steps = " ".join(chance.sample(HARDSHIPS, chance.randint(0, 4))).split()
    if made.target == "--tid" or chance.random() < 0.1:
        made.steps.append("aside")
    if setting.both_threads:
        made.steps.append("noise=1024")
    made.work = "spin=30 nap=5 kernel=10"
    if chance.random() < (0.7 if setting.both_threads else 0.3):
        made.work = f"rename jit=20 {made.work} names=500 jit=10"


def combination(seed: int, number: int, setting: Setting) -> Combination:
    """Each option is forced in turn, so that as many numbers as there are options use them all."""
    chance = random.Random(f"{seed} {number}")
    made = Combination(f"seed {seed}, number {number}", setting)
    plain = setting.both_threads or setting.whole_system or number >= len(OPTIONS)
    possible = [option for option in OPTIONS if setting.root >= option.root
                and setting.whole_system >= option.whole_system and not (option.hardware and plain)]
    forced = sorted(possible, key=lambda option: not option.whole_system)[number % len(possible)]
    made.mode = forced.mode or chance.choice(["record", "keep"])
    made.privileged = setting.root and (forced.root or setting.whole_system
                                        or chance.random() < 0.8)
    choose_target(chance, made)
    if made.mode == "record":
        made.output = chance.choice(["file", "file", "pipe", "slow pipe", "fifo"])
    elif made.target != "command":
        made.reads = chance.sample(["follow", "read", "USR2"], chance.randint(0, 3))
    if made.target != "command":
        made.ending = chance.choice(["TERM", "HUP", *["stop"] * 2 * (made.mode == "keep"),
                                     *["exit"] * 2 * (made.target in ("--pid", "--tid"))])
    choose_options(chance, made, forced)
    return made
