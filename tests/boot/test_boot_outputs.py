"""Where a capture goes. `perflet boot` runs from a script here, so that one guest serves all."""
import json
import threading

import pytest

from booting import await_log, boot_report, chart_of, drawn_at, log_lines, make_disk
from guests.support import STEADY_CLOCK, boot, cross_program
from harness import info, perflet, script
from unwinding.chains import user_frames

AWAIT_EXIT = "while pidof perflet >/dev/null; do sleep 0.2; done\n"
READY = "/bin/ready\n"


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disks")
    with open(folder / "raw", "wb") as raw:
        raw.truncate(8 << 20)
    files = {"/bin/ready": "#!/bin/sh\n", "/bin/early": "#!/bin/sh\n",
             "/bin/slow": cross_program("x86_64", "boot_slow.c")}
    with boot("x86_64", disks=[folder / "raw", make_disk(folder / "ext4", "8M")], modules=["ext4"],
              initramfs=files, qemu=STEADY_CLOCK) as guest:
        yield guest


@pytest.fixture
def guest(machine):
    machine.run("dmesg -c; mount -t tmpfs run /run; mount -t tmpfs mnt /mnt")
    yield machine
    machine.run("kill $(pidof perflet)\n" + AWAIT_EXIT + "rm -f /etc/fstab\n"
                "umount -l /run /mnt /mnt; true", check=False)


def capture(options):
    return f"perflet boot --wait 60 --until ready {options} -- early\n"


def names_in(recording):
    return {process["name"] for process in boot_report(recording)["processes"]}


def test_an_output_that_never_becomes_writable_leaves_keep_boot(guest, tmp_path):
    guest.run("mount -o remount,ro /mnt\n" + capture("-o /mnt/x") + READY + await_log("keep:boot") +
              "perflet keep read boot -o kept")
    line, = log_lines(guest)
    assert line == "cannot write /mnt/x: Read-only file system; the capture is keep:boot"
    kept, = json.loads(guest.run("perflet keep list --json").stdout)
    assert (kept["name"], kept["running"]) == ("boot", False)
    recording = guest.get("kept", tmp_path / "kept")
    assert {"early", "ready"} <= names_in(recording) and info(recording)["ended"] == "clean"

    guest.run("mount -o remount,rw /mnt\n" + await_log("saved") + AWAIT_EXIT)
    assert info(guest.get("/mnt/x", tmp_path / "x"))["samples"] == info(recording)["samples"]
    assert json.loads(guest.run("perflet keep list --json").stdout) == []


def test_a_full_budget_keeps_the_beginning_and_counts_the_rest(guest, tmp_path):
    guest.run("mount -o remount,ro /mnt\n" + capture("-o /mnt/x --memory 2M -F 2000") +
              "for i in $(seq 24); do find /sys/devices/system /proc/1 | sort | md5sum; done 2>&1\n"
              "recorder=$(pidof perflet | tr ' ' '\\n' | sort -n | head -1)\n"
              "grep VmHWM /proc/$recorder/status >peak\n" +
              READY + await_log("keep:boot") + "mount -o remount,rw /mnt\n" + await_log("saved"))
    recording = guest.get("/mnt/x", tmp_path / "x")
    summary = info(recording)
    assert summary["ended"] == "clean" and summary["damaged_bytes"] == 0
    assert summary["lost_by_cause"]["memory_full"] > 0
    assert "early" in names_in(recording)
    items = script(recording, kind=None)
    first_loss = min(item["time"] for item in items if item.get("cause") == "memory_full")
    assert max(item["time"] for item in items if item["type"] == "sample") <= first_loss
    report = boot_report(recording)
    last = max(item["time"] for item in items if item["type"] == "sample")
    gap = report["unsampled"][-1]
    assert gap["start"] <= last and gap["start"] + gap["duration"] == report["end_time"]
    assert drawn_at(chart_of(recording), 1, (last + report["end_time"]) / 2) == "gap"
    assert int(guest.run("cat peak").stdout.split()[1]) <= 2048


