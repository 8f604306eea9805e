"""A sample at any instruction, be it in a prologue, a stub or the loader, has the true stack."""
import shutil
import struct
from collections import Counter
from pathlib import Path

import pytest

from guests.support import DEVICE_ARCHITECTURES, cross_program, glibc_files, make_sysroot, tool
from harness import run, script
from symbol_support import sstrip
from unwinding.cases import EXIDX, NO_TABLES, same_with_plain_libunwind
from unwinding.chains import CUT, MISGUESSED, RIGHT, WRONG
from unwinding.firmware import MIPS16, firmware_files, firmware_program, install_stripped
from unwinding.stepper import address_of, step_through, stop_at


def judge(sample, truth):
    found = [int(frame["address"], 16) for frame in sample["stack"]]
    unmarked = [int(frame["address"], 16) for frame in sample["stack"] if not frame.get("guessed")]
    if found == truth and sample["stack_end"] == "complete":
        return RIGHT
    if found == truth[:len(found)]:
        return CUT
    return MISGUESSED if unmarked == truth[:len(unmarked)] else WRONG


def check_steps(arch, program, folder, sysroot="/", unstripped=None):
    stacks = step_through(arch, [program, 0], folder, sysroot, unstripped=unstripped)
    samples = script("--no-inline", folder / "steps.data")
    assert len(samples) == len(stacks) > 500
    faults = Counter((judge(sample, truth), sample["stack"][0].get("symbol", sample["ip"]))
                     for sample, truth in zip(samples, stacks) if judge(sample, truth) != RIGHT)
    assert faults.total() <= len(samples) / 100, faults.most_common(8)
    assert not [fault for fault in faults if fault[0] == WRONG]
    return samples


@pytest.mark.parametrize("arch", DEVICE_ARCHITECTURES)
def test_with_glibc_and_lazy_binding(arch, tmp_path):
    flags = EXIDX if arch.startswith("arm") else ()
    program = cross_program(arch, "chains/known_chain.c", "-Wl,-z,lazy", *flags, libc="glibc")
    samples = check_steps(arch, program, tmp_path,
                          make_sysroot(tmp_path / "root", glibc_files(arch)))
    callers = [each["stack"][1] for each in samples if each["stack"][0].get("symbol") == "recurse"]
    assert callers and not any(frame.get("guessed") for frame in callers)
    same_with_plain_libunwind(tmp_path / "steps.data")


@pytest.mark.parametrize("arch", DEVICE_ARCHITECTURES)
def test_with_musl_and_neither_tables_nor_symbols(arch, tmp_path):
    program = shutil.copy(cross_program(arch, "chains/known_chain.c", *NO_TABLES), tmp_path)
    run(tool(arch, "strip"), program)
    check_steps(arch, program, tmp_path)


SMALL_CODE = "chains/small_code.c"
NO_PIE = ("-fno-pic", "-no-pie")


@pytest.mark.parametrize("arch, flags", [
    ("mips", ("-fpic", "-fno-plt")), ("mips", (*NO_PIE, "-mplt", "-O2")),
    ("mips", ("-mno-mips16", "-mbranch-likely", "-O2")), ("armv5", ()), ("armv5", (*NO_PIE, "-O2"))
], ids=["MIPS16", "MIPS16 with a PLT", "MIPS32", "Thumb-1", "Thumb-1 for speed"])
def test_firmware_with_a_shared_musl_and_nothing_but_segments(arch, flags, tmp_path):
    built = firmware_program(arch, SMALL_CODE, *flags)
    files = install_stripped(firmware_files(arch, built, "app"), tmp_path / "root")
    check_steps(arch, files["/bin/app"], tmp_path, tmp_path / "root",
                built if arch == "armv5" else None)


@pytest.mark.parametrize("flags", [(), (*NO_PIE, "-mplt")], ids=["lazy stubs", "PLT"])
def test_little_endian_mips16_with_floating_point_stubs_and_lazy_binding(flags, tmp_path):
    built = cross_program("mipsel", SMALL_CODE, *MIPS16, "-Os", "-Wl,-z,lazy", *flags, libc="glibc")
    samples = check_steps("mipsel", sstrip(built, tmp_path / "app", cuts_zeros=False), tmp_path,
                          make_sysroot(tmp_path / "root", glibc_files("mipsel")))
    assert {"snprintf@plt", "exit@plt"} <= {each["stack"][0].get("symbol") for each in samples}


def test_debug_frame_of_mips16_leaves_nothing_to_guess(tmp_path):
    built = firmware_program("mips", SMALL_CODE)
    root = make_sysroot(tmp_path / "root", firmware_files("mips", built, "app"))
    own = [each for each in check_steps("mips", root / "bin/app", tmp_path, root)
           if each["stack"][0].get("symbol", "").startswith(("with_", "leaf"))]
    assert len(own) > 300
    assert not [each["stack"][0] for each in own if each["stack"][1].get("guessed")]


