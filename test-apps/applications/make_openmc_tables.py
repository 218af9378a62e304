"""An OpenMC pin cell on made-up continuous-energy nuclides: large read-only tables, read at random.

Run in the output directory: python make_openmc_tables.py [NUCLIDES [GRID_POINTS]]
The cross sections have no physical meaning.
"""

import sys

import numpy as np
import openmc
from openmc import data

NUCLIDES = int(sys.argv[1]) if len(sys.argv) > 1 else 60
GRID_POINTS = int(sys.argv[2]) if len(sys.argv) > 2 else 50_000
SPAN = [1e-5, 2e7]  # eV
ELASTIC, FISSION, CAPTURE = 2, 18, 102
rng = np.random.default_rng(1)
library = data.DataLibrary()


def neutron(count: float, spectrum: data.EnergyDistribution | None) -> data.Product:
    product = data.Product("neutron")
    product.yield_ = data.Polynomial([count])
    isotropic = data.AngleDistribution(SPAN, [openmc.stats.Tabular([-1, 1], [0.5, 0.5]) for _ in SPAN])
    for cosine in isotropic.mu:
        cosine.c = np.array([0.0, 1.0])
    product.distribution = [data.UncorrelatedAngleEnergy(isotropic, spectrum)]
    return product


def nuclide(protons: int, mass: int, barns: dict[int, float]) -> str:
    """Writes one nuclide whose reactions scatter around the given sizes; returns its name."""
    name: str = data.gnds_name(protons, mass)
    table = data.IncidentNeutron(name, protons, mass, 0, float(mass), [294 * data.K_BOLTZMANN])
    grid = np.concatenate([SPAN[:1], np.sort(np.exp(rng.uniform(*np.log(SPAN), GRID_POINTS - 2))), SPAN[1:]])
    table.energy["294K"] = grid
    for number, size in barns.items():
        reaction = table.reactions[number] = data.Reaction(number)
        reaction.xs["294K"] = data.Tabulated1D(grid, size * rng.uniform(0.5, 1.5, GRID_POINTS))
        if number == ELASTIC:
            reaction.products = [neutron(1, None)]
        if number == FISSION:
            reaction.center_of_mass = False
            reaction.products = [neutron(2.5, data.MaxwellEnergy(data.Tabulated1D(SPAN, [1.3e6] * 2), -2e7))]
    table.export_to_hdf5(f"{name}.h5", "w")
    library.register_file(f"{name}.h5")
    return name


fuel, moderator = openmc.Material(), openmc.Material()
fuel.add_nuclide(nuclide(92, 235, {ELASTIC: 10, FISSION: 1, CAPTURE: 0.3}), 1)
for index in range(NUCLIDES - 2):
    protons = 20 + index // 8
    fuel.add_nuclide(nuclide(protons, 2 * protons + index % 8, {ELASTIC: 5, CAPTURE: 1}), 1 / NUCLIDES)
moderator.add_nuclide(nuclide(6, 12, {ELASTIC: 5, CAPTURE: 0.01}), 1)
fuel.set_density("atom/b-cm", 0.05)
moderator.set_density("atom/b-cm", 0.08)
library.export_to_xml("cross_sections.xml")

pin = openmc.ZCylinder(r=0.45)
box = openmc.model.RectangularParallelepiped(-0.63, 0.63, -0.63, 0.63, -50, 50, boundary_type="reflective")
cells = [openmc.Cell(fill=fuel, region=-pin & -box), openmc.Cell(fill=moderator, region=+pin & -box)]
model = openmc.Model(openmc.Geometry(cells), openmc.Materials([fuel, moderator]))
model.materials.cross_sections = "cross_sections.xml"
model.settings.batches, model.settings.inactive, model.settings.particles = 10, 2, 2000
model.settings.output = {"tallies": False, "summary": False}
model.settings.statepoint = {"batches": []}
model.settings.sourcepoint = {"write": False}
model.export_to_model_xml()
