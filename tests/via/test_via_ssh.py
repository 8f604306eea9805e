"""--via through OpenSSH's client and dropbear, the server that boards have, on loopback."""
import contextlib
import os
import pty
import pwd
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from harness import PERFLET, info, need_program, perflet, run, wait_until
from recording.targets import ended, holds_samples, summary
from via.boards import FOREVER, WHOLE_STACK, cached, folded, layers, press_ctrl_c, started


class Server:
    """Starts dropbear for each connection, as inetd does. Its user's home is `home`."""

    def __init__(self, home):
        self.home, self.sessions, self.sockets = home, [], []
        (home / ".ssh").mkdir(0o700)
        run(need_program("dropbearkey"), "-t", "ed25519", "-f", home / "host_key")
        run(need_program("ssh-keygen"), "-t", "ed25519", "-N", "", "-f", home / "key")
        (home / ".ssh/authorized_keys").write_text((home / "key.pub").read_text())
        (home / ".ssh/authorized_keys").chmod(0o600)
        (home / "banner").write_text("Authorized use only\n")
        user = pwd.getpwuid(os.geteuid()).pw_name
        (home / "passwd").write_text(f"{user}:x:{os.geteuid()}:{os.getegid()}::{home}:/bin/sh\n")
        self.listener = socket.create_server(("127.0.0.1", 0))
        (home / "config").write_text(f"""Host board
            HostName 127.0.0.1
            Port {self.listener.getsockname()[1]}
            IdentityFile {home}/key
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {home}/known_hosts
            GlobalKnownHostsFile /dev/null
            StrictHostKeyChecking accept-new
            """)
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def serve(self):
        environment = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_GROUP": "/etc/group",
                       "NSS_WRAPPER_PASSWD": str(self.home / "passwd")}
        command = ["/usr/sbin/dropbear", "-i", "-s", "-j", "-k", "-r", self.home / "host_key",
                   "-b", self.home / "banner"]
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                self.sockets.append(connection)
                self.sessions.append(subprocess.Popen(command, stdin=connection, stdout=connection,
                                                      stderr=subprocess.DEVNULL, env=environment))

    def drop(self):
        self.sockets[-1].shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        for session in self.sessions:
            session.kill()
            session.wait()
        for item in (self.listener, *self.sockets):
            item.close()

    def ssh(self, options=""):
        return f"{need_program('ssh')} -F {self.home}/config {options} board"


@pytest.fixture
def server(board):
    home = board.root / "home"
    home.mkdir(0o700)
    with contextlib.closing(Server(home)) as made:
        yield made


def test_one_command_and_one_connection_give_a_flame_graph_without_a_sysroot(board, server):
    via = f"{server.ssh()} {board.with_programs()}"
    result = perflet("record", "--via", via, "--", board.app)
    assert result.stdout == "started\n" and "Authorized use only" in result.stderr
    samples, lost, size = summary(result.stderr.splitlines()[-1])
    assert (samples, lost) == (info("--strict")["samples"], 0) and samples > 50
    assert size == Path("perflet.data").stat().st_size
    assert len(server.sessions) == 1 and len(cached()) == 3 and not board.app.exists()
    assert perflet("export", "-o", "flame.svg").stderr.count("missing") == 0
    assert all(name in Path("flame.svg").read_text() for name in ("main", "middle", "leaf"))
    assert WHOLE_STACK in folded()
    board.assert_is_left_clean()


def test_ctrl_c_ends_the_recording_cleanly_and_modules_still_come(board, server):
    via = f"{server.ssh()} {board.with_programs()}"
    with started("record", "--via", via, "--", "sh", "-c", f"{board.app} {FOREVER}; :") as job:
        press_ctrl_c(job)
        assert job.wait(30) == 128 + signal.SIGINT, job.stderr.read()
    assert info("--strict")["samples"] and WHOLE_STACK in folded()
    board.assert_is_left_clean()


def test_dropped_connection_keeps_what_arrived_and_leaves_nothing_running(board, server):
    app = layers(board.root / "files") / "app"
    stubborn = f"trap '' HUP TERM PIPE; {app} {FOREVER}; :"
    with started("record", "--via", f"{server.ssh()} {board.settings}", "--", "sh", "-c",
                 stubborn) as job:
        wait_until(holds_samples)
        assert len(board.processes()) >= 3
        server.drop()
        assert job.wait(30) == 125
        said = job.stderr.read()
    assert "broke" in said and "perflet.data has all that arrived" in said
    assert summary(said)[0] == info()["samples"] > 0 and WHOLE_STACK in folded()
    assert "cut short" in perflet("report", "--strict", status=1).stderr
    board.assert_is_left_clean()


def test_connection_with_a_terminal_carries_all_bytes(board, server):
    via = f"{server.ssh('-tt')} {board.with_programs()}"
    result = perflet("record", "--via", via, "--", "sh", "-c",
                     f'printf %s "$1" >{board.root}/argument; {board.app}; echo late >&2; exit 9',
                     "sh", "a\n~.\r~.\x03\x04", status=9)
    assert "started\n" in result.stderr and "late\n" in result.stderr
    assert (board.root / "argument").read_bytes() == b"a\n~.\r~.\x03\x04"
    assert info("--strict")["samples"] and WHOLE_STACK in folded()
    board.assert_is_left_clean()


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 4096)


def test_ssh_asks_on_the_terminal_and_a_typed_ctrl_c_then_reaches_the_board(board, server):
    app = layers(board.root / "files") / "app"
    via = f"{server.ssh('-o StrictHostKeyChecking=ask')} {board.settings}"
    terminal, far_end = pty.openpty()
    with ended(subprocess.Popen(["setsid", "--ctty", PERFLET, "record", "--via", via, "--", app,
                                 FOREVER], stdin=far_end, stdout=far_end, stderr=far_end)) as job:
        os.close(far_end)
        read_until(terminal, b"continue connecting")
        os.write(terminal, b"yes\n")
        read_until(terminal, b"started")
        os.write(terminal, b"\x03")
        read_until(terminal, b"next: perflet report")
        assert job.wait(30) == 128 + signal.SIGINT
    os.close(terminal)
    assert info("--strict")["samples"]


def test_refused_login_shows_the_reason_and_keeps_the_earlier_recording(board, server):
    (server.home / ".ssh/authorized_keys").unlink()
    Path("perflet.data").write_text("earlier")
    said = perflet("record", "--via", server.ssh(), "-p", "1", status=1).stderr
    assert "Permission denied" in said and "status 255 before a shell answered" in said
    assert [path.read_text() for path in Path().glob("*perflet*")] == ["earlier"]
