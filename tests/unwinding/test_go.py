"""Go programs: their tables on every architecture, and their names however they were linked."""
import functools
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from guests.support import DEVICE_ARCHITECTURES, tool
from harness import PROGRAMS, ROOT, need_program, perflet, run, script, symbols
from needs import need_x86_64
from unwinding.cases import SAMPLING, drop_section_headers, strip
from unwinding.stepper import address_of, stop_at
from viewing.made_up import Recording

GOARCH = {"x86_64": "amd64", "x86": "386", "aarch64": "arm64", "armv5": "arm", "mipsel": "mipsle"}
CHAIN = ["main.leaf", "main.middle", "main.outer", "main.main", "runtime.main", "runtime.goexit"]
EXTERNAL = "-linkmode=external"


def compiler(version):
    """Debian's Go has the start of its code in the function table, and Go 1.26 has not."""
    if version == "debian":
        return need_program("go")
    newer = ROOT / "build/tools/go-nocgo/bin/go"
    if not newer.exists():
        pytest.skip("go-nocgo is not installed")
    return newer


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def small(version, arch, mode="exe", flags=""):
        output = tmp_path_factory.mktemp("go") / "small"
        links_c = EXTERNAL in flags
        run(compiler(version), "build", f"-buildmode={mode}", f"-ldflags={flags}", "-o", output,
            PROGRAMS / "chains/small.go", timeout=900,
            env={**os.environ, "GOARCH": GOARCH.get(arch, arch), "GOTOOLCHAIN": "local",
                 "CGO_ENABLED": str(int(links_c)), "CC": tool(arch, "gcc"),
                 **({"GOARM": "5"} if arch == "armv5" else {})})
        return output
    return small


def names_of(sample):
    return [name and name.removesuffix(".abi0") for name in symbols(sample)]


@pytest.mark.parametrize("arch", DEVICE_ARCHITECTURES)
def test_tables_give_the_stack_and_a_stripped_copy_the_same(arch, build, tmp_path):
    program = Path(shutil.copy(build("debian", arch), tmp_path))
    recording = stop_at(arch, [program], tmp_path, address_of(program, "main.leaf"), steps=40)

    def in_chain():
        """The steps are so slow that the scheduler may take over at the next call."""
        return [each for each in script("--no-inline", recording) if symbols(each)[0] in CHAIN]

    samples = in_chain()
    assert {symbols(each)[0] for each in samples} >= set(CHAIN[:3])
    for each in samples:
        assert names_of(each) == CHAIN[CHAIN.index(symbols(each)[0]):]
        assert each["stack_end"] == "complete"
        assert not any(frame.get("guessed") for frame in each["stack"])
    run(tool(arch, "strip"), program)
    assert [(names_of(each), each["stack_end"]) for each in in_chain()] == \
        [(names_of(each), "complete") for each in samples]


def functions_by_nm(program):
    """The middle of some of Go's functions, whose names the table spells as nm does."""
    found = re.findall(r"(?m)^(\w+) (\w+) [Tt] ((?:main|runtime)\.[a-z]\w+)$",
                       run("nm", "-S", program).stdout)
    return {int(start, 16) + int(size, 16) // 2: name
            for start, size, name in found[::10] if int(size, 16) and "text" not in name}


def sample_functions(program, addresses):
    segment = re.search(r"LOAD +(\w+) (\w+) .* R E", run("readelf", "-lW", program).stdout)
    shift = int(segment[1], 16) - int(segment[2], 16)
    recording = Recording(stacks=False)
    for address in addresses:
        recording.add([address])
    return recording.write("made.data", program, {each: each + shift - 4 for each in addresses})


def keep_global_symbols(path):
    run("strip", "--discard-all", path)


def rename_table(path):
    strip(path)
    run("objcopy", "--rename-section=.gopclntab=.other", path)


LINKS = {
    "internal": ("exe", ""),
    "internal-pie": ("pie", ""),
    "external": ("exe", EXTERNAL),
    "lld-pie": ("pie", f"{EXTERNAL} -extldflags=-fuse-ld=lld"),
}


@pytest.mark.sanitize
@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("version", ["debian", "1.26"])
def test_stripped_program_has_the_names_that_nm_gave_it(version, link, build, tmp_path):
    need_x86_64()
    built, program = build(version, "x86_64", *LINKS[link]), tmp_path / "small"
    expected = functions_by_nm(built)
    assert len(expected) > 50

    def names(recording):
        return [symbols(each)[0] for each in script("--no-inline", recording)]

    for edit in keep_global_symbols, rename_table, drop_section_headers, strip:
        edit(Path(shutil.copy(built, program)))
        assert names(sample_functions(program, expected)) == list(expected.values()), edit
    perflet("export", "--format=bundle", "-o", "bundle", "made.data")
    program.unlink()
    assert names("bundle") == list(expected.values())


def test_no_names_where_the_start_of_the_code_is_unknown(build, tmp_path):
    need_x86_64()
    built, program = build("1.26", "x86_64", "exe", EXTERNAL), tmp_path / "small"
    Path("zeros").write_bytes(bytes(256))
    run("strip", "-o", program, built)
    run("objcopy", "--update-section=.go.module=zeros", program)
    samples = script("--no-inline", sample_functions(program, functions_by_nm(built)))
    assert samples and {symbols(each)[0] for each in samples} == {None}


@pytest.mark.parametrize("version", ["debian", "1.26"])
def test_embed_carries_the_names(version, build, tmp_path):
    need_x86_64()
    program = tmp_path / "small"
    run("strip", "-o", program, build(version, "x86_64", *LINKS["lld-pie"]))
    perflet("record", *SAMPLING, "--embed", "--", program)
    program.unlink()
    stacks = [names_of(each) for each in script("--no-inline")]
    assert stacks.count(CHAIN) >= 20


def test_types_before_the_table_are_not_carried(build, tmp_path):
    need_x86_64()
    built, program = build("debian", "x86_64", *LINKS["lld-pie"]), tmp_path / "small"
    run("strip", "-o", program, built)
    sample_functions(program, functions_by_nm(built))

    def size_of_bundle():
        perflet("export", "--format=bundle", "-o", "bundle", "made.data")
        return Path("bundle").stat().st_size

    before = size_of_bundle()
    offset = re.search(r"\.data\.rel\.ro +\w+ +\w+ (\w+)", run("readelf", "-SW", program).stdout)[1]
    with program.open("r+b") as file:
        file.seek(int(offset, 16))
        file.write(random.Random(1).randbytes(16384))
    assert size_of_bundle() == before > 50000
