"""Builds command lines and runs nothing. They nest: mpirun("mpich", 2, placed([app], policy=file))."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.paths import BUILD, MEMPLACE, PRELOAD

Command = Sequence[str | int | Path]

WAYS = ("cli", "preload")
MPI_FLAVOURS = ("openmpi", "mpich")

# Lets any MPI program run as root, on too few cores, and with no network but loopback.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "tcp,sockets",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
}


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def clean_environment() -> dict[str, str]:
    """This process's environment, without what would change how memplace or the allocator behaves."""
    foreign = ("MEMPLACE_", "LD_PRELOAD", "GLIBC_TUNABLES", "SLURM_", "PMI_", "PMIX_", "OMPI_COMM_WORLD_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | MPI_ENVIRONMENT


def with_variables(variables: Mapping[str, object], command: Command) -> list[str]:
    return ["env", *(f"{name}={value}" for name, value in variables.items()), *words(command)]


def preloaded(command: Command, libraries: Sequence[Path], **variables: object) -> list[str]:
    return with_variables({"LD_PRELOAD": ":".join(words(libraries)), **variables}, command)


def _under_memplace(
    subcommand: str, settings: Mapping[tuple[str, str], object], command: Command, way: str, above: Sequence[Path]
) -> list[str]:
    """`settings` maps a flag and its variable to a value; True is a switch, and None or False is left out."""
    given = {names: value for names, value in settings.items() if value}
    if way == "preload":
        variables = {variable: 1 if value is True else value for (_, variable), value in given.items()}
        return preloaded(command, [PRELOAD, *above], **variables)
    line = [str(MEMPLACE), subcommand]
    for (flag, _), value in given.items():
        line += [flag] if value is True else [flag, str(value)]
    line += ["--", *words(command)]
    return preloaded(line, above) if above else line


def placed(
    command: Command,
    policy: Path | None = None,
    *,
    way: str = "cli",
    summary: Path | str | None = None,
    strict: bool = False,
    dry_run: bool = False,
    auto: bool = False,
    learned: Path | str | None = None,
    above: Sequence[Path] = (),
) -> list[str]:
    """`memplace run`, or its bare LD_PRELOAD. `above` are preloads that memplace stacks on."""
    settings = {
        ("-p", "MEMPLACE_POLICY"): policy,
        ("--summary", "MEMPLACE_SUMMARY"): summary,
        ("--strict", "MEMPLACE_STRICT"): strict,
        ("--dry-run", "MEMPLACE_DRY_RUN"): dry_run,
        ("--auto", "MEMPLACE_AUTO"): auto,
        ("--learned", "MEMPLACE_LEARNED"): learned,
    }
    return _under_memplace("run", settings, command, way, above)


def profiled(
    command: Command,
    directory: Path | str,
    *,
    way: str = "cli",
    exact: bool = False,
    access: bool = False,
    iteration: str = "",
    phases: Sequence[str] = (),
    above: Sequence[Path] = (),
) -> list[str]:
    """`memplace profile`, or its bare LD_PRELOAD."""
    settings = {
        ("-o", "MEMPLACE_PROFILE"): directory,
        ("--exact", "MEMPLACE_EXACT"): exact,
        ("--access", "MEMPLACE_ACCESS"): access,
        ("--iteration", "MEMPLACE_ITERATION"): iteration,
        ("--phase", "MEMPLACE_PHASES"): ";".join(phases),
    }
    return _under_memplace("profile", settings, command, way, above)


def mpi_launcher(flavour: str) -> Path | None:
    """The launcher of the MPI that the build found for this flavour."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    found = re.search(rf"^MEMPLACE_MPIEXEC_{flavour}:\w+=(/.*)$", cache, re.MULTILINE)
    return Path(found[1]) if found else None


def mpirun(flavour: str, ranks: int, command: Command, options: Command = ()) -> list[str]:
    """Starts `ranks` unbound processes on this host. `options` go to the launcher."""
    launcher = mpi_launcher(flavour)
    if launcher is None:
        raise FileNotFoundError(f"the build in {BUILD} found no {flavour}")
    local = {
        "openmpi": ["--oversubscribe", "--bind-to", "none"],
        "mpich": ["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"],
    }
    return with_variables(MPI_ENVIRONMENT, [launcher, *local[flavour], *options, "-n", ranks, *command])
