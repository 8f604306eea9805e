"""A boot with busybox's init, on three architectures and in the three ways to start perflet."""
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from booting import (LOAD_MODULES, MOUNT_BASICS, OUTPUT, PREPARE, await_log, boot_report, chart_of,
                     drawn_at, log_lines, start, witness_files)
from guests.support import Link, cross_program, device_build, make_sysroot
from harness import info, perflet, script
from trace_processor import Trace

LONG_NAME = "S20modem-and-more-than-fifteen"
QUICK = [f"quick{number}" for number in range(6)]
SECRET = "correct-horse-battery-staple"
DISK_BYTES = 2 << 20
KEEP_MODULES = "ln /modules/* /run\n"
WAYS = {
    "x86_64": ("rdinit=/perflet perflet.init=/bin/witness initcall_debug", "/bin/witness"),
    "arm": ("", "/sbin/init"),  # perflet is /init, and finds the real one
    # /init is a script that runs `perflet boot`. This guest has two CPUs, and on the steady clock
    # QEMU can leave one standing for as long as the other is busy. If the recorder is on that one,
    # the other's ring must hold all the samples of that time.
    "aarch64": ("perflet.memory=16M", "/bin/witness"),
}


def files_for(arch):
    files = {
        **witness_files(arch),
        "/bin/slow": cross_program(arch, "boot_slow.c"),
        "/next/init": Link("/bin/busybox"),
        "/etc/inittab": "::sysinit:/etc/rcS\n::respawn:/sbin/agent\n",
        "/etc/rcS": "#!/bin/sh\n" + "".join(f"/bin/{name}\n" for name in QUICK) + PREPARE +
                    MOUNT_BASICS + KEEP_MODULES + LOAD_MODULES +
                    f"/etc/S10keys\n/etc/{LONG_NAME}\n"
                    f"dd if=/dev/vda of=/dev/null bs={DISK_BYTES} count=1 iflag=direct\n"
                    "echo the-boot-is-over >/dev/kmsg\n/bin/ready\n",
        "/etc/S10keys": "#!/bin/sh\nslow spin 200\ntrue\n",
        f"/etc/{LONG_NAME}": "#!/bin/sh\nslow sleep 2000\ntrue\n",
        **{f"/bin/{name}": "#!/bin/sh\n" for name in [*QUICK, "ready"]},
    }
    if arch == "arm":
        files.update({"/init": device_build(arch), "/sbin/init": files["/bin/witness"]})
    if arch == "aarch64":
        files["/init"] = '#!/bin/sh\nunset PWD SHLVL\nexec /perflet boot -- /bin/witness "$@"\n'
    return files


@pytest.fixture(scope="module", params=WAYS)
def booted(request, tmp_path_factory):
    arch, folder = request.param, tmp_path_factory.mktemp("boot")
    files = files_for(arch)
    # Without a given rate, an emulator is slow enough for the CPU bound to take most samples.
    words = (f"{WAYS[arch][0]} NEXT=/next/init perflet.until=ready perflet.freq=199 "
             f"trace_event=initcall:*,module_load single KEY={SECRET}")
    with start(arch, words, files, cpus=2 if arch == "aarch64" else 1) as guest:
        guest.run(await_log("saved"))
        return SimpleNamespace(
            arch=arch, console=guest.console, log=log_lines(guest), dmesg=guest.run("dmesg").stdout,
            with_initcalls=guest.run("cd /run; for file in *.ko; do\n"
                                     "strings $file | grep -qx init_module && echo $file\n"
                                     "done; true").stdout,
            path=guest.get(OUTPUT, folder / "boot.data"),
            sysroot=make_sysroot(folder / "root", {"/bin/slow": files["/bin/slow"]}))


def witnessed(console):
    return re.findall(r"^witness: (.*)$", console, re.M)


def test_no_sample_is_lost_to_a_burst_at_the_start(booted):
    """Only the aarch64 guest has cycles. Their periods show a burst that the ring held."""
    periods = [sample["period"] for sample in script(booted.path) if sample["event"] == "cycles"]
    assert bool(periods) == (booted.arch == "aarch64") and len(set(periods)) <= 1


