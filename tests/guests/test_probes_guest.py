"""Probes and fetches under other kernels and on other architectures."""
import sys
from pathlib import Path

import pytest

from guests.support import boot, cross_program, glibc_files, make_sysroot, shared_guest, tool
from harness import ROOT, perflet, run, script, symbols

sys.path.append(str(ROOT / "tests" / "probes"))
from probing import (LEAVING, REQUESTS, RESULTS, RETURN_FETCHES,  # noqa: E402
                     check_sdt_arguments, fetched, fetching, in_function, instructions_of, line_of,
                     request_fetches, results_of, return_options)

guest = shared_guest("x86_64", "arm", "aarch64", "armv5", "mips", "mipsel")
DEFINITIONS = "cat /sys/kernel/tracing/uprobe_events /sys/kernel/tracing/kprobe_events"
# The kernel cannot probe Thumb code, and an operand cannot be read through a dropped label.
FLAGS = {"x86_64": ("-static-pie",), "arm": ("-static", "-marm"),
         "aarch64": ("-static-pie", "-fno-section-anchors"), "armv5": ("-static",),
         "mips": ("-static",), "mipsel": ("-static",)}


def program_for(arch, *flags):
    """<sys/sdt.h> is the same for all architectures, and is installed for this one."""
    headers = Path("/usr/include") / run("gcc", "-print-multiarch").stdout.strip()
    flags = flags or FLAGS[arch]
    return cross_program(arch, "probed.c", "-idirafter", headers, *flags, libc="glibc")


def word_size(guest):
    return 8 if "64" in guest.machine.arch else 4


def requests(guest):
    """A number's bytes come in the target's order."""
    if guest.machine.arch != "mips":
        return REQUESTS
    return [{**each, "magic": each["magic"] and bytes.fromhex(each["magic"])[::-1].hex()}
            for each in REQUESTS]


def record(guest, *options, command="app", before="", put=None):
    """The guest has the stripped program as `stripped`."""
    program = program_for(guest.machine.arch)
    run(tool(guest.machine.arch, "strip"), "-o", "stripped", program)
    files = {"/bin/app": program, "/bin/stripped": Path("stripped"), **(put or {})}
    quoted = " ".join(f"'{option}'" for option in options)
    guest.run(f"{before} perflet record --max-cpu 100 {quoted} -- {command}", put=files)
    return script("--sysroot", make_sysroot(Path("root"), {"/bin/app": program}),
                  guest.get("perflet.data", Path("perflet.data")))


def test_sdt_probes_uprobes_and_returns_give_known_values(guest):
    samples = record(guest, "-e", "sdt:/bin/app:shop:*",
                     "-e", "uprobe:/bin/app:many", *fetching("first=$arg1:s32", "last=$arg9:s32"),
                     "-e", "uprobe:/bin/app:handle", *request_fetches(word_size(guest)),
                     "-e", "uprobe:/bin/app:handle%return", *RETURN_FETCHES)
    check_sdt_arguments(samples[:7])
    assert samples[7]["fetch"] == {"first": 1, "last": 9}
    assert fetched(samples[8::2]) == requests(guest)
    assert fetched(samples[9::2]) == RESULTS
    assert symbols(samples[8])[:3] == ["handle", "values", "main"]


@pytest.mark.only_with(guest=["x86_64", "arm", "aarch64", "mipsel"])  # the others lack seccomp
def test_uprobe_reads_memory_without_bpf(guest):
    arch = guest.machine.arch
    samples = record(guest, "-e", "uprobe:/bin/app:handle", *request_fetches(word_size(guest)),
                     before="without_bpf",
                     put={"/bin/without_bpf": cross_program(arch, "without_bpf.c")})
    assert (samples[0]["fetch"], samples[3]["fetch"]) == (requests(guest)[0], requests(guest)[3])


def test_timer_samples_give_known_values(guest):
    word, sp = word_size(guest), "r29" if "mips" in guest.machine.arch else "sp"
    samples = record(guest, "-e", "cpu-clock", "--user-regs=sp",
                     *fetching(f"length=+8(+{2 * word}($arg1)):u32", "served=@served:s32",
                               f"path=+0(+{word}(@current)):string", "stack=%sp",
                               "lost=+0(@served):u8"), command="app spin")
    for sample in in_function(samples, "spin"):
        assert sample["fetch"] == {
            "length": 512, "served": 42, "stack": sample["regs"]["user"][sp], "lost": None,
            "path": "/read" if sample["pid"] == samples[0]["pid"] else "/write"}


