"""Tracing where the whole system is ours, decoded on the host."""
import contextlib
import json
import os
import re
import subprocess
import threading
from collections import Counter

import pytest

from guests.support import boot, cross_program, make_sysroot, shared_guest
from harness import script, start_perflet, symbols
from recording.targets import ended
from tracing.traced import (LONG_LOCKS, LONG_SLEEPS, check_locks, check_sleeps,
                            check_written_paths, marked_calls)

pytestmark = pytest.mark.sleeps

guest = shared_guest("arm", "x86_64", cpus=2)


@pytest.fixture
def sysroot(guest, tmp_path):
    arch = guest.machine.arch
    files = {f"/bin/{name}": cross_program(arch, f"{name}.c", "-pthread", "-funwind-tables")
             for name in ("known_calls", "known_waits", "known_counts")}
    guest.run("rm -rf /out/*", put=files)
    return ["--sysroot", make_sysroot(tmp_path / "sysroot", files)]


def record(guest, tmp_path, commands):
    result = guest.run(commands, get=["perflet.data"])
    (tmp_path / "perflet.data").write_bytes(result.files["/out/perflet.data"])
    return result


def started(options):
    """A recorder in the background, as $!, once it is recording."""
    return (f"perflet record {options} & "
            "until [ -e perflet.data ]; do kill -0 $! || exit; sleep 0.05; done")


def test_paths_come_from_a_probe_that_leaves_nothing_behind(guest, sysroot, tmp_path):
    result = record(guest, tmp_path, "perflet record --syscalls -- known_calls </dev/null; "
                    "unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; "
                    "cat /sys/kernel/tracing/kprobe_events'")
    assert result.stdout == "ready\n"
    calls = script(kind="syscall")
    check_written_paths(calls, "/out")
    assert ("/absent/file", "ENOENT") in [(call.get("path"), call.get("error")) for call in calls]
    assert not [call for call in calls if call["name"].startswith("syscall_")]


def test_arguments_are_as_the_program_wrote_them(guest, sysroot, tmp_path):
    arch = guest.machine.arch
    guest.run("true", put={"/bin/named_calls": cross_program(arch, "named_calls.c", "-static",
                                                             libc="glibc")})
    record(guest, tmp_path, "perflet record --syscalls -- named_calls")
    texts = [re.sub(r"\|O_LARGEFILE|/out/folder", "", call["args_text"]) for call in marked_calls()]
    texts = [re.sub(r"0x(?!123450000)\w{5,}", "ADDRESS", text) for text in texts]
    assert not {
        'AT_FDCWD, "folder", O_RDONLY|O_CLOEXEC|O_DIRECTORY',
        '3<>, ".", O_RDWR|O_TMPFILE, 0600',
        '3<>, "absent", O_RDONLY|O_DSYNC|O_DIRECT|O_NOFOLLOW|O_NOATIME',
        '3<>, "link", -1, 70000, AT_SYMLINK_NOFOLLOW',
        # Which path x86's kernel reads first depends on its compiler.
        '3<>, ADDRESS, AT_FDCWD, ADDRESS, RENAME_NOREPLACE '
        '/* "moved" and "inner", in either order */' if arch == "x86_64" else
        '3<>, "inner", AT_FDCWD, "moved", RENAME_NOREPLACE',
        "4</file>, ADDRESS, 100, 4886718345",
        "4</file>, ADDRESS, 1, 4886718345",
        "4</file>, 4886718345, 12",
        "-1, 4886718345",
        "-1, FALLOC_FL_KEEP_SIZE|FALLOC_FL_PUNCH_HOLE, 4886718345, 4886718346",
        "NULL, 4096, PROT_READ, MAP_SHARED|MAP_POPULATE, 4</file>, 0x123450000",
        "CLONE_FS|CLONE_CHILD_SETTID|SIGCHLD, ADDRESS, child_tid=ADDRESS",
    } - set(texts)


def test_calls_are_recorded_where_the_kernel_refuses_the_probes(tmp_path):
    with boot("riscv64") as riscv:
        record(riscv, tmp_path, "perflet record --syscalls=kill -- sh -c 'kill -USR1 99999; :'")
    assert [call["args_text"] for call in script(kind="syscall")] == ["99999, SIGUSR1"]


def test_known_waits_are_found_in_the_whole_system(guest, sysroot, tmp_path):
    work = "; ".join(" ".join(["known_waits", *mode]) for mode in (LONG_LOCKS, LONG_SLEEPS))
    result = record(guest, tmp_path,
                    f"perflet record -a --locks --off-cpu -- sh -c '{work}' </dev/null")
    lines = result.stdout.splitlines()
    check_locks(script(*sysroot, kind="lock"), lines[1])
    check_sleeps(script(*sysroot, kind="off_cpu"), lines[3])


