#include <array>

#include "interposer/api/stage/copier.h"

namespace memplace::stage {

std::span<const Copier* const> usable_copiers() {
    static constexpr std::array kCopiers{&kPortableCopier};
    return kCopiers;
}

}  // namespace memplace::stage
