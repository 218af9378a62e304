#include "test-apps/workloads/xs-lookup/materials.h"

#include "test-apps/workloads/common/random.h"

namespace xs {

std::vector<Material> make_materials(std::size_t nuclides) {
    constexpr std::size_t kMaterials = 12;
    workload::Random random(0, 0);
    std::vector<Material> materials(kMaterials);
    for (std::size_t nuclide = 0; nuclide < nuclides; ++nuclide) {
        materials[0].push_back({nuclide, random.between(0.001, 0.01)});
    }
    for (std::size_t index = 1; index < kMaterials; ++index) {
        materials[index].resize(4 + random.below(20));
        for (Ingredient& ingredient : materials[index])
            ingredient = {random.below(nuclides), random.between(0.01, 0.1)};
    }
    return materials;
}

}  // namespace xs
