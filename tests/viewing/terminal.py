"""Runs perflet on a pseudo-terminal."""
import fcntl
import os
import pty
import re
import select
import struct
import termios

from harness import start_perflet, wait_until


class Terminal:
    def __init__(self, *arguments, columns=80, rows=24, environment=None, **options):
        self.master, self.slave = pty.openpty()
        self.resize(columns, rows)
        self.modes_before = self.modes()
        self.output = b""
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        options = {"stdin": self.slave, "stdout": self.slave, "stderr": self.slave, **options}
        self.process = start_perflet(*arguments, start_new_session=True, **options,
                                     env={**inherited, "TERM": "xterm", **(environment or {})})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def resize(self, columns, rows):
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.slave)

    def read(self):
        while select.select([self.master], [], [], 0.02)[0]:
            self.output += os.read(self.master, 65536)
        return self.output.decode(errors="replace").replace("\r\n", "\n")

    def screen(self):
        """The lines as the last whole update has left them, without their styles."""
        lines, row = {}, 0
        text = self.read().rpartition("\033[?2026l")[0].rpartition("\033[H\033[J")[2]
        for place, code, part in re.findall(r"\033\[\??(\d*)[\d;]*(\w)|(\n|[^\033\n]+)", text):
            if code == "H":
                row = int(place) - 1
            elif code == "K":
                lines[row] = ""
            elif part == "\n":
                row += 1
            else:
                lines[row] = lines.get(row, "") + part
        return [lines.get(row, "").rstrip() for row in range(max(lines, default=0) + 1)]

    def type(self, keys):
        os.write(self.master, keys.encode())

    def finish(self, status=0):
        wait_until(lambda: self.read() is not None and self.process.poll() is not None)
        assert self.process.returncode == status, self.read()
        return self.read()
