"""The device build records on a real kernel, and this machine's build unwinds every frame."""
import itertools
import re

import pytest

from guests.known_chain import (Variant, boot_for_stacks, check_chains, check_firmware,
                                check_leaf_callers, record, record_frame_pointers)
from guests.support import ARCHITECTURES, DEVICE_ARCHITECTURES, boot, full_build, setting, tool
from harness import info, need_program, perflet, run, script
from unwinding.cases import EXIDX
from unwinding.chains import user_frames
from unwinding.firmware import MIPS16


def variants_for(kernel):
    arches = filter(None, (kernel, setting(kernel, "partner")))
    return [Variant(arch, libc) for arch in arches for libc in ("glibc", "musl")] + [
        Variant("arm", "glibc", "thumb-exidx", ("-mthumb", *EXIDX)),
        Variant("arm", "glibc", "arm-exidx", ("-marm", *EXIDX)),
        Variant("arm", "glibc", "soft-float", EXIDX, compiler="arm-linux-gnueabi-gcc"),
    ] * (kernel == "arm") + [
        Variant("mipsel", "glibc", "mips16", (*MIPS16, "-g0")),
    ] * (kernel == "mipsel")


@pytest.fixture(scope="module")
def guests():
    """Gives the guest of an architecture. Only the one last asked for runs."""
    running = {}

    def guest_of(arch):
        if arch not in running:
            while running:
                running.popitem()[1].close()
            running[arch] = boot_for_stacks(arch)
        return running[arch]
    yield guest_of
    for guest in running.values():
        guest.close()


def samplers_for(variant):
    """The samplers differ in how they get registers, which one C library is enough to show."""
    return ["perf", "ptrace"] if variant == Variant(variant.arch, "glibc") else ["perf"]


@pytest.mark.parametrize("kernel, variant, sampler", [
    (kernel, variant, sampler) for kernel in DEVICE_ARCHITECTURES
    for variant in variants_for(kernel) for sampler in samplers_for(variant)
], ids=lambda value: getattr(value, "name", value))
def test_stacks_are_right_frame_for_frame(guests, kernel, variant, sampler, tmp_path):
    arguments = record(guests(kernel), variant, tmp_path, sampler)
    facts = info(arguments[-1])
    assert (facts["arch"], facts["sampler"]) == ("arm" if kernel == "armv5" else kernel, sampler)
    samples = check_chains(arguments)
    if sampler == "ptrace":
        return
    assert any(frame.get("symbol") == "vfs_read" for each in samples for frame in each["stack"])
    # A MIPS kernel follows no frame pointers, and one for ARMv5 does so as any for arm.
    if variant == Variant(variant.arch, "glibc") and kernel in ARCHITECTURES:
        check_leaf_callers(*record_frame_pointers(guests(kernel), variant.arch, tmp_path))


def test_thumb_1_firmware_through_the_kernels_return_from_signals(guests, tmp_path):
    samples = check_firmware(guests("armv5"), "armv5", tmp_path, "perf", "-DWITHOUT_RESTORER")
    assert "[sigpage]" in {frame.get("module") for each in samples for frame in each["stack"]}


def test_mips16_firmware_on_a_router_without_perf_events_or_floating_point(tmp_path):
    with boot("mips", kernel="without-perf") as guest:
        assert int(re.search(r"MemTotal: +(\d+)", guest.run("cat /proc/meminfo").stdout)[1]) < 32768
        samples = check_firmware(guest, "mips", tmp_path, "ptrace", "-fpic", "-fno-plt")
    assert "[vdso]" in {frame.get("module") for each in samples for frame in each["stack"]}


def test_kernel_threads_have_no_user_frames(guests, tmp_path):
    guest = guests("x86_64")
    # At the default rate, a cold emulator spends all its time on recording and is never idle.
    guest.run("perflet record -a -F 99 -- sleep 1")
    samples = script(guest.get("perflet.data", tmp_path / "perflet.data"))
    idle = [sample for sample in samples if sample["pid"] == 0]
    assert idle
    for sample in idle:
        assert sample["stack"] and not user_frames(sample)
        assert sample["stack_end"] == "no_registers"


def test_aarch64_host_decodes_an_x86_64_recording_to_the_same_text(guests, tmp_path):
    emulator = need_program("qemu-aarch64")
    arguments = record(guests("x86_64"), Variant("x86_64", "glibc"), tmp_path)
    native = perflet("script", "--json", *arguments).stdout
    assert "large_frame" in native
    emulated = run(emulator, full_build("aarch64"), "script", "--json", *arguments).stdout
    for theirs, ours in zip(emulated.splitlines(), native.splitlines(), strict=True):
        assert theirs == ours


def test_signed_return_addresses_unwind(tmp_path):
    with boot("aarch64", cpu="max,pauth-impdef=on,sve=off,sme=off") as guest:
        assert re.search(r"\bpaca\b", guest.run("cat /proc/cpuinfo").stdout)
        for libc in "glibc", "musl":
            variant = Variant("aarch64", libc, "signed", ("-mbranch-protection=pac-ret+leaf",))
            program = variant.files()[f"/bin/{variant.name}"]
            assert "paciasp" in run(tool("aarch64", "objdump"), "-d", program).stdout
            check_chains(record(guest, variant, tmp_path))


def test_oldest_kernel_gives_stacks(tmp_path):
    with boot("x86_64", kernel="oldest") as guest:
        for arch, sampler in itertools.product(("x86_64", "x86"), ("perf", "ptrace")):
            arguments = record(guest, Variant(arch, "musl"), tmp_path, sampler)
            assert info(arguments[-1])["kernel"].startswith("5.10.")
            check_chains(arguments)
