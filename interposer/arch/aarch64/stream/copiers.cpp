#include <array>

#include "interposer/stream/copier.h"

namespace memplace::stream {

std::span<const Copier* const> usable_copiers() {
    static constexpr std::array kCopiers{&kPortableCopier};
    return kCopiers;
}

}  // namespace memplace::stream
