"""An exact profile of LAMMPS has the totals that heaptrack finds."""

import re
from pathlib import Path

import pytest

from harness.commands import profiled, with_variables
from harness.paths import ROOT
from support.needs import require_program
from support.process import run
from support.reports import report

UNITS = {"B": 1, "K": 1e3, "M": 1e6, "G": 1e9}


def test_exact_totals_agree():
    text = (ROOT / "test-apps/applications/lj.in").read_text()
    Path("lj.in").write_text(text.replace("0 40", "0 20").replace("run 20", "run 2"))
    lammps = [require_program("lmp", "lammps"), "-log", "none", "-in", "lj.in"]
    alone = {"OMPI_MCA_ess_singleton_isolated": 1}
    run(with_variables(alone, profiled(lammps, "profile", exact=True)))
    run(with_variables(alone, [require_program("heaptrack", "heaptrack"), "-o", "peer", *lammps]), timeout=300)
    [recording] = Path().glob("peer.*")
    theirs = run(["heaptrack_print", "-a0", "-p0", "-T0", "-H", "sizes", recording], timeout=300).stdout
    sizes = [[int(field) for field in line.split()] for line in Path("sizes").read_text().splitlines()]
    number, unit = re.search(r"peak heap memory consumption: ([\d.]+)(\w)", theirs).groups()

    ours = report()
    heap = [site for site in ours["sites"] if site["source"] == "heap"]
    assert sum(site["allocations"] for site in heap) == pytest.approx(sum(count for _, count in sizes), rel=0.01)
    assert sum(site["bytes"] for site in heap) == pytest.approx(sum(size * count for size, count in sizes), rel=0.01)
    assert ours["heap_peak_bytes"] == pytest.approx(float(number) * UNITS[unit], rel=0.01)
