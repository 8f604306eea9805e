"""Judges the stacks of tests/programs/chains/deep_paths.c, whose innermost frames tell the path."""
from collections import Counter

from harness import symbols
from unwinding.chains import CUT, RIGHT, WRONG

SOURCE = "chains/deep_paths.c"
FLAGS = ("-pthread", "-fno-stack-clash-protection")


def at_bottom(samples):
    return [each for each in samples if {"work_left", "work_right"} & set(symbols(each))]


def judge(sample, levels):
    names = symbols(sample)
    side = "left" if "work_left" in names else "right"
    callers = names[names.index(f"work_{side}") + 1:]
    known = ["descend"] * levels + [f"by_{side}", "take_turns"]
    if sample["stack_end"] in ("dump_exhausted", "dump_short"):
        return CUT if callers[:len(known)] == known[:len(callers)] else WRONG
    is_right = (sample["stack_end"] == "complete" and callers[:len(known)] == known and
                callers[len(known):][:1] in (["main"], ["thread_main"]))
    return RIGHT if is_right else WRONG


def verdicts(samples, levels):
    return Counter(judge(sample, levels) for sample in at_bottom(samples))
