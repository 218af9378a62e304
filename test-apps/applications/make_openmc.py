"""An OpenMC lattice of 17 x 17 pins on a made-up 70-group library, with one large mesh tally.

Run in the output directory: python make_openmc.py
"""

import numpy as np
import openmc

GROUPS, PINS, PITCH = 70, 17, 1.26
rng = np.random.default_rng(1)
groups = openmc.mgxs.EnergyGroups(np.logspace(-5, 7.3, GROUPS + 1))
library = openmc.MGXSLibrary(groups)
materials = openmc.Materials()


def material(name: str, fuel: bool) -> openmc.Material:
    """Adds a material that scatters evenly into the next eight groups."""
    data = openmc.XSdata(name, groups)
    data.order = 0
    total = rng.uniform(0.4, 0.8, GROUPS)
    absorption = total * (0.12 if fuel else 0.01)
    scatter = np.zeros((GROUPS, GROUPS, 1))
    for group in range(GROUPS):
        end = min(GROUPS, group + 8)
        scatter[group, group:end, 0] = (total[group] - absorption[group]) / (end - group)
    data.set_total(total)
    data.set_absorption(absorption)
    data.set_scatter_matrix(scatter)
    if fuel:
        chi = np.zeros(GROUPS)
        chi[:5] = 0.2
        data.set_fission(0.5 * absorption)
        data.set_nu_fission(1.25 * absorption)
        data.set_chi(chi)
    library.add_xsdata(data)

    made = openmc.Material(name=name)
    made.set_density("macro", 1.0)
    made.add_macroscopic(name)
    materials.append(made)
    return made


water = material("water", fuel=False)
pins = []
for index in range(PINS):
    wall = openmc.ZCylinder(r=0.45)
    inside = openmc.Cell(fill=material(f"fuel{index}", fuel=True), region=-wall)
    pins.append(openmc.Universe(cells=[inside, openmc.Cell(fill=water, region=+wall)]))
library.export_to_hdf5("mgxs.h5")
materials.cross_sections = "mgxs.h5"

half = PINS * PITCH / 2
low, high = (-half, -half, -50), (half, half, 50)
lattice = openmc.RectLattice()
lattice.pitch, lattice.lower_left = (PITCH, PITCH), low[:2]
lattice.universes = [[pins[(i + j) % PINS] for i in range(PINS)] for j in range(PINS)]
box = openmc.model.RectangularParallelepiped(-half, half, -half, half, -50, 50, boundary_type="reflective")
model = openmc.Model(openmc.Geometry([openmc.Cell(fill=lattice, region=-box)]), materials)

model.settings.energy_mode = "multi-group"
model.settings.batches, model.settings.inactive, model.settings.particles = 10, 2, 3000
model.settings.source = openmc.IndependentSource(space=openmc.stats.Box(low, high))
model.settings.output = {"tallies": False, "summary": False}
model.settings.statepoint = {"batches": []}
model.settings.sourcepoint = {"write": False}

mesh = openmc.RegularMesh()
mesh.dimension, mesh.lower_left, mesh.upper_right = (68, 68, 100), low, high
tally = openmc.Tally()
tally.filters = [openmc.MeshFilter(mesh), openmc.EnergyFilter(groups.group_edges[::7])]
tally.scores = ["flux", "absorption", "fission"]
model.tallies = openmc.Tallies([tally])
model.export_to_model_xml()
