#include "profiler/report/layout.h"

#include <array>
#include <cstdio>

namespace memplace::report {

std::string fixed(double value, int digits) {
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), "%.*f", digits, value);
    return text.data();
}

std::string percent(double share) {
    return fixed(100 * share, share > 0 && share < 0.0995 ? 1 : 0) + '%';
}

}  // namespace memplace::report
