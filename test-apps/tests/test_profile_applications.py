"""Reports name the objects of real applications as their authors would, and the example policies take those objects.

test_real_applications.py takes the same programs through profile, advise and run.
"""

import pytest

from benchmarks.applications import APPLICATIONS
from harness.commands import placed, profiled
from harness.paths import ROOT
from harness.policies import read_rules
from support.reports import advise, report, sites_of

MIB = 1 << 20

# For each main object: its function in a report, its lifetime, its rule in the example, and the least MiB allocated.
OBJECTS = {
    "WarpX": [
        ("WarpX::AllocLevelMFs", "long", "fields", 90),
        ("PhysicalParticleContainer::AddPlasma", "long", "particles", 60),
        ("WarpX::ApplyFilterMF", "short", "temporaries", 170),
    ],
    "OpenMC tally": [("openmc::Tally::init_results", "long", "tallies", 300)],
    "OpenMC tables": [("openmc::Nuclide::create_derived", "long", "cross sections", 110)],
    "LAMMPS": [
        ("LAMMPS_NS::AtomVec::grow", "long", "atoms", 30),
        ("LAMMPS_NS::NPairHalfBinAtomonlyNewton::build", "long", "neighbour lists", 35),
    ],
}


@pytest.mark.parametrize("name", OBJECTS)
def test_names_advice_and_example(name, tmp_path):
    [application] = [application for application in APPLICATIONS if application.name == name]
    program = application.find()
    if program is None:
        pytest.skip(f"needs {application.program}: {application.source}")
    command = application.prepare(program, tmp_path)
    example = ROOT / "docs" / "examples" / f"{name.split()[0].lower()}.toml"

    _, expected = application.run(profiled(command, "profile"), tmp_path)
    _, result = application.run(placed(command, example, summary="summary.json", strict=True), tmp_path)
    assert result == expected

    found, advised = report(), str([rule.get("function") for rule in advise("--each-object")])
    taken = {rule["name"]: rule["bytes"] for rule in read_rules("summary.json")}
    assert not found["warnings"]
    for function, lifetime, rule, least in OBJECTS[name]:
        assert sum(site["bytes"] for site in sites_of(function, found) if site["lifetime"] == lifetime) > least * MIB
        assert function in advised
        assert taken[rule] > least * MIB
