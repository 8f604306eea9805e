"""What each architecture's device build holds, and what it leaves out."""
import re
from pathlib import Path

import pytest

from guests.support import (DEVICE_ARCHITECTURES, constants_of, cross_program, device_build,
                            setting, tool)
from harness import ROOT, need_program, run
from needs import need_x86_programs

pytestmark = pytest.mark.parametrize("arch", DEVICE_ARCHITECTURES)

# Floating point, and what release 2 has added. objdump shows later ones as words.
PAST_MIPS32 = (r"\$f\d|\t(\w+c1|bc1\w+|ext|ins|se[bh]|wsbh|rotr\w*|ror\w*|synci|j\w+\.hb)\s"
               r"|\t\.word\t0x(?!7c03e83b)\w{7}")  # not addresses, nor RDHWR, which is emulated
# Instructions past the baseline, as objdump prints them. `tzcnt` is `rep bsf`, which any x86 runs.
EXTENSIONS = {
    "x86_64": r"%[yz]mm|\t(v(?!er[rw])\w+|popcnt|lzcnt|crc32\w*|pshufb|palignr|ptest|pmov[sz]x\w+"
              r"|pclmul\w+|movbe|andn|bzhi|mulx|s[ah][lr]x|pdep|pext|cmpxchg16b)\s",
    "x86": r"%[xyz]?mm|\t(popcnt|lzcnt|crc32\w*|movbe|[lms]fence|fisttp\w*)\b",
    "aarch64": r"\t(cas\w*|swp\w*|(ld|st)(add|clr|set|eor)\w*|ldapr\w*|crc32\w+|pmull2?)\s"
               r"|\bz\d+\.",
    "arm": r"\bq\d+\b|\bd(1[6-9]|[23]\d)\b|\t(v(ld|st)[1-4]\.\w+|[su]div|crc32\w+)\s",
    # Floating point, and ARMv6's. musl has the atomic ones in routines that it picks at run time.
    "armv5": r"\t(v\w+(\.\w+)*|mov[wt]\w*|[su]xta?[bh]\w*|rev\w*|[su]bfx\w*|bf[ci]\w*|mls\w*"
             r"|[su]div\w*|umaal\w*|rbit\w*|\w+\.[nw])\s",
    "mips": PAST_MIPS32,
    "mipsel": PAST_MIPS32,
    "riscv64": r"\t(v\w+(\.\w+)?|sh[123]add|andn|orn|clzw?|ctzw?|cpopw?|rev8|ro[lr]i?w?)\s",
}


def defined_symbols(arch, path):
    return {line.split()[-1] for line in
            run(tool(arch, "nm"), "--defined-only", path).stdout.splitlines() if " " in line}


def emulator(arch):
    return need_program("qemu-" + {"x86": "i386", "armv5": "arm"}.get(arch, arch))


def test_unpacked_constants_say_what_those_of_the_linker_say(arch):
    packed, linked = (run(emulator(arch), f"{device_build(arch)}{suffix}", "keep", "--help").stdout
                      for suffix in ("", ".debug"))
    assert "--trigger" in packed and packed == linked


def test_constants_that_cannot_be_unpacked_end_the_program_with_a_message(arch):
    content = device_build(arch).read_bytes()
    start = content.rindex(b"\x1f\x8b\x08\0\0\0\0\0") + 10
    Path("perflet").write_bytes(content[:start] + b"\xff" + content[start + 1:])
    Path("perflet").chmod(0o755)
    assert "damaged" in run(emulator(arch), "./perflet", "--help", status=1).stderr


@pytest.mark.parametrize("command", ["script", "report", "top", "diff", "export"])
def test_host_command_gets_one_line_that_says_where_to_run_it(arch, command):
    result = run(emulator(arch), device_build(arch), command, "perflet.data", status=None)
    assert result.returncode in (1, 2) and result.stdout == ""
    line, = result.stderr.splitlines()
    assert command in line and "host" in line


