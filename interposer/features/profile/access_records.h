// A profile's access records, by site and stage. A signal handler cannot make the file grow, so blank ones are added
// ahead of need.
#pragma once

#include "interposer/features/profile/profile.h"
#include "interposer/support/metadata.h"

namespace memplace::sample {

class AccessRecords {
public:
    explicit AccessRecords(record::Profile& profile) : profile_(profile) {}

    /// Any thread may call it, with no lock held, outside a signal handler.
    void stock_up();

    /// With too few blanks left, stages are not told apart. Null with none. The caller serialises the calls.
    format::AccessRecord* of(std::uint32_t site, format::Stage stage);

private:
    static constexpr std::uint32_t kMostRecords = 16'384;
    static constexpr std::uint32_t kBlanks = 512;
    static constexpr unsigned kSlotBits = 15;

    record::Profile& profile_;
    std::atomic<bool> is_stocking_{false};
    std::atomic<std::uint32_t> added_{0};
    std::atomic<std::uint32_t> used_{0};
    std::array<format::AccessRecord*, kMostRecords> in_order_;
    std::array<format::AccessRecord*, 1U << kSlotBits> slots_;
};

}  // namespace memplace::sample
