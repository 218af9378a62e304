"""Environments from conda-forge, which are made on first use and kept in the user's cache."""

import os
import subprocess
from pathlib import Path

CONDA_PREFIXES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memplace" / "conda"
PYTORCH = ("pytorch", "python=3.12", "pytorch-cpu", "scipy", "memray")


def conda_python(name: str, *packages: str) -> Path:
    """The interpreter of the environment with that name. Making it needs micromamba on PATH."""
    python = CONDA_PREFIXES / name / "bin" / "python"
    if not python.exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", str(CONDA_PREFIXES / name), *packages], check=True, capture_output=True)
    return python
