"""MPI collectives through shared memory against the library's own: each size, crowded hosts, and two applications."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import BenchmarkError, compare, measure
from benchmarks.ratio import Ratio, ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import MPI_FLAVOURS, Command, mpi_launcher, mpirun
from harness.paths import MEMPLACE, TEST_BIN, collectives_timer

BOUND = ["--bind-to", "core"]
HEADLINE = [("barrier", 0), ("broadcast", 8), ("allreduce", 8), ("allgather", 8)]
WITH_DATA = ["broadcast", "reduce", "allreduce", "allgather"]
# Steps, and walkers per rank.
APPLICATIONS = [
    ("walkers", 500_000, 200),
    ("walkers", 50_000, 5000),
    ("balance", 500_000, 200),
    ("balance", 40_000, 5000),
]


@dataclass
class Times:
    """Nanoseconds per call, in each round."""

    library: list[float] = field(default_factory=list)
    ours: list[float] = field(default_factory=list)

    @property
    def speedup(self) -> Ratio:
        return ratio(self.library, self.ours)


Sweep = dict[tuple[str, int], Times]


def sped_up(command: Command) -> Command:
    return [MEMPLACE, "run", "--collectives", "--", *command]


def size_name(size: int) -> str:
    return f"{size >> 20} MiB" if size >= 1 << 20 else f"{size >> 10} KiB" if size >= 1 << 10 else f"{size} B"


def sweep(flavour: str, ranks: int, flags: Command, options: Options, rounds: int) -> Sweep:
    timer: list[str | int | Path] = [collectives_timer(flavour), *flags]
    if options.quick:
        timer += ["--max-bytes", 64, "--batches", 1]
    times: Sweep = defaultdict(Times)
    for _ in range(rounds):
        for line in measure(mpirun(flavour, ranks, sped_up(timer), BOUND if ranks == 2 else [])).stdout.splitlines():
            collective, _, size, library, ours = line.split()
            times[collective, int(size)].library.append(float(library))
            times[collective, int(size)].ours.append(float(ours))
    return times


def headline(sweeps: dict[str, Sweep]) -> Table:
    table = Table("Small collectives, 2 ranks", ["MPI", "Call", "Library, ns", "memplace, ns", "Speed-up"])
    for flavour, times in sweeps.items():
        calls = [times[call] for call in HEADLINE]
        for (collective, _), call in zip(HEADLINE, calls, strict=True):
            typical = (f"{statistics.geometric_mean(values):.0f}" for values in (call.library, call.ours))
            table.add(flavour, collective, *typical, call.speedup)
        library = [statistics.geometric_mean(round) for round in zip(*(call.library for call in calls), strict=True)]
        ours = [statistics.geometric_mean(round) for round in zip(*(call.ours for call in calls), strict=True)]
        table.add(flavour, "geometric mean", "", "", ratio(library, ours))
    return table


def by_size(sweeps: dict[str, Sweep]) -> Table:
    table = Table("Speed-up by size, 2 ranks", ["Size", *WITH_DATA], "Each cell is " + " / ".join(sweeps) + ".")
    for size in sorted({size for times in sweeps.values() for _, size in times} - {0}):
        cells = (
            " / ".join(f"{times[name, size].speedup.value:.2f}" for times in sweeps.values()) for name in WITH_DATA
        )
        table.add(size_name(size), *cells)
    return table


def extremes(times: Sweep) -> Sequence[str]:
    collective, size = min(times, key=lambda call: times[call].speedup.value)
    mean = statistics.geometric_mean(call.speedup.value for call in times.values())
    return f"{mean:.2f}", str(times[collective, size].speedup), f"{collective}, {size_name(size)}"


def patterns(flavours: Sequence[str], sweeps: dict[str, Sweep], options: Options) -> Table:
    table = Table("All collectives and sizes", ["MPI", "Pattern", "Geometric mean", "Lowest", "Lowest at"])
    for flavour in flavours:
        # MPICH spins, so on a crowded host each of its own calls takes several time slices.
        crowded: Command = ["--batches", 5] if flavour == "openmpi" else ["--batches", 1, "--max-bytes", 64]
        cases: dict[str, tuple[int, Command]] = {
            "data rewritten for each call": (2, ["--batches", 7, "--rewrite"]),
            "fixed root": (2, ["--batches", 7, "--fixed-root", "broadcast", "reduce"]),
            "in place": (2, ["--batches", 7, "--in-place", "allreduce", "allgather"]),
            "gaps after each double": (2, ["--batches", 7, "--strided", 1, "broadcast", "allgather"]),
            "gaps after each KiB": (2, ["--batches", 7, "--strided", 128, "broadcast", "allgather"]),
            "gaps after each 32 KiB": (2, ["--batches", 7, "--strided", 4096, "broadcast", "allgather"]),
            "crowded: 4 ranks": (4, crowded),
            "crowded: 9 ranks": (9, ["--max-bytes", 1 << 20, *crowded]),
        }
        if flavour in sweeps:
            table.add(flavour, "as above", *extremes(sweeps[flavour]))
        for name, (ranks, flags) in cases.items():
            if options.wants(f"{flavour} {name}"):
                rounds = options.rounds if ranks == 2 else min(options.rounds, 2)
                table.add(flavour, name, *extremes(sweep(flavour, ranks, flags, options, rounds)))
    return table


def applications(flavours: Sequence[str], options: Options) -> Table:
    columns = ["MPI", "Program", "Walkers per rank", "Library, s", "memplace, s", "Speed-up"]
    table = Table("The paper's applications, whole run, 2 ranks", columns)
    for flavour in flavours:
        for name, steps, walkers in APPLICATIONS:
            if not options.wants(f"{flavour} application {name} {walkers}"):
                continue
            command: Command = [TEST_BIN / f"collectives-{name}-{flavour}", 100 if options.quick else steps, walkers]
            jobs = {"library": command, "ours": sped_up(command)}
            samples = compare({way: mpirun(flavour, 2, job, BOUND) for way, job in jobs.items()}, options.rounds)
            if len({sample.stdout for runs in samples.values() for sample in runs}) != 1:
                raise BenchmarkError(f"{name} prints different results with and without memplace")
            library, ours = ([sample.seconds for sample in samples[way]] for way in jobs)
            seconds = (f"{statistics.median(values):.2f}" for values in (library, ours))
            table.add(flavour, name, walkers, *seconds, ratio(library, ours))
    return table


def run(options: Options) -> Iterator[Table]:
    flavours = [flavour for flavour in MPI_FLAVOURS if mpi_launcher(flavour)]
    wanted = [flavour for flavour in flavours if options.wants(f"{flavour} sizes")]
    sweeps = {flavour: sweep(flavour, 2, ["--batches", 11], options, options.rounds) for flavour in wanted}
    if sweeps:
        yield headline(sweeps)
        yield by_size(sweeps)
    yield patterns(flavours, sweeps, options)
    yield applications(flavours, options)
