"""A recording that lacks samples says why."""
import shutil

from harness import info, perflet, run, script
from needs import need_root
from recording.targets import as_nobody, in_chain, running_target, target


def said(*arguments):
    """Also with -q, which leaves out only the closing line."""
    stderr = perflet("record", "-q", *arguments).stderr
    assert info()["samples"] == 0
    return stderr


def test_a_target_that_ends_before_the_first_sample():
    assert "a sample takes 1.0 s" in said("-e", "cpu-clock", "-F", 1, "--", "true")


def test_a_target_that_sleeps():
    with running_target() as process:
        stderr = said("-e", "cpu-clock", "-F", 1, "-p", process.pid, "--duration", "20ms")
    assert "the target did not run" in stderr or "the target ran for" in stderr


def test_an_event_that_does_not_happen_or_not_often_enough():
    assert "counted nothing" in said("-e", "alignment-faults", "--", "true")
    assert "lower -c" in said("-e", "page-faults", "-c", 1000000, "--", "true")


def test_a_recording_with_samples_says_nothing():
    assert perflet("record", "-q", "-e", "cpu-clock", "--", target(), "spin=20").stderr == ""


def test_addresses_and_latencies_that_no_sample_has():
    def record(*options):
        return perflet("record", "-q", *options, "--", target(), "spin=20").stderr

    assert "no sample has a data address" in record("-d", "-e", "cpu-clock")
    assert "no sample has a latency" in record("-dW", "-e", "page-faults")
    assert record("-d", "-e", "page-faults") == ""


def test_a_program_that_may_not_be_read_loses_its_events():
    """The kernel treats it as it does a set-user-ID one, which a nosuid mount would not."""
    need_root()
    with as_nobody() as (drop, folder):
        shutil.copy(folder / "target", folder / "guarded")
        (folder / "guarded").chmod(0o711)
        notice = "the kernel took the events from {}guarded"
        result = run(*drop, "./perflet", "record", "-q", "--", "sh", "-c",
                     "./target spin=30; ./guarded spin=30; true", cwd=folder)
        assert result.stderr.count(notice.format("")) == 1 and "target and" not in result.stderr
        assert info(folder / "perflet.data")["lost_by_cause"] == {"privileged_exec": 1}
        assert {sample["comm"] for sample in in_chain(script(folder / "perflet.data"))} == {"target"}

        def count(program):
            return run(*drop, "./perflet", "stat", "--", program, "spin=5", cwd=folder).stderr

        assert notice.format("./") in count("./guarded") and "took" not in count("./target")