def test_a_process_whose_samples_were_lost_is_not_drawn_as_asleep(guest, tmp_path):
    """The recorder is stopped while one process fills its ring and another then runs unseen."""
    guest.run(capture("-o /mnt/x --memory 2M -F 2000") +
              "recorder=$(pidof perflet); kill -STOP $recorder\n"
              "slow spin 300; cp /bin/slow /mnt/unseen; /mnt/unseen spin 200\n"
              "kill -CONT $recorder; slow sleep 500\n" + READY + await_log("saved"))
    recording = guest.get("/mnt/x", tmp_path / "x")
    assert info(recording)["lost_by_cause"]["ring_full"] > 0
    report, chart = boot_report(recording), chart_of(recording)
    unseen, = (process for process in report["processes"] if process["name"] == "unseen")
    sleeper = [process for process in report["processes"] if process["name"] == "slow"][-1]
    # A ring without room for a dump still takes the small samples of an exec or an exit.
    assert not any(sample["pid"] == unseen["pid"] and user_frames(sample)
                   for sample in script(recording))
    assert unseen["unsampled"] > unseen["duration"] - 5e6 > 190e6 and sleeper["unsampled"] < 250e6
    during, after = (process["start"] + process["duration"] * 0.75 for process in (unseen, sleeper))
    assert drawn_at(chart, unseen["pid"], during) == "unknown"
    assert [drawn_at(chart, 1, time) for time in (during, after)] == ["gap", "life"]
    assert "samples are missing" in perflet("report", "--boot", recording).stdout


def test_a_file_that_a_later_mount_covers_moves_onto_it(guest, tmp_path):
    guest.run("mkdir /mnt/log\n" + capture("-o /mnt/log/x") +
              "until [ -s /mnt/log/x ]; do sleep 0.5; done\nmount -t tmpfs later /mnt/log\n" +
              READY + await_log("saved") + AWAIT_EXIT)
    recording = guest.get("/mnt/log/x", tmp_path / "x")
    assert {"early", "ready"} <= names_in(recording) and info(recording)["damaged_bytes"] == 0
    assert guest.run("umount /mnt/log; ls -A /mnt/log").stdout == ""


def test_a_mount_in_fstab_is_waited_for_after_the_capture_has_ended(guest):
    guest.run("mkdir /mnt/log; echo 'none /mnt/log tmpfs defaults' >/etc/fstab\n" +
              capture("-o /mnt/log/x") + READY + await_log("not mounted yet"))
    assert guest.run("ls -A /mnt/log").stdout == ""
    guest.run("mount /mnt/log\n" + await_log("saved") + "perflet info /mnt/log/x")


def test_a_raw_partition_takes_the_capture(guest):
    guest.run(capture("-o /dev/vdb") + READY + await_log("saved"))
    assert {"early", "ready"} <= names_in(guest.machine.disks[0])


def test_a_partition_that_is_mounted_is_left_alone(guest):
    before = guest.run("mount -o ro /dev/vdc /mnt; md5sum /dev/vdc").stdout
    guest.run(capture("-o /dev/vdc") + READY + await_log("busy.*keep:boot"))
    assert guest.run("md5sum /dev/vdc").stdout == before


def test_a_serial_port_takes_the_capture_as_text(guest, tmp_path):
    received = bytearray()

    def receive():
        while b"THE END" not in received:
            received.extend(guest.serial.recv(65536))

    reader = threading.Thread(target=receive, daemon=True)
    reader.start()
    guest.run(capture(f"-o {guest.serial_device}") + READY + await_log("saved") +
              f"echo THE END >{guest.serial_device}")
    reader.join(60)
    assert received.isascii()
    (tmp_path / "serial.log").write_bytes(received)
    assert {"early", "ready"} <= names_in(tmp_path / "serial.log")


def test_keep_makes_it_a_kept_event_that_follows_run(guest, tmp_path):
    live = "until perflet keep list --json | grep -q '\"running\": true'; do sleep 0.5; done\n"
    guest.run("perflet boot --wait 60 --keep flight -- early\n" + live +
              "mount -t tmpfs later /run\n" + live + READY +
              "perflet keep read flight -o kept && perflet keep stop flight\n" + AWAIT_EXIT +
              "umount /run")
    recording = guest.get("kept", tmp_path / "kept")
    assert {"early", "mount", "ready"} <= names_in(recording)
    assert min(item["time"] for item in script(recording)) < min(
        item["time"] for item in script(recording, kind="marker") if item["text"] == "exec early")


def test_a_script_s_init_gives_its_own_status(guest):
    assert guest.run("perflet boot --off -- sh -c 'exit 7'", check=False).status == 7
    assert guest.run("perflet boot --off -- /absent", check=False).status == 127
    assert guest.run("perflet boot --nonsense", check=False).status == 2


def test_in_a_container_process_1_is_an_ordinary_perflet(guest):
    result = guest.run("unshare -pf --mount-proc perflet recrod", check=False)
    assert result.status == 2 and "did you mean 'record'" in result.stderr
