"""Events, `stat` and `doctor` where the whole system is ours, and tracefs is not mounted."""
import json

import pytest

from guests.support import cross_program, shared_guest
from harness import perflet, script
from interop.perf_tools import export, perf_reads

guest = shared_guest("arm", cpus=2)


@pytest.fixture
def program(guest):
    guest.put({"/bin/known_counts": cross_program("arm", "known_counts.c", "-pthread")})


def count(guest, options, command):
    return json.loads(guest.run(f"perflet stat --json {options} -- {command}").stdout)[0]["count"]


def test_system_cpus_and_cgroup_count_what_is_theirs(guest, program):
    writes = "-e raw_syscalls:sys_enter --filter 'id == 4 && comm == \"known_counts\"'"
    work = "sh -c 'taskset 1 known_counts calls 30; taskset 2 known_counts calls 12'"
    mounts = guest.run("cat /proc/mounts").stdout
    assert count(guest, f"{writes} -a", work) == 42
    assert count(guest, f"{writes} -C 1", work) == 12
    assert "tracefs" not in mounts and guest.run("cat /proc/mounts").stdout == mounts

    guest.run("mount -t cgroup2 none /sys/fs/cgroup; mkdir /sys/fs/cgroup/jobs")
    refusal = guest.run("perflet stat -e cs -G jobs true", check=False).stderr
    assert "cgroup.subtree_control" in refusal
    guest.run("echo +pids >/sys/fs/cgroup/cgroup.subtree_control")
    inside = "echo $$ > /sys/fs/cgroup/jobs/cgroup.procs; sleep 0.1; known_counts calls 7"
    assert count(guest, f"{writes} -G jobs", f"sh -c 'known_counts calls 50; {inside}'") == 7


def test_32_bit_kernels_fields_decode_on_the_host(guest, program, tmp_path):
    guest.run("perflet record -o t.data -e raw_syscalls:sys_enter --filter 'id == 4' "
              "-e raw_syscalls:sys_exit --filter 'ret < 0' -e kmem:kmem_cache_alloc -- "
              "sh -c 'known_counts calls 3; cd /absent 2>&-; true'")
    guest.get("t.data", tmp_path / "t.data")
    samples = script("t.data")
    assert [sample["fields"]["args[2]"] for sample in samples if sample["comm"] == "known_counts"
            and sample["event"] == "raw_syscalls:sys_enter"] == [0, 1, 2]
    assert {"id": 12, "ret": -2} in [sample["fields"] for sample in samples]
    assert "NR 12 = -2" in perflet("script", "t.data").stdout


def test_doctor_tells_root_and_a_user_apart(guest):
    state = "cat /proc/mounts /proc/sys/kernel/perf_event_[pm][al]*"
    before = guest.run(state).stdout
    root, user = ({row["feature"]: row.get("remedy") for row in json.loads(guest.run(line).stdout)}
                  for line in ["perflet doctor --json", "su user -c 'perflet doctor --json'"])
    assert guest.run(state).stdout == before
    for feature in ["sampling", "kernel_samples", "stack_dumps", "system_wide", "tracepoints",
                    "syscalls", "kprobes", "uprobes", "bpf", "kallsyms", "real_time_priority"]:
        assert root[feature] is None and user[feature], feature
    assert "perf_event_paranoid is 3" in user["sampling"]
    assert "no trace unit" in root["hardware_trace"]


def test_set_user_id_program_is_lost_to_its_own_events_and_not_to_the_systems(guest, tmp_path):
    guest.run("chown user /bin/other; chmod 4755 /bin/other",
              put={"/bin/other": cross_program("arm", "pinned_loop.c")})
    said = guest.run("perflet record -F 99 -- other loop 0 100").stderr
    assert "the kernel took the events from other" in said

    said = guest.run("perflet record -a -F 99 -- other loop 0 300").stderr
    guest.get("perflet.data", tmp_path / "perflet.data")
    assert "took the events" not in said and "loop" in {sample["comm"] for sample in script()}
    exits = perf_reads("script", export("perf"), "--show-task-events")
    [pid] = {sample["pid"] for sample in script() if sample["comm"] == "loop"}
    assert exits.count(f"PERF_RECORD_EXIT({pid}:") == 1
