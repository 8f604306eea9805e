"""FEATURES=: what a device build with few features holds, weighs and says of the rest."""
import json
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from guests.known_chain import MILLISECONDS, Variant, boot_for_stacks, check_chains, record
from guests.support import DEVICE_ARCHITECTURES, constants_of, device_build, minimal_build
from harness import ROOT, info, perflet, run, wait_until
from needs import need_x86_64, need_x86_programs, needs_x86_64
from recording.targets import LONG, ended, holds_samples, target

MINIMAL_LIMITS = {"armv5": 180_000, "mips": 240_000, "mipsel": 240_000}  # else 160,000
DEVICE_LIMITS = {"mips": 480_000, "mipsel": 480_000}  # else 360,000


def make(*arguments, **options):
    return run("make", "--no-print-directory", *arguments, cwd=ROOT, **options)


def flags_of(binary):
    """Each flag of `record`, and whether it needs a value."""
    text = run(binary, "record", "--help").stdout
    return {flag: bool(value) for flag, value in
            re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)( [A-Z])?", text)}


def commands_of(binary, candidates):
    return {name for name in candidates if run(binary, name, "--help", status=None).returncode == 0}


def refusal(binary, *arguments, status):
    result = run(binary, *arguments, status=status)
    line, = result.stderr.splitlines()
    assert "this build" in line and result.stdout == ""
    return line


@pytest.fixture(scope="module")
def features():
    names = make("features").stdout.splitlines()
    assert {"keep", "boot"} <= set(names) and len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z][\w-]*", name) for name in names)
    return names


@pytest.fixture(scope="module")
def builds(features, tmp_path_factory):
    """The x86_64 builds with no feature and with each alone."""
    need_x86_64()
    folder = tmp_path_factory.mktemp("features")
    return {name: minimal_build("x86_64", name, folder / name) for name in [*features, "none"]}


@pytest.fixture(scope="module")
def commands():
    """Those of a device build with every feature."""
    need_x86_64()
    whole = device_build("x86_64")
    found = commands_of(whole, re.findall(r"(?m)^  ([a-z]+)  ", run(whole, "--help").stdout))
    assert {"record", "info", "keep", "boot"} <= found
    return found


@pytest.mark.parametrize("arch", DEVICE_ARCHITECTURES)
def test_build_with_every_feature_is_small(arch):
    assert device_build(arch).stat().st_size <= DEVICE_LIMITS.get(arch, 360_000)


@pytest.mark.parametrize("arch", DEVICE_ARCHITECTURES)
def test_build_with_no_feature_is_smaller(arch):
    size = minimal_build(arch, "none", "perflet").stat().st_size
    assert size <= MINIMAL_LIMITS.get(arch, 160_000)


def test_only_stat_prints_fractions_since_other_builds_cannot(builds):
    for name, binary in builds.items():
        # Tables hold addresses, 0x40xxxx and up, whose lower bytes can spell anything.
        texts = re.sub(rb"(?s)..[\x40-\x47]\0{5}", b"\0", constants_of("x86_64", binary))
        assert bool(re.search(rb"%[0-9]*\.[0-9*]+f|%f\b", texts)) == (name == "stat"), name


def test_unknown_feature_is_refused_with_the_known_ones(features):
    result = make("ARCH=x86_64", "HOST_MODE=0", "FEATURES=keep nonsense", status=2)
    assert {"nonsense", *features} <= set(re.findall(r"[\w-]+", result.stderr))


def test_each_feature_adds_code_and_records_alone(builds):
    plain = builds["none"].read_bytes()
    for name, binary in builds.items():
        assert name == "none" or binary.read_bytes() != plain, name
        run(binary, "record", "-e", "cpu-clock:u", "--", "sh", "-c",
            "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done")
        assert info("--strict")["samples"], name