def test_the_real_init_gets_what_the_kernel_would_have_given_it(booted):
    seen = witnessed(booted.console)
    assert seen[:3] == ["pid 1, session 0, nice 0, in /", f"argument {WAYS[booted.arch][1]}",
                        "argument single"]
    variables = {line.split()[1] for line in seen if line.startswith("variable")}
    assert {"HOME=/", "TERM=linux", "NEXT=/next/init", f"KEY={SECRET}"} <= variables
    assert booted.arch == "aarch64" or len(variables) == 4
    assert [line for line in seen if line.startswith("descriptor")] == [
        f"descriptor {fd} is device 501" for fd in range(3)]
    assert [int(line.split()[1], 16) for line in seen if line[:3] in ("Sig", "Shd")] == [0] * 4
    assert seen[-3].startswith("Cpus_allowed") and seen[-2].startswith("rootfs / ")  # one mount
    assert seen[-1] == "0"  # oom_score_adj


def test_the_capture_ends_with_the_awaited_program_and_one_line(booted):
    line, = booted.log
    summary = info(booted.path)
    assert f"saved {OUTPUT}: {summary['samples']} samples" in line and "awaited program" in line
    assert summary["ended"] == "clean"
    assert {"sched:sched_switch", "sched:sched_process_exec", "block:block_rq_issue"} < {
        event["name"] for event in summary["events"] if event["samples"]}


def test_every_process_appears_once_under_its_parent(booted):
    processes = boot_report(booted.path)["processes"]
    names = {process["pid"]: process["name"] for process in processes}
    assert len(names) == len(processes)
    family = [(names.get(process["parent"]), process["name"]) for process in processes]
    for name in [*QUICK, "busybox", "S10keys", LONG_NAME, "dd", "ready"]:
        assert family.count(("rcS", name)) == 1
    assert ("S10keys", "slow") in family and (names[1], "rcS") in family
    assert set(QUICK) <= {item.get("comm") for item in script(booted.path, kind=None)}


def test_the_slow_script_is_at_the_top_with_its_stack(booted):
    slowest = boot_report("--sysroot", booted.sysroot, booted.path)["slowest"]
    assert slowest[0]["path"] == f"init > rcS > {LONG_NAME} > slow"
    assert slowest[0]["state"] == "sleeping" and "do_nanosleep" in slowest[0]["stack"]
    assert "await_modem" in slowest[0]["stack"]
    busy, = (row for row in slowest if row["path"] == "init > rcS > S10keys > slow")
    assert busy["state"] == "running" and busy["cpu"] >= 180e6
    assert "generate_keys" in busy["stack"] and "main" in busy["stack"]
    text = perflet("report", "--boot", "--sysroot", booted.sysroot, booted.path).stdout
    assert LONG_NAME in text.split("Process\n")[1].splitlines()[0] and "await_modem" in text


def test_the_kernel_s_log_is_on_the_same_timeline(booted):
    items = script(booted.path, kind="marker")
    times = {item["text"]: item["time"] for item in items}
    lines = re.findall(r"^\[.*?\] (.*)$", booted.dmesg.split("the-boot-is-over")[0], re.M)
    assert len(lines) > 50
    private = r"ommand line|^  with |^    "  # init's arguments and its environment
    assert {line for line in lines
            if re.fullmatch(r"[\w :/.,=-]+", line) and not re.search(private, line)} <= set(times)
    assert times[f"exec {LONG_NAME[:15]}"] < times["the-boot-is-over"] < times["exec ready"]


def test_init_s_environment_is_not_in_the_recording(booted):
    assert SECRET in booted.dmesg
    perflet("export", "--format", "perf", "-o", "plain.perf", booted.path)
    assert SECRET[:8].encode() not in Path("plain.perf").read_bytes()
    assert SECRET[:8] not in perflet("script", "--json", booted.path).stdout


def test_initcalls_come_before_init(booted):
    report = boot_report(booted.path)
    initcalls = {step["name"]: step for step in report["initcalls"]}
    assert len(initcalls) > 300
    network = initcalls["inet_init"]
    logged, = (item["time"] for item in script(booted.path, kind="marker")
               if item["text"].startswith("NET: Registered PF_INET6"))
    late = initcalls["inet6_init"]
    assert network["start"] <= late["start"] < report["init_time"] and network["duration"] > 0
    assert late["start"] - 5e6 < logged < late["start"] + late["duration"] + 5e6
    if booted.arch == "x86_64":
        assert any(step["name"].startswith("probe of ") for step in report["probes"])
        assert sum(step["name"] == "inet_init" for step in report["initcalls"]) == 1


