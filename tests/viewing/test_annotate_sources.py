"""How `annotate` finds the sources of a program that was built elsewhere."""
import os
import shutil
from pathlib import Path

import pytest

from guests.support import tool
from harness import perflet, run
from viewing.listings import annotate, functions, sampled_at

pytestmark = pytest.mark.sanitize

BODY = "return 41 + 1;"


def place(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    os.utime(path, (0, 0))


def source(body=BODY, ending="\n"):
    return ending.join(["/* one */", "/* two */", f"int answer(void) {{ {body} }}", ""]).encode()


def build(content=None, built_in="/builder/work", name="../src/row.c"):
    """Compiles a file as if in another folder, removes it, and writes a recording."""
    place(f"tree/out/{name}", content or source())
    Path("tree/out").mkdir(exist_ok=True)
    run(tool("x86_64", "gcc"), "-O2", "-g", "-shared", "-nostdlib", name, "-o", "../../app",
        f"-fdebug-prefix-map={Path('tree').resolve()}={built_in}", cwd="tree/out")
    shutil.rmtree("tree")
    sampled_at("x86_64", "app", {functions("x86_64", "app")["answer"][0]: 1})


def text_of(*arguments):
    return annotate(*arguments)["lines"][0].get("text", "")


def test_without_the_source_lines_and_instructions_remain():
    build()
    found = annotate()
    assert (found["lines"][0]["line"], text_of()) == (3, "")
    assert found["instructions"][0]["text"] == "mov eax, 0x2a"
    assert "/builder/work/out/../src/row.c is not on this host; give --source-dir" \
        in perflet("annotate").stdout


@pytest.mark.parametrize("built_in, path, flags", [
    ("/builder/work", "here/src/row.c", ["--source-dir", "here"]),
    ("/builder/work", "here/row.c", ["--source-dir", ".", "--source-dir", "here/"]),
    ("/builder/work", "here/src/row.c", ["--prefix-map", "/builder/work=here"]),
    ("/builder/work", "here/row.c", ["--prefix-map", "/builder/work/src/=here"]),
    ("/builder/work", "here/builder/work/src/row.c", ["--prefix-map", "/=here"]),
    ("/builder/work", "here/builder/work/src/row.c", ["--sysroot", "here", "--sysroot", "/"]),
    ("/builder/work", "here/builder/work/src/row.c", ["--debug-dir", "here"]),
    (".", "here/src/row.c", ["--prefix-map", ".=here"]),
    (".", "src/row.c", []),
    ("C:\\work", "here/src/row.c", ["--prefix-map", "C:\\work=here"]),
    ("C:\\work", "my sources/src/row.c", ["--source-dir", "my sources"]),
])
def test_sources_are_found(built_in, path, flags):
    build(built_in=built_in)
    place(path, source())
    found = annotate(*flags)
    assert BODY in found["lines"][0]["text"] and not found["notes"]
    assert text_of("--no-source", *flags) == ""


def test_the_longest_end_of_the_path_wins_and_a_prefix_is_whole_folders():
    build()
    place("a/row.c", source("wrong"))
    place("b/src/row.c", source())
    assert BODY in text_of("--source-dir", "a", "--source-dir", "b")
    place("c/k/src/row.c", source("wrong"))
    assert text_of("--prefix-map", "/builder/wor=c") == ""


def test_another_file_of_the_same_name_is_passed_over_or_marked():
    build(built_in=Path("builder").resolve())
    place("here/row.c", b"\n\nint main(void) { return 0; }\n")
    assert "may be another file" in annotate("--source-dir", "here")["notes"][0]
    place("builder/src/row.c", source())
    Path("builder/out").mkdir()
    assert BODY in text_of("--source-dir", "here")
    place("here/row.c", source("as it was"))
    os.utime("builder/src/row.c", (0, os.stat("app").st_mtime + 60))
    assert "as it was" in text_of("--source-dir", "here")


def test_a_system_header_is_not_taken_for_the_projects_own():
    build(built_in="/toolchain/usr/include")
    place("here/row.c", source("wrong"))
    assert text_of("--source-dir", "here") == ""


def test_another_version_of_the_source_is_marked_or_left_out():
    build()
    place("here/row.c", b"short\n")
    found = annotate("--source-dir", "here")
    assert "text" not in found["lines"][0] and "is shorter than" in found["notes"][0]
    place("here/row.c", source())
    os.utime("here/row.c", (0, os.stat("app").st_mtime + 60))
    assert "is newer than the program" in annotate("--source-dir", "here")["notes"][0]


@pytest.mark.parametrize("content", [
    source(ending="\r\n"), source(ending="\r"), b"\xef\xbb\xbf" + source(), source()[:-1],
    source().replace(b"one", b"caf\xe9 \0 \f"), source(BODY + " /* " + "long " * 5000 + "*/"),
], ids=["crlf", "cr", "bom", "no-last-newline", "latin-1-and-nul", "long-line"])
def test_files_as_editors_save_them(content):
    build(content)
    place("here/row.c", content)
    assert text_of("--source-dir", "here").startswith(f"int answer(void) {{ {BODY}")


def test_source_text_stays_text():
    content = source(BODY + "\t/* \x1b[2J \u202e %s%n */")
    build(content)
    place("here/row.c", content)
    text = perflet("annotate", "--source-dir", "here").stdout
    assert "/* \\x1b[2J \\xe2\\x80\\xae %s%n */" in text and not set("\x1b\t\u202e") & set(text)


def test_only_regular_files_are_read():
    build()
    Path("here").mkdir()
    os.mkfifo("here/row.c")
    assert text_of("--source-dir", "here") == ""


@pytest.mark.parametrize("flags, message", [
    (["--source-dir", "nowhere"], "'nowhere' is not a folder"),
    (["--prefix-map", "/build"], "is not OLD=NEW"),
    (["--prefix-map", "/build=nowhere"], "'nowhere' is not a folder"),
    (["--prefix", "x"], "--prefix-map OLD=NEW"),
])
def test_a_bad_flag_names_its_remedy(flags, message):
    assert message in perflet("annotate", *flags, status=2).stderr
