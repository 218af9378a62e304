"""Ordinary programs, plain against the built-in and the advised policy: output, peak memory and CPU time.

It fails if an output changes or a peak is over its target. CPU time needs a quiet machine, so a miss is only marked.
"""

import shutil
import statistics
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from benchmarks.everyday_programs import PROGRAMS, Job, Run, install
from benchmarks.measure import BenchmarkError, interleave, measure
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import placed, profiled
from harness.paths import MEMPLACE
from harness.policies import PRETEND_AUTO, REPLICATE_ALL, read_rules, write_policy

MIB = 1 << 20
POLICIES = ("built-in", "advised")
PEAK_FACTOR, PEAK_ALLOWANCE_MIB = 1.15, 32
CPU_FACTOR, CPU_SECONDS_PER_HUGE_GIB = 1.05, 0.4

Runs = Mapping[str, Sequence[Run]]


def require_result(plain: Run) -> None:
    if plain.sample.status != 0:
        raise BenchmarkError(f"exit status {plain.sample.status} without memplace:\n{plain.sample.stderr[-2000:]}")
    if None in plain.output.values() or not any(plain.output.values()):
        raise BenchmarkError(f"no result without memplace:\n{plain.sample.stdout[-2000:]}")


def changes(plain: Run, runs: Runs) -> dict[str, str]:
    """Describes the first difference from the plain run, for each mode that has one."""
    found: dict[str, str] = {}
    for mode, mode_runs in runs.items():
        for each in mode_runs:
            for part, expected in plain.output.items():
                if each.output[part] != expected:
                    difference = f"{part} is {each.output[part]!s:.300}, not {expected!s:.300}"
                    found.setdefault(mode, f"{difference}\n{each.sample.stderr[-1000:]}".rstrip())
    return found


def peak_mib(runs: Sequence[Run]) -> float:
    return statistics.median(each.sample.peak_bytes for each in runs) / MIB


class Comparison:
    """Collects the tables and the faults of one mode of the suite."""

    def __init__(self) -> None:
        self.tables: list[Table] = []
        self.faults: list[str] = []

    def add(self, job: Job) -> None:
        raise NotImplementedError

    def judge_output(self, job: Job, runs: Runs) -> str:
        """Returns the table's verdict, and passes on what memplace said."""
        name = job.program.name
        for mode, mode_runs in runs.items():
            for message in dict.fromkeys(line for each in mode_runs for line in each.messages):
                print(f"{name}, {mode}: {message}", file=sys.stderr)
        require_result(runs["plain"][0])
        changed = changes(runs["plain"][0], runs)
        self.faults += [f"{name}, {mode}: {difference}" for mode, difference in changed.items()]
        return f"**changed**: {', '.join(changed)}" if changed else "same"


class Policies(Comparison):
    """Profile, advise and run."""

    def __init__(self, rounds: int, timed: bool) -> None:
        super().__init__()
        self.rounds = rounds
        self.memory = Table(
            "Output, and peak resident memory in MiB",
            ["Program", "Language", "Output", "Placed", "Plain", "Built-in", "Advised", "Target"],
            f"Medians of {rounds} interleaved rounds, for the job's largest process. The target is {PEAK_FACTOR} x"
            f" plain + {PEAK_ALLOWANCE_MIB}, and a miss is bold. Output covers the exit status, and the profiled run"
            " too. Placed is all that the built-in policy took in a run of its own, with a summary.",
        )
        self.time = Table(
            "CPU time, as a ratio to plain",
            ["Program", "Plain, s", "Built-in", "Advised", "Target", "Target if all its memory moves"],
            f"User and system time of all threads and children. The target allows {CPU_SECONDS_PER_HUGE_GIB} s more"
            " for each GiB that moves to huge pages. The last column adds that for the whole plain peak, which is the"
            " most that can apply. A ratio over both is bold.",
        )
        self.tables = [self.memory, self.time] if timed else [self.memory]

    def add(self, job: Job) -> None:
        summary, profile, advice = (job.folder / name for name in ("summary.json", "profile", "advice.toml"))
        runs = {
            "summary": [job.run(placed(job.command, summary=summary))],
            "profile": [job.run(profiled(job.command, profile))],
        }
        measure([MEMPLACE, "advise", profile, "-o", advice])
        commands = {"plain": job.command, "built-in": placed(job.command), "advised": placed(job.command, advice)}
        runs |= interleave({mode: partial(job.run, command) for mode, command in commands.items()}, self.rounds)

        name, verdict, plain = job.program.name, self.judge_output(job, runs), peak_mib(runs["plain"])
        target, peaks = PEAK_FACTOR * plain + PEAK_ALLOWANCE_MIB, {mode: peak_mib(runs[mode]) for mode in POLICIES}
        self.faults += [
            f"{name}, {mode}: a peak of {peak:.0f} MiB is over the target of {target:.0f}"
            for mode, peak in peaks.items()
            if peak > target
        ]
        placed_mib = sum(rule["bytes"] for rule in read_rules(summary)) / MIB
        cells = [marked(f"{peak:.0f}", peak > target) for peak in peaks.values()]
        self.memory.add(
            name, job.program.language, verdict, f"{placed_mib:.0f}", f"{plain:.0f}", *cells, f"{target:.0f}"
        )
        self.add_times(name, runs)

    def add_times(self, name: str, runs: Runs) -> None:
        seconds = {mode: [each.sample.cpu_seconds for each in mode_runs] for mode, mode_runs in runs.items()}
        plain = statistics.median(seconds["plain"])
        most = CPU_FACTOR + CPU_SECONDS_PER_HUGE_GIB * peak_mib(runs["plain"]) / 1024 / plain
        ratios = [ratio(seconds[mode], seconds["plain"]) for mode in POLICIES]
        cells = [marked(str(each), each.value > most) for each in ratios]
        self.time.add(name, f"{plain:.2f}", *cells, CPU_FACTOR, f"{most:.2f}")


