"""Recording Intel PT in a guest, where the test module plays the traces of stepped programs."""
import re
from pathlib import Path

import pytest

from guests.support import make_sysroot
from hardware.feed import become, feeding_guest, player, playlist
from hardware.stepped import Stepped, ends, our_branches, perf_branches, step, x86_program
from hardware.units import SKYLAKE_PT, attributes, info_words
from harness import perflet, script
from interop.perf_tools import export, perf_reads, shared_recording

RECORD = "PERFLET_SYSFS=/fake perflet record"
TURN = 500


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with feeding_guest("x86_64") as running:
        become(running, "intel_pt", SKYLAKE_PT, tmp_path_factory.mktemp("unit"))
        yield running


@pytest.fixture(scope="module")
def programs(guest, tmp_path_factory):
    """Two programs with their code at the same addresses, and their files in the guest."""
    flags = ["-static", "-Wl,-Ttext-segment=0x10000000"]
    paths = [step(tmp_path_factory.mktemp("stepped"), x86_program("traced.c", *flags, level))
             for level in ("-O1", "-O2")]
    for name, path in zip("ab", paths):
        guest.put({f"/out/{name}": playlist(path.encode(turn=TURN, psb=10**6)),
                   f"/out/{name}.maps": path.maps, **{file: Path(file) for *_, file in path.code}})
    return paths


def record(guest, options, before="", **put):
    result = guest.run(f"{before}\n{RECORD} {options}", get=["perflet.data"],
                       put={f"/out/{name}": content for name, content in put.items()})
    Path("perflet.data").write_bytes(result.files["/out/perflet.data"])
    return result


def test_perflet_and_perf_decode_the_stepped_paths_of_two_tasks(guest, programs):
    result = record(guest, "-e intel_pt// -m ,16K -- sh -c 'for p in a b; do "
                           "player cpu 0 map $p.maps play $p & echo $!; done; wait'")
    exported = export("perf")
    for tid, path in zip(map(int, result.stdout.split()), programs):
        assert our_branches(tid=tid) == path.branches(TURN)
        assert perf_branches(exported, tid) == ends(path.branches(TURN))
    assert not script(kind="trace_error")


def test_one_threads_trace_is_decoded_by_both(guest, programs):
    record(guest, "-e intel_pt// --per-thread -- player map a.maps play a")
    assert our_branches() == programs[0].branches(TURN)
    assert perf_branches(export("perf")) == ends(programs[0].branches(TURN))


def test_snapshot_decodes_to_the_end_of_the_path(guest, programs):
    record(guest, "-e intel_pt// -S2K -- player cpu 1 map a.maps play a")
    found = our_branches()
    assert 500 < len(found) < len(programs[0].branches(TURN))
    assert found == programs[0].branches(TURN)[-len(found):]
    assert ends(found) == perf_branches(export("perf"))


def test_slices_in_samples_decode_to_the_end_of_the_path(guest, programs):
    record(guest, "-e '{intel_pt//,cpu-clock/period=200000000/}:u' --aux-sample=1K "
                  "-- player cpu 1 map a.maps play a spin 900")
    found = our_branches()
    assert found[-200:] == programs[0].branches(TURN)[-200:]


def test_code_in_the_vdso_is_followed(guest, tmp_path):
    result = guest.run("taskset 1 stepper steps maps player clock", get=["steps", "maps"],
                       put={"/bin/stepper": x86_program("stepper.c", "-static")})
    for name, content in result.files.items():
        Path(Path(name).name).write_bytes(content)
    path = Stepped(tmp_path / "steps", tmp_path / "maps")
    record(guest, "-e intel_pt// -- player play c; sysctl -qw kernel.randomize_va_space=2",
           before="sysctl -qw kernel.randomize_va_space=0", c=playlist(path.encode()))
    root = make_sysroot(tmp_path / "root", {"/bin/player": player("x86_64")})
    assert our_branches("--sysroot", root) == path.branches()
    assert "clock_gettime+0x0 ([vdso])" in perflet("script", "--sysroot", root).stdout


def test_kcore_stores_the_code_as_the_kernel_has_patched_it(guest):
    """In vmlinux this function starts with a call to __fentry__, and ends with a jump."""
    name = "sys_ni_syscall"
    address = int(guest.run(f"grep -m1 ' {name}$' /proc/kallsyms").stdout.split()[0], 16)

    def packet(header, ip):
        return bytes([header]) + ip.to_bytes(8, "little")[:6]

    trace = (b"\2\x82" * 8 + b"\x19NOW-TSC\2\x23\x99\1" + packet(0x71, address)
             + packet(0x6d, address) + b"\1")
    record(guest, "-e intel_pt// --kcore -- player play k", k=playlist([trace]))
    found = [(item.get("kind"), *(item.get(end, {}).get("symbol") for end in ("from", "to")))
             for item in script("--itrace=b", kind=None)]
    assert found == [("trace_begin", None, name), ("return", name, name), ("trace_end", name, None)]


def test_attributes_and_metadata_are_those_of_the_real_recording(guest):
    real = shared_recording("intel_pt-4.14.data")
    record(guest, "-e intel_pt//uk -- true")
    exported = export("perf")
    ours, theirs = attributes(exported, "intel_pt"), attributes(real, "intel_pt")
    differing = {key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key)}
    assert differing <= {"type", "size", "read_format", "exclude_hv", "exclude_guest", "watermark",
                         "wakeup_watermark"}
    assert attributes(exported, "dummy")["context_switch"] == "1"
    from_sysfs = [4, 5, 6, 8, 9, 10, 11, 14, 15, 16]
    ours, theirs = info_words(exported), info_words(real)
    assert [ours[at] for at in from_sysfs] == [theirs[at] for at in from_sysfs]
    model = re.findall(r"(?m)^(?:vendor_id|cpu family|model|stepping)\s*: (\w+)",
                       guest.run("cat /proc/cpuinfo").stdout)[:4]
    assert f"cpuid : {','.join(model)}" in perf_reads("report", exported, "--header-only")


def test_only_user_code_is_traced_unless_asked(guest):
    record(guest, "-e intel_pt/cyc,mtc_period=6/ -- true")
    ours = attributes(export("perf"), "intel_pt/cyc,mtc_period=6/u")
    assert (ours["exclude_kernel"], ours["config"]) == ("1", "0x301a603")


def test_terms_are_held_to_the_processors_limits(guest):
    result = guest.run(f"{RECORD} -e intel_pt/mtc_period=4/ -- true; "
                       f"{RECORD} -e intel_pt/ptw/ -- true", check=False)
    assert re.findall(r"take (.*)\s+it takes (.*)", result.stderr) == [
        ("mtc_period=4", "0, 3, 6, 9"), ("ptw=1", "0")]
