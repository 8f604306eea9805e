"""Boards for --via: shells on this machine, each with a folder of its own."""
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from guests.support import device_build
from harness import PERFLET, build_program, need_program, perflet, wait_until
from needs import need_namespaces

MACHINE = os.uname().machine
FOREVER = "600000"
WHOLE_STACK = ";main;middle;leaf "


class Board:
    """`temporary` is its TMPDIR, and its HOME too. `build` is the host's device build for it."""

    def __init__(self):
        self.root = Path("board").resolve()
        self.temporary = self.root / "tmp"
        self.temporary.mkdir(parents=True)
        self.settings = f"TMPDIR={self.temporary} HOME={self.temporary}"
        self.build = self.root / f"builds/{MACHINE}-device/perflet"
        self.build.parent.mkdir(parents=True)
        # With the last bytes, no copy that this machine's /tmp may have counts as this build.
        self.build.write_bytes(device_build(MACHINE).read_bytes() + os.urandom(8))

    def via(self, shell="sh", path=None):
        """`path` takes the place of PATH."""
        shell = " ".join([need_program(shell.split()[0]), *shell.split()[1:]])
        return f"{self.settings} {f'PATH={path}' if path else ''} {shell} -c"

    def tools(self, box="busybox", names=(), **scripts):
        """A folder for PATH, with these applets and with shell scripts in place of others."""
        folder = self.root / "bin"
        folder.mkdir()
        for name in names:
            (folder / name).symlink_to(need_program(box))
        for name, text in scripts.items():
            (folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (folder / name).chmod(0o755)
        return folder

    def via_with(self, **scripts):
        return self.via(path=f"{self.tools(**scripts)}:{os.environ['PATH']}")

    def enter(self, setup):
        """Words that run their arguments in a mount namespace, after a shell line."""
        unshare = need_namespaces("--map-root-user", "--mount")
        (self.root / "enter").write_text(f'set -e\n{setup}\nexport {self.settings}\nexec "$@"\n')
        return shlex.join([*unshare, "sh", str(self.root / "enter")])

    def with_programs(self, *flags):
        """Words like enter()'s, for which `app` exists. For the host, its folder is empty."""
        self.files = layers(self.root / "files", *flags)
        (self.root / "opt").mkdir()
        self.app = self.root / "opt/app"
        return self.enter(f"mount --bind {self.files} {self.root}/opt")

    def left_behind(self):
        return sorted(self.temporary.iterdir())

    def processes(self):
        """Those that run a file of the board's, or that work in its folder."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if any(os.readlink(process / link).startswith(str(self.root))
                       for link in ("exe", "cwd")):
                    found.append(int(process.name))
        return found

    def assert_is_left_clean(self):
        wait_until(lambda: not self.processes())
        assert [path.read_bytes() for path in self.left_behind()] == [self.build.read_bytes()]


def layers(folder, *flags):
    """`app`, the two libraries that it calls, and one that it only loads."""
    folder.mkdir()
    built = [build_program("via_layers.c", f"-D{name.upper()}", "-shared", "-fPIC",
                           f"-Wl,-soname,lib{name}.so", *flags, name=f"lib{name}.so")
             for name in ("middle", "leaf", "idle")]
    app = build_program("via_layers.c", "-Wl,--no-as-needed,-rpath,$ORIGIN", *built, *flags,
                        name="app")
    for path in (app, *built):
        shutil.copy(path, folder)
    return folder


def folded(*arguments):
    return perflet("export", "--format", "folded", *arguments).stdout


def cached():
    folder = Path(os.environ["PERFLET_CACHE_DIR"]) / "modules"
    return sorted(folder.iterdir()) if folder.exists() else []


@contextlib.contextmanager
def started(*arguments):
    """perflet as a shell's job, once the program on the board has printed "started"."""
    with subprocess.Popen([PERFLET, *map(str, arguments)], text=True, start_new_session=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == "started\n", process.stderr.read()
            yield process
        finally:
            process.kill()


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)
