// Keeps the samples that still describe the program, sorted by address. Pure logic; the caller serialises its use.
//
// It forgets a thread's samples once that thread runs in another group. In a program that has threads at work, it
// leaves out those of serial stretches, such as a fill or a checkpoint, which would pull all data to one node. And it
// forgets the oldest third of the time since the program last changed its ways.
#pragma once

#include <span>

#include "interposer/features/follow/sample.h"
#include "interposer/support/metadata.h"

namespace memplace::follow {

class SampleStore {
public:
    static constexpr std::size_t kCapacity = std::size_t{1} << 18;

    bool is_usable() const { return !kept_.empty() && !fresh_.empty() && !group_of_thread_.empty(); }

    /// Sets the sample's `is_serial`, and returns whether it counts. Samples come roughly in the order of their time.
    bool add(Sample& sample, Nanoseconds tick);
    bool is_crowded() const { return fresh_count_ == fresh_.size(); }
    void forget_before(Nanoseconds time) { epoch_ = time; }

    /// Takes the new samples in, and drops the outdated ones. The result lasts until the next call.
    std::span<const Sample> update(Nanoseconds now);

private:
    bool is_parallel(Nanoseconds now) const;

    std::span<Sample> kept_ = metadata::create_array<Sample>(kCapacity);
    std::size_t kept_count_ = 0;
    std::span<Sample> fresh_ = metadata::create_array<Sample>(kCapacity / 8);
    std::size_t fresh_count_ = 0;
    std::span<Group> group_of_thread_ = metadata::create_array<Group>(std::size_t{1} << 16);
    Nanoseconds epoch_ = 0;
    Nanoseconds oldest_ = 0;  ///< nothing earlier is kept

    std::uint16_t last_thread_ = 0;
    Nanoseconds last_time_ = 0;
    Nanoseconds others_time_ = 0;  ///< of the latest sample of any thread but the last
    Nanoseconds parallel_at_ = 0;
};

}  // namespace memplace::follow
