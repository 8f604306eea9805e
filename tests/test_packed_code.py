"""The code that device builds store compressed: who needs it, and how it becomes executable."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from guests.support import device_build, make, minimal_build
from harness import ROOT, info, need_program, run, wait_until
from needs import need_x86_64
from recording.targets import LONG, ended, holds_samples, target


@pytest.fixture(scope="module", params=["every feature", "none"])
def binary(request, tmp_path_factory):
    need_x86_64()
    copy = tmp_path_factory.mktemp("packed") / "perflet"
    if request.param == "none":
        return minimal_build("x86_64", "none", copy)
    shutil.copy(f"{device_build('x86_64')}.debug", f"{copy}.debug")
    return Path(shutil.copy(device_build("x86_64"), copy))


def traced(*command, refused=None, **options):
    """The result, and the calls that have to do with memory and files."""
    refusal = ["-e", f"inject={refused}:error=EACCES"] if refused else []
    result = run(need_program("strace"), "-o", "calls", *refusal, *command, **options)
    return result, Path("calls").read_text()


def test_sampling_by_perf_events_needs_no_executable_memory(binary):
    _, calls = traced(binary, "record", "--", target(), "spin=20")
    assert "PROT_WRITE" in calls and "PROT_EXEC" not in calls


@pytest.mark.only_with(binary=["every feature"])
@pytest.mark.parametrize("words", [["keep", "start", "app", "--foreground"],
                                   ["record", "--sampler", "ptrace"]], ids=["keep", "ptrace"])
def test_what_runs_under_strict_policies_needs_none_either(binary, words):
    _, calls = traced(binary, *words, "--", target(), "spin=20")
    assert "PROT_WRITE" in calls and "PROT_EXEC" not in calls


@pytest.mark.parametrize("refused, way", [
    ("memfd_create", r"mremap\(.* = 0x"),
    ("mprotect", r"memfd_create\(.* = \d"),
    ("mremap,memfd_create", r'"{folder}", \S*O_TMPFILE.* = \d')])
def test_code_has_several_ways_to_become_executable(binary, refused, way):
    run(binary, "record", "--", target(), "spin=20")
    result, calls = traced(binary, "info", "--json", refused=refused,
                           env=os.environ | {"TMPDIR": os.getcwd()})
    assert json.loads(result.stdout) == info()
    assert re.search(way.format(folder=re.escape(os.getcwd())), calls)


def test_refusal_of_every_way_gets_its_cause_and_remedy(binary):
    result, calls = traced(binary, "info", refused="mprotect,memfd_create,open,openat", status=1,
                           env=os.environ | {"TMPDIR": "/elsewhere"})
    assert re.findall(r'"(.*)", \S*O_TMPFILE', calls) == ["/elsewhere", "/tmp", f"{binary.parent}/"]
    cause, remedy = result.stderr.splitlines()
    assert "executable memory" in cause and "PACK_CODE=0" in remedy and not result.stdout


def test_build_that_the_remedy_names_needs_no_executable_memory():
    need_x86_64()
    folder = "build/x86_64-minimal/unpacked"
    make("x86_64", "HOST_MODE=0", "FEATURES=none", "PACK_CODE=0", f"BINARY={folder}/perflet",
         f"LINK_INPUTS={folder}/link-inputs")
    run(ROOT / folder / "perflet", "record", "--", target(), "spin=20")
    result, calls = traced(ROOT / folder / "perflet", "info", "--json")
    assert json.loads(result.stdout) == info() and "PROT_EXEC" not in calls


def test_file_with_the_symbols_runs_without_unpacking(binary):
    run(binary, "record", "--", target(), "spin=20")
    result, calls = traced(f"{binary}.debug", "info", "--json")
    assert json.loads(result.stdout) == info() and "PROT_EXEC" not in calls


@pytest.mark.only_with(binary=["every feature"])
def test_feature_runs_where_the_symbols_say_and_within_the_memory_that_is_planned(binary):
    symbols = {line.split()[-1]: int(line.split()[0], 16) for line in
               run("nm", "--defined-only", f"{binary}.debug").stdout.splitlines()}
    start, size = (symbols["packed_code_start"],
                   symbols["packed_end_embed_hooks"] - symbols["packed_code_start"])
    run("objcopy", "-O", "binary", "-j", ".packed_*", f"{binary}.debug", "linked")
    with ended(subprocess.Popen([binary, "record", "--embed", "--", target(),
                                 f"spin={LONG}"])) as recorder:
        try:
            wait_until(holds_samples)
            with open(f"/proc/{recorder.pid}/mem", "rb", buffering=0) as memory:
                memory.seek(start)
                assert size and memory.read(size) == Path("linked").read_bytes()[:size]
            mappings = re.findall(r"(?ms)^([0-9a-f]+)-.*?^Rss: +(\d+)",
                                  Path(f"/proc/{recorder.pid}/smaps").read_text())
        finally:
            recorder.terminate()
            recorder.wait()
    resident = sum(int(kib) for address, kib in mappings if int(address, 16) <= start) * 1024
    assert resident <= symbols["_end"] - symbols["__executable_start"]
