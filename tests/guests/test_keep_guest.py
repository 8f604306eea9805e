"""Kept events that take a machine of their own: hardware errors, tracefs and a power cut."""
import json
import re

import pytest

from guests.support import boot, cross_program, make_sysroot, shared_guest
from harness import info, need_program, run, script, symbols
from recording.targets import in_chain

guest = shared_guest("x86_64", cpus=2, memory=192, modules=["mce-inject"])

STATUS, ADDRESS, BANK = 0x9c00000000000091, 0xabc000, 3
INJECT = f"""
    mount -t debugfs none /sys/kernel/debug 2>/dev/null || true
    (cd /sys/kernel/debug/mce-inject
     echo sw >flags; echo {STATUS:#x} >status; echo {ADDRESS:#x} >addr; echo {BANK} >bank)"""
UNTIL = """until_() {
    for try in $(seq 300); do eval "$1" >/dev/null 2>&1 && return; sleep 0.1; done
    echo "never: $1" >&2; exit 1
}
"""
TRACEFS = "mkdir -p /t; mount -t tracefs none /t 2>/dev/null || true\n"


def programs():
    return {"/bin/target": cross_program("x86_64", "recording_target.c")}


def fetch(guest, tmp_path, *names):
    return [guest.get(name, tmp_path / name.replace("/", "_")) for name in names]


def number(value):
    return int(value, 16) if isinstance(value, str) else value


@pytest.mark.parametrize("mode", ["", "--kernel"])
def test_machine_check_reaches_two_readers_identically(guest, tmp_path, mode):
    result = guest.run(f"""{UNTIL}
        rm -f one two; perflet keep start mce --machine-checks {mode}
        pidof perflet | wc -w
        perflet keep read mce --follow -o one & until_ 'test -e one'
        {INJECT}
        until_ 'perflet info one | grep "^samples *1"'
        perflet keep read mce -o two
        perflet keep list --json; perflet keep stop mce; wait; perflet keep remove mce""")
    keepers, listing = result.stdout.splitlines()
    assert int(keepers) == (0 if mode else 1)
    [event] = json.loads(listing)
    assert event["running"] and {"mce:mce_record", "ras:mc_event"} <= \
        {each["name"] for each in event["events"]}
    one, two = (script("--strict", path) for path in fetch(guest, tmp_path, "one", "two"))
    assert one == two and [sample["event"] for sample in one] == ["mce:mce_record"]
    assert [number(one[0]["fields"][key]) for key in ("bank", "status", "addr")] == \
        [BANK, STATUS, ADDRESS]


def test_kernel_mode_gives_what_tracefs_shows_and_leaves_nothing(guest, tmp_path):
    result = guest.run(f"""{TRACEFS}
        perflet keep start k --kernel -e syscalls:sys_enter_umask --filter 'mask != 7'
        for mask in 1 7 2; do taskset $((mask % 2 + 1)) sh -c "umask $mask"; sleep 0.3; done
        cat /t/instances/*/trace
        perflet keep read k -o early; umask 3; perflet keep read k -o late
        su user -c 'perflet keep list' | grep -q 'in kernel'
        perflet keep stop k; umask 22; perflet keep read k -o last; perflet keep remove k
        test -z "$(ls /t/instances)" """)
    shown = re.findall(r"(\S+)-(\d+) +\[(\d+)\] \S+ +([\d.]+): sys_umask\(mask: (\w+)",
                       result.stdout)
    early, late, last = (script("--strict", path)
                         for path in fetch(guest, tmp_path, "early", "late", "last"))
    assert len(shown) == len(early) >= 2
    for (comm, tid, cpu, time, mask), sample in zip(shown, early):
        assert (sample["comm"], sample["tid"], sample["cpu"], number(sample["fields"]["mask"])) \
            == (comm, int(tid), int(cpu), int(mask, 16))
        assert sample["time"] == pytest.approx(float(time) * 1e9, abs=1000)
    assert late[:len(early)] == early and number(late[-1]["fields"]["mask"]) == 3 and last == late


