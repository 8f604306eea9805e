"""Random combinations of all recording options. `make fuzz ARGS=recorder` tries fresh ones."""
import contextlib
import os
import re
import shlex

import pytest

from combination_runs import (TARGET_FLAGS, Judge, Outcome, Stage, check_shares, runs_x86_programs,
                              script_for)
from combinations import EXCLUDED, OPTIONS, Setting, combination
from guests.support import boot, cross_program
from harness import PERFLET, ROOT, perflet, run

SEED = 1
COUNT, GUEST_COUNT, THREADS_COUNT = 64, 14, 24
GUEST = Setting(root=True, whole_system=True, x86=True)
CGROUP = """mount -t cgroup2 none /sys/fs/cgroup; mkdir /sys/fs/cgroup/jobs
    echo +pids >/sys/fs/cgroup/cgroup.subtree_control"""


def combinations(count, setting):
    return [combination(SEED, number, setting) for number in range(count)]


def run_here(recorder, count, **choices):
    setting = Setting(root=os.geteuid() == 0, x86=runs_x86_programs(), **choices)
    with contextlib.closing(Stage(recorder, PERFLET, setting.x86)) as stage:
        return [stage.run(made) for made in combinations(count, setting)]


def check(outcomes):
    if failures := [outcome.describe() for outcome in outcomes if outcome.failure]:
        pytest.fail("\n".join(failures), pytrace=False)
    assert not check_shares(outcomes)


def test_every_flag_in_the_help_is_used_or_excluded_with_a_reason():
    shown = {flag for command in (["record"], ["keep", "start"]) for flag in re.findall(
        r"(?m)^  (?:-\w, )?(--[\w-]+)", perflet(*command, "--help").stdout)}
    used = {flag for made in combinations(COUNT, Setting(root=True)) +
            combinations(GUEST_COUNT, GUEST) for flag in made.flags()}
    assert shown - EXCLUDED.keys() == used and all(EXCLUDED.values())


@pytest.mark.sanitize
@pytest.mark.sleeps
def test_what_the_recorder_says_it_wrote_reads_back():
    outcomes = run_here(PERFLET, COUNT)
    check(outcomes)
    tried = {flag for outcome in outcomes for flag in outcome.made.flags()}
    accepted = {flag for outcome in outcomes if not outcome.refusal
                for flag in outcome.made.flags()}
    assert tried - accepted <= {option.flag for option in OPTIONS if option.hardware}


def test_whole_system_recordings_read_back(tmp_path):
    programs = {f"/programs/{name}": cross_program(arch, "varied_target.c", *TARGET_FLAGS)
                for name, arch in (("target", "x86_64"), ("target32", "x86"))}
    outcomes = []
    with boot("x86_64", cpus=2, memory=768) as guest:
        guest.run(CGROUP, put=programs)
        for number, made in enumerate(combinations(GUEST_COUNT, GUEST)):
            print(made.name)  # in case it hangs
            guest.run(f"""rm -rf /stage; mkdir /stage; cd /stage; cp /programs/* /bin/perflet .
                sh -c {shlex.quote(script_for(made))}
                rm -f perflet target* t[0-9]* orders answers pipe jit.map; tar czf /out/left .""")
            folder = tmp_path / str(number)
            folder.mkdir()
            run("tar", "xzf", guest.get("left", tmp_path / "left"), "-C", folder)
            outcomes.append(Judge(made, folder, PERFLET).outcome())
    check(outcomes)


@pytest.mark.threads
def test_the_two_threads_do_not_race():
    recorder = ROOT / "build" / "sanitize-thread" / "perflet"
    assert "__tsan_write" in run("nm", recorder).stdout
    check(run_here(recorder, THREADS_COUNT, both_threads=True))


@pytest.mark.parametrize("results", [[], [{"refusal": "no"}] * 2, [{}, {}, {"samples": 5}]])
def test_refusals_and_empty_recordings_alone_do_not_pass(results):
    assert check_shares([Outcome(combination(SEED, 0, GUEST), **result) for result in results])
