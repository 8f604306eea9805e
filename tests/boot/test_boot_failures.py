"""Whatever goes wrong with perflet, the guest comes up, and the kernel's log has one line."""
import re

import pytest

from booting import MOUNT_BASICS, PREPARE, log_lines, start
from guests.support import Link, cross_program

PERFLETS = "pidof perflet | tr ' ' '\\n' | sort -n"
RECORDER = f"$({PERFLETS} | head -1)"

# Process 1 goes through these in turn. A filter lasts, and each overrides the one before.
FAILURES = {
    "bad option": ("/perflet boot --frequency 9", "", "not recording: unknown option --frequency"),
    "bad event": ("/perflet boot -e nonsense", "", "nonsense"),
    "full disk": ("/perflet boot -o /mnt/x --duration 0.2", "",
                  "cannot write /mnt/x: No space left on device; the capture is keep:boot"),
    "crash": ("/perflet boot --wait 60", f"kill -SEGV {RECORDER}", "crashed or was killed"),
    "hang": ("/perflet boot --wait 60", f"kill -STOP {RECORDER}", "hung for 10 s"),
    "hang at the start": ("boot_fault hang /perflet boot", "", "hung at its start"),
    "no perf events": ("boot_fault absent /perflet boot", "", "CONFIG_PERF_EVENTS"),
    "crash at the start": ("boot_fault crash /perflet boot", "", "crashed at its start"),
}


@pytest.fixture(scope="module")
def sections():
    files = {"/bin/boot_fault": cross_program("x86_64", "boot_fault.c")}
    files["/sbin/init"] = Link("/perflet")
    step = "/etc/init"
    body = PREPARE + MOUNT_BASICS + "mount -t tmpfs -o size=64k full /mnt\n" \
        "cat /dev/zero >/mnt/filler\necho \"recorders: $(pidof perflet).\" >/dev/kmsg\n"
    for number, (name, (command, injection, _)) in enumerate(FAILURES.items()):
        files[step] = (f"{body}echo 'case: {name}' >/dev/kmsg\n"
                       f"exec {command} --off=0 -- /step{number}\n")
        step = f"/step{number}"
        body = (f"#!/bin/sh\necho \"init is $$\" >/dev/kmsg\n{injection}\n"
                f"until [ $(dmesg | grep -c perflet:) -gt {number + 1} ]; do sleep 1; done\n"
                f"kill -9 $({PERFLETS} -r) 2>/dev/null\n"  # the watchdog first
                "while pidof perflet >/dev/null; do sleep 0.1; done\n")
    files[step] = body + "exec /sbin/agent\n"
    words = "rdinit=/perflet perflet.off perflet.init=/absent printk.devkmsg=on"
    with start("x86_64", words, files) as guest:
        log = "case: kernel\n" + guest.run("dmesg").stdout
    return dict(re.findall(r"case: ([^\n]*)\n(.*?)(?=case: |\Z)", log, re.S))


@pytest.mark.parametrize("name", FAILURES)
@pytest.mark.sleeps
def test_a_failure_leaves_one_line_and_init_runs(sections, name):
    line, = re.findall(r"perflet: (.*)", sections[name])
    assert FAILURES[name][2] in line
    assert "init is 1\n" in sections[name]


@pytest.mark.sleeps
def test_a_missing_init_falls_back_to_the_kernel_s_list_and_off_records_nothing(sections):
    line, = re.findall(r"perflet: (.*)", sections["kernel"])
    assert line.startswith("cannot run /absent: No such file")
    assert "recorders: .\n" in sections["kernel"]


def test_a_bad_word_is_logged_on_an_old_kernel_with_no_dev_and_no_console():
    files = {"/bin/boot_fault": cross_program("x86_64", "boot_fault.c"),
             "/init": "#!/bin/sh\nrm -r /dev\nexec /bin/boot_fault old /perflet <&- >&- 2>&-\n",
             "/my init": "#!/bin/sh\nls -d /dev /proc /sys >/found 2>&-\nexec /sbin/agent\n"}
    words = 'perflet.freq=banana perflet.init="/my init"'
    with start("x86_64", words, files, kernel="oldest") as guest:
        line, = log_lines(guest)
        assert line.startswith("not recording: perflet.freq=banana")
        assert guest.run("cat /found; ! pidof perflet").stdout == ""
