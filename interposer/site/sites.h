// Finds the site of a call, and keeps every site that has been seen. Any thread may call it, with its own Finder.
#pragma once

#include <atomic>

#include "interposer/site/walker.h"

namespace memplace::site {

namespace python {
class FrameWalker;
class Lines;
struct Stack;  // NOLINT(bugprone-forward-declaration-namespace): site::Stack is another
}  // namespace python

/// One thread's share. All zeroes is a new one.
struct Finder {
    Walker walker;
    Memo memo;
    python::FrameWalker* python;  ///< null until it is needed
};

class Sites {
public:
    /// If `tell_apart`, each stack is a site of its own even where no rule needs that.
    Sites(const plan::Plan& plan, plan::Rank rank, bool tell_apart, Range own_code);

    /// The site of any stack in which no rule finds what it asks for.
    const Site& anonymous() const { return anonymous_; }
    /// For smaller blocks no rule looks at the site, so the anonymous one will do.
    Bytes smallest_by_site() const { return smallest_by_site_; }
    /// Whether a rule or a profile looks at any site, of a block or of a mapping.
    bool are_needed() const { return are_needed_; }

    /// Null unless the memo has it. It changes nothing, so it may be called from anywhere.
    [[gnu::always_inline]] const Site* recall(const Caller& caller, const Finder& finder) const {
        return finder.memo.find(caller, epoch_.load(std::memory_order_relaxed));
    }

    /// Where a program has very many stacks, those of small blocks are told apart less finely.
    const Site& find(const Caller& caller, Finder& finder, Bytes size = kUnlimited) {
        const Site* site = recall(caller, finder);
        return site != nullptr ? *site : search(caller, finder, size);
    }

    /// Call it for each executable and library, before its code runs.
    void look_for_python(const loader::LoadedObject& object);
    void after_dlclose();

private:
    static constexpr unsigned kBucketBits = 16;

    /// What a walk is for. The memo keeps these apart, and `recall` sees only the walks that have none of them.
    enum Purpose : std::uint64_t {
        kSmallBlock = 1,
        kBesidePython = 2,  ///< an interpreter runs, so the native words alone do not tell the site
        kUnderPython = 4,   ///< and this thread has Python frames
    };
    static constexpr unsigned kPurposeBits = 3;

    struct Candidate;

    const Site& search(const Caller& caller, Finder& finder, Bytes size);
    const Site& search_with_python(const Caller& caller, Finder& finder, Bytes size, std::uint64_t version);
    const Site& native_site(const Caller& caller, Finder& finder, std::uint64_t version);
    const Site& site_of(Candidate& candidate, bool is_small);
    Chain<Site>& bucket_of(const Candidate& candidate);
    const Site* known(const Candidate& candidate);
    const Site& add(const Candidate& candidate);
    void choose_rules(Site& site) const;

    /// Above the bits of a purpose, it counts the events that outdate every memo.
    std::atomic<std::uint64_t> epoch_{1U << kPurposeBits};
    Bytes smallest_by_site_ = kUnlimited;
    const plan::Plan& plan_;
    plan::Rank rank_;
    bool tell_apart_;
    bool are_needed_ = false;
    bool has_keys_ = false;         ///< a rule has `function`, `module` or `file`
    bool has_native_keys_ = false;  ///< and names more than Python files
    bool wants_python_ = false;
    python::Lines* python_lines_ = nullptr;
    Range own_code_;
    Site anonymous_;
    Mutex adding_;
    std::atomic<std::size_t> count_{0};
    std::span<Chain<Site>> buckets_;
    Frames frames_;
};

}  // namespace memplace::site
