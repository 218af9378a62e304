"""The source tree, the build tree (MEMPLACE_BUILD, by default build/) and libraries of the system."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("MEMPLACE_BUILD") or ROOT / "build").resolve()
MEMPLACE = BUILD / "bin" / "memplace"
PRELOAD = BUILD / "lib" / "libmemplace.so"
TEST_BIN = BUILD / "test-bin"

# Other allocators, by the name that the loader knows them by.
ALLOCATORS = {"jemalloc": "libjemalloc.so", "mimalloc": "libmimalloc.so", "tcmalloc": "libtcmalloc_minimal.so"}


@cache
def system_library(name: str) -> Path | None:
    """The installed library whose file name starts with `name`."""
    listing = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=True).stdout
    found = re.search(rf"^\s*{re.escape(name)}\S* .* => (.+)$", listing, re.MULTILINE)
    return Path(found[1]) if found else None


def collectives_timer(flavour: str) -> Path:
    return BUILD / f"libexec/memplace/time-collectives-{flavour}"