def test_hosts_cache_serves_a_stripped_program_on_the_device(guest):
    program = program_for(guest.machine.arch)
    perflet("probe", "scan", program)
    perflet("probe", "add", program, f"app:sum=checksum:{line_of('total += text[i]')} total")
    perflet("probe", "add", program, "app:in=handle request->header->level served")
    cache = {f"/cache/{path.name}": path for path in Path("cache").iterdir()}
    samples = record(guest, "-e", "sdt:memory,probe:app:sum,probe:in", command="stripped",
                     before="PERFLET_CACHE_DIR=/cache", put=cache)
    assert samples[0]["fields"] == {"arg1": 512, "arg2": -7, "arg3": 42}
    assert fetched(samples[1:5]) == [{"total": 0}, {"total": 97}, {"total": 195},
                                     {"level": -3, "served": 42}]


def kprobe(guest, place):
    return f"kprobe:{place}" + "%trusted" * ("mips" in guest.machine.arch)


def check_kprobes(guest):
    samples = record(guest, "-e", kprobe(guest, "do_sys_openat2"),
                     *fetching("path=+0($arg2):string", "folder=$arg1:s32", "lost=+0($arg1):u32"),
                     "-e", kprobe(guest, "do_sys_openat2%return"),
                     *fetching("result=$retval:s32"),
                     command="sh -c 'cat /no/such/file; true'")
    assert fetched(samples[-2:]) == [
        {"path": "/no/such/file", "folder": -100, "lost": None}, {"result": -2}]
    assert samples[-2]["stack"][0]["symbol"] == "do_sys_openat2"


def test_kprobes_give_arguments_and_results(guest):
    check_kprobes(guest)


@pytest.mark.only_with(guest=["mips"])
def test_kprobe_meets_no_timer_on_mips_whose_kernel_would_panic(guest):
    result = guest.run(f"""
        mount -t tracefs none /sys/kernel/tracing
        perflet record --syscalls -F 999 -- {DEFINITIONS} || exit
        echo p:mine do_exit >/sys/kernel/tracing/kprobe_events
        for events in kprobe:do_exit kprobe:do_exit%trusted,cpu-clock kprobes:mine,cpu-clock; do
            perflet record -e $events -- echo ran
        done
        echo -:mine >>/sys/kernel/tracing/kprobe_events; umount /sys/kernel/tracing""")
    assert not result.stdout
    assert result.stderr.count("cannot safely probe do_exit") == 1
    assert result.stderr.count("and cpu-clock together can make this kernel panic") == 2


@pytest.mark.only_with(guest=["x86_64"])  # the other kernels name no variables
def test_kernel_global_is_fetched_at_kprobes_and_timer_samples(guest):
    samples = record(guest, *fetching("most=@pid_max:s32"), "-e", "kprobe:do_exit,cpu-clock",
                     command="app spin")
    most = int(guest.run("cat /proc/sys/kernel/pid_max").stdout)
    assert {(sample["event"], sample["fetch"]["most"]) for sample in samples} == {
        ("kprobe:do_exit", most), ("cpu-clock", most)}


def test_next_run_sweeps_what_a_killed_recorder_left(guest):
    left = guest.run(f"""
        mount -t tracefs none /sys/kernel/tracing
        perflet record -e {kprobe(guest, "do_sys_openat2")} -- sh -c 'kill -9 $PPID' || true
        {DEFINITIONS} | wc -l
        perflet record -- true
        {DEFINITIONS} | wc -l
        umount /sys/kernel/tracing""").stdout
    assert left.split() == ["1", "0"]


# Without BTF, a program at a tracepoint has no registers.
@pytest.mark.only_with(guest=["x86_64", "aarch64"])
def test_fetch_at_a_tracepoint_keeps_its_fields(guest):
    samples = record(guest, "-e", "syscalls:sys_enter_write",
                     *fetching("text=+0($arg2):bytes[5]", "size=$arg3:u32"), command="echo hello")
    assert fetched(samples) == [{"text": b"hello".hex(), "size": 6}]
    assert samples[0]["fields"]["count"] == 6


@pytest.mark.only_with(guest=["arm"])
def test_thumb_code_is_refused_before_it_is_harmed(guest):
    program = program_for("arm", "-static", "-mthumb")
    run(tool("arm", "strip"), "-o", "bare", program)
    for event in ("uprobe:/bin/thumb:handle", "sdt:/bin/bare:shop:sizes"):
        result = guest.run(f"perflet record -e {event} -- true", check=False,
                           put={"/bin/thumb": program, "/bin/bare": Path("bare")})
        assert result.status == 125 and "Thumb" in result.stderr
    perflet("probe", "add", program, "app:in=handle request->id")
    assert "app:in=handle+0 id=+0(%r0):s32" in perflet("probe", "list").stdout


def places_program(arch):
    return cross_program(arch, "probed_places.c", "-static", *["-marm"] * (arch == "arm"),
                         libc="glibc")