class Stress(Comparison):
    """The features that protect pages, rewrite code, take signals or bind the program's own mappings."""

    def __init__(self, rounds: int) -> None:
        super().__init__()
        self.rounds = rounds
        self.table = Table(
            "Output under replication and under sampling",
            [
                "Program",
                "Output",
                "Beyond the heap",
                "Objects",
                "Sealed, MiB",
                "Writes after sealing",
                "Functions steered",
                "Peak MiB: plain",
                "auto",
            ],
            "Each program ran with all static data, mappings and blocks under `interleave`, with every object of any"
            " source from 32 KiB under `replicate` and `copies = 2`, under `auto`, and under `profile --access`. The"
            " objects beyond the heap are from the last interleaved run, and the other counts from the last replicated"
            " one. The peak under `auto` has the target of the built-in policy, beside the copies that it reports.",
        )
        self.tables = [self.table]

    def add(self, job: Job) -> None:
        summary, spread, decided = (job.folder / f"{name}.json" for name in ("summary", "interleaved", "auto"))
        policy = write_policy(job.folder / "policy.toml", {"source": "any", **REPLICATE_ALL})
        interleave_all = write_policy(
            job.folder / "interleave.toml", {"place": "interleave"}, {"source": "any", "place": "interleave"}
        )
        commands = {
            "plain": job.command,
            "interleave": placed(job.command, interleave_all, summary=spread),
            "replicate": placed(job.command, policy, summary=summary),
            "auto": placed(job.command, write_policy(job.folder / "auto.toml", PRETEND_AUTO), summary=decided),
            "access": profiled(job.command, job.folder / "profile.%j", access=True),
        }
        runs = interleave({mode: partial(job.run, command) for mode, command in commands.items()}, self.rounds)
        verdict, (rule,) = self.judge_output(job, runs), read_rules(summary)
        replicas = rule["replicas"]
        counts = [replicas[key] for key in ("writes_after_sealing", "steered_functions")]
        plain, automatic = peak_mib(runs["plain"]), peak_mib(runs["auto"])
        copies = sum(copy["bytes"] for copy in read_rules(decided)[0]["replicas"]["copies"]) / MIB
        if automatic > (target := PEAK_FACTOR * plain + PEAK_ALLOWANCE_MIB + copies):
            self.faults.append(f"{job.program.name}, auto: a peak of {automatic:.0f} MiB is over {target:.0f}")
        self.table.add(
            job.program.name,
            verdict,
            read_rules(spread)[1]["blocks"],
            rule["blocks"],
            f"{replicas['sealed_bytes'] / MIB:.0f}",
            *counts,
            f"{plain:.0f}",
            f"{automatic:.0f}",
        )


def marked(figure: str, missed: bool) -> str:
    return f"**{figure}**" if missed else figure


def run(options: Options) -> Iterator[Table]:
    programs = [each for each in PROGRAMS if options.wants(each.name) and (each.quick or not options.quick)]
    install(programs)
    rounds = 1 if options.quick else options.rounds
    comparison = Stress(rounds) if options.stress else Policies(rounds, timed=not options.quick)
    for program in programs:
        folder = options.scratch / "job"
        try:
            comparison.add(Job(program, folder))
        except (BenchmarkError, FileNotFoundError) as error:
            comparison.faults.append(f"{program.name}: {error}")
        shutil.rmtree(folder)
    yield from comparison.tables
    if comparison.faults:
        raise BenchmarkError("\n".join(comparison.faults))
