"""How --via chooses a device build and puts it on the board."""
import hashlib
import os
import shutil
from pathlib import Path

import pytest

from guests.support import device_build
from harness import PERFLET, need_program, perflet, run, start_perflet
from needs import need_root
from via.boards import MACHINE


def record(via, **options):
    return perflet("record", "--via", via, "--", "true", **options).stderr


@pytest.fixture
def no_builds(board):
    board.build.unlink()


@pytest.mark.parametrize("machine, build", [
    ("x86_64", "x86_64"), ("i686", "x86"), ("aarch64", "aarch64"), ("riscv64", "riscv64"),
    ("armv5tejl", "armv5"), ("armv6l", "armv5"), ("mips", "mipsel"), ("mips64", "mipsel")])
def test_missing_build_gets_the_command_that_makes_it(board, no_builds, machine, build):
    said = record(board.via_with(uname=f"echo {machine}"), status=125)
    assert f"make ARCH={build} HOST_MODE=0" in said and not board.left_behind()


@pytest.mark.parametrize("machine, features, build", [
    ("armv7l", "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4", "arm"),
    ("armv7l", "half thumb fastmult vfp edsp vfpv3 vfpv3d16 tls", "arm"),
    ("armv7l", "half thumb fastmult edsp tls", "armv5"),
    ("armv8l", "fp asimd evtstrm crc32", "arm")])
def test_arm_without_vfp_gets_the_soft_float_build(board, no_builds, machine, features, build):
    Path("cpuinfo").write_text(f"processor\t: 0\nFeatures\t: {features}\nCPU part\t: 0xc09\n")
    via = board.enter("mount --bind cpuinfo /proc/cpuinfo")
    assert f"ARCH={build} " in record(f"{via} env {board.via_with(uname=f'echo {machine}')}",
                                      status=125)


def test_big_endian_mips_is_told_by_its_programs(board, no_builds):
    Path("header").write_bytes(b"\x7fELF\x01\x02\x01" + bytes(9) + b"\x00\x02\x00\x08")
    via = board.enter("mount -t tmpfs none /proc; mkdir /proc/self; cp header /proc/self/exe")
    tools = board.tools(uname="echo mips")
    for shell in ("dash", "bash"):
        assert "ARCH=mips " in record(f"{via} env PATH={tools}:/bin {shell} -c {shell}", status=125)


@pytest.mark.parametrize("machine", ["ppc", "armv4tl", "armv7b", "../../bin"])
def test_machine_without_a_build_is_named(board, machine):
    assert f"'uname -m' gives '{machine}'" in record(board.via_with(uname=f"echo {machine}"),
                                                     status=125)


def test_build_that_does_not_run_is_not_left(board):
    shutil.copy("/bin/false", board.build)
    assert "does not run on the board" in record(board.via(), status=125)
    assert not board.left_behind()


@pytest.mark.parametrize("size", [119, 120, 127, 128, 4096, 4097])
def test_copy_has_every_byte_and_the_digest_of_md5sum(board, size):
    content = (b"#!/bin/sh\nexit\n-%d\\n'\x001\x0178" + bytes(range(256)) * 16)[:size]
    board.build.write_bytes(content)
    perflet("list", "--via", board.via("busybox sh"))
    copy, = board.left_behind()
    assert copy.read_bytes() == content and copy.name[-8:] == hashlib.md5(content).hexdigest()[:8]


def test_build_is_found_beside_perflet_unless_a_stranger_put_it_there(board, monkeypatch):
    need_root()
    monkeypatch.delenv("PERFLET_DEVICE_BUILDS")
    Path(f"{MACHINE}-device").mkdir()
    build = shutil.copy(device_build(MACHINE), f"{MACHINE}-device")
    command = [Path(shutil.copy(PERFLET, ".")).resolve(), "list", "--via", board.via()]
    run(*command)
    os.chown(build, 4242, 4242)
    assert "HOST_MODE=0" in run(*command, status=1).stderr


def test_whole_copy_is_used_again_and_any_other_replaced(board):
    assert "copying" in record(board.via())
    copy, = board.left_behind()
    whole, inode = copy.read_bytes(), copy.stat().st_ino
    assert "copying" not in record(board.via()) and copy.stat().st_ino == inode
    for spoil in (lambda: copy.write_bytes(whole[:-100]),
                  lambda: copy.write_bytes(whole[:-100] + bytes(range(100))),
                  lambda: copy.chmod(0o600),
                  lambda: copy.rename(copy.with_name(copy.name[:-8] + "00000000"))):
        spoil()
        assert "copying" in record(board.via())
        board.assert_is_left_clean()


def test_two_first_runs_at_once_both_work(board):
    jobs = [start_perflet("record", "--via", board.via(), "-o", name, "true") for name in "ab"]
    assert [job.communicate() and job.returncode for job in jobs] == [0, 0]
    board.assert_is_left_clean()


def with_only_these_folders(board, **options):
    """In this namespace, TMPDIR and /dev/shm have the options given, and no other is writable."""
    mounts = [f"mount -t tmpfs -o {options[name]} none {folder}"
              for name, folder in (("first", board.temporary), ("second", "/dev/shm"))
              if name in options]
    locked = [f"mount --rbind {folder} {folder}; mount -o remount,bind,ro {folder}"
              for folder in ("/tmp", "/var/tmp")]
    writable = f"mount --bind {board.temporary} {board.temporary}"
    return board.enter("\n".join([writable, *locked, *mounts]))


@pytest.mark.parametrize("unfit", ["noexec", "ro", "size=64k"])
def test_unfit_folder_is_passed_over(board, unfit):
    via = with_only_these_folders(board, first=unfit, second="rw")
    result = perflet("record", "--via", via, "ls", "-A", board.temporary)
    assert "as /dev/shm/perflet-" in result.stderr and result.stdout == ""


def test_board_without_a_fit_folder_gets_a_remedy(board):
    assert "TMPDIR=" in record(with_only_these_folders(board, first="noexec", second="size=64k"),
                               status=125)


@pytest.mark.parametrize("planted", ["file", "link", "folder"])
def test_what_another_user_planted_is_neither_run_nor_changed(board, planted):
    need_root()
    record(board.via())
    place, = board.left_behind()
    if planted == "link":
        place.symlink_to(place.rename(board.root / "elsewhere"))
    elif planted == "folder":
        place.unlink()
        place.mkdir()
    os.chown(place, 4242, 4242, follow_symlinks=False)
    before = place.lstat()
    assert "as /dev/shm/perflet-" in record(with_only_these_folders(board, second="rw"))
    assert board.left_behind() == [place] and place.lstat().st_ctime_ns == before.st_ctime_ns


def test_connection_that_drops_during_the_copy_leaves_nothing(board):
    said = record(f"{need_program('dd')} bs=1 count=30000 status=none | {board.via()}", status=125)
    assert "broke" in said and not board.left_behind() and not Path("perflet.data").exists()


def test_transport_that_passes_no_input_gets_a_remedy(board):
    said = record(f"echo No shell today; </dev/null {board.via()}", status=125)
    assert "No shell today" in said and "pass standard input on" in said


def test_board_without_proc_records(board):
    via = board.enter("mount -t tmpfs none /proc")
    assert "out\n" in perflet("record", "--via", via, "echo", "out").stderr
    perflet("info", "--strict")
