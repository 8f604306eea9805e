"""The builds for all architectures, and how the Makefile chooses their files."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import ROOT

# For each architecture: readelf's name for it, qemu-user's, and the number of perf_event_open.
ARCHITECTURES = {
    "x86_64": ("X86-64", "x86_64", 298),
    "x86": ("80386", "i386", 336),
    "aarch64": ("AArch64", "aarch64", 241),
    "arm": ("ARM", "arm", 364),
    "riscv64": ("RISC-V", "riscv64", 241),
}
LOCKED = [line.split() for line in (ROOT / "vendor/lock").read_text().splitlines()
          if not line.startswith("#")]


def run(*command, cwd=ROOT, check=True, **environment):
    """Both outputs come back as one, in their order."""
    result = harness.run(*command, cwd=cwd, status=None, timeout=1200, stderr=subprocess.STDOUT,
                         env=os.environ | {name: str(text) for name, text in environment.items()})
    assert not check or result.returncode == 0, result.stdout
    return result


def built(architecture, host_mode):
    run("make", f"ARCH={architecture}", f"HOST_MODE={host_mode}")
    return ROOT / "build" / (architecture if host_mode else f"{architecture}-device") / "perflet"


@pytest.fixture
def skeleton(tmp_path):
    """The build machinery, without any C."""
    shutil.copy(ROOT / "Makefile", tmp_path)
    for folder in ("scripts", "vendor", "arch"):
        shutil.copytree(ROOT / folder, tmp_path / folder,
                        ignore=shutil.ignore_patterns("*.c", "tarballs"))
    return tmp_path


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if text.startswith("#!"):
        path.chmod(0o755)


@pytest.mark.parametrize("host_mode", [0, 1])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_binary_is_static_runs_and_names_its_libraries(architecture, host_mode):
    machine, qemu, _ = ARCHITECTURES[architecture]
    binary = built(architecture, host_mode)
    headers = run("readelf", "-hlW", binary).stdout
    assert re.search(f"Machine:.*{machine}", headers)
    assert "EXEC" in headers and "INTERP" not in headers and "DYNAMIC" not in headers
    version = run(f"qemu-{qemu}", binary, "--version").stdout
    for name, number, *_ in LOCKED:
        assert (f"{name} {number}" in version) == bool(host_mode or name == "musl")


def test_device_build_holds_no_host_library():
    host_symbol = re.compile(r" (dwarf_begin|elf_begin|_Ux86_64_step)", re.M)
    assert host_symbol.search(run("nm", built("x86_64", 1)).stdout)
    assert not host_symbol.search(run("nm", f"{built('x86_64', 0)}.debug").stdout)


@pytest.mark.parametrize("architecture, extension, tool, mark", [
    ("x86", "_sse2", ["i686-linux-gnu-objdump", "-d"], "%xmm"),
    ("arm", "_neon", ["readelf", "-A"], "Advanced_SIMD"),
])
def test_vector_instructions_stay_in_files_named_for_them(architecture, extension, tool, mark):
    built(architecture, 0)
    work = ROOT / f"build/work/{architecture}-device"
    objects = [ROOT / word for word in (work / "link-inputs").read_text().split()
               if word.endswith((".o", ".a")) and not word.startswith("-")]
    with_vectors = {path.name for path in objects if mark in run(*tool, path).stdout}
    assert with_vectors == {path.name for path in objects if extension in path.name}


@pytest.mark.parametrize("architecture, table", [
    *((name, name) for name in ARCHITECTURES), ("x86_64", "x86"), ("aarch64", "arm")])
def test_syscall_table_has_the_numbers_of_its_architecture(architecture, table):
    built(architecture, 0)
    text = (ROOT / f"build/work/{architecture}-device/generated/syscalls_{table}.h").read_text()
    numbers = [int(number) for number in re.findall(r"^SYSCALL\((\d+), \w+\)$", text, re.M)]
    assert len(numbers) == len(text.splitlines()) > 290
    assert numbers == sorted(set(numbers))
    assert f"SYSCALL({ARCHITECTURES[table][2]}, perf_event_open)" in text
    assert "SYSCALL(434, pidfd_open)" in text


def test_second_make_does_nothing():
    built("x86_64", 0)
    assert not re.search("CC|LINK|GEN|VENDOR", run("make", "ARCH=x86_64", "HOST_MODE=0").stdout)


@pytest.mark.parametrize("settings, expected", [
    ("ARCH=x86_64", "arm x86 x86_64 x86_64_native deep pt cmd cmd_host host"),
    ("ARCH=x86_64 HOST_MODE=0", "x86 x86_64 x86_64_native deep pt cmd"),
    ("ARCH=x86 HOST_MODE=0", "x86 deep pt only32 cmd"),
    ("ARCH=aarch64 HOST_MODE=0", "arm deep etm cmd"),
    ("ARCH=riscv64 HOST_MODE=0", "deep cmd"),
    ("ARCH=armv5 HOST_MODE=0", "arm deep etm cmd"),
])
def test_sources_are_chosen_by_folder_and_name(skeleton, settings, expected):
    for path in ("arch/arm/arm", "arch/x86/x86", "arch/x86_64/x86_64",
                 "arch/x86_64/native/x86_64_native", "src/device/a/b/deep", "src/device/pt.anyx86",
                 "src/device/only32.x86", "src/device/etm.anyarm", "src/cmd/cmd",
                 "src/cmd/host/cmd_host", "src/host/a/host"):
        write(skeleton / f"{path}.c")
    sources = run("make", "--eval=show: ; @echo $(SOURCES)", "show", *settings.split(),
                  cwd=skeleton).stdout.split()
    assert {Path(path).name.split(".")[0] for path in sources} == {"tool", *expected.split()}


@pytest.mark.parametrize("arch, chosen", [("mipsel", "own.anymips.c"), ("arm", "own.c")])
def test_file_for_one_family_replaces_the_common_one(skeleton, arch, chosen):
    for name in "own.c", "own.anymips.c":
        write(skeleton / "src/base" / name)
    sources = run("make", "--eval=show: ; @echo $(SOURCES)", "show", f"ARCH={arch}", "HOST_MODE=0",
                  cwd=skeleton).stdout.split()
    assert sources == ["tool.c", f"src/base/{chosen}"]


def test_change_of_one_files_flags_compiles_that_file_again(skeleton):
    for name in "plain", "wide_avx2":
        write(skeleton / f"src/base/{name}.c", "int number;\n")
    objects = [f"build/work/x86_64-device-system/src/base/{name}.o"
               for name in ("plain", "wide_avx2")]

    def compiled(*settings):
        said = run("make", "ARCH=x86_64", "HOST_MODE=0", "SYSTEM_LIBS=1", *settings, *objects,
                   cwd=skeleton).stdout
        return sorted(re.findall(r"CC +src/base/(\w+)", said))
    assert [compiled(), compiled()] == [["plain", "wide_avx2"], []]
    for flags in "-mavx2 -Wa,-O1", "", "-mavx2":
        setting = f"x86_64.flags_avx2={flags}"
        assert [compiled(setting), compiled(setting)] == [["wide_avx2"], []]


@pytest.mark.parametrize("settings, message", [
    ("ARCH=sparc", "set ARCH to one of aarch64 arm armv5 mips mipsel riscv64 x86 x86_64"),
    ("ARCH=mips", "mips has device builds only: add HOST_MODE=0"),
    ("HOST_MODE=no", "HOST_MODE must be 0 or 1"),
    ("PACK_CODE=no", "PACK_CODE must be 0 or 1"),
    ("ARCH=arm CC=riscv64-linux-gnu-gcc", "does not compile for arm"),
    ("ARCH=arm arm.triple=absent", "absent-gcc is missing: install gcc-arm-linux-gnueabihf"),
    ("SYSTEM_LIBS=1 HOST_MODE=1 CPPFLAGS=-nostdinc", "does not find libdw"),
])
def test_wrong_settings_are_explained(skeleton, settings, message):
    write(skeleton / "tool.c")
    result = run("make", *settings.split(), cwd=skeleton, check=False)
    assert result.returncode != 0 and message in result.stdout


def fetch_zlib(root, **environment):
    return run(root / "vendor/fetch.sh", "zlib", check=False, **environment)


def test_tarball_with_another_checksum_is_refused(tmp_path):
    write(tmp_path / Path(fetch_zlib(ROOT).stdout.strip()).name, "something else")
    result = fetch_zlib(ROOT, PERFLET_TARBALLS=tmp_path)
    assert result.returncode == 1 and "does not have the checksum" in result.stdout


def test_offline_build_names_the_missing_tarball(tmp_path):
    result = fetch_zlib(ROOT, PERFLET_TARBALLS=tmp_path, PERFLET_CACHE=tmp_path)
    assert result.returncode == 1 and re.search(f"zlib_.* is not in {tmp_path}", result.stdout)


def test_version_that_left_the_mirror_is_explained(skeleton):
    write(skeleton / "scripts/apt-private.sh",
          "#!/bin/sh\n[ $3 = true ] || echo \"'file:/zlib_9.tar.gz' zlib_9.tar.gz 1 SHA256:00\"\n")
    result = fetch_zlib(skeleton, PERFLET_CACHE=skeleton / "cache", PERFLET_TARBALLS="")
    assert result.returncode == 1
    assert "no longer has zlib" in result.stdout and "PERFLET_TARBALLS" in result.stdout


def test_checkouts_share_one_build_of_a_library_until_its_recipe_changes(skeleton):
    tarballs = Path(fetch_zlib(ROOT).stdout.splitlines()[-1]).parent
    recipe = skeleton / "vendor/recipes/zlib.sh"
    write(recipe, "sleep 1\nlibrary z '' adler32.c\n")

    def build(commands):
        return run("sh", "-c", commands, cwd=skeleton, CC="gcc", AR="ar", CFLAGS="",
                   PERFLET_CACHE=skeleton / "cache", PERFLET_TARBALLS=tarballs, check=False)

    both = build("vendor/build.sh one zlib & vendor/build.sh two zlib; wait")
    assert both.stdout.count("VENDOR") == 1
    assert (skeleton / "one/zlib/lib/libz.a").samefile(skeleton / "two/zlib/lib/libz.a")

    write(recipe, "library z '' absent.c\necho the recipe went on\n")
    for _ in range(2):  # a failure is not cached
        broken = build("vendor/build.sh one zlib")
        assert broken.returncode == 1 and "zlib did not build" in broken.stdout


def run_setup(skeleton, installed, user_id):
    """Runs the set-up against mock package tools, which print what they are asked to change."""
    write(skeleton / "scripts/packages/mock.txt", "alpha # why\nbeta\r\n?gamma\n")
    mocks = {
        "dpkg-query": f'case " {installed} " in *" $4 "*) echo installed;; esac',
        "apt-cache": "echo ' 500 file:/mirror stable/main Packages'",
        "apt-get": 'case "$*" in *--simulate*gamma) exit 100;; esac; echo "apt-get $*" >&2',
        "sudo": 'echo sudo >&2; "$@"',
        "id": f"echo {user_id}",
    }
    for name, body in mocks.items():
        write(skeleton / "mocks" / name, f"#!/bin/sh\n{body}\n")
    return run(skeleton / "scripts/setup.sh", "mock",
               PATH=f"{skeleton}/mocks:{os.environ['PATH']}").stdout.splitlines()


@pytest.mark.parametrize("user_id", [0, 1000])
def test_setup_says_first_what_it_will_install(skeleton, user_id):
    lines = run_setup(skeleton, "alpha", user_id)
    assert lines[0].startswith("setup: going on without gamma")
    assert re.fullmatch("setup: will install with .*apt-get: beta", lines[1])
    assert re.fullmatch("apt-get .* install .*--no-remove .* beta", lines[-1])
    assert ("sudo" in lines) == (user_id != 0)


def test_setup_does_nothing_when_all_is_there(skeleton):
    assert run_setup(skeleton, "alpha beta gamma", 1000) == []


@pytest.mark.parametrize("path, included, allowed", [
    ("src/device/ring.h", "format/record.h", True),
    ("src/cmd/host/top.h", "host/resolver.h", True),
    ("src/device/ring.h", "host/resolver.h", False),
    ("src/host/resolver.h", "device/ring.h", False),
    ("arch/arch.h", "format/record.h", False),
    ("src/base/error.h", "arch/arch.h", False),
    ("src/base/error.h", "../host/resolver.h", False),
    ("src/cmd/record.h", "host/resolver.h", False),
])
def test_lint_keeps_includes_pointing_one_way(skeleton, path, included, allowed):
    write(skeleton / path, f'#include "{included}"\n')
    output = run("make", "lint", f"FILES={path}", cwd=skeleton, check=False).stdout
    assert f"includes: {'ok' if allowed else 'FAILED'}" in output
