"""What leaves the checkout: installs, release archives, and builds with system libraries."""

import hashlib
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from guests.support import device_build
from harness import ROOT, build_program, run
from needs import need_namespaces

MACHINE = os.uname().machine
DOCUMENTS = ["share/man/man1/perflet.1", "share/bash-completion/completions/perflet",
             "share/zsh/site-functions/_perflet"]
DEVICE_BUILD = f"lib/perflet/{MACHINE}-device/perflet"


def make(*arguments, folder=ROOT, **environment):
    return run("make", "-C", folder, *arguments, timeout=1200, env=os.environ | environment)


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder)
    return folder / archive.name.removesuffix(".tar.gz")


def spinner():
    return build_program("shipping_spin.c", "-static", "-fomit-frame-pointer")


def assert_does_the_main_job(recorder, reader, program):
    run(*recorder, "record", "-o", "spin.data", "--", program)
    assert ";main;outer;inner " in run(*reader, "export", "--format", "folded", "spin.data").stdout


def assert_records_elsewhere(binary, device_build):
    board = Path("board").resolve()
    board.mkdir()
    run(binary, "record", "--via", f"TMPDIR={board} sh -c", "--", "true")
    assert [path.read_bytes() for path in board.iterdir()] == [device_build.read_bytes()]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    make("dist", f"DIST_ARCHITECTURES={MACHINE}", PERFLET_DIST=str(folder))
    return folder


@pytest.fixture
def unpacked(release, tmp_path):
    return unpack(next(release.glob(f"*-{MACHINE}.tar.gz")), tmp_path)


def test_install_and_uninstall(tmp_path):
    settings = [f"DESTDIR={tmp_path}/with space", "PREFIX=/opt/p"]
    prefix = tmp_path / "with space/opt/p"
    make("install", *settings, f"DEVICE_ARCHITECTURES={MACHINE}")
    assert files_below(prefix) == {"bin/perflet", DEVICE_BUILD, *DOCUMENTS}
    for document in DOCUMENTS:
        assert "record" in (prefix / document).read_text()
    assert_does_the_main_job([prefix / "bin/perflet"], [prefix / "bin/perflet"], spinner())
    assert_records_elsewhere(prefix / "bin/perflet", prefix / DEVICE_BUILD)
    make("uninstall", *settings)
    assert files_below(prefix) == set()


def test_install_takes_along_the_device_builds_that_were_made():
    device_build("mipsel")
    plan = make("--dry-run", "install").stdout
    assert {MACHINE, "mipsel"} <= set(re.search(r"for arch in (.*?);", plan)[1].split())


def test_release_has_every_device_build_for_via_and_an_archive_of_one_without_host_mode(tmp_path):
    make("dist", f"DIST_ARCHITECTURES={MACHINE} mipsel", PERFLET_DIST=str(tmp_path))
    full = unpack(next(tmp_path.glob(f"*-{MACHINE}.tar.gz")), tmp_path)
    router = unpack(next(tmp_path.glob("*-mipsel.tar.gz")), tmp_path)
    assert_records_elsewhere(full / "bin/perflet", full / DEVICE_BUILD)
    assert files_below(router / "bin") == {"perflet-device"}
    assert files_below(router / "share/licenses/perflet/musl")
    assert ((full / "lib/perflet/mipsel-device/perflet").read_bytes() ==
            (router / "bin/perflet-device").read_bytes())


def test_release_has_checksums(release):
    assert run("sha256sum", "-c", "SHA256SUMS", cwd=release).stdout.count(": OK") == 2


def test_release_has_the_licence_of_each_linked_library(unpacked):
    assert {"bin/perflet", "bin/perflet-device", *DOCUMENTS} <= files_below(unpacked)
    licences = unpacked / "share/licenses/perflet"
    version = run(unpacked / "bin/perflet", "--version").stdout
    for line in (ROOT / "vendor/lock").read_text().splitlines():
        if not line.startswith("#"):
            name = line.split()[0]
            assert name in version and name in (licences / "NOTICE").read_text()
            assert files_below(licences / name)


def test_released_binaries_do_the_main_job_in_an_empty_chroot(unpacked):
    as_root = [] if os.geteuid() == 0 else need_namespaces("--map-root-user")
    chroot = [*as_root, shutil.which("chroot", path="/usr/sbin:/usr/bin"), unpacked / "bin"]
    shutil.copy(spinner(), unpacked / "bin/spin")
    assert_does_the_main_job([*chroot, "/perflet-device"], [*chroot, "/perflet"], "/spin")


def test_source_archive_builds_the_same_release_offline(release, tmp_path):
    source = unpack(next(release.glob("*-source.tar.gz")), tmp_path)
    for line in (source / "vendor/lock").read_text().splitlines():
        if not line.startswith("#"):
            *_, tarball, checksum = line.split()
            content = (source / "vendor/tarballs" / tarball).read_bytes()
            assert hashlib.sha256(content).hexdigest() == checksum
    # Objects from the cache would be the same whatever the compiler does in another folder.
    make("dist", f"DIST_ARCHITECTURES={MACHINE}", folder=source, CCACHE_DISABLE="1",
         PERFLET_TARBALLS=str(source / "vendor/tarballs"))
    assert (source / "build/dist/SHA256SUMS").read_text() == (release / "SHA256SUMS").read_text()


def test_build_with_system_libraries_does_the_main_job():
    headers = {"libipt-dev": "intel-pt.h", "libunwind-dev": f"libunwind-{MACHINE}.h"}
    for package, header in headers.items():
        if run("gcc", "-E", "-include", header, "-xc", os.devnull, status=None,
               stdout=subprocess.DEVNULL).returncode != 0:
            pytest.skip(f"{package} is not installed")
    make("SYSTEM_LIBS=1", "CC=gcc", "CFLAGS=-O0 -g0")
    binary = ROOT / "build/system/perflet"
    needed = re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", binary).stdout)
    assert {"libc", "libzstd", "libelf"} <= set(needed)
    assert "musl" not in run(binary, "--version").stdout
    assert_does_the_main_job([binary], [binary], spinner())


def test_sanitized_build_does_the_main_job():
    make("SANITIZE=1")
    binary = ROOT / "build/sanitize/perflet"
    symbols = run("nm", binary).stdout
    assert "__asan_report" in symbols and "__ubsan_handle" in symbols
    assert_does_the_main_job([binary], [binary], spinner())
