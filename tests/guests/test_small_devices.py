"""Little memory, a read-only root without /sys, and processors without vector units."""
import pytest

from guests.known_chain import MILLISECONDS, Variant, check_chains, record
from guests.support import boot, make_sysroot
from harness import info

BARE_ROOT = """
mount --bind / /mnt
mount -o remount,bind,ro /mnt
mount -t proc proc /mnt/proc
mount --bind /dev /mnt/dev
mount -t tmpfs -o size=2m tmpfs /mnt/run
! touch /mnt/tmp/file && ! touch /mnt/out/file && ! test -e /mnt/sys/kernel
"""

MACHINES = [("arm", 64, "current"), ("x86_64", 80, "oldest")]


@pytest.fixture(scope="module", params=MACHINES, ids=str)
def guest(request):
    arch, memory, kernel = request.param
    with boot(arch, memory=memory, kernel=kernel) as guest:
        guest.run(BARE_ROOT, put=Variant(arch, "musl").files())
        yield guest


@pytest.mark.parametrize("command", [
    "chroot /mnt perflet record -F 999 -o /run/data -- {} && mv /mnt/run/data data",
    "set -o pipefail; chroot /mnt perflet record -F 999 -o - -- {} | cat >data",
], ids=["tmpfs", "pipe"])
def test_bare_system_records(guest, command, tmp_path):
    variant = Variant(guest.machine.arch, "musl")
    guest.run(command.format(f"{variant.name} {MILLISECONDS}"))
    recording = guest.get("data", tmp_path / "data")
    assert info(recording)["ended"] == "clean"
    check_chains(["--sysroot", make_sysroot(tmp_path, variant.files()), recording])
    assert "oom" not in guest.console


@pytest.mark.parametrize("arch, cpu, feature", [
    ("x86", "pentium2", "sse"), ("arm", "cortex-a7,neon=off", "neon")])
def test_processor_without_vector_instructions_records(arch, cpu, feature, tmp_path):
    """The other architectures' guests always have a processor of the baseline."""
    with boot(arch, cpu=cpu) as guest:
        assert feature not in guest.run("cat /proc/cpuinfo").stdout.split()
        check_chains(record(guest, Variant(arch, "musl"), tmp_path))
        assert arch in guest.run("perflet info chain.data").stdout
