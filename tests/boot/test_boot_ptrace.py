"""One boot without perf events, through a switch of root, and then -a in the same guest."""
import re
import xml.etree.ElementTree as ElementTree
from types import SimpleNamespace

import pytest

from booting import OUTPUT, PREPARE, await_log, boot_report, start
from guests.support import cross_program, device_build, make_sysroot
from harness import ROOT, info, perflet, script, symbols
from needs import needs_x86_64

ARCH = "x86_64"
BRIEF = [f"brief{number}" for number in range(10)]

# The new root is in memory too, and perflet's file and the first root's /proc stay behind.
FIRST_INIT = PREPARE + """mount -t tmpfs root /mnt; cp -a /bin /sbin /etc /mnt
cd /mnt; mkdir -p proc sys dev run tmp mnt var/log out
mount -t proc proc /proc; /etc/early; umount /proc || echo BUSY
exec switch_root /mnt /etc/second
"""
# As systemd does when it leaves the initrd, this stops all, kills most, and lets the rest go on.
SECOND_INIT = """#!/bin/sh
mount -t proc proc /proc; mount -t tmpfs log /var/log
kill -STOP -1
for name in /proc/[0-9]*/cmdline; do
    pid=${name%/*}; pid=${pid##*/}
    case $(head -c 1 $name 2>/dev/null) in @|'') ;; *) [ $pid = 1 ] || kill -KILL $pid;; esac
done
kill -CONT -1
/etc/rcS; umount /proc; exec /sbin/agent
"""


def programs():
    return {"/bin/slow": cross_program(ARCH, "boot_slow.c"),
            "/bin/target": cross_program(ARCH, "recording_target.c"),
            "/bin/crashing": cross_program(ARCH, "crashing_threads.c", "-pthread")}


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boot")
    files = {**programs(), "/bin/perflet": device_build(ARCH), "/init": FIRST_INIT,
             "/etc/second": SECOND_INIT, "/etc/early": "#!/bin/sh\nslow sleep 100\ntrue\n",
             "/etc/rcS": "#!/bin/sh\n" + "".join(f"/etc/{name}\n" for name in BRIEF) +
                         "/etc/S10keys\n/etc/S20modem\n/etc/ready\ntrue\n",
             "/etc/S10keys": "#!/bin/sh\nslow spin 600\ntrue\n",
             "/etc/S20modem": "#!/bin/sh\nslow sleep 2000\ntrue\n",
             "/etc/ready": "#!/bin/sh\nslow sleep 200\ntrue\n",
             **{f"/etc/{name}": "#!/bin/sh\n" for name in BRIEF}}
    words = "rdinit=/perflet perflet.until=ready"
    with start(ARCH, words, files, kernel="without-perf") as guest:
        guest.run(await_log("saved") + "while pidof perflet perflet-tracer; do sleep 0.1; done")
        log = re.findall("perflet: (.*)", guest.run("dmesg").stdout)
        yield SimpleNamespace(guest=guest, log=log,
                              path=guest.get(OUTPUT, folder / "boot.data"),
                              sysroot=make_sysroot(folder / "root", programs()))


def test_capture_outlasts_the_first_root_and_a_kill_of_all_processes(booted):
    notice, saved = booted.log
    assert "CONFIG_PERF_EVENTS" in notice and "sampling with ptrace" in notice
    assert f"saved {OUTPUT}" in saved and "awaited program" in saved
    summary = info(booted.path)
    assert (summary["sampler"], summary["ended"]) == ("ptrace", "clean")
    assert "BUSY" not in booted.guest.console


def test_processes_are_there_under_their_parents_also_brief_ones(booted):
    processes = boot_report(booted.path)["processes"]
    names = {process["pid"]: process["name"] for process in processes}
    family = [(names.get(process["parent"]), process["name"]) for process in processes]
    assert len(names) == len(processes) and names[1].endswith("second")
    assert {(names[1], "early"), ("early", "slow"), (names[1], "rcS"), ("rcS", "S10keys"),
            ("S10keys", "slow"), ("S20modem", "slow")} <= set(family)
    assert sum(("rcS", name) in family for name in BRIEF) >= len(BRIEF) / 2


def test_slow_scripts_are_at_the_top_with_their_stacks(booted):
    report = boot_report("--sysroot", booted.sysroot, booted.path)
    first = report["slowest"][0]
    assert first["path"].endswith("rcS > S20modem > slow") and first["duration"] >= 1.9e9
    assert first["state"] == "sleeping" and "await_modem" in first["stack"]
    busy, = (row for row in report["slowest"] if row["path"].endswith("S10keys > slow"))
    assert busy["state"] == "running" and {"generate_keys", "main"} <= set(busy["stack"])
    assert "disk_bytes" not in report and report["recorder_cpu"] > 0
    folded = perflet("export", "--format", "folded", "--sysroot", booted.sysroot,
                     booted.path).stdout
    assert "generate_keys" in folded and "nanosleep" not in folded


def test_chart_draws_as_asleep_only_what_was_found_so(booted):
    chart = ElementTree.fromstring(perflet("export", "--format", "bootchart", booted.path).stdout)
    rows = {row.find("{*}title").text.split(":")[0]: row for row in chart.findall("{*}g")}
    assert {row.find("{*}rect").get("class") for row in rows.values()} == {"unknown"}
    for cost in boot_report(booted.path)["slowest"]:
        kind = {"S10keys > slow": "cpu", "S20modem > slow": "life"}.get(
            cost["path"].partition("rcS > ")[2])
        if kind:
            drawn = [path.get("class") for path in rows.pop(f"slow, pid {cost['pid']}")]
            assert kind in drawn and (kind == "life" or "life" not in drawn)
    assert sum(name.startswith("slow,") for name in rows) <= 2


def test_keep_watches_the_whole_system_but_not_for_crashes(booted, tmp_path):
    result = booted.guest.run("""export PERFLET_RUN_DIR=/out
        target noise=600000 & busy=$!
        perflet keep start all --size 256K --stack-data -F 99
        until grep -q 'wraps [1-9]' all/counters; do sleep 0.2; done
        perflet keep read all -o all.data; perflet keep stop all; kill $busy
        echo | perflet keep start app --foreground --trigger crash -- crashing segv thread ||
            echo $?
        ! perflet keep start none --trigger crash
        ! perflet keep start none --kernel -e 'power:*'""")
    assert result.stdout.split() == ["ready", "139"]
    assert "give a command, -p or --comm" in result.stderr
    assert re.search("--kernel needs perf events.*CONFIG_EVENT_TRACING", result.stderr, re.S)
    window, crash = (script("--strict", "--sysroot", booted.sysroot,
                            booted.guest.get(name, tmp_path / "got.data"))
                     for name in ("all.data", "app/app.1.data"))
    busy = [sample for sample in window if sample["comm"] == "target"]
    assert busy and all("main" in symbols(sample) for sample in busy)
    assert [sample["event"] for sample in crash].count("thread-at-crash") == 3
    [signal] = [sample for sample in crash if "fields" in sample]
    assert "go_wrong" in symbols(signal) and signal["fields"]["sig"] == 11


@needs_x86_64
def test_top_shows_the_whole_system(booted):
    tables = booted.guest.run("target spin=600000 & full top -a --duration 1; kill $!",
                              put={"/bin/full": ROOT / "build" / "perflet"}).stdout
    assert re.search(r"target +inner$", tables, re.M)
