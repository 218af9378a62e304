// What names a program's iterations and phases. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <cstdint>

#include "policy/plan/array.h"

namespace memplace::plan {

struct Pace {
    Text iteration;  ///< a pattern, as in a rule's `function`
    Array<Text> phases;
    std::uint64_t stop_after = 0;  ///< iterations; 0 lets the program run
};

}  // namespace memplace::plan
