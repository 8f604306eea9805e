"""Usage: hostile_board.py DEED sh. Answers --via as a board does, but for one misdeed."""
import os
import re
import sys
import time

DEED = sys.argv[1]
ESCAPES = b"\x1b]0;owned\x07\x1b[2J\x9b1m\xe2\x80\xae"


def send(descriptor, data):
    """With "trickle", every mark and character is split between reads."""
    for piece in ([bytes([byte]) for byte in data] if DEED == "trickle" else [data]):
        os.write(descriptor, piece)
        time.sleep(0.0002)


def run(mark):
    with open("prepared.data", "rb") as file:
        recording = file.read()
    send(2, mark + b"+\n")
    if DEED in ("escapes", "trickle"):
        send(2, ESCAPES + "é日\n".encode() + mark + b":" + ESCAPES + "ü\n".encode())
    elif DEED == "garbage":
        recording = b"PERFILE2" + recording
    elif DEED == "damage":
        recording = recording[:2000] + os.urandom(20000)
    elif DEED == "nothing":
        recording = b""
    elif DEED == "long line":
        send(1, mark + b"=" + b"9" * 100000)
    if DEED == "trickle":
        send(1, recording[:300])
        recording = recording[300:]
    os.write(1, recording)
    while DEED == "flood":
        os.write(1, recording)
    if DEED == "silence":
        os.write(2, b"started\n")
        time.sleep(600)
    send(2, mark + b"=0\n")


def main():
    mark = re.search(rb"mark=(\S+);", sys.stdin.buffer.readline())[1].replace(b"'", b"")
    send(1, mark + b"=\n")
    for line in sys.stdin.buffer:
        if line == b"architecture\n":
            name = b"x86_64/../../" + ESCAPES if DEED == "path" else os.uname().machine.encode()
            send(2, mark + b"?\n")
            send(1, mark + b"=" + name + b"\n")
        elif line.startswith(b"locate "):
            send(1, mark + (b"=copy /tmp/perflet\n" if DEED == "greed" else b"=found\n"))
        elif line == b"finish\n":
            send(1, mark + b"=short\n")
        elif line.startswith(b"run "):
            run(mark)
            sys.stdin.buffer.readline()
            send(1, mark + b"=done\n")


main()
