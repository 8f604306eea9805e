"""--off-cpu for a whole system and with a link register, and `doctor` under Yama."""
import json
from collections import Counter

import pytest

from guests.support import STEADY_CLOCK, boot, cross_program, glibc_files, make_sysroot
from harness import script
from ptrace.test_off_cpu import callers


@pytest.mark.parametrize("arch, kernel", [("aarch64", "current"), ("arm", "without-perf")])
def test_whole_system_has_old_and_new_sleepers_with_their_stacks(arch, kernel, tmp_path):
    """The second kernel has no schedstat either. The CPU bound would make ticks rare here."""
    files = {f"/bin/{libc}": cross_program(arch, "known_sleeps.c", "-pthread", libc=libc,
                                           name=libc) for libc in ("glibc", "musl")}
    files |= glibc_files(arch)
    with boot(arch, qemu=STEADY_CLOCK, kernel=kernel) as guest:
        result = guest.run("""mkfifo in out; musl crowd 3 <in >out & exec 3>in; read -r _ <out
            perflet record --sampler ptrace -a --off-cpu --max-cpu 100 -- sh -c '
                glibc turns 2 300000 100000 20000; glibc frames; musl frames'
            exec 3>&-; wait""", put=files, get=["perflet.data"])
    (tmp_path / "perflet.data").write_bytes(result.files["/out/perflet.data"])
    items = script("--no-inline", "--sysroot", make_sysroot(tmp_path / "root", files),
                   kind="off_cpu")
    times = Counter()
    for item in items:
        times[item["comm"], *callers(item)] += item["duration"]
    assert times["glibc", "nap", "long_wait", "turns", "main"] == pytest.approx(6e8, rel=0.2), times
    assert times["glibc", "nap", "short_wait", "turns", "main"] == pytest.approx(2e8, rel=0.4)
    for libc in ("glibc", "musl"):
        for place in ("varying_frame", "stale_frame"):
            assert times[libc, "nap", place, "main"] == pytest.approx(3e8, rel=0.3), times
    assert times["musl", "stay", "member"] >= 3 * 2e9, times
    assert any(item["pid"] == 1 and item.get("unfinished") for item in items)


def test_doctor_agrees_with_record_under_each_of_yamas_scopes():
    with boot("aarch64") as guest:
        for scope, command, attach in [(0, True, True), (1, True, False), (2, False, False)]:
            guest.run(f"echo {scope} >/proc/sys/kernel/yama/ptrace_scope")
            rows = {row["feature"]: row for row in json.loads(
                guest.run("su user -c 'perflet doctor --json'").stdout)}
            statuses = guest.run("""su user -c 'sleep 60 & p=$!
                for target in "-- true" "-p $p"; do
                    perflet record -o /dev/null --duration 10ms $target; echo $?
                done; kill $p'""").stdout.split()
            assert [rows["ptrace"]["works"], rows["ptrace_attach"]["works"]] == \
                [status == "0" for status in statuses] == [command, attach]
            assert attach or "ptrace_scope" in rows["ptrace_attach"]["remedy"]
            assert rows["sampler"].get("sampler") == ("ptrace" if command else None)
            assert "perf_event_paranoid" in rows["sampler"]["reason" if command else "remedy"]
