"""-d and -W choose the events that a machine needs for them. strace shows what is opened."""
import os

import pytest

from harness import PERFLET
from needs import needs_two_cpus, needs_x86_64
from tracing.event_support import make_sysfs
from tracing.test_event_syntax import CORE, opened

pytestmark = needs_x86_64
AUX = {"events/mem-loads-aux": "event=0x03,umask=0x82"}
ATOM = {**CORE, "events/mem-loads": "event=0xd0,umask=0x5,ldlat=3"}
SKYLAKE = {"cpu": {"type": 4, **CORE}}
SAPPHIRE_RAPIDS = {"cpu": {"type": 4, **CORE, **AUX}}
ALDER_LAKE = {"cpu_core": {"type": 4, "cpus": "0", **CORE, **AUX},
              "cpu_atom": {"type": 10, "cpus": "1", **ATOM}}
LOADS, COMPANION, ATOM_LOADS = 0x1cd, 0x8203, 0x5d0
CHOICES = pytest.mark.parametrize("choice", [(), ("-e", "cpu/mem-loads,ldlat=30/pp")])


def events_by_cpu(units, *options):
    """The hardware events that `record` opens: the code, whether it is sampled, and grouped."""
    sysfs = make_sysfs("sys", {"software": {"type": 1}, **units})
    real = 1 + 2 * os.cpu_count()  # the one that chooses the sampler, and those of the rings
    events = [event for event in opened([PERFLET, "record", "-dW", *options, "true"], sysfs, real)
              if event["type"] != 1]
    assert all(event["precise_ip"] >= 2 and event["config1"] == 30
               for event in events if event["config"] != COMPANION)
    return {cpu: [(event["config"], bool(event.get("sample_freq")), event["grouped"])
                  for event in events if event["cpu"] == cpu] for cpu in (0, 1)}


@CHOICES
def test_loads_stand_alone_before_sapphire_rapids(choice):
    assert events_by_cpu(SKYLAKE, *choice)[0] == [(LOADS, True, False)]


@CHOICES
def test_loads_get_their_leader_on_sapphire_rapids(choice):
    assert events_by_cpu(SAPPHIRE_RAPIDS, *choice)[0] == [(COMPANION, False, False),
                                                          (LOADS, True, True)]


def test_a_leader_that_was_typed_is_not_added_again():
    events = events_by_cpu(SAPPHIRE_RAPIDS, "-e", "{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:P")
    assert [config for config, _, _ in events[0]] == [COMPANION, LOADS]


@needs_two_cpus
@CHOICES
def test_each_kind_of_core_gets_its_own_events(choice):
    assert events_by_cpu(ALDER_LAKE, *choice) == {
        0: [(COMPANION, False, False), (LOADS, True, True)], 1: [(ATOM_LOADS, True, False)]}
