// Keeps replication within the mappings that the kernel allows a process. The kernel joins neighbours that are alike,
// so the true number is known only by counting. Between counts, each change is taken at its worst.
#pragma once

#include <atomic>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::replica {

class MappingBudget {
public:
    // These two are for the sealing thread.

    /// Counts anew if much may have changed, and now and then for the program's own mappings.
    void update();
    /// False if the process would then have over two thirds of what it may.
    bool take(std::uint64_t mappings);

    // Any thread may call the others, in a signal handler too.

    /// So many mappings have each had a part replaced. That cannot be refused.
    void note_splits(std::uint64_t count) { spare_ -= static_cast<std::int64_t>(2 * count); }
    /// Whether the process may have over five sixths.
    bool is_overdrawn() const { return spare_ < -most_ / 6; }
    void note_joined() { spare_ = 0; }

private:
    void count();

    std::atomic<std::int64_t> most_{0};
    std::atomic<std::int64_t> spare_{0};
    std::int64_t counted_spare_ = 0;
    Nanoseconds counted_at_ = 0;
    Nanoseconds count_due_ = 0;
};

}  // namespace memplace::replica
