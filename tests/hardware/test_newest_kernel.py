"""Debian's newest kernel has the most checks of its own. Recording must set off none."""
import re

import pytest

from hardware.feed import become, feeding_guest, playlist, trace_brood

TAINTS_OF_THE_MODULE = 1 << 12 | 1 << 13  # out of tree, and unsigned
TRACE = "perflet record -e aux_feed//"
PLAY = "player cpu 0 play a cpu 1 play a"
ONLINE = "/sys/devices/system/cpu/cpu1/online"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with feeding_guest("x86_64", kernel="newest") as running:
        become(running, "aux_feed", {}, tmp_path_factory.mktemp("unit"))
        running.put({"/out/a": playlist([b"x"])})
        yield running


def check_untainted(guest):
    tainted, log = guest.run("cat /proc/sys/kernel/tainted; dmesg | tail -80").stdout.split("\n", 1)
    assert int(tainted) == TAINTS_OF_THE_MODULE, log


def test_it_is_newer_than_the_check_of_mapping_counts(guest):
    release = guest.run("uname -r").stdout
    assert tuple(map(int, re.findall(r"\d+", release)[:2])) >= (6, 18)


def test_traces_leave_the_kernel_untainted(guest):
    result = guest.run(f"""set -e
        {TRACE} -- {PLAY}; perflet info
        {TRACE} -S -- {PLAY}; perflet info
        {TRACE} --per-thread -- {PLAY}; perflet info
        {TRACE} -a -- sh -c 'echo 0 >{ONLINE}; echo 1 >{ONLINE}; {PLAY}'; perflet info
        {TRACE} -e cpu-clock:u -F 50 --aux-sample=64 -- {PLAY} spin 50
        perflet keep start flight -a -e aux_feed// -S --size 1M; perflet keep stop flight
        {trace_brood(guest)}""")
    assert len(re.findall(r"trace +2 B from aux_feed", result.stdout)) == 4
    check_untainted(guest)


def test_ordinary_recordings_leave_the_kernel_untainted(guest):
    guest.run("""set -e
        perflet record -- player spin 20
        perflet record -a -- player spin 20
        perflet record --syscalls -- ls /
        perflet record -e uprobe:/bin/player:main -e kprobe:do_exit -- player spin 1
        perflet stat -- true
        perflet keep start plain -a --size 1M; perflet keep read plain -o window
        perflet keep stop plain""")
    check_untainted(guest)
