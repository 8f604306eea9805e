"""Files that are not, or no longer, where the mapping says."""
import os
import re

import pytest

from harness import PERFLET, run, symbols
from needs import need_namespaces, need_of_kernel
from symbol_support import (RECORD, app, assert_known_chain, attach_and_finish, decode, in_module,
                            install, library, record, start_app)

NO_ID = "-Wl,--build-id=none"
either_identity = pytest.mark.parametrize("flags", [(), (NO_ID,)], ids=["build id", "fingerprint"])


def originals(*flags):
    install(app(*flags), "originals/1")
    install(library(*flags), "originals/2")
    return "--debug-dir=originals"


def samples_of(*options):
    return decode(*options)[0]


@either_identity
@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
@pytest.mark.parametrize("embed", [False, True], ids=["debug-dir", "embed"])
def test_program_that_is_gone_when_recording_begins(flags, replaced, embed):
    program = install(app(*flags), "app")
    process = start_app(program, "wait", library(*flags), "wait")
    program.unlink()
    if replaced:
        install(app(*flags, "-DOUTER=impostor"), program)
    attach_and_finish(process, options=["--embed"] * embed)
    if not embed:
        names = {name for sample in samples_of() for name in symbols(sample)}
        assert "compare" not in names and "impostor" not in names
    assert_known_chain(samples_of(*[] if embed else [originals(*flags)]))


@either_identity
def test_one_path_holds_two_programs_in_turn(flags):
    """cp writes into the file that is there, so that both have one inode."""
    first, second = app(*flags), app(*flags, "-DOUTER=second_outer")
    other = library(*flags, work="second_work")
    record("sh", "-ec", f"cp {first} app; ./app {library(*flags)}; "
           f"until {PERFLET} info --json 2>&1 | grep -q $PWD/app; do sleep 0.1; done; "
           f"cp {second} app; ./app {other}")
    samples = samples_of(originals(*flags))
    assert_known_chain(samples)
    assert_known_chain(samples, "second_work", "second_outer")


@either_identity
def test_library_from_a_memfd(flags):
    process = start_app(app(*flags), "wait", f"memfd:{library(*flags)}", "wait")
    attach_and_finish(process, options=["--embed"])
    samples = samples_of()
    assert_known_chain(samples)
    assert len(in_module(samples, "memfd:plugin (deleted)")) >= 40


@either_identity
def test_another_library_at_the_same_address(flags):
    record(app(*flags), library(*flags), library(*flags, work="another"))
    samples = samples_of()
    assert_known_chain(samples)
    assert_known_chain(samples, "another")
    first, second = ([s for s in samples if name in symbols(s)]
                     for name in ("library_work", "another"))
    assert {s["ip"] for s in first} & {s["ip"] for s in second}
    assert first[-1]["time"] < second[0]["time"]


@pytest.mark.parametrize("attach", [False, True], ids=["run", "attached"])
def test_paths_with_spaces_and_newlines(attach):
    program = install(app(NO_ID), "a b\nc/my app\n(deleted)")
    path = install(library(), "a b\nc/ lib\\work.so ")
    if attach:
        attach_and_finish(start_app(program, f"unused:{path}", "wait", path, "wait"))
    else:
        record(program, path)
    samples = samples_of()
    assert_known_chain(samples)
    assert {str(program), str(path)} <= {f.get("module") for s in samples for f in s["stack"]}


def private(*options):
    return need_namespaces("--map-root-user", "--mount", *options)


def make_root(folder, flags):
    for path in re.findall(r"/\S+", run("ldd", app(*flags)).stdout):
        install(path, f"{folder}{path}")
    install(app(*flags), f"{folder}/bin/true")
    install(library(*flags), f"{folder}/lib/libwork.so")


@either_identity
@pytest.mark.parametrize("attach", [False, True], ids=["run", "attached"])
def test_process_in_a_chroot(flags, attach):
    """Its /bin/true is not the host's."""
    make_root("jail", flags)
    command = (*private(), "--root=jail", "/bin/true")
    if attach:
        attach_and_finish(start_app(*command, "wait", "/lib/libwork.so", "wait"))
    else:
        record(*command, "/lib/libwork.so")
    assert_known_chain(samples_of("--sysroot=jail"))


@either_identity
@pytest.mark.parametrize("mount", ["--bind lower", "-t overlay -o lowerdir=lower:empty none"],
                         ids=["bind", "overlay"])
def test_process_in_another_mount_namespace(flags, mount):
    install(app(*flags), "lower/app")
    install(library(*flags), "lower/libwork.so")
    install(app(*flags, "-DOUTER=impostor"), "view/app")
    install(library(*flags, work="impostor"), "view/libwork.so")
    os.mkdir("empty")
    trial = run(*private(), "sh", "-c", f"mount {mount} view", status=None)
    need_of_kernel("such mounts", trial.returncode == 0)
    script = f"mount {mount} view && exec view/app wait $PWD/view/libwork.so wait"
    attach_and_finish(start_app(*private(), "sh", "-c", script), options=["--embed"])
    samples, warnings = decode()
    assert_known_chain(samples)
    assert warnings == ""


def test_reused_pid_is_another_process():
    first, second = app("-no-pie"), app("-no-pie", "-DOUTER=second_outer")
    again = "echo 99 >/proc/sys/kernel/ns_last_pid"
    script = f"{again}; {first} {library()}; {again}; {second} {library(work='another')}; true"
    run(*private("--pid", "--fork", "--mount-proc"), PERFLET, *RECORD, "--", "sh", "-ec", script,
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    samples = [sample for sample in samples_of() if sample["pid"] == 100]
    assert_known_chain(samples)
    assert_known_chain(samples, "another", "second_outer")
