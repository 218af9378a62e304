// Finds out about large blocks what samples are too sparse to show: how much of them is touched, who touched it first,
// and whether their contents keep changing. Any thread may call it. Only `begin` takes a lock, so the rest is safe in a
// signal handler.
//
// The kernel says which pages are resident, and how many faults the calling thread and the whole process have taken. A
// thread that has taken faults looks which blocks have grown since the last look. If nearly all faults were its own, it
// has touched those pages alone. Each new block and each new thread brings a look too, so that what was filled before
// them is never mixed with what is filled afterwards.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include "interposer/features/profile/profile.h"
#include "interposer/support/metadata.h"

namespace memplace::record {

/// What the inspector keeps for one site.
struct SitePages {
    SiteId id{};
    std::uint32_t number = 0;  ///< of its record
    format::PagesRecord* stored = nullptr;
    double allocated = 0;
    double unrepresented = 0;  ///< allocated since the last block that was inspected

    // The rest belongs to the thread that is looking.
    double growth = 0;     ///< in this look
    double contested = 0;  ///< growth while several threads faulted and several sites grew
    unsigned contested_looks = 0;
    SitePages* next_grown = nullptr;
};

/// A block that is being inspected. It stands for `weight` blocks of its size.
struct InspectedBlock {
    enum class State : std::uint8_t { kFree, kTaken, kLive, kDead };
    static constexpr std::size_t kParts = 16;

    /// Whoever has changed it to kTaken may use the other fields.
    std::atomic<State> state;
    Range range;
    SitePages* site;
    double weight;
    Nanoseconds born;
    Nanoseconds inspected;                     ///< last
    double touched_share;                      ///< as entered in the profile
    double seen_share;                         ///< at the last look, by a rougher measure
    std::array<std::uint32_t, kParts> hashes;  ///< 0 for a part that holds only zeroes
    Nanoseconds unconfirmed_rewrite;           ///< it counts only if the block lives on, since a destructor writes too
};

class Inspector {
public:
    explicit Inspector(Profile& profile) : profile_(profile) {}

    /// From now on it also follows first touch and contents, for which it needs `on_tick`. Call it in the main thread.
    void follow_use();

    /// For a block that the profile has just counted, in a site that holds `live_bytes` with it. Null if the block is
    /// not inspected. The caller serialises the calls for one site.
    InspectedBlock* begin(Range block, SitePages& site, double live_bytes);
    /// Before the block is freed.
    static void end(InspectedBlock& block);

    void before_new_thread();
    bool has_threads() const { return threads_.load(std::memory_order_relaxed) > 1; }
    /// Returns whether the thread, as one of several, has been taking page faults.
    bool on_tick(Nanoseconds now);
    /// Inspects the blocks that are due, as far as its share of the time allows.
    void inspect_some(Nanoseconds now);
    void finish();

private:
    static constexpr std::size_t kMostBlocks = 4096;
    static constexpr Bytes kPart = 256;

    InspectedBlock* take_free(std::size_t among);
    static void visit(InspectedBlock& block, const auto& work);
    std::span<InspectedBlock> in_use() { return std::span(blocks_).first(used_.load(std::memory_order_acquire)); }
    void look();
    SitePages* find_growth();
    void compare_contents(InspectedBlock& block);

    Profile& profile_;
    bool follows_use_ = false;
    std::atomic<unsigned> threads_{1};
    std::atomic<std::size_t> used_{0};
    std::span<InspectedBlock> blocks_ = metadata::create_array<InspectedBlock>(kMostBlocks);

    std::atomic<bool> is_looking_{false};  ///< guards the next three
    unsigned groups_given_ = 0;
    std::uint64_t faults_at_last_look_ = 0;
    Nanoseconds time_looking_ = 0;

    std::atomic<bool> is_inspecting_{false};  ///< guards the rest
    Nanoseconds time_inspecting_ = 0;
    Nanoseconds next_round_ = 0;
    std::size_t next_to_inspect_ = 0;
    std::array<char, InspectedBlock::kParts * kPart> contents_;
};

}  // namespace memplace::record