def test_only_its_own_descriptor_and_its_partners_are_linked(arch):
    names = defined_symbols(arch, f"{device_build(arch)}.debug")
    linked = {setting(name, "variant_of") or name for name in DEVICE_ARCHITECTURES
              if f"arch_{name}" in names}
    assert linked == {setting(arch, "variant_of") or arch, setting(arch, "partner")} - {None}


def test_no_host_library_and_no_foreign_intel_pt_code_is_linked(arch):
    unwanted = r"^(_U\w+_step|elf_begin|dwarf_|tep_|pt_(insn|blk|pkt)_)"
    if setting(arch, "family") != "anyx86":
        unwanted += "|intel_pt"
    names = defined_symbols(arch, f"{device_build(arch)}.debug")
    assert "main" in names
    assert not [name for name in names if re.search(unwanted, name)]


def test_optional_instructions_stay_in_files_that_are_chosen_at_run_time(arch):
    binary = device_build(arch)
    work = binary.parents[1] / "work" / f"{arch}-device"
    chosen = {name for suffix in ("sse2", "avx2", "neon") if setting(arch, f"flags_{suffix}")
              for path in work.rglob(f"*_{suffix}*.o") for name in defined_symbols(arch, path)}
    listing = run(tool(arch, "objdump"), "-d", "--no-show-raw-insn", f"{binary}.debug").stdout
    parts = re.split(r"^[0-9a-f]+ <(.+)>:$", listing, flags=re.M)
    functions = list(zip(parts[1::2], parts[2::2]))
    assert len(functions) > 100
    found = {name: match[0] for name, code in functions
             if (match := re.search(EXTENSIONS[arch], re.sub(r"\w+ <.*>", "", code)))}
    assert not {name: text for name, text in found.items() if name not in chosen}
    assert bool(found) == bool(chosen), "the vector code is missing, or the pattern does not see it"


@pytest.mark.only_with(arch=["armv5", "mips", "mipsel"])
def test_file_asks_for_no_fpu_and_runs_on_the_oldest_processor(arch):
    facts, cpu = ((["soft-float ABI"], "arm926,vfp=off") if arch == "armv5"
                  else (["o32, mips32\n", "FP ABI: Soft float"], "4Kc"))
    headers = run(tool(arch, "readelf"), "-hA", device_build(arch)).stdout
    assert [fact for fact in facts if fact in headers] == facts
    listing = run(emulator(arch), "-cpu", cpu, device_build(arch), "list", status=None).stdout
    assert "cpu-clock" in listing


def test_messages_use_only_conversions_that_the_compact_formatter_knows(arch):
    texts = constants_of(arch, device_build(arch))
    assert b"%llu" in texts or b"%lu" in texts
    assert not re.findall(rb"[a-z]{3}[ :]+%(?:#|[-+0-9*.]*(?:h|[lz]*[egiopX]\b))", texts)


def test_stand_ins_for_threads_and_signals_behave_as_musl_does(arch):
    compact = [ROOT / "src/base/compact" / name
               for name in ("threads.c", "signal_actions.c", "system_calls.c", "vdso_symbols.c",
                            "sigaction.anymips.c" if "mips" in arch else "sigaction.c")]
    plain = cross_program(arch, "threads_and_signals.c", name="plain")
    small = cross_program(arch, "threads_and_signals.c", "-D_GNU_SOURCE", f"-I{ROOT}/src", *compact,
                          name="small")
    assert "__pthread_create" in defined_symbols(arch, plain) - defined_symbols(arch, small)
    # qemu 7.2 gives no vDSO, and musl's threads crash in its i386.
    runner = [] if "x86" in arch else [emulator(arch)]
    if not runner:
        need_x86_programs()
    expected = run(*runner, plain).stdout
    assert expected.endswith("done\n") and run(*runner, small).stdout == expected
