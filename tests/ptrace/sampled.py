"""Ways to record with the ptrace sampler, and to read what it gave."""
import errno
from collections import Counter
from pathlib import Path

from harness import PERFLET, build_program, perflet, run, script, symbols

PTRACE = ("--sampler", "ptrace")
OFTEN = (*PTRACE, "-F", "999")


def without_perf(*arguments, number=errno.ENOSYS, calls="perf_event_open", **options):
    """Runs perflet under a seccomp filter. That also takes process_vm_readv() away."""
    return run(build_program("forbidding.c"), number, f"{calls},process_vm_readv", PERFLET,
               *arguments, **options)


def known_shares():
    return build_program("known_shares.c", "-pthread")


def odd_targets():
    return build_program("odd_targets.c", "-pthread")


def weights(samples):
    """The periods under first(), under second() and elsewhere, as a list."""
    sums = Counter()
    for sample in samples:
        sums[next((name for name in symbols(sample) if name in ("first", "second")), None)] += \
            sample["period"]
    return [sums["first"], sums["second"], sums[None]]


def billed(output):
    """What the kernel billed all processes of known_shares.c for, under first() and second()."""
    return [sum(int(line.split()[column]) for line in output.splitlines()) for column in (0, 1)]


def record_shape(*words, options=OFTEN):
    """Gives the samples, and the times that were billed."""
    result = perflet("record", *options, "--", known_shares(), *words)
    return script("--no-inline"), billed(result.stdout)


def tracer_of(recorder):
    """The id of a recorder's second process, or None."""
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            text = status.read_text()
        except OSError:
            continue
        if text.startswith("Name:\tperflet-tracer\n") and f"\nPPid:\t{recorder.pid}\n" in text:
            return int(status.parent.name)
    return None
