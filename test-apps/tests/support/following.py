"""Commands and readers for the tests of place = "follow" and of --auto."""

import re

from harness.commands import placed, with_variables
from harness.policies import write_policy
from support.migration import with_flags

MIB = 1 << 20
FOLLOW = {"function": "partitions::make_data", "place": "follow"}
PARTITIONS = ("contiguous", "cyclic", "boxes", "tiles")


def partitions(threads=2, **flags):
    return with_variables({"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive"}, with_flags("partitions", **flags))


def followed(folder, name, command, rule=FOLLOW, **options):
    """Runs under a policy of one rule, and leaves NAME.json as its summary."""
    policy = write_policy(folder / f"{name}.toml", rule, options=options)
    return placed(command, policy, summary=folder / f"{name}.json")


def with_balancing(command):
    """For the guest, whose commands otherwise run without the kernel's balancing."""
    switch = "/proc/sys/kernel/numa_balancing"
    return ["sh", "-c", f'echo 1 >{switch}; "$@"; status=$?; echo 0 >{switch}; exit $status', "sh", *command]


def figures(result, name):
    """What `partitions` has printed under that name, such as "last share"."""
    return [float(number) for number in re.findall(rf"^{name}: (\S+)", result.expect(0).stdout, re.MULTILINE)]


def places_decided(rule):
    """From an `auto` rule of a summary, in order."""
    return [decision["place"] for decision in rule["decisions"]]
