// The figures that a running process publishes for `memplace status`, in its own System V shared memory segment.
// Readers take no lock, so two figures may be from different moments. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "policy/plan/decision_log.h"
#include "policy/plan/tiers.h"

namespace memplace::plan {

/// What one rule holds and has moved, in bytes.
struct Holdings {
    Bytes space = 0;            ///< of DRAM: what it holds, or what is set aside for it
    Bytes spilled = 0;          ///< held beyond its own place
    Bytes in_directory = 0;     ///< held in files
    Bytes moved_out = 0;        ///< so far, to make room for earlier rules
    Bytes moved_in = 0;         ///< so far, as room came free
    Bytes first_iteration = 0;  ///< the most that it had in use then; 0 until that is over
    bool operator==(const Holdings&) const = default;
};

struct StatusRecord {
    /// It changes with the layout, so that another release's status record is not misread.
    static constexpr std::uint64_t kMark = 0x6d656d706c616302;

    struct Rule {
        std::array<char, 96> name;  ///< ends in a NUL, as does `place`
        std::array<char, 16> place;
        Space space;
        bool has_account;
        bool takes_mmap;  ///< so its anonymous memory is not all heap
        Holdings holdings;
        std::atomic<std::uint32_t> address_range_count;  ///< may exceed what fits
        std::array<Range, 64> address_ranges;            ///< the addresses that are the rule's
    };

    static constexpr Bytes size_for(std::size_t rules) {
        return sizeof(StatusRecord) + rules * sizeof(Rule) + sizeof(DecisionLog);
    }
    std::span<Rule> rules() { return {reinterpret_cast<Rule*>(this + 1), rule_count}; }
    std::span<const Rule> rules() const { return {reinterpret_cast<const Rule*>(this + 1), rule_count}; }
    DecisionLog& decisions() { return *reinterpret_cast<DecisionLog*>(rules().data() + rule_count); }
    const DecisionLog& decisions() const { return *reinterpret_cast<const DecisionLog*>(rules().data() + rule_count); }

    std::uint64_t mark;
    std::int64_t pid;
    std::int64_t rank;  ///< -1 if it has none
    std::uint64_t rule_count;
    ByResource<Bytes> shares;  ///< this process's part of the limits
    NodeSet dram_nodes;        ///< empty if the plan needed no machine
    Bytes migration_space;
    std::atomic<Bytes> migration_use;
};

}  // namespace memplace::plan
