"""Tally servers, with one compute rank and one server: overhead, events a second, the model, and memory."""

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.measure import measure
from benchmarks.ratio import margin_of_mean, ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import MPI_FLAVOURS, Command, mpi_launcher, mpirun, with_variables
from harness.paths import BUILD, MEMPLACE, TEST_BIN

EVENT_BYTES = (240, 960, 3840, 15360)
BYTES_PER_BIN = 24
TALLY_BYTES = 100 * 10**6  # larger than the caches, as a real one is
PARTICLES_PER_SECOND = 1000  # these two are as in programs/tally.c
EVENTS_PER_PARTICLE = 21
# Without MPICH, whose MPI_Finalize can hang over TCP.
OVER_TCP = {
    "openmpi": {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_osc": "pt2pt"},
}


@dataclass(frozen=True)
class Timing:
    """One run of `tally-bench overhead`, in seconds."""

    without: float
    scoring: float
    inside_calls: float

    @property
    def overhead(self) -> float:
        return self.scoring / self.without - 1


def on_two_cores(flavour: str, command: Command, tcp: bool = False) -> str:
    command = with_variables(OVER_TCP[flavour], command) if tcp else command
    return measure(mpirun(flavour, 2, command, ["--bind-to", "core"])).stdout


def bench(
    flavour: str, arguments: Command, ways: Sequence[str], rounds: int, tcp: bool = False
) -> dict[str, list[list[float]]]:
    """What `tally-bench` prints for each way in each round. One job runs them all, in an order that rotates."""
    order = [ways[(first + turn) % len(ways)] for first in range(rounds) for turn in range(len(ways))]
    lines = on_two_cores(flavour, [TEST_BIN / f"tally-bench-{flavour}", *arguments, *order], tcp).splitlines()
    results: dict[str, list[list[float]]] = {way: [] for way in ways}
    for way, line in zip(order, lines, strict=True):
        results[way].append([float(word) for word in line.split()])
    return results


def percent(fractions: Sequence[float]) -> str:
    margin = f" ± {100 * margin_of_mean(fractions):.1f}" if len(fractions) > 1 else ""
    return f"{100 * statistics.fmean(fractions):.1f}{margin}%"


def predicted_overhead(alpha: float, beta: float, event_bytes: int) -> float:
    run = {"alpha": alpha, "beta": beta, "rate": PARTICLES_PER_SECOND, "events": EVENTS_PER_PARTICLE}
    flags = [f"--{name}={value}" for name, value in (run | {"bytes": event_bytes, "format": "json"}).items()]
    return float(json.loads(measure([MEMPLACE, "model", "tally", *flags]).stdout)["overhead"])


def overhead(flavour: str, options: Options) -> Iterator[Table]:
    ways = ("nonblocking", "packed", "blocking", "local")
    particles = 25 if options.quick else 150
    network = json.loads(on_two_cores(flavour, [BUILD / "bin" / f"memplace-network-{flavour}", "--json"]))
    one_way = {point["bytes"]: point["seconds"] for point in network["one_way"]}
    by_mode = Table(
        f"Overhead of scoring, {flavour}",
        ["bytes an event", *ways],
        f"{EVENTS_PER_PARTICLE} events a particle and {PARTICLES_PER_SECOND} particles a second, against the same loop "
        "with no tally at all. Ends of batches count. Target: under 6%, non-blocking.",
    )
    against_model = Table(
        f"Blocking sends against the model, {flavour}",
        ["bytes an event", "model", "measured", "fitted message (µs)", "measured message (µs)", "score call (µs)"],
        f"alpha = {network['alpha']:.3g} s and beta = {network['beta']:.3g} s/B, from memplace-network.",
    )
    for size in EVENT_BYTES:
        results = bench(flavour, ["overhead", TALLY_BYTES // BYTES_PER_BIN, size, particles], ways, options.rounds)
        timings = {way: [Timing(*run) for run in runs] for way, runs in results.items()}
        overheads = {way: percent([timing.overhead for timing in runs]) for way, runs in timings.items()}
        by_mode.add(size, *overheads.values())

        call = statistics.fmean(run.inside_calls for run in timings["blocking"]) / (particles * EVENTS_PER_PARTICLE)
        times = (network["alpha"] + network["beta"] * size, one_way[size], call)
        model = percent([predicted_overhead(network["alpha"], network["beta"], size)])
        against_model.add(size, model, overheads["blocking"], *(f"{1e6 * seconds:.2f}" for seconds in times))
    yield by_mode
    yield against_model


def throughput(flavour: str, options: Options) -> Iterator[Table]:
    peers = ("nonblocking", "blocking", "accumulate")
    table = Table(
        f"Events a second at 240 B, {flavour}",
        ["link", "tally", "packed (million a second)", *(f"times {peer}" for peer in peers)],
        "Until the last event is in its bins. Target: 5 times a message per event, and ahead of MPI_Accumulate.",
    )
    for tcp, tally_bytes, events in [(False, TALLY_BYTES, 500_000), (False, 10**6, 500_000), (True, 10**6, 20_000)]:
        if tcp and flavour not in OVER_TCP:
            continue
        events //= 50 if options.quick else 1
        arguments: Command = ["throughput", tally_bytes // BYTES_PER_BIN, 240, events]
        results = bench(flavour, arguments, ("packed", *peers), options.rounds, tcp)
        seconds = {way: [run[0] for run in runs] for way, runs in results.items()}
        table.add(
            "TCP loopback" if tcp else "shared memory",
            f"{tally_bytes // 10**6} MB",
            f"{events / statistics.median(seconds['packed']) / 1e6:.1f}",
            *(ratio(seconds[peer], seconds["packed"]) for peer in peers),
        )
    yield table


def memory(flavour: str, options: Options) -> Iterator[Table]:
    table = Table(
        f"Peak resident memory, {flavour}",
        ["tally (MB)", "compute rank (MB)", "server (MB)"],
        "Two batches of 15,360 B events, packed. Target: the compute rank's stays flat.",
    )
    for megabytes in (10, 100) if options.quick else (100, 1000, 10_000):
        peaks = bench(flavour, ["memory", megabytes * 10**6 // BYTES_PER_BIN, 15360, 10_000], ["packed"], 1)["packed"][
            0
        ]
        table.add(megabytes, *(f"{peak / 1e6:.1f}" for peak in peaks))
    yield table


def run(options: Options) -> Iterator[Table]:
    for part in (overhead, throughput, memory):
        for flavour in filter(mpi_launcher, MPI_FLAVOURS):
            if options.wants(f"{part.__name__}-{flavour}"):
                yield from part(flavour, options)
