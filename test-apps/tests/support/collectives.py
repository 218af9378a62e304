"""Runs the programs of test-apps/collectives with memplace's collectives, and reads the summary's counts."""

import json
from pathlib import Path

from harness.commands import mpirun, preloaded, with_variables
from harness.paths import BUILD, MEMPLACE
from support.needs import app
from support.process import run

ALGORITHMS = {
    "barrier": ["centralized-1", "centralized-2", "dissemination", "tree", "tournament", "binomial", "flat"],
    "broadcast": ["centralized", "double-buffered", "pipelined", "tree", "single-copy"],
    "reduce": ["flat", "tree", "partitioned"],
    "allreduce": ["flat", "tree", "partitioned"],
    "allgather": ["flat", "single-copy"],
}


def program(name, flavour):
    return app(f"collectives-{name}-{flavour}")


def mpi_preload(flavour):
    return BUILD / "lib" / f"libmemplace-mpi-{flavour}.so"


def write_policy(choices, name="policy.toml"):
    """`choices` maps keys of [collectives] to TOML values."""
    Path(name).write_text("version = 1\n[collectives]\n" + "".join(f"{k} = {v}\n" for k, v in choices.items()))
    return name


def sped_up(command, policy=None, preloads=()):
    """One rank's command line. The library's own waits yield, or a test on a busy machine would take minutes."""
    flags = ["--summary", "summary.%r.json", *(["-p", policy] if policy else [])]
    line = [MEMPLACE, "run", "--collectives", *flags, "--", *command]
    return preloaded(line, [app("libcollectives-yield-when-idle.so"), *preloads], OMPI_MCA_mpi_yield_when_idle=1)


def run_ranks(flavour, ranks, command, *, policy=None, preloads=(), variables=None, options=(), timeout=240):
    rank = with_variables(variables or {}, sped_up(command, policy, preloads))
    return run(mpirun(flavour, ranks, rank, options), timeout=timeout)


def run_mixed(flavour, commands):
    """One job, with a command line of its own for each rank."""
    others = [word for command in commands[1:] for word in [":", "-n", 1, *command]]
    return run(mpirun(flavour, 1, [*commands[0], *others]), timeout=120)


def counts(rank=0):
    """{collective: {"shared_memory": {algorithm: calls}, "library": {reason: calls}}}"""
    return json.loads(Path(f"summary.{rank}.json").read_text())["collectives"]


def calls_by_path(path, rank=0):
    """{collective: calls} for "shared_memory" or "library"."""
    return {collective: sum(paths[path].values()) for collective, paths in counts(rank).items()}


def handovers(rank=0):
    return {reason for paths in counts(rank).values() for reason in paths["library"]}


def assert_ranks_agree(ranks):
    assert [counts(rank) for rank in range(ranks)] == [counts(0)] * ranks
