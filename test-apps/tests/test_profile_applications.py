"""Reports name the objects of real applications as their authors would, and the example policies take those objects.

test_real_applications.py takes the same programs through profile, advise and run.
"""

import pytest
import tomllib

from benchmarks.applications import APPLICATIONS
from harness.commands import mpirun, placed, profiled
from harness.paths import MEMPLACE, ROOT
from harness.policies import read_rules
from support.needs import require_mpi
from support.reports import advise, main_site, places_of, report, sites_of

MIB = 1 << 20

# For each main object: its function in a report, its lifetime, and the least MiB allocated.
OBJECTS = {
    "WarpX": [
        ("WarpX::AllocLevelMFs", "long", 90),
        ("PhysicalParticleContainer::AddPlasma", "long", 60),
        ("WarpX::ApplyFilterMF", "short", 170),
    ],
    "OpenMC tally": [("openmc::Tally::init_results", "long", 300)],
    "OpenMC tables": [("openmc::Nuclide::create_derived", "long", 110)],
    "LAMMPS": [
        ("LAMMPS_NS::AtomVec::grow", "long", 30),
        ("LAMMPS_NS::NPairHalfBinAtomonlyNewton::build", "long", 35),
    ],
}
EXAMPLES = dict(zip(OBJECTS, ["warpx.toml", "openmc-tally.toml", "openmc.toml", "lammps.toml"], strict=True))


def prepared(name, folder):
    [application] = [application for application in APPLICATIONS if application.name == name]
    program = application.find()
    if program is None:
        pytest.skip(f"needs {application.program}: {application.source}")
    return application, application.prepare(program, folder)


@pytest.mark.parametrize("name", OBJECTS)
def test_names_advice_and_example(name, tmp_path):
    application, command = prepared(name, tmp_path)
    example = ROOT / "docs" / "examples" / EXAMPLES[name]

    _, expected = application.run(profiled(command, "profile"), tmp_path)
    _, result = application.run(placed(command, example, summary="summary.json"), tmp_path)
    assert result == expected

    found, advised = report(), str([rule.get("function") for rule in advise("--each-object")])
    rules = list(zip(tomllib.loads(example.read_text())["rule"], read_rules("summary.json"), strict=True))
    assert not found["warnings"]
    for function, lifetime, least in OBJECTS[name]:
        assert sum(site["bytes"] for site in sites_of(function, found) if site["lifetime"] == lifetime) > least * MIB
        assert function in advised
        assert sum(taken["bytes"] for rule, taken in rules if function in places_of([rule])) > least * MIB


def test_the_course_of_warpx_on_two_ranks(tmp_path):
    phases = ["PhysicalParticleContainer::PushPX", "WarpXParticleContainer::DepositCurrent", "WarpX::MoveWindow"]
    options = ["--iteration=WarpX::OneStep", *(f"--phase={name}" for name in phases)]
    require_mpi("mpich")
    application, command = prepared("WarpX", tmp_path)
    application.run(mpirun("mpich", 2, [MEMPLACE, "profile", "-o", "profile", *options, "--", *command]), tmp_path)
    found = report()
    assert (found["ranks"], found["iterations"], len(found["per_iteration"])) == ([0, 1], 5, 4)
    assert all(row["frees"] == pytest.approx(row["allocations"], rel=0.2) for row in found["per_iteration"])
    sizes = found["sizes"]
    assert sizes["short"]["bytes"] > 3 * sizes["long"]["bytes"] and sizes["short"]["peak_bytes"] < 100 * MIB
    assert {phase["name"] for phase in found["phases"]} == {*phases, "other"}


def test_the_tally_of_openmc_is_written(tmp_path):
    application, command = prepared("OpenMC tally", tmp_path)
    application.run([MEMPLACE, "profile", "-o", "profile", "--access", "--", *command], tmp_path)
    tally = main_site("openmc::Tally::init_results", report())
    assert tally["writes"] > 0 and not tally["read_only"]
