"""Failed reads and neighbouring bytes under kernels that tell of them in other ways."""
import sys
from pathlib import Path

import pytest

from guests.support import boot, cross_program
from harness import ROOT, script

sys.path.append(str(ROOT / "tests" / "probes"))
from probing import fetched, fetching  # noqa: E402
from secrets_nearby import FILTERS, FIRST, NOTHING, VISITS, check_no_secret, fetches  # noqa: E402

VISIT = ("-e", "uprobe:/bin/app:visit")
# 5.10 may overrun its buffer with a witness, and Debian's 6.1 has the fix.
MACHINES = [("x86_64", "oldest"), ("x86_64", "current"), ("arm", "current"), ("mips", "current")]


@pytest.fixture(scope="module", params=MACHINES, ids=str)
def guest(request):
    arch, kernel = request.param
    with boot(arch, kernel=kernel) as guest:
        guest.put({"/bin/app": cross_program(arch, "fetch_secrets.c", *["-marm"] * (arch == "arm")),
                   "/bin/without_bpf": cross_program(arch, "without_bpf.c")})
        yield guest


def command(*options, before=""):
    quoted = " ".join(f"'{option}'" for option in options)
    return f"{before} perflet record --call-graph none {quoted} -- app"


def values(guest, *options, before=""):
    result = guest.run(command(*options, before=before), get=["perflet.data"])
    Path("perflet.data").write_bytes(result.files["/out/perflet.data"])
    check_no_secret("perflet.data")
    found = fetched(script())
    for each in found if guest.machine.arch == "mips" else []:
        if each.get("raw"):  # as a little-endian machine has it
            each["raw"] = bytes.fromhex(each["raw"])[::-1].hex()
    return found


def own_fetches(guest, **options):
    return fetches(8 if guest.machine.arch == "x86_64" else 4, **options)


@pytest.mark.parametrize("before", [
    "", pytest.param("without_bpf", marks=pytest.mark.only_with(guest=MACHINES[:3]))])
def test_uprobe_gives_null_or_is_refused(guest, before):
    if before and guest.machine.kernel == "oldest":
        result = guest.run(command(*VISIT, *own_fetches(guest), before=before), check=False)
        assert result.status == 125 and "id at uprobe" in result.stderr
        assert values(guest, *VISIT, *fetching("name=+0(+32($arg1)):string"), before=before) == \
            [{"name": each["name"]} for each in VISITS]
        return
    text, calls = FILTERS[4]
    found = values(guest, *VISIT, *own_fetches(guest), *VISIT, *own_fetches(guest),
                   *fetching("call=$arg2:s32"), "--filter", text, before=before)
    assert [each for each in found if "call" not in each] == VISITS
    assert [each["call"] for each in found if "call" in each] == calls


def test_kprobe_gives_null(guest):
    probe = "kprobe:ksys_write" + "%trusted" * (guest.machine.arch == "mips")
    found = values(guest, "-e", probe, *own_fetches(guest, account="$arg2"))
    if guest.machine.arch == "mips":  # it reads some of what the others cannot
        assert len(found) == len(VISITS) and found[0] == FIRST
        assert all(value in (None, true[name]) for each, true in zip(found, VISITS)
                   for name, value in each.items())
        return
    # These kernels take an empty string in a program's memory for a failed read, and so a witness.
    assert found == [each if each == FIRST else NOTHING for each in VISITS]


def test_values_at_a_tracepoint_outlast_a_child():
    with boot("x86_64", kernel="newest") as new:
        new.run("perflet record -e syscalls:sys_enter_umask --fetch now=@jiffies:u64 "
                "-- sh -c '(umask 2); umask 7'")
        samples = script(new.get("perflet.data", Path("perflet.data")))
    assert len(samples) > 1 and all(values["now"] for values in fetched(samples))
