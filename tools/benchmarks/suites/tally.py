"""Tally servers, with one compute rank and one server: overhead, events a second, the model, and memory."""

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.measure import interleave, measure
from benchmarks.ratio import margin_of_mean, ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import MPI_FLAVOURS, Command, mpi_launcher, mpirun
from harness.paths import BUILD, MEMPLACE, TEST_BIN

EVENT_BYTES = (240, 960, 3840, 15360)
BYTES_PER_BIN = 24
TALLY_BYTES = 100 * 10**6  # larger than the caches, as a real one is
PARTICLES_PER_SECOND = 1000  # these two are as in programs/tally.c
EVENTS_PER_PARTICLE = 21


@dataclass(frozen=True)
class Timing:
    """One run of `tally-bench overhead`, in seconds."""

    without: float
    scoring: float
    inside_calls: float

    @property
    def overhead(self) -> float:
        return self.scoring / self.without - 1


def on_two_cores(flavour: str, command: Command) -> str:
    return measure(mpirun(flavour, 2, command, ["--bind-to", "core"])).stdout


def bench(flavour: str, trial: str, tally_bytes: int, event_bytes: int, amount: int, way: str) -> list[float]:
    program = TEST_BIN / f"tally-bench-{flavour}"
    printed = on_two_cores(flavour, [program, trial, tally_bytes // BYTES_PER_BIN, event_bytes, amount, way])
    return [float(word) for word in printed.split()]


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
        trials = {way: partial(bench, flavour, "overhead", TALLY_BYTES, size, particles, way) for way in ways}
        timings = {way: [Timing(*run) for run in runs] for way, runs in interleave(trials, options.rounds).items()}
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
    events = 10_000 if options.quick else 1_000_000
    table = Table(
        f"Events a second at 240 B, {flavour}",
        ["tally", "way", "million events a second", "packed is faster by"],
        "Until the last event is in its bins. Target: 5 times a message per event, and ahead of MPI_Accumulate.",
    )
    for tally_bytes in (10**6, TALLY_BYTES):
        trials = {
            way: partial(bench, flavour, "throughput", tally_bytes, 240, events, way) for way in ("packed", *peers)
        }
        seconds = {way: [run[0] for run in runs] for way, runs in interleave(trials, options.rounds).items()}
        for way, times in seconds.items():
            gain = ratio(times, seconds["packed"]) if way in peers else ""
            table.add(f"{tally_bytes // 10**6} MB", way, f"{events / statistics.median(times) / 1e6:.2f}", gain)
    yield table


def memory(flavour: str, options: Options) -> Iterator[Table]:
    table = Table(
        f"Peak resident memory, {flavour}",
        ["tally (MB)", "compute rank (MB)", "server (MB)"],
        "Two batches of 15,360 B events, packed. Target: the compute rank's stays flat.",
    )
    for megabytes in (10, 100) if options.quick else (100, 1000, 10_000):
        peaks = bench(flavour, "memory", megabytes * 10**6, 15360, 10_000, "packed")
        table.add(megabytes, *(f"{peak / 1e6:.1f}" for peak in peaks))
    yield table


def run(options: Options) -> Iterator[Table]:
    for part in (overhead, throughput, memory):
        for flavour in filter(mpi_launcher, MPI_FLAVOURS):
            if options.wants(f"{part.__name__}-{flavour}"):
                yield from part(flavour, options)
