"""How scripts/mk/embed.sh turns scripts for a browser into C strings."""
import base64
import hashlib
from pathlib import Path

import pytest

from harness import ROOT, need_program, run


def embed(files, **options):
    for name, text in files.items():
        Path("page", name).parent.mkdir(parents=True, exist_ok=True)
        Path("page", name).write_text(text)
    return run(ROOT / "scripts/mk/embed.sh", "page/main.js", **options)


def test_modules_are_joined_once_each_and_after_what_they_import():
    Path("main.js.h").write_text(embed({
        "main.js": 'import {\n  twice,\n} from "./parts/twice.js";\n'
                   'import { word } from "./word.js";\n'
                   "/** @type {string} */ (console).log(twice, word);\n",
        "parts/twice.js": '/*\n * A comment.\n */\nimport { word } from "../word.js";\n'
                          "export const twice = word\n  .repeat(2);\n",
        "word.js": '// Another.\nexport const word = null ??("\\"\u00e9\\\\");\n'}).stdout)
    run("gcc", "-std=c11", "-xc", "-", "-o", "show", input='#include <stdio.h>\n'
        '#include "main.js.h"\nint main(void) { fputs(MAIN_JS_SHA256 " " MAIN_JS, stdout); }')
    digest, script = run("./show").stdout.split(" ", 1)
    assert base64.b64decode(digest) == hashlib.sha256(script.encode()).digest()
    assert "comment" not in script and "Another" not in script
    assert run(need_program("node"), input=script).stdout == '"\u00e9\\"\u00e9\\ "\u00e9\\\n'


@pytest.mark.parametrize("text, complaint", [
    ('alert("</SCRIPT>");\n', "would end its element"),
    ('import { a } from "./absent.js";\n', "cannot read page/absent.js")])
def test_script_that_cannot_be_embedded_stops_the_build(text, complaint):
    assert complaint in embed({"main.js": text}, status=1).stderr
