"""Rings and recordings on flash and SD cards: full, open to all, and cut off from power."""
import json
from pathlib import Path

import pytest

from guests.support import Machine, boot, cross_program, make_sysroot
from guest_runner import debian
from harness import info, script
from recording.targets import in_chain

MODULES = ["deflate", "lzo", "zstd", "jffs2", "ubifs", "vfat", "nls_cp437", "nls_ascii",
           "nls_utf8", "block2mtd"]
# These drivers make their devices when they are loaded: NOR of 4 MiB, and NAND of 8 MiB.
SIMULATORS = {"mtdram": "total_size=4096 erase_size=64", "nandsim": "id_bytes=0x20,0x39"}
WARNING = "warning: other users can read "
HELPERS = """
set -e
until_() {
    for try in $(seq 1200); do eval "$1" >/dev/null 2>&1 && return; sleep 0.1; done
    echo "never: $1" >&2; grep . $PERFLET_RUN_DIR/*/state $PERFLET_RUN_DIR/*/messages >&2; exit 1
}
mtd() { grep "$1" /proc/mtd | sed 's/^mtd//; s/:.*//'; }
free_kib() { sync; df -k $1 | awk 'END { print $4 }'; }
fill() {  # in ever smaller pieces, until not a byte more fits
    for size in 64k 4k 100 1; do dd if=/dev/urandom bs=$size >>$1/filler 2>/dev/null || sync; done
}
"""


def files():
    """busybox can attach no UBI device and format no exFAT."""
    facts = Machine("x86_64").facts
    mtd, exfat, libc = (debian.package_tree(facts["current"], facts["debian"], package)
                        for package in ("mtd-utils", "exfatprogs", "libc6"))
    libraries = libc / "lib/x86_64-linux-gnu"
    return {"/bin/target": cross_program("x86_64", "recording_target.c"),
            "/bin/ubiattach": mtd / "usr/sbin/ubiattach",
            "/bin/ubimkvol": mtd / "usr/sbin/ubimkvol",
            "/bin/mkfs.exfat": exfat / "usr/sbin/mkfs.exfat",
            "/lib/libc.so.6": libraries / "libc.so.6",
            "/lib64/ld-linux-x86-64.so.2": libraries / "ld-linux-x86-64.so.2"}


def chain_samples(result, name):
    Path("got.data").write_bytes(result.files[name])
    root = make_sysroot(Path("root"), {"/bin/target": files()["/bin/target"]})
    return in_chain(script("--sysroot", root, "got.data"))


@pytest.fixture(scope="module")
def guest():
    drivers = debian.kernel(Machine("x86_64")).modules(SIMULATORS)
    simulators = {f"/tmp/{name}.ko": drivers.pop(name) for name in SIMULATORS}
    with boot("x86_64", modules=[*MODULES, *drivers, "loop", "exfat"]) as guest:
        guest.run(f"""{HELPERS}
            {"; ".join(f"insmod /tmp/{name}.ko {words}" for name, words in SIMULATORS.items())}
            mkdir /jffs2 /ubifs /vfat /exfat
            mount -t jffs2 -o compr=lzo mtd$(mtd mtdram) /jffs2
            ubiattach -m $(mtd NAND); ubimkvol /dev/ubi0 -N data -s 4MiB
            mount -t ubifs ubi0:data /ubifs
            truncate -s 4M /tmp/vfat /tmp/exfat; mkdosfs /tmp/vfat; mkfs.exfat /tmp/exfat
            mount -t vfat -o loop /tmp/vfat /vfat; mount -t exfat -o loop /tmp/exfat /exfat""",
                  put=files() | simulators)
        yield guest


def run_on(guest, system, commands, **options):
    return guest.run(f"{HELPERS}rm -rf /{system}/* /out/*; export PERFLET_RUN_DIR=/{system}/run\n"
                     f"{commands}", **options)


@pytest.mark.parametrize("system", ["jffs2", "ubifs", "vfat", "exfat"])
def test_ring_goes_round_after_someone_else_fills_the_file_system(guest, system):
    result = run_on(guest, system, f"""
        mkfifo go; free_kib /{system}
        perflet keep start app --size 256K --sync 1 --stack-data -F 299 -e cpu-clock:u \\
            -- sh -c 'read word <go; exec target noise=600000'
        free_kib /{system}; fill /{system}; echo >go
        until_ 'grep "wraps [3-9]" /{system}/run/app/counters'
        perflet keep list --json; perflet keep stop app; perflet keep read app -o window
        cat /{system}/run/app/state""", get=["window"])
    before, after, listing, state = result.stdout.splitlines()
    assert int(before) - int(after) >= 256 and json.loads(listing)[0]["running"]
    assert len(chain_samples(result, "/out/window")) > 10
    assert state.startswith("stopped") and info("--strict", "got.data")["ended"] == "clean"
    assert (WARNING in result.stderr) == ("fat" in system)


