"""The HTML export with hostile names, hostile addresses and damage, and what it gives away."""
import base64
import re
import zlib
from pathlib import Path
from urllib.parse import quote

import pytest

from explorer import Explorer, report
from guests.support import tool
from harness import perflet, run
from made_up import EVENTS, HOSTILE, Recording, simple
from viewing.listings import annotate, functions, sampled_at

pytestmark = pytest.mark.sanitize

MARKUP = "</script><img src=x onerror=alert(1)><!--"
ESCAPED = {b"two\nlines": r"two\x0alines", b"\x1b[31mred": r"\x1b[31mred",
           b"bad\xff\xfe": r"bad\xff\xfe", "na\u00efve\uffff".encode(): "na\u00efve\\xef\\xbf\\xbf",
           "a\u2028b".encode(): r"a\xe2\x80\xa8b", "\u202eevil".encode(): r"\xe2\x80\xaeevil"}
NAMES = list(dict.fromkeys([*HOSTILE, *ESCAPED, MARKUP.encode(), b"__proto__", b"a&b=c#d%"]))


def check_is_only_text(page):
    for key in "12345":
        page.press(key)
        assert page.run("return [document.scripts.length, document.images.length]") == [2, 0]
    assert page.problems() == []


def test_hostile_names_stay_text(browser):
    recording = Recording()
    for pid, name in enumerate(NAMES, 10):
        recording.add(["main", name], 1 + (name == MARKUP.encode()), comm=name[:15], pid=pid)
    recording.write()
    page = Explorer(browser, "--title", f"</title>{MARKUP}")
    assert page.text("h1") == browser.title == f"</title>{MARKUP}"
    assert page.text("#timeline-0 .name") == MARKUP[:15]
    assert page.frame_at(0.01, 2)[0] == MARKUP
    check_is_only_text(page)
    page.press("3")
    names = [name for name, in page.rows("functions", "name")]
    assert set(names) == {"main", *(ESCAPED.get(name) or name.decode() for name in NAMES)}

    page.press("HOME", *["DOWN"] * names.index("a&b=c#d%"))
    page.open(page.run("return location.hash.slice(1)"))
    assert page.text("#chosen h2") == "a&b=c#d%"


def test_command_is_safe_to_paste(browser, monkeypatch):
    name = "it's $(touch made) `touch made`"
    monkeypatch.setitem(EVENTS, name, (1, 2))
    Recording(events=("cpu-clock", name)).add("main", 3).add("main", 2, event=1).write()
    page = Explorer(browser, fragment=f"event={quote(name)}")
    words = run("sh", "-c", f"printf '%s\\n' {page.text('#command')}").stdout.splitlines()
    assert words == ["perflet", "report", "--event", name] and not Path("made").exists()


def test_address_that_does_not_fit_is_ignored_and_named(browser):
    simple().write()
    page = Explorer(browser)
    wrong = {"event": "cycles", "time": "1e3,NaN", "tid": "10,-1", "view": "__proto__",
             "function": quote(MARKUP), "zoom": "a.b", "window": "5,6", "sort": "constructor",
             "theme": "%22%3E", "direction": "%", "search": "a" * 501}
    page.open("&".join(f"{key}={value}" for key, value in wrong.items()) + "&__proto__=<img>")
    assert page.text("#notice").split(": ")[1] == f"{', '.join(wrong)}, unknown parts."
    assert page.count == 100
    page.run("location.hash = 'time=0.02,0.01&tid=10'")
    page.travel(-1)
    page.travel(1)
    assert page.text("#notice").endswith(": time.") and page.flags == ["--tid", "10"]

    page.open(f"search={quote('(a+)+$|' + MARKUP)}&window=-99999999999,99999999999"
              "&time=-99999999999,0.0495")
    assert not page.find("#notice").is_displayed() and page.text("#matched") == "0.00% match"
    assert page.count == report(*page.flags)["events"][0]["samples"] == 50
    check_is_only_text(page)


def test_policy_lets_the_page_load_nothing_and_run_nothing_else(browser):
    simple().write()
    page = Explorer(browser)
    assert page.run("return performance.getEntriesByType('resource')") == []
    Path("beside.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    assert browser.execute_async_script("""
        const refused = [], done = arguments[0];
        addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
          if (refused.push(effectiveDirective) === 3) done(refused.sort());
        });
        new Image().src = "beside.svg";
        fetch("data:,").catch(() => {});
        document.body.appendChild(document.createElement("script")).text = "window.ran = true";
        """) == ["connect-src", "img-src", "script-src-elem"]
    assert page.run("return window.ran") is None


def test_damaged_file_says_so(browser):
    simple().write()
    page = Explorer(browser)
    page.path.write_text(re.sub(r'(octet-stream">.{40}).{8}', r"\1AAAAAAAA", page.path.read_text()))
    page.open()
    assert "export it again" in page.text("#notice")


def sample_secret_source():
    Path("secret.c").write_bytes(
        b"int answer(void) {\treturn 0x5ec2e7; } /* TRADE SECRET \xff\xe2\x80\xae "
        + MARKUP.encode() + b" */\n")
    run(tool("x86_64", "gcc"), "-O2", "-g", "-shared", "-nostdlib", "secret.c", "-o", "app")
    sampled_at("x86_64", "app", {functions("x86_64", "app")["answer"][0]: 3})


def test_source_and_instructions_are_in_the_file_only_when_asked_for():
    def content(*flags):
        text = perflet("export", "--format", "html", *flags).stdout
        packed = re.search(r'octet-stream">([^<]*)', text)[1]
        return text.encode() + zlib.decompress(base64.b64decode(packed + "=="))

    sample_secret_source()
    secrets = [b"TRADE SECRET", annotate()["instructions"][0]["text"].encode(), b"secret.c"]
    plain, annotated = content(), content("--annotate")
    assert b"answer" in plain
    assert [(secret in plain, secret in annotated) for secret in secrets] == [(False, True)] * 3
    assert bytes(Path.cwd()) not in plain
    assert "--annotate" in perflet("export", "-o", "x.html", "--source-dir", ".", status=2).stderr


def test_hostile_source_stays_text(browser):
    sample_secret_source()
    page = Explorer(browser, fragment="view=source")
    assert "--annotate" in page.text("#annotated")
    page = Explorer(browser, "--annotate", fragment="view=source")
    assert page.cursor("lines", "text") == "int answer(void) {\treturn 0x5ec2e7; } " \
        rf"/* TRADE SECRET \xff\xe2\x80\xae {MARKUP} */"
    check_is_only_text(page)