@pytest.mark.only_with(guest=["x86_64", "arm", "aarch64"])
def test_every_way_out_of_a_function_is_one_hit(guest):
    program = places_program(guest.machine.arch)
    names = {f"uprobe:/bin/places:{name}": name for name in LEAVING}
    options = " ".join(f"'{option}'" for option in return_options(names))
    printed = guest.run(f"perflet record {options} -- places", put={"/bin/places": program}).stdout
    samples = script("--sysroot", make_sysroot(Path("root"), {"/bin/places": program}),
                     guest.get("perflet.data", Path("perflet.data")))
    assert printed == guest.run("places").stdout
    assert results_of(samples, names) == printed.splitlines()
    assert {symbols(sample)[0] for sample in samples} == {"main", "recursive"}


@pytest.mark.only_with(guest=["mips"])
def test_returns_on_mips_go_by_the_kernels_return_probes(guest):
    """Its uprobes cannot be on a return instruction. A call that longjmp() ends is refused."""
    guest.put({"/bin/places": cross_program("mips", "probed_places.c")})
    wanted = ["early_or_late", "tail", "by_table", "with_cold_part"]
    names = {f"uprobe:/bin/places:{name}": name for name in wanted}
    options = " ".join(f"'{option}'" for option in return_options(names))
    printed = guest.run(f"perflet record {options} -- places").stdout
    assert printed == guest.run("places").stdout
    assert results_of(script(guest.get("perflet.data", Path("perflet.data"))), names) == [
        line for line in printed.splitlines() if line.split()[0] in wanted]
    result = guest.run("perflet record -e uprobe:/bin/places:jumps_away%return -- places",
                       check=False)
    assert result.status == 125 and "cannot safely probe the return" in result.stderr


@pytest.mark.only_with(guest=["mips"])
def test_delay_slots_returns_and_mips16_are_refused_before_they_are_harmed(guest):
    program = cross_program("mips", "probed_places.c")
    short = program_for("mips", "-static", "-mips16")
    run(tool("mips", "strip"), "-o", "bare", short)
    guest.put({"/bin/places": program, "/bin/short": short, "/bin/bare": Path("bare")})
    listing = instructions_of(program, "helper", tool("mips", "objdump"))
    leaving = next(offset for offset, text in listing if text == "jr\tra")
    for event, cause in [(f"uprobe:/bin/places:helper+{leaving}", "cannot probe safely"),
                         (f"uprobe:/bin/places:helper+{leaving + 4}", "inside an instruction"),
                         ("uprobe:/bin/short:handle", "MIPS16"),
                         ("sdt:/bin/bare:shop:sizes", "MIPS16")]:
        result = guest.run(f"perflet record -e {event} -- true", check=False)
        assert result.status == 125 and cause in result.stderr, event


@pytest.mark.only_with(guest=["mipsel"])
def test_file_that_processes_have_at_different_addresses_is_refused_on_mips(guest):
    """The kernel would send one process to the other's address."""
    program = cross_program("mipsel", "known_counts.c", "-pie", "-fPIE", libc="glibc")
    files = {"/bin/moving": program, **glibc_files("mipsel")}
    event = "-e uprobe:/bin/moving:main"
    guest.put(files)
    for target in "-- sh -c 'moving & moving'", "-a -- moving":
        result = guest.run(f"perflet record {event} {target}", check=False)
        assert result.status == 125 and "%trusted" in result.stderr
    for line in f"{event} -- moving", f"{event}%trusted -- sh -c moving":
        guest.run(f"perflet record {line}")
        assert len(script(guest.get("perflet.data", Path("perflet.data")))) == 1


@pytest.mark.only_with(guest=["arm"])
def test_literal_pool_is_refused(guest):
    program = places_program("arm")
    listing = instructions_of(program, "by_table", tool("arm", "objdump"))
    pool = next(offset for offset, text in listing if text.startswith(".word"))
    result = guest.run(f"perflet record -e uprobe:/bin/places:by_table+{pool} -- true", check=False,
                       put={"/bin/places": program})
    assert result.status == 125 and "may be data" in result.stderr


@pytest.mark.only_with(guest=["x86_64"])
def test_vector_instruction_that_the_kernel_would_skip_is_refused(guest):
    result = guest.run("perflet record -e uprobe:/bin/assembly:vector -- true", check=False,
                       put={"/bin/assembly": cross_program("x86_64", "probed_assembly.c")})
    assert result.status == 125 and "cannot probe safely" in result.stderr


@pytest.mark.only_with(guest=["x86_64"])
def test_kprobe_covers_the_compilers_copies(guest):
    """gcc has left this function, which every exec calls once, only as a copy."""
    assert "do_execveat_common.isra" in guest.run("grep do_execveat_common /proc/kallsyms").stdout
    samples = record(guest, "-e", "kprobe:do_execveat_common", *fetching("folder=$arg1:s32"),
                     command="env env true")
    assert fetched(samples) == [{"folder": None}] * 2


def test_oldest_kernel_gives_the_same_values():
    with boot("x86_64", kernel="oldest") as old:
        test_sdt_probes_uprobes_and_returns_give_known_values(old)
        test_timer_samples_give_known_values(old)
        check_kprobes(old)
