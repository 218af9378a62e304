// The materials of a reactor core: depleted fuel with every nuclide, and others with a few each.
#pragma once

#include <cstddef>
#include <vector>

namespace xs {

struct Ingredient {
    std::size_t nuclide;
    double density;
};

using Material = std::vector<Ingredient>;

std::vector<Material> make_materials(std::size_t nuclides);

}  // namespace xs