def test_keeper_waits_for_space_while_someone_takes_every_byte_that_comes_free(guest):
    result = run_on(guest, "jffs2", """
        target noise=600000 & target=$!
        perflet keep start app -p $target --size 256K --sync 1 --stack-data -F 99 -e cpu-clock:u
        until_ 'grep "wraps [1-9]" /jffs2/run/app/counters'
        until_ 'fill /jffs2; ! test -e /jffs2/run/app/spare'
        fill /jffs2; sleep 1; fill /jffs2; cp -r /jffs2/run .
        PERFLET_RUN_DIR=run perflet keep read app -o frozen
        rm /jffs2/filler; until_ 'test -e /jffs2/run/app/spare'
        perflet keep list --json; perflet keep stop app; kill $target""", get=["frozen"])
    assert json.loads(result.stdout)[0]["running"]
    assert len(chain_samples(result, "/out/frozen")) > 10


@pytest.mark.parametrize("system", ["jffs2", "ubifs"])
def test_ring_that_fits_only_as_zeros_is_refused(guest, system):
    result = run_on(guest, system, f"""
        head -c $(($(free_kib /{system}) - 300))k /dev/urandom >/{system}/filler
        ! perflet keep start app --size 1M -- true; ls /{system}/run""")
    assert "cannot write the ring: No space" in result.stderr and not result.stdout


@pytest.mark.parametrize("system", ["jffs2", "ubifs", "vfat"])
def test_recording_ends_cleanly_before_the_file_system_is_full(guest, system):
    result = run_on(guest, system, f"""
        head -c $(($(free_kib /{system}) - 600))k /dev/urandom >/{system}/filler
        target noise=600000 &
        perflet record -p $! -F 299 --stack-data -o /{system}/data; kill $!
        head -c 8k /dev/urandom >/{system}/more""", get=[f"/{system}/data"])
    assert len(chain_samples(result, f"/{system}/data")) > 30
    assert info("got.data")["ended"] == "clean"


def test_boot_capture_on_fat_is_saved_with_a_warning(guest):
    result = run_on(guest, "vfat", """
        perflet boot --wait 60 --duration 100ms -o /vfat/boot -- true
        until_ 'dmesg | grep "perflet: saved"'; until_ '! pidof perflet'; dmesg""")
    assert f"{WARNING}/vfat/boot" in result.stdout


@pytest.mark.parametrize("options, exposed", [
    ("fmask=022", True), ("fmask=077", False), ("fmask=077,uid=1000", True)])
def test_file_that_another_user_can_read_is_written_with_a_warning(guest, options, exposed):
    result = run_on(guest, "vfat", f"""
        umount /vfat; mount -t vfat -o loop,dmask=0,{options} /tmp/vfat /vfat
        export PERFLET_RUN_DIR=/out
        perflet record -o /vfat/recorded -- true
        perflet keep start app --foreground --snapshot-dir /vfat/snapshots -- true
        perflet keep read app -o /vfat/copied
        su user -c 'cat /vfat/recorded /vfat/snapshots/* /vfat/copied' >/dev/null && echo read
        umount /vfat; mount -t vfat -o loop /tmp/vfat /vfat; ls -A /vfat/snapshots""")
    assert result.stdout.split() == ["read"] * exposed + ["app.1.data"]
    assert [line.split(WARNING)[1] for line in result.stderr.splitlines() if WARNING in line] == \
        ["/vfat/recorded", "/vfat/snapshots", "/vfat/copied"] * exposed


