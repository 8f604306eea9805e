"""Modules and BPF programs that take each other's place, against the times that they ran."""
import re
from pathlib import Path

import pytest

from guests.support import boot, cross_program
from hardware.feed import build_module
from harness import ROOT, need_program, perflet, run
from symbol_support import decode

# The first reads kallsyms. The second asks through eBPF.
MACHINES = [("x86_64", "oldest"), ("x86_64", "current")]
OPTIONS = "-e cpu-clock -F 299 --call-graph fp --max-cpu 100"

# Each module is run by a shell of its name, so a sample's command tells which code it is in.
TURN = """turn() {
    insmod /$1.ko; grep "^$1 " /proc/modules
    sh -c "printf $1 >/proc/self/comm; echo $2 >/sys/module/$1/parameters/spin"; rmmod $1; }
"""


@pytest.fixture(scope="module", params=MACHINES, ids="-".join)
def guest(request):
    with boot(request.param[0], kernel=request.param[1], cpus=2) as running:
        running.put({"/bin/turns": cross_program("x86_64", "symbols/bpf_turns.c",
                                                 "-idirafter", "/usr/include",
                                                 "-idirafter", "/usr/include/x86_64-linux-gnu")})
        yield running


@pytest.fixture(scope="module")
def with_modules(guest):
    module = build_module(guest.machine, ROOT / "tests/module/passing.c").read_bytes()
    for name in "apricot", "currant":
        guest.put({f"/{name}.ko": module.replace(b"passing", name.encode())})
    guest.put({"/turn": TURN.encode()})
    return guest


def leaves(guest, recording="perflet.data"):
    """Each sample in the area of modules, with its innermost frame."""
    samples, warnings = decode(guest.get(recording, Path("perflet.data")))
    assert "kernel" not in warnings
    return [(sample, sample["stack"][0]) for sample in samples
            if int(sample["stack"][0]["address"], 16) >= 0xffffffffa0000000]


def named_modules(guest, recording="perflet.data"):
    """The commands of the samples whose module's function is named, none of them wrongly."""
    inside = [(sample["comm"], frame) for sample, frame in leaves(guest, recording)
              if sample["comm"] in ("apricot", "currant")]
    assert len(inside) >= 20
    for name, frame in inside:
        assert frame["module"] in (f"[{name}]", "[kernel.kallsyms]")
        assert frame.get("symbol") in (None, f"{name}_work", "spin")
    return [name for name, frame in inside if frame.get("symbol") == f"{name}_work"]


@pytest.mark.only_with(guest=MACHINES[1:])  # building modules takes long
def test_module_in_the_place_of_another_has_its_own_names(with_modules):
    listed = with_modules.run(f"""insmod /apricot.ko
        perflet record {OPTIONS} -- sh -c '. /turn; insmod() {{ :; }}; turn apricot 800
                                           unset -f insmod; turn currant 800; turn apricot 800'""")
    assert len(set(re.findall(r"0x\w+", listed.stdout))) == 1
    assert re.fullmatch("(apricot)+(currant)+(apricot)+", "".join(named_modules(with_modules)))

    # perf takes a module from its mapping, which must not outlast it.
    perflet("export", "--format=perf", "-o", "perf.data", "perflet.data")
    rows = run(need_program("perf"), "script", "-G", "-F", "comm,ip,dso", "-i", "perf.data").stdout
    assert re.search(r"apricot .*\[apricot\]", rows)
    assert not re.search(r"currant .*\[apricot\]", rows)


@pytest.mark.only_with(guest=MACHINES[1:])
def test_modules_that_go_before_the_recorder_looks_get_no_other_name(with_modules):
    with_modules.run(f"""perflet record {OPTIONS} -- sh -c '. /turn
        for i in 1 2 3 4 5 6 7 8; do turn apricot 15; turn currant 15; done
        insmod /apricot.ko'; rmmod apricot""")
    named_modules(with_modules)


@pytest.mark.only_with(guest=MACHINES[1:])
def test_kept_window_names_modules_for_their_time(with_modules):
    with_modules.run(f""". /turn; perflet keep start all -a {OPTIONS}
        turn apricot 700; turn currant 700
        perflet keep read all -o kept; perflet keep stop all""")
    assert set(named_modules(with_modules, "kept")) == {"apricot", "currant"}


def named_programs(guest, said):
    """For each run that has samples, the share of them that are named, none of them wrongly."""
    inside, shares = leaves(guest), []
    for name, first, last in re.findall(r"^(\w+) (\d+) (\d+)$", said, re.M):
        frames = [frame for sample, frame in inside
                  if int(first) < sample["time"] < int(last) and sample["comm"] == "turns"]
        names = [frame["symbol"] for frame in frames if "symbol" in frame]
        assert all(re.fullmatch(rf"bpf_prog_\w{{16}}_{name}", symbol) for symbol in names)
        shares += [len(names) / len(frames)] if frames else []
    assert len(shares) >= 3
    return shares


def test_each_bpf_program_is_named_however_short_its_life(guest):
    """Before Linux 5.11, programs count as locked memory, and so do the recorder's rings."""
    said = guest.run(f"""ulimit -l unlimited
        echo | perflet record {OPTIONS} -- turns 60 one two six ten one two""").stdout
    assert set(named_programs(guest, said)) == {1}
    perflet("export", "--format=perf", "-o", "perf.data", "perflet.data")
    rows = run(need_program("perf"), "script", "-G", "-F", "ip,sym", "-i", "perf.data").stdout
    pattern = r"bpf_prog_\w{16}_\w+"
    assert re.findall(pattern, rows) == [frame["symbol"] for _, frame in leaves(guest)
                                         if re.match(pattern, frame.get("symbol", ""))]


@pytest.mark.only_with(guest=MACHINES[1:])
@pytest.mark.parametrize("runs", ["800 one two six", "30" + " one two" * 6], ids=["long", "short"])
def test_bpf_programs_that_a_task_outside_the_recording_loads(guest, runs):
    said = guest.run(f"""rm -f go said perflet.data; mkfifo go; turns {runs} <go >said &
        exec 3>go; until [ -s said ]; do sleep 0.05; done
        perflet record {OPTIONS} -t $(cat said) 3>&- &
        until [ -s perflet.data ]; do sleep 0.05; done; echo >&3; wait; cat said""").stdout
    assert min(named_programs(guest, said)) > 0 or runs.startswith("30")