def test_waker_that_comm_does_not_follow_is_named(guest, sysroot, tmp_path):
    record(guest, tmp_path, "(until [ -s said ]; do sleep 0.1; done; sleep 0.3; echo; sleep 1; :)"
           "| perflet record --comm known_waits --off-cpu -- known_waits sleeps >said")
    sleeps = [sleep for sleep in script(*sysroot, kind="off_cpu") if sleep["tid"] == sleep["pid"]
              and any("pipe_read" in frame.get("symbol", "") for frame in sleep["stack"])]
    assert sleeps[0]["waker"]["comm"] == "sh" and sleeps[0]["waker"]["pid"] != sleeps[0]["pid"]
    assert sleeps[0]["waker"]["stack"][-1]["module"] == "/bin/busybox"


def test_kernel_lock_has_its_name_and_its_holder(guest, sysroot, tmp_path):
    record(guest, tmp_path, "perflet record --locks -- known_waits kernel </dev/null")
    locks = [lock for lock in script(*sysroot, kind="lock") if "read_slabs" in symbols(lock)]
    lock = guest.run("grep ' slab_mutex$' /proc/kallsyms; true").stdout.split()
    if lock:
        assert {wait["name"] for wait in locks
                if int(wait["address"], 16) == int(lock[0], 16)} == {"slab_mutex"}
    else:  # this kernel names no variables, and gives a tracepoint no callers
        assert any(wait["name"] == f"mutex at {wait['address']}" for wait in locks)
    for wait in locks:
        assert "waker" not in wait or wait["waker"]["tid"] != wait["tid"]


def test_comm_follows_restarts_and_children_and_nothing_else(guest, sysroot, tmp_path):
    record(guest, tmp_path, f"""
        cp /bin/known_counts app-with-a-very-long-name
        {started("--comm app-with-a-very-long-name --syscalls=getppid -g -m 4M")}
        ./app-with-a-very-long-name calls 3; known_counts calls 50
        ./app-with-a-very-long-name calls 5; kill $!; wait""")
    calls = script(*sysroot, kind="syscall")
    assert list(Counter(call["pid"] for call in calls).values()) == [3, 5]
    assert {call["comm"] for call in calls} == {"app-with-a-very"}


def test_kept_event_follows_a_name(guest, sysroot, tmp_path):
    record(guest, tmp_path, """
        perflet keep start app --comm known_counts --syscalls=write
        known_counts calls 3; echo other >/dev/null; known_counts calls 5
        perflet keep stop app; perflet keep read app -o perflet.data; perflet keep remove app""")
    calls = script(*sysroot, kind="syscall")
    assert [(call["result"], call["path"]) for call in calls] == [
        (size, "/dev/null") for size in [*range(3), *range(5)]]


def test_cgroup_is_followed(guest, sysroot, tmp_path):
    record(guest, tmp_path, f"""
        mount -t cgroup2 none /sys/fs/cgroup; mkdir /sys/fs/cgroup/jobs
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control
        {started("-G jobs --syscalls=getppid")}
        known_counts calls 50
        sh -c 'echo $$ >/sys/fs/cgroup/jobs/cgroup.procs; sleep 0.1; known_counts calls 7'
        kill $!; wait""")
    assert [call["comm"] for call in script(kind="syscall")] == ["known_counts"] * 7


def test_stream_is_decoded_on_the_host_while_the_guest_records(guest, sysroot):
    device = guest.serial_device
    guest.start(f"""
        stty -F {device} raw -echo; exec 3<>{device}
        perflet record --locks -e task:task_rename -o - -- sh -c \\
            'known_waits locks </dev/null; printf done >/proc/$$/comm; read line <&3' | cat >&3""")
    with ended(start_perflet("script", "--json", *sysroot, "-", stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE)) as reader:
        def relay():
            with contextlib.suppress(OSError, ValueError):
                while data := guest.serial.recv(65536):
                    os.write(reader.stdin.fileno(), data)
        threading.Thread(target=relay, daemon=True).start()
        watchdog = threading.Timer(60, reader.kill)
        watchdog.daemon = True
        watchdog.start()
        items = []
        while not items or items[-1].get("fields", {}).get("newcomm") != "done":
            items.append(json.loads(reader.stdout.readline()))
        guest.serial.sendall(b"\n")  # only now may the recording end
        watchdog.cancel()
        guest.finish()
    assert [item["fields"]["newcomm"] for item in items if item["type"] == "sample"][-3:] == [
        "known_waits", "holder", "done"]
    waits = [item for item in items if item.get("name", "").startswith("table_lock")]
    assert len(waits) == 4 and all("take_lock" in symbols(wait) for wait in waits)
    assert [item["time"] for item in items] == sorted(item["time"] for item in items)
