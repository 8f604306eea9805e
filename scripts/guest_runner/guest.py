"""A running guest. agent.sh is the other end."""

import re
import socket
import tarfile
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import boot
from .archive import Files, write_cpio
from .common import GuestError
from .machine import Machine

JOB_TIMEOUT = 300


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str
    files: dict[str, bytes]  # by absolute path in the guest


class Guest:
    """Starts at once. Use it in a `with` statement, or call close()."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._folder = tempfile.TemporaryDirectory(prefix="perflet-guest-")
        self._transfer = Path(self._folder.name) / "transfer"
        self._qemu = boot.start(machine, self._transfer)
        # Where in the console's log the agent will say that it is ready, or None if it has.
        self._busy_from: int | None = 0
        if machine.resumable:
            self._resume()

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _resume(self) -> None:
        while self._qemu.execute("query-status")["status"] == "inmigrate":
            time.sleep(0.01)
        self._busy_from = None
        if self.machine.modules:
            files = boot.module_files(self.machine, list(self.machine.modules))
            self.run('for m in /modules/*.ko; do n=${m#*-}; [ ! -e "$m" ] || '
                     '[ -d "/sys/module/${n%.ko}" ] || insmod "$m" || exit; done; rm -rf /modules',
                     put=files)

    def wait_until_ready(self, timeout: float = boot.BOOT_TIMEOUT) -> None:
        if self._busy_from is not None:
            self._qemu.expect(boot.READY, self._busy_from, timeout)
            self._busy_from = None
        if self.machine.exact_clock is not None:
            self._qemu.execute("stop")  # idle, it would race from timer to timer on a whole CPU

    def start(self, script: str, put: Files | None = None, get: Sequence[str] = ()) -> None:
        """Like run(), but leaves the waiting to finish()."""
        self.wait_until_ready()
        wanted = ["/.job", *(str(Path("/out") / name) for name in get)]
        job = {"/.job/script": script, "/.job/wanted": "".join(f"{name}\0" for name in wanted)}
        with open(self._transfer, "r+b") as disk:
            write_cpio(disk, {**(put or {}), **job}, parents=False)
        self._busy_from = len(self._qemu.log)
        self._qemu.type("\n")
        if self.machine.exact_clock is not None:
            self._qemu.execute("cont")

    def finish(self, timeout: float = JOB_TIMEOUT, check: bool = True) -> Result:
        self.wait_until_ready(timeout)
        if not tarfile.is_tarfile(self._transfer):
            raise self._qemu.failure("the guest did not answer on its disk")
        files = {}
        with tarfile.open(self._transfer, "r:") as archive:
            for member in archive:
                if (member.isfile() or member.islnk()) and (data := archive.extractfile(member)):
                    files["/" + member.name] = data.read()
        status, stdout, stderr, script, _ = (
            files.pop(f"/.job/{name}").decode(errors="replace")
            for name in ("status", "stdout", "stderr", "script", "wanted"))
        if check and int(status) != 0:
            raise GuestError(f"status {int(status)} from: {script}\n{stdout[-2000:]}{stderr}")
        return Result(int(status), stdout, stderr, files)

    def run(self, script: str, put: Files | None = None, get: Sequence[str] = (),
            timeout: float = JOB_TIMEOUT, check: bool = True) -> Result:
        """Copies `put` in, runs the script as root in /out, and copies `get` out."""
        self.start(script, put, get)
        return self.finish(timeout, check)

    def put(self, files: Files) -> None:
        self.run("", put=files)

    def get(self, name: str, to: Path) -> Path:
        """Copies one file out. A relative name is in /out."""
        files = self.run("", get=[name]).files
        if (path := str(Path("/out") / name)) not in files:
            raise GuestError(f"the guest has no file {path}")
        to.write_bytes(files[path])
        return to

    @property
    def console(self) -> str:
        return self._qemu.log.replace(boot.READY, b"").decode(errors="replace").replace("\r", "")

    def expect(self, pattern: str, timeout: float = JOB_TIMEOUT) -> re.Match[bytes]:
        """Waits until the console has shown something that matches."""
        return self._qemu.expect(pattern.encode(), 0, timeout)

    def type(self, text: str) -> None:
        """Types at the console, for a guest that runs something other than the agent."""
        self._qemu.type(text)

    @property
    def serial(self) -> socket.socket:
        """The host's end of `serial_device`. A guest that writes to it waits for a reader."""
        return self._qemu.serial

    @property
    def serial_device(self) -> str:
        if not self.machine.facts["serial"]:
            raise GuestError(f"the machine of the kernel {self.machine.kernel} has one serial port")
        return "/dev/" + self.machine.facts["serial"].split()[1]

    def monitor(self, command: str) -> str:
        return str(self._qemu.execute("human-monitor-command", **{"command-line": command}))

    def wait_for_power_off(self, timeout: float = JOB_TIMEOUT) -> None:
        self._qemu.wait(timeout)

    def cut_power(self) -> None:
        """The disks keep what the guest's kernel had sent them, and nothing else."""
        self._qemu.kill()

    def close(self) -> None:
        self._qemu.close()
        self._folder.cleanup()
