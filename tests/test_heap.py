"""The two allocators of full static builds."""
import resource

import pytest

from harness import ROOT, run

EMULATORS = {"x86_64": "x86_64", "x86": "i386", "aarch64": "aarch64", "arm": "arm",
             "riscv64": "riscv64"}


def build_heap_user(architecture):
    run("make", f"ARCH={architecture}", "libraries", cwd=ROOT, timeout=1200)
    vendor = ROOT / "build/work" / architecture / "vendor"
    run(vendor / "musl/bin/musl-gcc", "-O2", "-fno-builtin", "-D_GNU_SOURCE", f"-I{ROOT}/src",
        f"-I{vendor}/mimalloc/include", ROOT / "tests/programs/heap_user.c",
        ROOT / "src/base/static/fast_heap.c", vendor / "mimalloc/lib/libmimalloc.a",
        "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free", "-o", "heap_user")
    return "./heap_user"


@pytest.mark.parametrize("architecture, emulator", EMULATORS.items())
def test_blocks_keep_their_contents_across_allocators_and_threads(architecture, emulator):
    output = run(f"qemu-{emulator}", build_heap_user(architecture), "fill").stdout
    assert output.splitlines() == ["at the start: musl", "for speed: mimalloc",
                                   "after a refusal: mimalloc", "when full: musl"]


def test_limited_address_space_is_not_spent_on_a_region():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    output = run(build_heap_user("x86_64"), preexec_fn=limit).stdout
    assert output.splitlines() == ["at the start: musl", "for speed: musl", "after a refusal: musl"]
