"""Every thread is recorded once, however many there are and however briefly they live."""
import os
import re
import resource
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import info, perflet, script, start_perflet, wait_until
from needs import needs_root
from recording.targets import (LONG, as_nobody, ended, go, holds_samples, in_chain, share_one_cpu,
                               target)
from tracing.event_support import known_counts
from tracing.traced import ready


@needs_root
@pytest.mark.parametrize("attempt", range(6))
def test_thousand_threads_and_those_made_meanwhile_count_once(attempt):
    """A thread has to be made just as recording starts, which not every attempt brings about."""
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    with ready(known_counts(), "threads", 1200, 1200) as process:
        with ended(start_perflet("record", "-p", process.pid, "-e", "syscalls:sys_enter_getppid",
                                 preexec_fn=few_descriptors)) as recorder:
            wait_until(Path("perflet.data").exists)
            go(process)
            process.wait()
            assert recorder.wait(timeout=60) == 0
    samples = script()
    assert Counter(Counter(sample["tid"] for sample in samples).values()) == {1: 2400}
    assert {sample["comm"] for sample in samples} == {"known_counts"}


def test_2000_short_processes_have_names_and_mappings_within_4_mib():
    loop = "i=0; while [ $i -lt 2000 ]; do /bin/true; i=$((i + 1)); done; echo done; read x"
    with ended(start_perflet("record", "--memory", "4M", "-e", "page-faults:u", "-c", 15, "--",
                             "sh", "-c", loop, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             preexec_fn=share_one_cpu)) as recorder:
        assert recorder.stdout.readline() == "done\n"
        status = Path(f"/proc/{recorder.pid}/status").read_text()
        go(recorder)
        assert recorder.wait() == 0
    assert int(re.search(r"VmHWM:\s+(\d+)", status)[1]) <= 4096
    assert "metadata" not in info()["lost_by_cause"]
    samples = script("--no-inline")
    assert {sample["comm"] for sample in samples} == {"sh", "true"}
    assert all(sample["stack"][0].get("module") for sample in samples)
    # Each makes about 50 faults, counted by CPU. Lost samples are counted, and cost no names.
    assert len({sample["pid"] for sample in samples if sample["comm"] == "true"}) >= (
        2000 - info()["lost"])


def test_comm_waits_and_follows_restarts_without_root():
    name = f"app{os.getpid()}"
    with as_nobody() as (drop, folder):
        os.link(folder / "target", folder / name)
        output = folder / "perflet.data"
        with ended(subprocess.Popen([*drop, "./perflet", "record", "--comm", name], cwd=folder,
                                    stderr=subprocess.PIPE, text=True)) as recorder:
            assert any("waiting for" in line for line in recorder.stderr)
            pids = set()
            for _ in range(2):
                with ended(subprocess.Popen([*drop, f"./{name}", f"spin={LONG}"],
                                            cwd=folder)) as app:
                    pids.add(app.pid)
                    wait_until(lambda: holds_samples(output) and script(output, "--pid", app.pid))
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait() == 0
        samples = script(output)
    assert {sample["pid"] for sample in samples} == {s["pid"] for s in in_chain(samples)} == pids


def test_info_shares_samples_out_by_thread_and_module_as_script_does():
    perflet("record", "--", "sh", "-c", f"{target()} spin=200; {target()} spin=100")
    samples = script()
    text = perflet("info").stdout
    tids = {sample["tid"] for sample in in_chain(samples)}
    assert len(tids) == 2
    for tid in tids:
        count = sum(sample["tid"] == tid for sample in samples)
        share = float(re.search(rf"([\d.]+)%.* \({tid}/{tid}\)", text)[1])
        assert abs(share - 100 * count / len(samples)) <= 0.1
    inside = sum(sample["stack"][0].get("module") == str(target()) for sample in samples)
    share = float(re.search(rf"([\d.]+)%.* {target()}", text)[1])
    assert abs(share - 100 * inside / len(samples)) <= 0.1