def test_kernel_mode_counts_what_the_kernel_overwrote(guest, tmp_path):
    result = guest.run("""
        perflet keep start k --kernel --size 64K -e syscalls:sys_enter_madvise --filter behavior==4
        for round in 1 2; do target touch=10000; perflet keep read k -o $round; done
        cat /run/perflet/k/counters; perflet keep remove k""", put=programs())
    counters = dict(line.split() for line in result.stdout.splitlines())
    first, second = (info("--strict", path) for path in fetch(guest, tmp_path, "1", "2"))
    assert first["samples"] + first["lost_by_cause"]["overwritten"] == 10000
    assert int(counters["samples"]) + int(counters["lost"]) == 20000 and second["samples"] > 1000


def test_whole_machine_is_the_default_and_its_keeper_does_not_flood_the_ring(guest, tmp_path):
    guest.run(f"""{UNTIL}
        perflet keep start all --size 256K
        until_ 'grep "samples [0-9][0-9][0-9]" /run/perflet/all/counters'
        perflet keep read all -o before; perflet keep stop all; perflet keep read all -o after""")
    before, after = (script("--strict", path) for path in fetch(guest, tmp_path, "before", "after"))
    assert {sample["cpu"] for sample in before} == {0, 1}
    assert {sample["time"] for sample in before} <= {sample["time"] for sample in after}
    first = next(sample for sample in before if sample["stack"][0].get("kernel"))
    assert any(frame.get("kernel") and "symbol" in frame for frame in first["stack"])


def test_crash_and_out_of_memory_kill_are_triggers(guest, tmp_path):
    guest.run(f"""{UNTIL}
        export PERFLET_RUN_DIR=/out
        sh -c 'until [ -e go ]; do sleep 0.1; done
               target spin=600000 & sleep 1; kill -SEGV $!; exec sleep 600' & parent=$!
        perflet keep start app -p $parent --trigger crash --trigger oom
        touch go; until_ 'test -e app/app.1.data'
        sleep 600 & echo 1000 >/proc/$!/oom_score_adj
        echo 0 >/proc/$(cat app/pid)/oom_score_adj; echo f >/proc/sysrq-trigger
        until_ 'test -e app/app.2.data'
        perflet keep stop app; kill $parent""", put=programs())
    sysroot = make_sysroot(tmp_path / "sysroot", programs())
    crash, oom = (script("--strict", "--sysroot", sysroot, path)
                  for path in fetch(guest, tmp_path, "app/app.1.data", "app/app.2.data"))
    [signal] = [sample for sample in crash if sample["event"] == "signal:signal_deliver"]
    assert signal["fields"]["sig"] == 11 and "main" in symbols(signal) and in_chain(crash)
    assert [sample["event"] for sample in oom].count("oom:mark_victim") == 1


def test_ring_is_read_after_a_power_cut_and_saved_by_the_next_start(tmp_path):
    disk = tmp_path / "disk"
    run(need_program("mkfs.ext4"), "-q", "-F", disk, "16M")
    machine = {"disks": [disk], "modules": ["ext4", "crc32c_generic"]}
    start = "perflet keep start app --size 512K --sync 1 -F 99 --stack-data -- target noise=600000"
    mount = "mount /dev/vdb /mnt; export PERFLET_RUN_DIR=/mnt\n"
    with boot("x86_64", **machine) as guest:
        guest.start(f"""{UNTIL}{mount}{start}
            until_ 'grep "wraps [2-9]" /mnt/app/counters'
            echo "wrapped as $(cat /mnt/app/id)." >/dev/console; sleep 600""", put=programs())
        old_id = int(guest.expect(r"wrapped as (\d+)\.")[1])
        guest.cut_power()
    with boot("x86_64", **machine) as guest:
        result = guest.run(f"""{mount}perflet keep list --json; perflet keep read app -o old
            {start}; perflet keep stop app; perflet keep list --json""", put=programs())
        old, saved = fetch(guest, tmp_path, "old", "/mnt/app/app.1.data")
    [before], [after] = map(json.loads, result.stdout.splitlines())
    assert (before["id"], before["running"]) == (old_id, False) and after["id"] != old_id
    assert old.read_bytes() == saved.read_bytes() and info(old)["ended"] == "cut"
    assert len(in_chain(script("--sysroot", make_sysroot(tmp_path / "root", programs()), old))) > 30
