// How fast data passes between two tiers of memory, in bytes a second. Plain data: safe anywhere.
#pragma once

namespace memplace {

struct CopyBandwidth {
    double in = 0;   ///< from the slow tier to the fast one
    double out = 0;  ///< and back

    bool operator==(const CopyBandwidth&) const = default;
};

}  // namespace memplace
