// Who holds what: which ranks are servers, and which bins each has. Pure arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace memplace::tally {

// Consecutive bins that one holder has side by side.
struct Piece {
    int holder;
    std::int64_t bin;   // the first one's number in the tally
    std::int64_t slot;  // and its index in the holder's store
    std::int64_t count;
};

// Deals bins to holders in stripes, so that a busy region of a mesh loads all of them, not one.
class Partition {
public:
    // Long enough for efficient file writes, and for few events to straddle two stripes.
    static constexpr std::int64_t kLongestStripe = 1 << 16;

    Partition(std::int64_t bins, int holders);

    std::int64_t bins_of(int holder) const;
    std::vector<Piece> pieces_of(int holder) const;

    // The piece that starts at `bin`: `count` bins, or fewer if its stripe ends first.
    Piece piece_at(std::int64_t bin, std::int64_t count) const {
        const std::int64_t stripe = bin / stripe_;
        const std::int64_t offset = bin % stripe_;
        return {static_cast<int>(stripe % holders_), bin, stripe / holders_ * stripe_ + offset,
                std::min(count, stripe_ - offset)};
    }

private:
    std::int64_t bins_;
    int holders_;
    std::int64_t stripe_;
};

// Spreads the servers evenly over the hosts, however ranks were dealt to those. A host goes by its lowest rank.
// Returns the servers' ranks, among which 0 never is.
std::vector<int> choose_servers(const std::vector<int>& host_of_rank, int servers);

}  // namespace memplace::tally
