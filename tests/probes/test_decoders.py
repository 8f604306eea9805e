"""The instruction decoders that place probes, against objdump over whole libraries."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT, need_program, run

X86 = {"r": r"(repz |bnd )?ret", "c": r"(\S+ )*call", "i": r"(notrack |bnd )?jmp +\*",
       "j": r"(bnd )?(j|loop)"}
CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
# The first pattern that an instruction matches gives its flow, as decode_code.c writes it.
FLOWS = {
    "x86_64": X86,
    "x86": X86,
    "aarch64": {"r": r"ret(a[ab])?$|br\tx30", "c": r"blr?\t", "i": r"(br|ret)\t",
                "j": r"(b|b\...|[ct]bn?z)\t"},
    "arm": {"r": rf"bx{CONDITION}\tlr|pop.*pc|mov{CONDITION}\tpc, lr$", "c": rf"blx?{CONDITION}\t",
            "i": r"bx|(ldr|add|sub|mov)\w*\tpc,|ldm.*pc", "j": rf"b{CONDITION}\t"},
    "riscv64": {"r": "ret", "c": r"jalr?\t", "i": r"jr\t", "j": r"(j|b\w+)\t"},
}


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    """Built afresh, since it has the product's sources in it."""
    program = tmp_path_factory.mktemp("decoder") / "decode_code"
    arch = ROOT / "arch"
    run("gcc", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/src", "-ffunction-sections",
        "-Wl,--gc-sections", "-o", program, PROGRAMS / "decode_code.c", arch / "arch.c",
        arch / "code.c", arch / "x86/instruction.c", *arch.glob("*/code.c"),
        *arch.glob("*/descriptor.c"),
        *(ROOT / f"src/base/{name}.c" for name in ("byte_order", "common", "cursor", "text")))
    return program


def disagreements(decoder, arch, objdump, binary):
    listing = run(objdump, "-d", "-j", ".text", "--insn-width=16", binary).stdout
    rows = [(address, words.split() if "86" in arch else [
                bytes.fromhex(word)[::-1].hex() for word in words.split()], text)
            for address, words, text in re.findall(r"(?m)^ *(\w+):\t([0-9a-f ]+)\t(.*)", listing)
            # objdump joins FWAIT to the next instruction, and marks what it takes for data.
            if not words.startswith("9b ") and not re.search(r"^\.|\(bad\)|UNDEF|UNPRED", text)]
    given = "".join(f"{address} {''.join(words)}\n" for address, words, _ in rows)
    decoded = subprocess.run([decoder, arch], check=True, capture_output=True, text=True,
                             input=given).stdout.splitlines()
    flows = re.compile("|".join(f"(?P<{flow}>{text})" for flow, text in FLOWS[arch].items()))
    assert len(decoded) == len(rows) > 10
    for (address, words, text), line in zip(rows, decoded):
        length, flow, target = line.split()
        wanted = flows.match(text)
        if (2 * int(length) != len("".join(words))
                or flow.replace("t", "-") != (wanted.lastgroup if wanted else "-")
                or (target != "0" and not re.search(rf"\b(0x)?{target}\b", text))):
            yield address, text, line


@pytest.mark.parametrize("arch, triple, library", [
    ("x86_64", "x86_64-linux-gnu", "libc.so.6"),  # with AVX2 and AVX-512
    ("x86", "i686-linux-gnu", "ld-linux.so.2"),
    ("aarch64", "aarch64-linux-gnu", "ld-linux-aarch64.so.1"),
    ("riscv64", "riscv64-linux-gnu", "ld-linux-riscv64-lp64d.so.1"),
])
def test_lengths_and_branches_are_objdumps(decoder, arch, triple, library):
    path = run(need_program(f"{triple}-gcc"), f"-print-file-name={library}").stdout.strip()
    assert list(disagreements(decoder, arch, f"{triple}-objdump", path))[:10] == []


@pytest.mark.parametrize("arch", ["mips", "mipsel"])
def test_mips_branches_are_objdumps_and_take_their_delay_slots(decoder, arch):
    path = run(need_program(f"{arch}-linux-gnu-gcc"), "-print-file-name=ld.so.1").stdout.strip()
    listing = run(f"{arch}-linux-gnu-objdump", "-dz", "-j", ".text", path).stdout
    rows = re.findall(r"(?m)^ *(\w+):\t(\w{8}) \t(.*)", listing)
    words = [int(word, 16).to_bytes(4, "big" if arch == "mips" else "little").hex()
             for _, word, _ in rows]
    given = "".join(f"{address} {word}{slot}\n"
                    for (address, _, _), word, slot in zip(rows, words, words[1:]))
    decoded = subprocess.run([decoder, arch], check=True, capture_output=True, text=True,
                             input=given).stdout.splitlines()
    flows = re.compile(r"(?P<r>jr\tra)|(?P<i>jr\t)|(?P<c>(jalr?|bal|b\w+al)\t)|(?P<t>break)"
                       r"|(?P<j>(j|b\w*)\t)")
    assert len(decoded) > 10000
    for (address, _, text), line in zip(rows, decoded):
        flow = wanted.lastgroup if (wanted := flows.match(text)) else "-"
        target = re.search(r"(\w+) <", text)[1] if flow in "cj" and "<" in text else "0"
        assert line == f"{4 if flow in '-t' else 8} {flow} {target}", (address, text)


def test_arm_branches_are_objdumps(decoder):
    """The libraries are Thumb code, so this builds one. Its symbols mark the literal pools."""
    run(need_program("arm-linux-gnueabihf-gcc"), "-O2", "-marm", "-shared", "-fpic", "-nostdlib",
        "-o", "arm.so", PROGRAMS / "probed_places.c")
    assert list(disagreements(decoder, "arm", "arm-linux-gnueabihf-objdump", "arm.so")) == []


def test_rare_x86_encodings_have_objdumps_lengths(decoder):
    Path("rare.s").write_text("""
        vprotb $3, (%rax), %xmm1; vphaddbw 8(%rax), %xmm1; bextr $0x1234, %eax, %ebx
        extrq $1, $2, %xmm0; insertq $1, $2, %xmm1, %xmm0; pfadd 8(%rax), %mm0; popq 8(%rax)
        vaddph 64(%rax), %zmm1, %zmm2; vfmadd132ph %zmm0, %zmm1, %zmm2; vcvtudq2pd %ymm0, %zmm1
        movabs 0x1122334455667788, %al; addr32 mov 0x11223344, %eax; enter $8, $1; xcryptecb
        testw $1, (%rax); notb (%rax); pushw $0x1234; ud1 8(%rax), %eax
        tileloadd (%rax,%rbx), %tmm0
    """)
    run(need_program("x86_64-linux-gnu-as"), "-o", "rare.o", "rare.s")
    assert list(disagreements(decoder, "x86_64", "x86_64-linux-gnu-objdump", "rare.o")) == []
