// An allocation site: the innermost frames of a call to malloc, and the rules that select it.
// Constant once it is made, apart from its atomic members, and never destroyed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "interposer/site/frames.h"
#include "policy/base/site_id.h"

namespace memplace::site {

namespace python {
struct Line;
}

using RuleIndex = std::uint16_t;

struct Stack {
    std::span<const Frame* const> view() const { return {frames.data(), depth}; }

    std::array<const Frame*, kSiteDepth> frames;  ///< the caller of malloc first
    std::uint32_t depth = 0;
};

struct Site {
    /// The heap's rules whose selectors hold, size and lifetime aside, in the policy's order.
    std::span<const RuleIndex> rules;
    /// No rule takes a smaller block from here.
    Bytes smallest_taken = kUnlimited;
    /// Whatever further frames a stack had, each of its blocks and mappings would go to the same rule.
    bool is_settled = false;
    plan::Lifetime profiled_lifetime = plan::Lifetime::kAny;
    mutable std::atomic<void*> history{nullptr};  ///< for the record module
    // For `auto`.
    mutable std::atomic<Bytes> held{0};              ///< in small blocks, by a low estimate
    mutable std::atomic<bool> is_replicated{false};  ///< so its new blocks are too

    SiteId id{};
    std::uint32_t identity_depth = 0;
    Stack stack{};  ///< shorter, or empty, where many stacks share this site
    /// The Python frames that called those of `stack`, the innermost first. The id covers them if it covers all of
    /// that.
    std::span<const python::Line* const> python;
    const KeyWord* keys = nullptr;  ///< what the whole of each such stack satisfies
    Site* next = nullptr;
};

}  // namespace memplace::site
