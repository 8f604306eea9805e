"""System-wide recording, CPUs that come and go, and real-time priority."""
from collections import defaultdict

import pytest

from guests.support import boot, cross_program, make_sysroot
from harness import info, script, symbols


@pytest.fixture(scope="module", params=[("x86_64", 2), ("aarch64", 8)], ids=str)
def guest(request):
    arch, cpus = request.param
    with boot(arch, cpus=cpus) as guest:
        yield guest


def set_online(cpu, state):
    return f"echo {state} >/sys/devices/system/cpu/cpu{cpu}/online"


def record(guest, folder, options, commands):
    """The CPUs of the samples with pinned_loop's whole stack, by the name that it ran under."""
    files = {"/bin/pinned_loop": cross_program(guest.machine.arch, "pinned_loop.c")}
    guest.run(f"perflet record -e cpu-clock {options} -- sh -ec '{'; '.join(commands)}'", put=files)
    recording = guest.get("perflet.data", folder / "perflet.data")
    cpus = defaultdict(list)
    for sample in script("--sysroot", make_sysroot(folder / "sysroot", files), recording):
        if symbols(sample)[:2] == ["spin", "main"]:
            cpus[sample["comm"]].append(sample["cpu"])
    return cpus


def check(found, expected):
    assert {name: set(cpus) for name, cpus in found.items()} == {
        name: {cpu} for name, cpu in expected.items()}
    assert min(map(len, found.values())) >= 5


def loop_on_each(cpus):
    return [f"pinned_loop on{cpu} {cpu} 250" for cpu in cpus]


def test_all_cpus_are_sampled(guest, tmp_path):
    cpus = range(guest.machine.cpus)
    found = record(guest, tmp_path, "-a -F 250", loop_on_each(cpus))
    check(found, {f"on{cpu}": cpu for cpu in cpus})


def test_only_the_listed_cpus_are_sampled(guest, tmp_path):
    text, listed = ("1", [1]) if guest.machine.cpus == 2 else ("1,4-5,7", [1, 4, 5, 7])
    found = record(guest, tmp_path, f"-C {text} -F 250", loop_on_each(range(guest.machine.cpus)))
    check(found, {f"on{cpu}": cpu for cpu in listed})
    assert {sample["cpu"] for sample in script("perflet.data")} == set(listed)


@pytest.mark.parametrize("target", ["-a", "-C 0-1", ""])
def test_cpu_that_is_offline_at_the_start_is_sampled_once_it_comes(guest, target, tmp_path):
    guest.run(set_online(1, 0))
    try:
        found = record(guest, tmp_path, f"{target} -F 100", [
            "pinned_loop other 0 200", set_online(1, 1), "pinned_loop late 1 1500"])
    finally:
        guest.run(set_online(1, 1))
    check(found, {"other": 0, "late": 1})


@pytest.mark.parametrize("target", ["-a", "-C 0-1", ""])
def test_cpu_that_goes_away_is_sampled_again_when_it_is_back(guest, target, tmp_path):
    try:
        found = record(guest, tmp_path, f"{target} -F 100", [
            "pinned_loop before 1 200", set_online(1, 0), "pinned_loop meanwhile 0 200",
            set_online(1, 1), "pinned_loop after 1 1500"])
    finally:
        guest.run(set_online(1, 1))
    check(found, {"before": 1, "meanwhile": 0, "after": 1})
    assert info("perflet.data")["ended"] == "clean"


def test_real_time_priority_records_a_fifo_loop_without_loss(tmp_path):
    with boot("x86_64") as guest:
        # Otherwise the kernel lends ordinary tasks 50 ms of each second.
        guest.run("echo -1 >/proc/sys/kernel/sched_rt_runtime_us")
        record(guest, tmp_path, "", ["pinned_loop fifo 0 300 fifo"])
        assert info("perflet.data")["lost"] > 100, "the loop does not starve an ordinary recorder"
        found = record(guest, tmp_path, "-r 50 -F 999", ["pinned_loop fifo 0 2000 fifo"])
    assert info("perflet.data")["lost"] == 0
    assert len(found["fifo"]) >= 1000
