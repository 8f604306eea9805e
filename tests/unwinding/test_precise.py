"""A precise sample's address is older than its dump. Its callers are right, or marked."""
import random
from collections import Counter, deque

import pytest

from guests.support import cross_program, glibc_files, make_sysroot
from harness import script
from unwinding.chains import RIGHT, WRONG
from unwinding.stepper import DUMP_SIZE, PROCESSORS, PerfPipe, steps_of
from unwinding.test_every_instruction import judge

USER_CONTEXT = 2**64 - 512
LONGEST_SKID = 24  # instructions
# Whose registers a sample has, and whether its call chain gives the interrupt's address.
KINDS = {"before Ice Lake": ("interrupt", True), "from Ice Lake": ("address", True),
         "perf's, before Ice Lake": ("interrupt", False), "perf's, from Ice Lake": ("address", False)}


@pytest.fixture(scope="module")
def skidded(tmp_path_factory):
    """For each kind, a recording. Each sample has its true stack, and the one at its interrupt."""
    folder, processor = tmp_path_factory.mktemp("skid"), PROCESSORS["x86_64"]
    outputs = {kind: PerfPipe(processor, precise=True) for kind in KINDS}
    program = cross_program("x86_64", "chains/known_chain.c", libc="glibc")
    sysroot = make_sysroot(folder / "root", glibc_files("x86_64"))
    past, truths, seen, chance = deque(maxlen=LONGEST_SKID), [], set(), random.Random(1)
    for emulation, late, late_calls in steps_of(processor, [program, 0], folder, sysroot,
                                                outputs.values()):
        past.append((late, late_calls))
        early, calls = chance.choice(past)
        pc, late_pc = early[processor.pc], late[processor.pc]
        if (pc, *calls[-1:]) in seen:
            continue
        seen.add((pc, *calls[-1:]))
        truths.append(([pc, *reversed(calls)], [pc, *reversed(late_calls)]))
        for kind, (whose, has_chain) in KINDS.items():
            registers = early if whose == "address" else [*late[:processor.pc], pc]
            outputs[kind].add_sample(registers, emulation.read(registers[processor.sp], DUMP_SIZE),
                                     [USER_CONTEXT, late_pc] * has_chain)
    for number, output in enumerate(outputs.values()):
        (folder / f"{number}.data").write_bytes(output.data)
    return {kind: folder / f"{number}.data" for number, kind in enumerate(KINDS)}, truths


@pytest.mark.parametrize("kind", KINDS)
def test_callers_are_right_or_marked(skidded, kind):
    paths, truths = skidded
    samples = script("--no-inline", paths[kind])
    assert len(samples) == len(truths) > 500
    verdicts = Counter(judge(sample, truth) for sample, (truth, _) in zip(samples, truths))
    steady = [(judge(sample, truth), any(frame.get("guessed") for frame in sample["stack"][:2]))
              for sample, (truth, late) in zip(samples, truths) if truth == late]
    # Nothing in a sample shows that its function was called anew, or by itself, before the interrupt.
    assert verdicts[WRONG] < len(samples) / 100
    if KINDS[kind][1]:
        assert steady.count((RIGHT, False)) > 0.8 * len(steady)