def test_each_module_s_initcall_is_there_once_under_its_module_s_name(booted):
    modules = [name.replace("-", "_")
               for name in re.findall(r"\d+-(.*)\.ko", booted.with_initcalls)]
    report = boot_report(booted.path)
    steps = sorted((step for step in report["initcalls"] if step["start"] > report["init_time"]),
                   key=lambda step: step["start"])
    assert modules and [step["module"] for step in steps] == modules
    logged = dict(re.findall(r"\] initcall (\w+)\+\S+ \[(\w+)\] returned", booted.dmesg))
    assert bool(logged) == (booted.arch == "x86_64")
    assert logged.items() <= {step["name"]: step["module"] for step in steps}.items()
    text = perflet("report", "--boot", "--limit", 5000, booted.path).stdout
    assert all(f" [{module}]\n" in text for module in modules)


def test_init_is_not_drawn_as_asleep_before_sampling_began(booted):
    report = boot_report(booted.path)
    began = min(sample["time"] for sample in script(booted.path))
    assert report["unsampled"][0] == {"start": 0, "duration": began}
    chart = chart_of(booted.path)
    if began - report["init_time"] > report["end_time"] / 100:  # or else it is too narrow to see
        assert drawn_at(chart, 1, (report["init_time"] + began) / 2) == "gap"
    sleeper = report["slowest"][0]["pid"]
    life, = (process for process in report["processes"] if process["pid"] == sleeper)
    assert drawn_at(chart, sleeper, life["start"] + life["duration"] / 2) == "life"


def test_the_chart_has_the_processes_the_initcalls_and_the_disk(booted):
    report = boot_report(booted.path)
    chart = chart_of(booted.path)
    rows = {row.find("{*}text").text.strip(): row for row in chart.findall("{*}g")}
    assert {*QUICK, LONG_NAME} <= set(rows)
    assert any(name.startswith(report["initcalls"][0]["name"]) for name in rows)
    widths = {name: float(rows[name].find("{*}rect").get("width")) for name in rows}
    lives = {process["name"]: process["duration"] for process in report["processes"]}
    assert widths[LONG_NAME] / widths["rcS"] == pytest.approx(lives[LONG_NAME] / lives["rcS"], 0.02)
    assert DISK_BYTES <= report["disk_bytes"] < 2 * DISK_BYTES
    assert chart.find("{*}path[@class='disk']") is not None


def test_time_cuts_a_flame_graph_to_one_script(booted):
    keys, = (process for process in boot_report(booted.path)["processes"]
             if process["name"] == "S10keys")
    end = keys["start"] + keys["duration"]

    def folded(window):
        return perflet("export", "--format", "folded", "--sysroot", booted.sysroot,
                       "--time", window, booted.path).stdout

    inside = folded(f"{keys['start'] / 1e9:.6f},{end / 1e9:.6f}")
    assert re.search(r"^slow;.*main;generate_keys", inside, re.M) and "sched:" not in inside
    assert "generate_keys" not in folded(f"{end / 1e9:.6f},")


def test_perfetto_shows_the_same(booted, tmp_path):
    report = boot_report(booted.path)
    perflet("export", "-o", tmp_path / "boot.pftrace", booted.path)
    trace = Trace(tmp_path / "boot.pftrace")
    slowest = report["initcalls"][0]
    end = slowest["start"] + slowest["duration"]
    assert (slowest["name"].split()[0], slowest["start"], end) in {
        (name.partition(" ")[0], *span) for name, *span in trace.slices()}
    assert {*QUICK, "the-boot-is-over"} <= {name for name, _, _ in trace.slices()}
    assert ("not sampled", 0, report["sampling_time"]) in trace.slices()
    for step in report["initcalls"]:
        if "module" in step:
            assert [f"[{step['module']}]"] == [
                name.split()[-1] for name, start, _ in trace.slices() if start == step["start"]]
    assert "slow" in trace.column("select name from sched join thread using (utid) where dur > 0")
    use = trace.counter("CPU use, %")
    busy = sum((end - time) * value for (time, value), (end, _) in zip(use, use[1:])) / 100
    assert busy * (2 if booted.arch == "aarch64" else 1) == pytest.approx(report["cpu"], 0.01)