def peak_kib(pid):
    """The peak RSS, and the part of the rings that newer kernels leave out of it."""
    rings = re.findall(r"\[perf_event\]\nSize:\s+(\d+).*?\nRss:\s+(\d+)",
                       Path(f"/proc/{pid}/smaps").read_text(), re.S)
    assert rings
    return (int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
            + sum(int(size) - int(resident) for size, resident in rings))


def dump_size_of_first_event():
    """sample_stack_user, from the attributes that a perf.data's header points to."""
    perflet("export", "--format", "perf", "-o", "perf.data")
    data = Path("perf.data").read_bytes()
    attributes, = struct.unpack_from("<Q", data, 24)
    return struct.unpack_from("<I", data, attributes + 88)[0]


def test_minimal_build_keeps_16_kb_dumps_in_768_kib_for_each_of_two_cpus(builds):
    budget = 768 * max(os.cpu_count(), 2)
    with ended(subprocess.Popen([builds["none"], "record", "--memory", f"{budget}K", "--call-graph",
                                 "dwarf,16384", "--", target(), f"spin={LONG}"])) as recorder:
        try:
            wait_until(lambda: holds_samples(least=100))
            assert peak_kib(recorder.pid) <= budget
        finally:
            recorder.terminate()
            recorder.wait()
    assert dump_size_of_first_event() == 16384


def test_flag_that_is_left_out_gets_one_line_that_names_its_feature(builds):
    everything, kept = flags_of(device_build("x86_64")), flags_of(builds["none"])
    assert {"--output", "--pid", "--freq", "--call-graph", "--duration"} <= kept.keys()
    assert {"--syscalls", "--locks", "--off-cpu", "--fetch", "--embed"}.isdisjoint(kept)
    offered = {name: flags_of(binary) for name, binary in builds.items()}
    for flag in everything.keys() - kept.keys():
        line = refusal(builds["none"], "record", flag, *["1"] * everything[flag], "--", "true",
                       status=2)
        words = re.findall(r"[\w-]+", line)
        assert any(flag in flags and name in words for name, flags in offered.items()), line


def test_command_that_is_left_out_gets_one_line_that_names_its_feature(builds, commands):
    offered = {name: commands_of(binary, commands) for name, binary in builds.items()}
    assert offered["none"] - {"help"} == {"record", "info"}
    for command in commands - offered["none"]:
        words = re.findall(r"[\w-]+", refusal(builds["none"], command, status=1))
        assert any(command in found and name in words for name, found in offered.items()), words


@needs_x86_64
def test_features_add_up(commands):
    binary = minimal_build("x86_64", "keep boot", "perflet")
    assert {"record", "info", "keep", "boot"} <= commands_of(binary, commands) < commands
    run(binary, "keep", "start", "app", "--foreground", "-e", "page-faults:u", "-c1", "--", "true")
    assert info("--strict", "keep:app")["samples"]


@pytest.mark.parametrize("arch", ["x86_64", "x86"])
def test_recording_of_a_minimal_build_is_unwound_and_named(arch):
    need_x86_programs() if arch == "x86" else need_x86_64()
    binary = minimal_build(arch, "none", "perflet")
    program, = Variant(arch, "musl").files().values()
    run(binary, "record", "-e", "cpu-clock", "--", program, MILLISECONDS)
    check_chains([])
    assert re.search(rf"(?m)^samples +{info()['samples']}\b", run(binary, "info").stdout)


@pytest.mark.parametrize("arch", ["aarch64", "arm", "riscv64", "armv5", "mipsel"])
def test_recording_of_a_minimal_build_in_a_guest_is_unwound_and_named(arch, tmp_path):
    binary = minimal_build(arch, "none", "perflet")
    with boot_for_stacks(arch) as guest:
        guest.run("rm /bin/perflet; mv /minimal /bin/perflet", put={"/minimal": binary})
        check_chains(record(guest, Variant(arch, "musl"), tmp_path))
        shown = guest.run("perflet info --json /copy", put={"/copy": tmp_path / "chain.data"})
    assert json.loads(shown.stdout) == info(tmp_path / "chain.data")