def test_ring_snapshot_and_recording_outlive_a_power_cut(guest, tmp_path):
    """JFFS2's flash is a PCI device's memory, which is a file here and has every write at once.

    UBI refuses that, so its flash is a disk. The guest's cache of that disk stands for the chips,
    and is written out just before the cut. UBIFS's own caches are lost.

    The event `again` has replaced a snapshot, and on JFFS2 goes on doing so until the cut.
    """
    memory, chips, card = disks = [tmp_path / name for name in ("memory", "chips", "card")]
    for disk in disks:
        disk.write_bytes(b"\xff" * (4 << 20))
    machine = {"modules": [*MODULES, "phram"], "disks": [card, chips], "qemu": [
        "-object", f"memory-backend-file,id=flash,mem-path={memory},size=4M,share=on",
        "-device", "ivshmem-plain,memdev=flash,addr=10"]}
    systems = ["jffs2", "ubifs", "vfat"]
    start = f"""{HELPERS}
        each() {{ for system in {' '.join(systems)}; do
            export PERFLET_RUN_DIR=/mnt/$system/new/run; eval "$1"; done; }}
        each 'mkdir /mnt/$system'
        """
    with boot("x86_64", **machine) as doomed:
        # Only what perflet syncs is on the flash: the kernel writes nothing back by itself.
        doomed.start(f"""trap 'cat /.job/stderr >/dev/console; poweroff -f' EXIT{start}
            at=$(awk 'NR == 3 {{ print $1 }}' /sys/bus/pci/devices/0000:00:10.0/resource)
            echo memory,$((at)),0x400000,0x10000 >/sys/module/phram/parameters/phram
            echo /dev/vdc,0x10000 >/sys/module/block2mtd/parameters/block2mtd
            ubiattach -m 1; ubimkvol /dev/ubi0 -N data -m; mkdosfs /dev/vdb
            mount -t jffs2 -o compr=none mtd0 /mnt/jffs2; mount -t ubifs ubi0:data /mnt/ubifs
            mount -t vfat /dev/vdb /mnt/vfat
            echo 0 >/proc/sys/vm/dirty_writeback_centisecs
            target noise=600000 & target=$!
            each 'echo earlier >/mnt/$system/data'; sync
            each 'perflet keep start app -p $target --size 256K --sync 1 --stack-data -F 99 \\
                      -e cpu-clock:u'
            each 'until_ "grep wraps.[1-9] $PERFLET_RUN_DIR/app/counters"
                  kill -USR2 $(cat $PERFLET_RUN_DIR/app/pid)'
            each 'until_ "grep snapshots.1 $PERFLET_RUN_DIR/app/counters"'
            each 'perflet keep start again -p $target --size 128K --snapshots 2 -e cpu-clock:u
                  for number in 1 2 3; do
                      kill -USR2 $(cat $PERFLET_RUN_DIR/again/pid)
                      until_ "grep triggers.$number $PERFLET_RUN_DIR/again/counters"
                  done'
            each 'perflet record -p $target -F 49 --stack-data -e cpu-clock:u -o /mnt/$system/data &
                  echo $! >/tmp/$system'
            each 'until_ "[ \\$(stat -c %s /mnt/$system/data) -gt 400000 ]"'
            for pid in $(cat /tmp/ubifs /mnt/ubifs/new/run/*/pid); do
                kill -STOP $pid; until_ "! grep -h State /proc/$pid/task/*/status | grep -v stopped"
            done
            dd if=/dev/null of=/dev/vdc conv=notrunc,fsync
            pid=$(cat /mnt/jffs2/new/run/again/pid)
            while kill -USR2 $pid; do sleep 0.01; done & sleep 0.2
            echo ready to be cut >/dev/console; sleep 600""", put=files())
        doomed.expect("ready to be cut")
        doomed.cut_power()
    names = [f"/mnt/{system}/{name}" for system in systems
             for name in ("data", "new/run/app/app.1.data", "new/run/app/app.2.data")]
    replaced = [f"/mnt/{system}/new/run/again/again.2.data" for system in systems]
    result = guest.run(f"""{start}
        for image in memory chips; do
            loop=$(losetup -f); losetup $loop /tmp/$image
            echo $loop,0x10000,$image >/sys/module/block2mtd/parameters/block2mtd
        done
        ubiattach -m $(mtd chips) -d 1 >/dev/null
        mount -t jffs2 mtd$(mtd memory) /mnt/jffs2; mount -t ubifs ubi1:data /mnt/ubifs
        mount -t vfat -o loop /tmp/card /mnt/vfat
        each 'perflet keep start app --size 256K --foreground --snapshots 2 -- true'
        each 'ls -A /mnt/$system'; each 'cat /mnt/$system/data.old'
        """, put={f"/tmp/{disk.name}": disk for disk in disks}, get=names + replaced)
    assert result.stdout.split() == ["data", "data.old", "new"] * 3 + ["earlier"] * 3
    for name in names:
        assert len(chain_samples(result, name)) > 10, name
        assert info("got.data")["ended"] == ("clean" if name.endswith("1.data") else "cut"), name
    for name in replaced:
        Path("got.data").write_bytes(result.files[name])
        found = info("--strict", "got.data")
        assert found["ended"] == "clean" and found["trigger"]["dropped"] >= 1, name