def test_mips_system_calls_whose_pushes_the_table_leaves_out(tmp_path):
    program = cross_program("mips", "boot_slow.c")
    stacks = step_through("mips", [program, "sleep", 1], tmp_path)
    samples = script("--no-inline", tmp_path / "steps.data")
    inside = [judge(sample, truth) for sample, truth in zip(samples, stacks, strict=True)
              if sample["stack"][0].get("symbol") in ("sccp", "__syscall_cp_c")]
    assert len(inside) > 10 and set(inside) == {RIGHT}


def test_mips_code_of_other_kinds_is_not_read_as_mips32(tmp_path):
    """Such as microMIPS and release 6, by the ELF header, and a 64-bit process, by the sample."""
    built = cross_program("mipsel", "chains/true_roots.c", *NO_TABLES)
    program = Path(shutil.copy(built, tmp_path))
    recording = stop_at("mipsel", [program, 0], tmp_path, address_of(built, "leaf"), steps=2)
    run(tool("mipsel", "strip"), program)
    sample = script(recording)[0]
    assert sample["stack_end"] == "complete" and "function" in sample["stack"][0]

    image = program.read_bytes()
    [flags] = struct.unpack_from("<I", image, 36)
    for other in flags | 0x02000000, flags & 0x0fffffff | 0x90000000:  # microMIPS, release 6
        program.write_bytes(image[:36] + struct.pack("<I", other) + image[40:])
        sample = script(recording)[0]
        assert sample["stack_end"] == "no_unwind_info" and "function" not in sample["stack"][0]
        assert all(frame.get("guessed") for frame in sample["stack"][1:])
    program.write_bytes(image)

    # The register ABI is the word before the pc, which comes first among the registers.
    pc = address_of(built, "leaf") + 4
    recording.write_bytes(recording.read_bytes().replace(struct.pack("<QQ", 1, pc),
                                                         struct.pack("<QQ", 2, pc)))
    sample = script(recording)[1]
    assert (sample["stack_end"], len(sample["stack"])) == ("no_unwind_info", 1)


def test_aarch64_with_signed_return_addresses(tmp_path):
    program = cross_program("aarch64", "chains/known_chain.c", "-mbranch-protection=pac-ret+b-key")
    check_steps("aarch64", program, tmp_path)
    same_with_plain_libunwind(tmp_path / "steps.data")


def test_arm_sample_in_the_trap_of_a_first_floating_point_instruction(tmp_path):
    """The kernel shows a pc that is half or all of the way past a VPUSH that has not run."""
    def past_a_push(instruction):
        return [2, 4] if instruction[:2] == b"\x2d\xed" else []

    program = cross_program("arm", "chains/known_chain.c", "-Wl,-z,lazy", *EXIDX, libc="glibc")
    stacks = step_through("arm", [program, 0], tmp_path,
                          make_sysroot(tmp_path / "root", glibc_files("arm")), past_a_push)
    samples = script("--no-inline", tmp_path / "steps.data")
    assert len(samples) == len(stacks) >= 2
    assert set(map(judge, samples, stacks)) == {RIGHT}


def test_labels_in_thumb_assembly_do_not_pass_for_arm_code(tmp_path):
    """Those in musl's memcpy have no type, and so no Thumb bit."""
    program = cross_program("arm", "chains/known_chain.c", *NO_TABLES)
    stacks = step_through("arm", [program, 0], tmp_path)
    verdicts = [judge(sample, truth)
                for sample, truth in zip(script("--no-inline", tmp_path / "steps.data"), stacks)
                if sample["stack"][0].get("symbol") in ("src_aligned", "less_than_32_left")]
    assert len(verdicts) >= 10 and set(verdicts) == {RIGHT}


@pytest.mark.parametrize("kernels_pc", [{32: 15}, {}], ids=["64-bit recorder", "32-bit recorder"])
def test_arm_program_under_an_arm64_kernel_that_leaves_register_15_empty(kernels_pc, tmp_path):
    registers = {**{n: n for n in range(15)}, 15: None, **kernels_pc}
    stacks = step_through("arm", [cross_program("arm", "chains/known_chain.c", *EXIDX), 0],
                          tmp_path, machine="aarch64", perf_registers=registers)
    verdicts = Counter(map(judge, script("--no-inline", tmp_path / "steps.data"), stacks))
    assert verdicts[RIGHT] >= 0.99 * len(stacks) > 300 and not verdicts[WRONG]
