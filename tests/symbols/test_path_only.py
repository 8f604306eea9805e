"""A module without a recorded build id or fingerprint takes names only from the file that ran."""
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import PERFLET, build_program, need_program, perflet, run, script, symbols
from symbol_support import RECORD, decode, install, record

NO_ID = "-Wl,--build-id=none"
REPLACEMENTS = {"removed": "rm app; cp {} app", "overwritten": "cp {} app",
                "back-dated": "cp -p {} app", "renamed": "cp {} new; mv new app"}
replacements = pytest.mark.parametrize("replace", REPLACEMENTS.values(), ids=REPLACEMENTS)


def program(name, *flags):
    """They differ in the name of the function that takes the time, and in one number."""
    return build_program("symbols/named_work.c", f"-DWORK={name}", NO_ID, *flags)


def works(samples):
    """For each process in turn, the names that its time in `app` was given."""
    names = {}
    for sample in samples:
        if sample["stack"][0].get("module", "").endswith("/app"):
            names.setdefault(sample["pid"], set()).update({*symbols(sample)} & {"one", "three"})
    return list(names.values())


def perf_record(command, output="perflet.data", **options):
    return run(need_program("perf"), "record", "-q", "-B", "-N", "--no-bpf-event",
               "-e", "cpu-clock:u", "-F", "2000", "-o", output, "sh", "-ec", command, **options)


def while_recorder_is_stopped(command):
    """The recorder sees none of the files until the command has ended."""
    return (f"kill -{signal.SIGSTOP:d} $PPID; trap 'kill -{signal.SIGCONT:d} $PPID' EXIT; "
            f"{command}")


def both():
    install(program("one"), "built/1")
    install(program("three"), "built/3")
    return "--debug-dir=built"


@replacements
@pytest.mark.parametrize("recorder", ["perflet", "perf", "perf's pipe"])
def test_only_the_last_program_at_a_path_gets_the_names_of_the_file_there(replace, recorder):
    second = program("three")
    install(program("one"), "app")
    command = f"./app; {replace.format(second)}; ./app"
    if recorder == "perflet":
        record("sh", "-ec", while_recorder_is_stopped(command))
    elif recorder == "perf":
        perf_record(command)
    else:
        with open("perflet.data", "wb") as output:
            perf_record(command, "-", stdout=output)
    samples, warnings = decode()
    assert works(samples) == [set(), {"three"}]
    assert f"not using {os.getcwd()}/app" in warnings
    perflet("export", "--format=bundle", "-o", "bundle")
    os.unlink("app")
    assert works(script("bundle")) == [set(), {"three"}]


@replacements
def test_file_that_replaces_a_program_after_the_recording_is_not_used(replace):
    install(program("one"), "app")
    with open("perflet.data", "wb") as output:
        perf_record("./app", "-", stdout=output)
    piped = ("sh", "-c", f'cat perflet.data | {PERFLET} "$@" -', "sh")
    samples, warnings = decode(command=piped)
    assert (works(samples), warnings) == ([{"one"}], "")
    run("sh", "-ec", replace.format(program("three")))
    assert works(decode()[0]) == works(decode(command=piped)[0]) == [set()]
    missing = json.loads(perflet("info", "--missing", "--json").stdout)
    assert f"{os.getcwd()}/app" in [module["path"] for module in missing]


def test_program_that_the_recorder_never_saw_gets_no_earlier_identity():
    """The first is identified. The second is written into the same inode, and soon deleted."""
    install(program("one"), "app")
    seen = f"until {PERFLET} info --json 2>&1 | grep -q $PWD/app; do sleep 0.05; done"
    unseen = while_recorder_is_stopped(f"cp {program('three')} app; ./app; rm app")
    perflet(*RECORD, "--", "sh", "-ec", f"./app; {seen}; {unseen}")
    first, second = works(decode(both())[0])
    assert first == {"one"} and "one" not in second


@pytest.mark.parametrize("flags", [(), ("-g0",)], ids=["with DWARF", "without"])
def test_file_with_the_same_code_and_other_names_is_not_used(flags):
    install(program("one", *flags), "app")
    record("./app")
    install(program("two", *flags), "app")
    samples, warnings = decode()
    assert not any("two" in symbols(sample) for sample in samples)
    assert "app: its symbols are not those of the file that ran" in warnings
    install(program("one"), "app")
    assert works(decode()[0]) == [{"one"}]


def test_short_programs_whose_file_stays_keep_their_names():
    record("sh", "-ec", f"cp {program('one')} app; for i in 1 2 3 4 5; do ./app; done")
    samples, warnings = decode()
    assert (works(samples), warnings) == ([{"one"}] * 5, "")


def test_sysroot_is_held_against_the_file_that_ran_while_that_is_there():
    path = install(program("one"), "app")
    run("strip", path)
    perf_record("./app")
    install(program("three"), f"wrong{path}")
    install(program("one"), f"right{path}")
    samples, warnings = decode("--sysroot=wrong", "--sysroot=right")
    assert works(samples) == [{"one"}]
    assert f"not using wrong{path}" in warnings and "unchecked" not in warnings


def test_names_from_a_sysroot_that_cannot_be_checked_are_said_to_be_so():
    path = install(program("one"), "app")
    perf_record("./app")
    install(path, f"root{path}")
    path.unlink()
    samples, warnings = decode("--sysroot=root")
    assert works(samples) == [{"one"}]
    assert f"the names in {path} are unchecked" in warnings

    shutil.copy(program("three", "-Wl,-z,max-page-size=0x10000"), Path(f"root{path}"))
    samples, warnings = decode("--sysroot=root")
    assert works(samples) == [set()]
    assert f"not using root{path}: its code is not where code was mapped" in warnings
