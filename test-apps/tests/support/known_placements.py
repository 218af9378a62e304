"""The scenarios of probes/known_placement.c, and the right place for each of their arrays."""

from pathlib import Path

from harness.commands import profiled, with_variables
from support.needs import app
from support.process import run
from support.reports import advise, machine_file, places_of

# On two sockets, with threads on both. An array that is not named is best left to first touch.
ON_SOCKETS = {
    "serial_fill": {"make_first": "follow"},
    "serial_fill_read_only": {"make_first": "follow"},
    "serial_fill_write_only": {"make_first": "follow"},
    "serial_fill_after_threads": {"make_first": "follow"},
    "parallel_fill": {},
    "both_fills": {"make_first": "follow"},
    "fill_in_other_parts": {"make_first": "follow"},
    "cyclic": {"make_first": "follow"},
    "boxes": {"make_first": "follow"},
    "own_boxes": {},
    "table": {"make_first": "replicate"},
    "table_filled_in_parallel": {"make_first": "replicate"},
    "table_built_slowly": {"make_first": "replicate"},
    "table_read_by_libc": {"make_first": "interleave"},
    "tally": {"make_first": "interleave"},
    "positions": {"make_first": "interleave"},
    "reloaded": {"make_first": "interleave"},
    "sparse": {"make_first": "interleave"},
    "one_thread": {},
    "cold": {"make_second": "replicate"},
    "start_up": {"make_second": "follow"},
    "polled": {"make_second": "follow"},
    "small_table": {"make_first": "follow"},
    "stream_and_chase": {"make_first": "follow", "make_second": "replicate"},
}

# With DRAM for one array only: the one that should have it.
FIRST_IN_DRAM = {
    "cold": "make_second",
    "start_up": "make_second",
    "polled": "make_second",
    "small_table": "make_first",
    "stream_and_chase": "make_second",
}

# A fill must outlast a few ticks to be told from another beside it, and to show who filled which part.
LARGER_MIB = {"both_fills": 64, "fill_in_other_parts": 128}
SECONDS = 1.2  # on a busy machine, a shorter run may have too few samples


def scenario(name, seconds, *, threads=2, mib=16):
    variables = {"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive", "OMP_PROC_BIND": "spread"}
    return with_variables(variables, [app("known_placement"), name, seconds, mib])


def check_advice(name, threads=2):
    """Profiles the scenario in the working directory."""
    command = scenario(name, SECONDS, threads=threads, mib=LARGER_MIB.get(name, 16))
    run(profiled(command, "profile", access=True), timeout=600)
    on_sockets = ["--machine", machine_file(2)]
    places = {function: place for function, place in places_of(advise(*on_sockets)).items() if place != "pool"}
    assert places == ON_SOCKETS[name], Path("policy.toml").read_text()
    if name not in FIRST_IN_DRAM:
        return
    rules = [rule for rule in advise(*on_sockets, "--dram-budget", "16.25 MiB") if "function" in rule]
    in_dram = [rule["function"] for rule in rules if rule.get("nodes", rule["place"]) == "dram"]
    assert in_dram == [rules[0]["function"]] == [FIRST_IN_DRAM[name]], Path("policy.toml").read_text()
    # The budget has no room for copies.
    assert rules[0]["place"] == ON_SOCKETS[name][FIRST_IN_DRAM[name]].replace("replicate", "interleave")
