"""Sampling and counting on the two kinds of core of tests/module/odd_pmu.c, with their faults."""
import json

import pytest

from guests.known_chain import MILLISECONDS, Variant, check_chains
from guests.support import boot, cross_program, make_sysroot
from hardware.feed import build_module
from harness import ROOT, info, script

PARAMETERS = "/sys/module/odd_pmu/parameters"
ON_BOTH = "sh -c 'pinned_loop big 0 60; pinned_loop little 1 60'"


@pytest.fixture(scope="module")
def machine():
    with boot("x86_64", cpus=2) as guest:
        guest.run("""address=$(sed -n '/ perf_event_overflow$/{s/ .*//p;q}' /proc/kallsyms)
                     insmod /odd_pmu.ko overflow=0x$address""",
                  put={"/odd_pmu.ko": build_module(guest.machine, ROOT / "tests/module/odd_pmu.c"),
                       "/bin/pinned_loop": cross_program("x86_64", "pinned_loop.c")})
        yield guest


@pytest.fixture
def guest(machine):
    machine.run(f"echo 3 >{PARAMETERS}/interrupts; echo 1 >{PARAMETERS}/excludes")
    return machine


def record(guest, folder, arguments, before=""):
    said = guest.run(f"{before} perflet record --max-cpu 100 -m 4M {arguments}").stderr
    return said, script(guest.get("perflet.data", folder / "perflet.data"))


def doctor(guest, feature):
    rows = json.loads(guest.run("perflet doctor --json").stdout)
    return next(row.get("remedy") for row in rows if row["feature"] == feature)


def test_each_kind_of_core_gets_the_period_that_gives_the_frequency(guest, tmp_path):
    said, samples = record(guest, tmp_path, f"-F 500 -- {ON_BOTH}")
    assert "instead" not in said and doctor(guest, "cycles") is None
    for cpu, hertz in (0, 2e9), (1, 1e9):
        periods = {sample["period"] for sample in samples if sample["cpu"] == cpu}
        assert len(periods) == 1 and periods.pop() == pytest.approx(hertz / 500, rel=0.2)


def test_a_cpu_that_will_speed_up_gets_the_period_of_its_top_speed(guest, tmp_path):
    folder = "/fake/devices/system/cpu/cpu1/cpufreq"
    guest.run(f"mkdir -p {folder}; echo 3000000 >{folder}/scaling_max_freq; ln -s /sys/bus /fake")
    _, samples = record(guest, tmp_path, "-F 1000 -- taskset 2 pinned_loop little 1 60",
                        "PERFLET_SYSFS=/fake")
    assert {sample["period"] // 10 for sample in samples if sample["cpu"] == 1} == {300000}


@pytest.mark.parametrize("interrupting", [0, 1, 2])
def test_cpu_clock_stands_in_unless_every_cpu_interrupts(guest, interrupting, tmp_path):
    guest.run(f"echo {interrupting} >{PARAMETERS}/interrupts")
    said, samples = record(guest, tmp_path, f"-- {ON_BOTH}")
    assert "does not interrupt; sampling cpu-clock instead" in said
    assert {sample["event"] for sample in samples} == {"cpu-clock"}
    assert {"big", "little"} <= {sample["comm"] for sample in samples}
    assert "interrupt" in doctor(guest, "cycles")


def test_another_event_that_never_interrupts_is_explained(guest, tmp_path):
    guest.run(f"echo 0 >{PARAMETERS}/interrupts")
    said, samples = record(guest, tmp_path, f"-q -e instructions -- {ON_BOTH}")
    assert not samples and "instructions counted" in said and "does not interrupt" in said


def test_the_trial_does_not_wait_for_a_cpu_that_a_real_time_thread_holds(guest, tmp_path):
    guest.run("""echo -1 >/proc/sys/kernel/sched_rt_runtime_us
        taskset -p 1 $$ >/dev/null
        pinned_loop hog 1 1000000 fifo >/dev/null 2>&1 &
        until grep -q hog /proc/$!/comm; do :; done
        taskset 3 perflet record --max-cpu 100 -m 4M -p $! --duration 0.2; status=$?
        kill $!; exit $status""")
    samples = script(guest.get("perflet.data", tmp_path / "perflet.data"))
    assert {(sample["comm"], sample["event"]) for sample in samples} == {("hog", "cycles")}


def test_a_user_counts_and_records_where_the_pmu_cannot_leave_out_the_kernel(guest):
    guest.run(f"echo 0 >{PARAMETERS}/excludes; echo 2 >/proc/sys/kernel/perf_event_paranoid")
    rows = json.loads(guest.run("su user -c 'perflet stat --json true'").stdout)
    counts = {row["event"].split(":")[0]: row["count"] for row in rows}
    assert counts["page-faults"] > 0 and counts["cycles"] is None
    assert "set it to 1" in guest.run("su user -c 'perflet stat -e cycles,cs true'").stderr
    said = guest.run(f'su user -c "perflet record -o - -- {ON_BOTH}" >/dev/null').stderr
    assert "sampling cpu-clock instead" in said and " 0 samples" not in said


def test_a_precise_sample_carries_the_interrupts_address_and_no_more(guest, tmp_path):
    variant = Variant("x86_64", "musl")
    guest.put(variant.files())
    record(guest, tmp_path, f"-e cycles:pp -- {variant.name} {MILLISECONDS}")
    check_chains(("--sysroot", make_sysroot(tmp_path / "root", variant.files()), "perflet.data"))


def test_times_follow_a_clock_that_is_set_while_cycles_are_sampled(guest, tmp_path):
    early, late = 1_900_000_000, 2_000_000_000
    _, samples = record(
        guest, tmp_path, f"-k realtime -- sh -c 'pinned_loop before 0 30; date -s @{late}; "
        "sleep 0.5; pinned_loop after 1 30'", f"date -s @{early};")
    for name, start in ("before", early), ("after", late):
        times = [sample["time"] / 1e9 for sample in samples if sample["comm"] == name]
        assert times and start < min(times) <= max(times) < start + 100
    assert info("perflet.data")["lost"] == 0


def test_doctor_sees_samples_where_the_kernel_throttles_after_each(guest):
    rate = "/proc/sys/kernel/perf_event_max_sample_rate"
    guest.run(f"echo 1 >{rate}")
    remedies = [doctor(guest, feature) for feature in ("sampling", "cycles")]
    guest.run(f"echo 100000 >{rate}")
    assert remedies == [None, None]
