"""`make fuzz [ARGS="--seconds N TARGET..."]`: fuzzes each parser, and the recorder.

What libFuzzer learns stays in build/fuzz/TARGET/corpus, and an input that fails is put beside that.
The target `recorder` runs random combinations of options, and prints a script for each that fails.
"""

import argparse
import contextlib
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from combination_runs import Outcome, Stage, check_shares, runs_x86_programs
from combinations import Setting, combination
from fuzz_seeds import FUZZER, ROOT, TARGETS, make_seeds, prepare_folder

RECORDER = "recorder"


def fuzz(target: str, folder: Path, limit: str) -> str:
    """Returns libFuzzer's last lines, which start with "failed" if it found something."""
    work = folder / target
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    longest = 1 << 16 if any(path.stat().st_size > 4096 for path in work.glob("seeds/*")) else 4096
    environment = prepare_folder(work) | {"PERFLET_FUZZ_TARGET": target, "PERFLET_SYSFS": "sys"}
    with open(work / "log", "w+", errors="replace") as log:
        status = subprocess.run(
            [FUZZER, limit, "-seed=1", f"-max_len={longest}", "-timeout=60", "-close_fd_mask=3",
             "-malloc_limit_mb=1024", "corpus", "seeds"], cwd=work, stderr=log,
            env=environment).returncode
        log.seek(0)
        lines = [line for line in log.read().splitlines() if status or "DONE" in line]
    return "\n".join([f"failed: see {work}", *lines[-40:]] if status else lines)


def fuzz_recorder(seed: int, seconds: float) -> str:
    """Returns lines that start with "failed" if it found something."""
    subprocess.run(["make", "-C", ROOT, "SANITIZE=1"], stdout=subprocess.DEVNULL, check=True)
    binary = ROOT / "build" / "sanitize" / "perflet"
    setting = Setting(root=os.geteuid() == 0, x86=runs_x86_programs())
    outcomes: list[Outcome] = []
    with contextlib.closing(Stage(binary, binary, setting.x86)) as stage:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            outcomes.append(stage.run(combination(seed, len(outcomes), setting)))
    complaints = [outcome.describe() for outcome in outcomes if outcome.failure]
    complaints += filter(None, [check_shares(outcomes)])
    summary = f"{len(outcomes)} combinations with --seed {seed}"
    return "\n".join([f"failed: {summary}", *complaints]) if complaints else summary


def build(folder: Path) -> None:
    subprocess.run(["make", "-C", ROOT, "fuzzer"], stdout=subprocess.DEVNULL, check=True)
    for seeds in folder.glob("*/seeds"):
        shutil.rmtree(seeds)
    make_seeds(folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    known = [RECORDER, *TARGETS]
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(known))
    parser.add_argument("--seed", type=int, default=random.randrange(10**9),
                        help="for the recorder's combinations (default: a fresh one)")
    parser.add_argument("--seconds", type=int, default=600, help="for each (default: 600)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(known):
        parser.error(f"there is no target {min(unknown)}: choose from {', '.join(known)}")
    targets, folder = arguments.targets or known, ROOT / "build" / "fuzz"
    if set(targets) != {RECORDER}:
        build(folder)
    failed = False
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = [pool.submit(fuzz_recorder, arguments.seed, arguments.seconds) if target == RECORDER
                else pool.submit(fuzz, target, folder, f"-max_total_time={arguments.seconds}")
                for target in targets]
        for target, run in zip(targets, runs):
            print(f"{target}: {run.result()}", flush=True)
            failed |= run.result().startswith("failed")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
