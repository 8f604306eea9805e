"""Which modules --via fetches, and what the cache may and may not do to later reports."""
import os
import re
import shlex
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from harness import build_program, perflet, run, script
from recording.targets import ended
from symbol_support import sstrip
from via.boards import FOREVER, WHOLE_STACK, cached, folded, layers

pytestmark = pytest.mark.sanitize

SAMPLED = ("app", "libmiddle.so", "libleaf.so")


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def with_cat(board, text):
    """A board on which `text` runs in place of the cat that sends a file, with it as its input."""
    tools = board.tools(cat=f'if [ -f /dev/stdin ]; then {text}; else exec /bin/cat; fi')
    return f"{board.with_programs()} env PATH={tools}:/usr/bin:/bin"


def test_sampled_modules_and_their_callers_are_fetched_once_by_build_id(board):
    via = board.with_programs()
    assert "fetched 3 modules" in perflet("record", "--via", via, board.app).stderr
    assert {path.name: path.read_bytes() for path in cached()} == {
        build_id(board.files / name): (board.files / name).read_bytes() for name in SAMPLED}
    assert {stat.S_IMODE(path.stat().st_mode) for path in cached()} == {0o600}
    assert "fetch" not in perflet("record", "--via", via, board.app).stderr
    assert WHOLE_STACK in folded()


def test_no_modules_leaves_them_to_a_sysroot(board):
    perflet("record", "--via", board.with_programs(), "--no-modules", board.app)
    assert not cached() and "leaf " not in folded()
    assert WHOLE_STACK in folded("--sysroot", board.files)


@pytest.mark.parametrize("build_ids", ["sha1", "none"])
def test_stripped_copy_serves_until_the_user_gives_an_unstripped_one(board, build_ids):
    via = board.with_programs(f"-Wl,--build-id={build_ids}")
    Path("tree/deep").mkdir(parents=True)
    for name in SAMPLED:
        shutil.copy(board.files / name, f"tree/deep/{name}.unstripped")
        run("strip", board.files / name)
    perflet("record", "--via", via, board.app, "30")
    assert len(cached()) == 3 and re.search(r";app\+0x\w+;middle;leaf ", folded())
    assert WHOLE_STACK in folded("--debug-dir", "tree")


@pytest.mark.parametrize("build_ids", ["sha1", "none"])
def test_files_without_section_headers_are_fetched_and_lead_to_the_build_tree(board, build_ids):
    via = board.with_programs(f"-Wl,--build-id={build_ids}")
    shutil.copytree(board.files, "tree")
    for name in SAMPLED:
        sstrip(Path("tree") / name, board.files / name)
    said = perflet("record", "--via", via, board.app, "30").stderr
    assert "fetched 3 modules" in said and "warning" not in said
    assert re.search(r";app\+0x\w+;middle;leaf ", folded())
    assert WHOLE_STACK in folded("--debug-dir", "tree")


def test_deleted_files_in_another_mount_namespace_come_through_proc(board):
    container = shlex.split(board.with_programs())
    with ended(subprocess.Popen([*container, board.app, FOREVER], stdout=subprocess.PIPE)) as app:
        app.stdout.readline()
        (board.files / "app").unlink()
        perflet("record", "--via", board.via(), "-p", app.pid, "--duration", "0.3")
    assert WHOLE_STACK in folded()


def test_hostile_path_is_only_ever_a_path(board):
    via = board.with_programs()
    name = "'; touch owned; '$(touch owned)\n\x1b[2J"
    shutil.copy(board.files / "app", board.files / name)
    perflet("record", "--via", via, board.app.parent / name)
    assert WHOLE_STACK in folded() and not Path("owned").exists()


def test_file_that_is_not_the_one_that_ran_is_not_kept(board):
    said = perflet("record", "--via", with_cat(board, "/bin/cat /bin/true"), board.app).stderr
    assert "libleaf.so that ran" in said and not cached()


def test_endless_file_stops_at_the_limit(board, monkeypatch):
    monkeypatch.setenv("PERFLET_MODULE_CACHE_SIZE", "1M")
    said = perflet("record", "--via", with_cat(board, "exec /bin/cat /dev/zero"), board.app).stderr
    assert "more than 1.0 MiB" in said and not cached()
    perflet("info", "--strict")
    board.assert_is_left_clean()


def test_cache_drops_what_was_unused_for_longest(board, monkeypatch):
    via = board.with_programs()
    perflet("record", "--via", via, board.app)
    wanted = cached()
    stale, foreign = wanted[0].with_name("ab" * 20), wanted[0].with_name("notes")
    for path in wanted:
        os.utime(path, (1, 1))
    for path in (stale, foreign):
        path.write_bytes(bytes(1_000_000))
        os.utime(path, (2, 2))
    wanted[0].write_bytes(b"damaged")
    monkeypatch.setenv("PERFLET_MODULE_CACHE_SIZE", "1M")
    assert "fetched 1 module," in perflet("record", "--via", via, board.app).stderr
    assert cached() == sorted([*wanted, foreign]) and WHOLE_STACK in folded()


@pytest.mark.parametrize("has_sections", [True, False])
def test_forged_module_gives_no_names_to_a_file_that_the_host_has(board, has_sections):
    via = board.with_programs()
    own = layers(Path("own").resolve())
    if has_sections:
        run("strip", own / "app")
    else:
        sstrip(board.files / "app", own / "app")
    run("objcopy", "--redefine-sym", "main=forged", board.files / "app")
    perflet("record", "--via", via, board.app)
    assert ";forged;middle;leaf " in folded()
    perflet("record", own / "app")
    assert script() and "forged" not in folded()


def test_library_inside_another_file_is_cached_without_what_comes_before_it(board):
    via = board.with_programs()
    library = build_program("symbols/placed.c", "-shared", "-fPIC", "-DLIBRARY", "-DWORK=work")
    loader = build_program("symbols/placed.c", build_program("symbols/mover.c", "-shared", "-fPIC"))
    (board.files / "firmware").write_bytes(bytes(65536) + library.read_bytes())
    address = re.search(r"(\w+) T work", run("nm", library).stdout)[1]
    perflet("record", "--via", via, loader, "load", board.app.parent / "firmware", 65536,
            f"0x{address}", "run")
    assert [path.read_bytes() for path in cached()] == [library.read_bytes()]
    assert ";main;outer;work " in folded()
