"""What place = "follow" costs when it has nothing to move, and how soon it places each kind of partition."""

import os
import platform
import re
import shlex
from collections.abc import Iterator

from benchmarks.measure import BenchmarkError, compare, measure
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import Command, placed, with_variables
from harness.lookups import TABLES, lookups
from harness.paths import BUILD, ROOT, TEST_BIN
from harness.policies import Keys, write_policy

DATA = {"function": "partitions::make_data"}
PARTITIONS = ("contiguous", "cyclic", "boxes", "tiles")


def nothing_to_move(options: Options) -> Table:
    table = Table(
        "Following with nothing to move",
        ["Case", "Time against the same rule as `local`", "Target"],
        "One thread, which has filled its data. Both rules have `huge_pages = true`.",
    )
    sweeps = 10 if options.quick else 200
    cases: dict[str, tuple[Keys, Command]] = {
        "nothing to move, streams": (DATA, [TEST_BIN / "partitions", "--mib", 256, "--sweeps", sweeps]),
        "nothing to move, lookups": (TABLES, lookups("hash", "tiny" if options.quick else "small", 6)),
    }
    # Numbered nodes have the threads followed on a machine with one node too.
    nodes = sorted(int(name[4:]) for name in os.listdir("/sys/devices/system/node") if name[4:].isdigit())
    for name, (selector, program) in cases.items():
        if not options.wants(name):
            continue
        command = with_variables({"OMP_NUM_THREADS": 1}, program)
        rules: dict[str, Keys] = {"local": {"place": "local"}, "follow": {"place": "follow", "nodes": nodes}}
        commands: dict[str, Command] = {
            place: placed(
                command, write_policy(options.scratch / f"{place}.toml", {**selector, **keys, "huge_pages": True})
            )
            for place, keys in rules.items()
        }
        samples = compare(commands, options.rounds, options.scratch)
        if len({re.findall("checksum.*", runs[0].stdout)[0] for runs in samples.values()}) != 1:
            raise BenchmarkError(f"{name}: the results differ")
        table.add(name, ratio(*([run.seconds for run in samples[place]] for place in ("follow", "local"))), "1.02")
    return table


def in_guest(options: Options) -> Table:
    patience = 1 if options.quick else 20
    table = Table(
        "In the guest: seconds until 95% of the pages are on their user's node",
        ["Partition", "follow", "The kernel's balancing", "The same, on small pages"],
        f"`partitions`, with four threads on two sockets and 16 MiB, in blocks of 128 KiB. After {patience} s the "
        "share is given instead. Pages are counted with move_pages. The guest's default is huge pages for all.",
    )
    rows = [name for name in PARTITIONS[: 1 if options.quick else None] if options.wants(f"{name} in the guest")]
    if not rows or platform.machine() != "x86_64":
        return table
    policy = write_policy(options.scratch / "follow.toml", DATA | {"place": "follow"})
    script = []
    for name in rows:
        program = with_variables(
            {"OMP_NUM_THREADS": 4, "OMP_WAIT_POLICY": "passive"},
            [TEST_BIN / "partitions", "--partition", name, "--seconds", patience],
        )
        for balancing, pages, command in [
            (0, "always", placed(program, policy)),
            (1, "always", program),
            (1, "never", program),
        ]:
            script += [
                f"echo {balancing} >/proc/sys/kernel/numa_balancing",
                f"echo {pages} >/sys/kernel/mm/transparent_hugepage/enabled",
                shlex.join(command),
            ]
    guest: Command = [
        ROOT / "tools/numa-guest",
        "--share",
        ROOT,
        "--share",
        BUILD,
        "--",
        "sh",
        "-ec",
        "\n".join(script),
    ]
    output = measure(guest, options.scratch, timeout=900).stdout
    found = re.findall(r"(?:placed after: (\S+)\s+)?last share: (\S+)", output)
    cells = [f"{float(seconds):.1f}" if seconds else f"{float(share):.0%}" for seconds, share in found]
    for index, name in enumerate(rows):
        table.add(name, *cells[3 * index : 3 * index + 3])
    return table


def run(options: Options) -> Iterator[Table]:
    yield nothing_to_move(options)
    yield in_guest(options)
