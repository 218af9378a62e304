"""What it costs to steer threads to copies, on one node, where no copy is nearer than the original."""

import statistics
from collections.abc import Iterator

from benchmarks.measure import BenchmarkError, compare
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import Command, placed, with_variables
from harness.lookups import METHODS, TABLES, lookups
from harness.paths import TEST_BIN
from harness.policies import read_rules, write_policy
from harness.tables import READER_RULES

# About three seconds each.
BATCHES = {"nuclide": 3, "unionized": 5, "hash": 5, "multipole": 2}
PAGES = {"Steered": False, "Steered, huge pages": True}
# The source of table_reader's table, its way of reading, and the rounds that take about 15 seconds.
READERS = [
    ("heap", "lookups", 8000),
    ("heap", "written", 8000),
    ("heap", "mixed", 7000),
    ("heap", "rows", 15000),
    ("static", "hashed", 2000),
]


def run(options: Options) -> Iterator[Table]:
    yield from filter(lambda table: table.rows, [whole_tables(options), tables_in_part(options)])


def tables_in_part(options: Options) -> Table:
    size = 64 if options.quick else 1024
    table = Table(
        f"Loads that also read what has no copies, on a table of {size} MiB",
        ["table_reader", "Plain, s", *PAGES, "Reads from copies", "Reads sampled"],
        "The same method. The target is 90% of the reads, at 1.05.",
    )
    summary = options.scratch / "summary.json"
    for source, way, rounds in (case for case in READERS if options.wants(f"{case[0]} {case[1]}")):
        plain: Command = [TEST_BIN / "table_reader", source, way, size, rounds // (20 if options.quick else 1)]
        rules = {name: READER_RULES[source] | {"huge_pages": huge} for name, huge in PAGES.items()}
        commands = {
            name: placed(plain, write_policy(options.scratch / f"{rule['huge_pages']}.toml", rule), summary=summary)
            for name, rule in rules.items()
        }
        samples = compare({"plain": plain} | commands, options.rounds)
        seconds = {name: [sample.seconds for sample in runs] for name, runs in samples.items()}
        replicas = read_rules(summary)[0]["replicas"]
        table.add(
            f"{source} {way}",
            f"{statistics.median(seconds['plain']):.2f}",
            *(ratio(seconds[name], seconds["plain"]) for name in PAGES),
            f"{replicas['steered_share'] or 0:.0%}",
            replicas["sampled_reads"],
        )
    return table


def whole_tables(options: Options) -> Table:
    table = Table(
        "Steered against plain, as a ratio of wall times",
        ["xs-lookup", "Plain, s", *PAGES, "Reads from copies"],
        f"One thread, {options.rounds} interleaved rounds, two copies on one node. The times are those of whole runs, "
        "so they include making the copies and finding the loads. The target is 1.05, and below 1 with huge pages.",
    )
    summary = options.scratch / "summary.json"
    for method in filter(options.wants, METHODS):
        plain = with_variables(
            {"OMP_NUM_THREADS": 1}, lookups(method, "small", 1 if options.quick else BATCHES[method])
        )
        commands: dict[str, Command] = {"plain": plain}
        for name, huge in PAGES.items():
            rule = TABLES | {"place": "replicate", "copies": 2, "seal_at": "xs::run_batch", "huge_pages": huge}
            commands[name] = placed(plain, write_policy(options.scratch / f"{huge}.toml", rule), summary=summary)
        samples = compare(commands, options.rounds)
        if len({sample.stdout for runs in samples.values() for sample in runs}) != 1:
            raise BenchmarkError(f"xs-lookup --method {method} gave another result when it was steered")
        seconds = {name: [sample.seconds for sample in runs] for name, runs in samples.items()}
        table.add(
            method,
            f"{statistics.median(seconds['plain']):.2f}",
            *(ratio(seconds[name], seconds["plain"]) for name in PAGES),
            f"{read_rules(summary)[0]['replicas']['steered_share'] or 0:.0%}",
        )
    return table
