"""--via on real kernels, with nothing but busybox."""
import pytest

from guests.support import boot, cross_program, device_build
from harness import PERFLET, ROOT
from needs import need_x86_64


@pytest.mark.parametrize("arch, options", [
    ("arm", {}), ("armv5", {}), ("mipsel", {}), ("mips", {"kernel": "without-perf"})])
def test_board_names_the_build_that_it_needs(arch, options):
    with boot(arch, **options) as guest:
        reply = guest.run("mark=reply; . /board.sh; architecture",
                          put={"/board.sh": ROOT / "src/cmd/host/via/board.sh"})
    assert reply.stdout == f"reply={arch}\n"


def test_top_without_a_target_watches_the_whole_board():
    need_x86_64()
    with boot("x86_64") as guest:
        table = guest.run("""spin --serve >/dev/null 2>&1 &
            /host/perflet top --via 'sh -c' --duration 1 --sort comm; kill $!; ls /tmp""", put={
            "/host/perflet": PERFLET, "/host/x86_64-device/perflet": device_build("x86_64"),
            "/bin/spin": cross_program("x86_64", "manual_app.c", name="app")}).stdout
    assert " spin\n" in table and table.splitlines()[-1].startswith("perflet-0-")
