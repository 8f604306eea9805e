"""Each version is frozen. If a test here fails, change the code and never version-N.txt."""
import json
from pathlib import Path

import pytest

import synthetic
from harness import build_program, info, perflet, script
from interop.made_perf_data import records_of
from sample_decoder import STACK, USER
from second_reader import SAMPLE, build_sample, samples_of, unarmor

FIXTURE = Path(__file__).with_name("version-1.txt")


def made_records():
    return [build_sample(sample) for sample in synthetic.samples()]


@pytest.mark.sanitize
def test_kept_recording_gives_its_kept_output():
    """Keys may be added."""
    summary, *items = map(json.loads, FIXTURE.with_suffix(".jsonl").read_text().splitlines())
    Path("binary.data").write_bytes(unarmor(FIXTURE.read_text()))
    for path in FIXTURE, "binary.data":
        assert summary.items() <= info(path).items()
        for expected, item in zip(items, script(path, kind=None), strict=True):
            assert expected.items() <= item.items()


def test_kept_recording_gives_every_sample_bit_for_bit():
    perflet("export", "--format", "perf", "-o", "out.perf", FIXTURE)
    assert [data for _, kind, data in records_of("out.perf") if kind == SAMPLE] == made_records()


def test_documented_reader_reads_the_kept_recording():
    assert list(map(build_sample, samples_of(unarmor(FIXTURE.read_text())))) == made_records()


def sifted(sample):
    """The sample as it reads behind a sieve to which one page is code. All else is zero."""
    if ~sample["layout"][0] & (USER | STACK):
        return {**sample, "dump": b""}
    width, sp = 4 * sample["user"][0], sample["user"][1][synthetic.SP]
    dump = b""
    for at in range(0, len(sample["dump"]) - width + 1, width):
        word = int.from_bytes(sample["dump"][at:at + width], "little")
        points_up = 0 <= word - sp - at < (8 << 20 if width == 8 else 1 << 20) and not word % width
        dump += (word if points_up or word >> 12 == 0x401 else 0).to_bytes(width, "little")
    return {**sample, "dump": dump}


@pytest.mark.sanitize
def test_kept_recording_of_version_2_gives_its_samples():
    """8 are dense, 24 lean and whole, 48 behind the sieve, and 16 scrubbed."""
    fixture = FIXTURE.with_name("version-2.txt")
    found, made = samples_of(unarmor(fixture.read_text())), synthetic.samples()
    perflet("export", "--format", "perf", "-o", "out.perf", fixture)
    assert info("--strict", fixture)["format"] == 2
    assert ([data for _, kind, data in records_of("out.perf") if kind == SAMPLE]
            == list(map(build_sample, found)))
    assert list(map(build_sample, found[:32])) == made_records()[:32]
    for sample, original in zip(found[32:], made[32:], strict=True):
        assert build_sample(sifted(sample)) == build_sample(sifted(original))
        assert not sample["dump"] or len(sample["dump"]) == len(original["dump"])
        assert b"PATH" not in (sample["dump"] or b"")


def test_documented_reader_reads_what_is_written_today():
    Path("in.perf").write_bytes(synthetic.perf_data())
    perflet("export", "--format", "perflet", "-o", "out.data", "in.perf")
    assert list(map(build_sample, samples_of(Path("out.data").read_bytes()))) == made_records()


@pytest.mark.parametrize("options", ["", "--stack-data", "--call-graph fp --intr-regs"])
def test_documented_reader_agrees_on_a_real_recording(options):
    perflet("record", "--memory", "2M", *options.split(), "--", "sh", "-c",
            'ls -lR /usr/include/linux; "$0"',
            build_program("scrub_secrets.c", "-fomit-frame-pointer", "-pthread"),
            env={"SECRET": "none", "PATH": "/usr/bin:/bin"})
    samples = samples_of(Path("perflet.data").read_bytes())
    assert len(samples) > 50
    assert (sorted((sample["time"], hex(sample["ip"])) for sample in samples)
            == sorted((sample["time"], sample["ip"]) for sample in script()))
    if "fp" not in options:  # an export leaves that one's dumps out
        perflet("export", "--format", "perf", "-o", "out.perf")
        assert (sorted(data for _, kind, data in records_of("out.perf") if kind == SAMPLE)
                == sorted(map(build_sample, samples)))
