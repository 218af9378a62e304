"""Six ways to place xs-lookup's tables: their times on a NUMA machine, and their local share and memory in the guest.

The times need a machine with several nodes. Rows are named after the strategy, and the methods are columns.
"""

import os
import platform
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import BenchmarkError, compare, measure
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import MPI_ENVIRONMENT, mpirun, placed, with_variables
from harness.locality import Job, command_for, outcomes_in
from harness.lookups import METHODS, TABLES, lookups
from harness.paths import BUILD, ROOT, TEST_BIN
from harness.policies import write_policy

MIB = 1 << 20
ADAPTING = 90  # seconds of each thread
BALANCING = Path("/proc/sys/kernel/numa_balancing")


@dataclass(frozen=True)
class Work:
    method: str
    size: str
    batches: int


def cpus_by_node() -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        for link in Path(f"/sys/devices/system/cpu/cpu{cpu}").glob("node[0-9]*"):
            found.setdefault(int(link.name[4:]), []).append(cpu)
    return found


def strategies(work: Work, nodes: dict[int, list[int]], folder: Path) -> dict[str, list[str]]:
    """Each runs one bound thread on every CPU. The kernel balances only memory that has no policy."""

    def on(cpus: list[int], program: str = "xs-lookup") -> list[str]:
        places = {"OMP_NUM_THREADS": len(cpus), "OMP_PLACES": ",".join(f"{{{cpu}}}" for cpu in cpus)}
        return with_variables(places, lookups(work.method, work.size, work.batches, program=program))

    threads = on([cpu for cpus in nodes.values() for cpu in cpus])
    first, *others = (["numactl", "-l", "-N", str(n), *on(cpus, "xs-lookup-mpich")] for n, cpus in nodes.items())
    return {
        "Default": ["numactl", "--localalloc", *threads],
        "Automatic balancing": threads,
        "Interleave": ["numactl", f"--interleave={','.join(map(str, nodes))}", *threads],
        "A rank per socket": mpirun(
            "mpich", 1, [*first, *(word for rank in others for word in [":", "-n", "1", *rank])]
        ),
        "Replicate": placed(threads, write_policy(folder / "replicate.toml", TABLES | {"place": "replicate"})),
        "--auto": placed(threads, auto=True),
    }


def times(options: Options) -> Table:
    nodes = cpus_by_node()
    table = Table("Wall time on this machine, as a ratio to the default", ["Strategy", *METHODS])
    if len(nodes) < 2 and not options.quick:
        table.note = "This machine has one NUMA node, so the strategies do not differ on it."
        return table
    cpus = sum(map(len, nodes.values()))
    table.note = f"xs-lookup --size large on {cpus} CPUs of {len(nodes)} nodes, {options.rounds} interleaved rounds."
    if not BALANCING.exists() or BALANCING.read_text().strip() == "0":
        table.note += f" Automatic balancing is off here: see {BALANCING}."
    cells: dict[str, list[str]] = {}
    for method in METHODS:
        work = Work(method, "tiny", 2) if options.quick else Work(method, "large", cpus // 2)
        commands = strategies(work, nodes, options.scratch)
        wanted = {name: command for name, command in commands.items() if name == "Default" or options.wants(name)}
        samples = compare(wanted, options.rounds)
        if len({re.findall("checksum.*", run.stdout)[0] for runs in samples.values() for run in runs}) != 1:
            raise BenchmarkError(f"the strategies gave different results for xs-lookup --method {method}")
        seconds = {name: [run.seconds for run in runs] for name, runs in samples.items()}
        default = seconds.pop("Default")
        cells.setdefault("Default", []).append(f"{statistics.median(default):.1f} s")
        for name, measured in seconds.items():
            cells.setdefault(name, []).append(str(ratio(measured, default)))
    for name, row in cells.items():
        table.add(name, *row)
    return table


def guest_jobs(work: Work, options: Options) -> dict[str, Job]:
    variables = {"MALLOC_MMAP_THRESHOLD_": 65536, "OMP_WAIT_POLICY": "passive"}
    return {
        name: Job(
            str(TEST_BIN / "watch-reads"),
            with_variables(variables, command),
            "xs-lookup-mpich" if "rank" in name else "xs-lookup",
            threads=4,
            settle=ADAPTING if name in ("Automatic balancing", "Replicate", "--auto") and not options.quick else 1,
            reads=50 if options.quick else 500,
            finish=False,
        )
        for name, command in strategies(work, {0: [0, 1], 1: [2, 3]}, options.scratch).items()
        if options.wants(name)
    }


def in_guest(options: Options) -> Table:
    work = Work("hash", "tiny" if options.quick else "small", 10**6)
    table = Table(
        "In the guest: two sockets, four threads",
        ["Strategy", "Local table reads", "Reads sampled", "Memory, MiB"],
        f"xs-lookup --method {work.method} --size {work.size}. Strategies that adapt get {ADAPTING} s to do so. Reads "
        "are sampled from outside with ptrace, and each page's node is the kernel's answer. Memory is PSS.",
    )
    jobs = guest_jobs(work, options)
    if not jobs or platform.machine() != "x86_64":
        return table
    watch = with_variables(MPI_ENVIRONMENT, command_for(list(jobs.values()), options.scratch / "jobs.json"))
    guest = [ROOT / "tools/numa-guest", "--timeout", "3600", "--share", ROOT, "--share", BUILD, "--"]
    outcomes = outcomes_in(measure([*map(str, guest), *watch], options.scratch, timeout=4000).stdout)
    for name, outcome in zip(jobs, outcomes, strict=True):
        if outcome.local + outcome.remote == 0:
            raise BenchmarkError(f"no read was sampled for {name}:\n{outcome.output}")
        table.add(name, f"{outcome.share:.1%}", f"{outcome.local + outcome.remote:,}", f"{outcome.memory / MIB:.0f}")
    return table


def run(options: Options) -> Iterator[Table]:
    yield times(options)
    yield in_guest(options)
