"""record --embed and export --format bundle: recordings that need no other file."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import LARGE_RINGS, PERFLET, ROOT, info, perflet, run, symbols
from needs import need_namespaces
from perf_tools import perf_record
from symbol_support import (RECORD, app, assert_known_chain, decode, install, instructions, library,
                            record, sample_addresses, shapes)

pytestmark = pytest.mark.sanitize


def decode_alone(recording, *options):
    """Decodes where there is no file at all, not even the C library."""
    wrapper = (*need_namespaces("--map-root-user"), "--root=alone")
    # A sanitized build needs its libraries.
    is_static = "INTERP" not in run("readelf", "-lW", PERFLET).stdout
    install(PERFLET if is_static else ROOT / "build" / "perflet", "alone/perflet")
    install(recording, "alone/recording")
    return decode(*options, "/recording", command=(*wrapper, "/perflet"))


def outline(samples):
    return [([(frame["address"], frame.get("module")) for frame in sample["stack"]
              if not frame.get("inlined")], sample["stack_end"]) for sample in samples]


def record_and_remove(*flags, options=("--embed",), change=None):
    files = install(app(*flags), "device/app"), install(library(*flags), "device/libwork.so")
    if change:
        change(*files)
    record(*files, options=options)
    with_files, _ = decode()
    shutil.rmtree("device")
    return with_files


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",), ("-fuse-ld=lld",),
                                   ("-fno-asynchronous-unwind-tables", "-gz")],
                         ids=["plain", "no build id", "lld", "debug_frame"])
def test_embedded_recording_decodes_without_its_files(flags):
    with_files = record_and_remove(*flags)
    samples, warnings = decode()
    assert_known_chain(samples)
    assert outline(samples) == outline(with_files) and warnings == ""


def test_embedded_recording_decodes_in_an_empty_root():
    with_files = record_and_remove()
    samples, warnings = decode_alone("perflet.data")
    assert_known_chain(samples)
    assert outline(samples) == outline(with_files) and warnings == ""
    assert any("qsort_r" in symbols(sample) for sample in samples)


def test_file_without_section_headers_is_embedded():
    def drop_headers(_, path):
        image = bytearray(path.read_bytes())
        image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)
        path.write_bytes(image)

    with_files = record_and_remove(change=drop_headers)
    samples, _ = decode()
    assert outline(samples) == outline(with_files)
    assert sum(symbols(sample)[1:3] == ["library_entry", "compare"] for sample in samples) >= 40


def test_embedded_names_serve_when_the_host_has_a_stripped_copy():
    record_and_remove()
    for built, name in ((app(), "app"), (library(), "libwork.so")):
        run("strip", install(built, f"device/{name}"))
    assert_known_chain(decode()[0])


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    """A library whose names take 200 KB, however they are compressed."""
    folder = tmp_path_factory.mktemp("heavy")
    symbols = [f"--add-symbol=n{os.urandom(400).hex()}=.text:0,local,object" for _ in range(500)]
    run("objcopy", *symbols, library(work="heavy_work"), folder / "heavy.so")
    return folder / "heavy.so"


def test_module_is_embedded_once_and_only_if_it_is_sampled(heavy):
    def size_of(script):
        record("sh", "-ec", script, options=["--embed"])
        return Path("perflet.data").stat().st_size

    copy = install(heavy, "copy.so")
    without = size_of(f"{app()} {library()}")
    assert size_of(f"{app()} {heavy}; {app()} {copy}; {app()} {heavy}") - without in range(
        150_000, 390_000)
    # Its initializer may leave an address behind on the stack, so it is only mapped.
    mapper = f"import mmap; f = open('{heavy}'); m = mmap.mmap(f.fileno(), 0, prot=5)"
    mapped = size_of(f'/usr/bin/python3 -Sc "{mapper}"')
    assert mapped - size_of(f'/usr/bin/python3 -Sc "{mapper.replace("=5", "=1")}"') < 150_000


def test_size_limit_goes_to_samples_and_not_to_a_module_that_cannot_fit(heavy):
    result = record(app(), heavy, options=("--embed", "--max-size", "100K"))
    assert "--embed left a file out" in result.stderr
    assert info()["samples"] >= 60 and Path("perflet.data").stat().st_size <= 102400


def decode_from_pipe(path):
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        return decode("-", stdin=cat.stdout)


def test_embedded_modules_come_before_their_samples_in_a_pipe():
    files = install(app(), "device/app"), install(library(), "device/libwork.so")
    Path("piped").write_bytes(perflet(*RECORD, "--embed", "-o-", "--", *files, text=False).stdout)
    shutil.rmtree("device")
    assert_known_chain(decode_from_pipe("piped")[0])


@pytest.mark.parametrize("recorder", ["perflet", "perf"])
def test_bundle_gives_the_same_output_without_the_files(recorder):
    files = install(app(), "device/app"), install(library(), "device/libwork.so")
    run("objcopy", "--only-keep-debug", files[1], install(files[1], "debug/libwork.debug"))
    run("strip", files[1])
    if recorder == "perf":
        perf_record("--call-graph=dwarf", output="perflet.data", events="cpu-clock", rate=2000,
                    command=files)
    else:
        perflet("record", "-F2000", *LARGE_RINGS, "--", *files)
    expected, _ = decode("--debug-dir=debug")
    flat, _ = decode("--debug-dir=debug", "--no-inline")
    assert_known_chain(expected)
    assert any(frame.get("inlined") for sample in expected for frame in sample["stack"])
    perflet("export", "--format=bundle", "--debug-dir=debug", "-o", "bundle")
    shutil.rmtree("device")
    shutil.rmtree("debug")
    assert decode("bundle") == (expected, "")
    assert decode_from_pipe("bundle") == (expected, "")
    assert decode("--no-inline", "bundle") == (flat, "")
    perflet("export", "--format=bundle", "-o", "again", "bundle")
    assert Path("again").stat().st_size < 1.1 * Path("bundle").stat().st_size
    assert decode_alone("again") == (expected, "")


def test_bundle_of_a_module_that_has_only_a_path_ignores_the_hosts_file():
    path = install(shapes("-gdwarf-5"), "libshapes.so")
    expected = decode(sample_addresses(path, instructions(path)))
    assert any("line" in sample["stack"][0] for sample in expected[0])
    perflet("export", "--format=bundle", "-o", "bundle")
    install(library(), path)
    assert decode("bundle") == expected


def test_bundle_says_what_it_lacks():
    record_and_remove(options=())
    assert "libwork.so" in perflet("export", "--format=bundle", "-o", "bundle").stderr
    assert info("bundle")["samples"] == info()["samples"] > 0
