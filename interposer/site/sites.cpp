#include "interposer/site/sites.h"

#include <algorithm>
#include <functional>

#include "interposer/os/message.h"
#include "interposer/site/python/frame_walker.h"
#include "interposer/support/metadata.h"
#include "policy/base/hash.h"

namespace memplace::site {
namespace {

/// Recursion can make millions of stacks. Each time that this many more sites exist, new ones keep half as many frames.
constexpr std::size_t kSitesPerDepth = 50'000;
/// Most stacks are those of smaller blocks than this, as in a compiler. From half of the first limit on, a profile
/// keeps a quarter of their frames, which saves the rest of the sites for the blocks that are worth a rule.
constexpr Bytes kSmallBlockSize = 32 * kKiB;

/// Up to the first frame in libc or an OpenMP runtime that has called the program's code. Where Python called
/// libc, as for dlopen, that has started no thread.
std::uint32_t identity_depth_of(const Stack& stack, bool is_under_python = false) {
    const auto in_runtime = [&](const Frame* frame) {
        const Image& image = frame->module.image;
        return image.is_thread_runtime() && (!is_under_python || match::is_openmp_runtime(image.path()));
    };
    const std::span frames = stack.view();
    const auto program = std::ranges::find_if_not(frames, in_runtime);
    return static_cast<std::uint32_t>(std::find_if(program, frames.end(), in_runtime) - frames.begin());
}

SiteId id_of(const Site& site) {
    Hash hash;
    for (const Frame* frame : site.stack.view().first(site.identity_depth))
        hash.add(frame->module.image.identity()).add(frame->offset());
    if (site.identity_depth == site.stack.depth) {
        for (const python::Line* line : site.python) hash.add(line->identity);
    }
    return SiteId{hash.value()};
}

/// The Python frames stand for the interpreter's own, and for all that called it.
void leave_out_interpreter(Stack& stack) {
    const auto evaluates = [](const Frame* frame) { return python::interpreter.evaluates(frame->code); };
    const auto is_its_own = [](const Frame* frame) { return python::interpreter.owns(frame->code); };
    const Frame** first = stack.frames.data();
    const Frame** end = std::remove_if(first, std::find_if(first, first + stack.depth, evaluates), is_its_own);
    stack.depth = static_cast<std::uint32_t>(end - first);
}

/// Returns whether any frame has keys.
bool join_keys(const Stack& stack, std::span<KeyWord> joined) {
    // Else libc, which starts every thread, would be a module of every shallow site.
    constexpr KeyWord kAllButModules = ~(0x0101010101010101 * KeyWord{match::kModuleKey});
    std::uint32_t identity_depth = 0;
    for (std::uint32_t i = 0; i < stack.depth; ++i) {
        const KeyWord* keys = stack.frames[i]->keys;
        if (keys == nullptr) continue;
        if (identity_depth == 0) identity_depth = identity_depth_of(stack);
        for (KeyWord& word : joined) word |= *keys++ & (i < identity_depth ? ~KeyWord{0} : kAllButModules);
    }
    return identity_depth != 0;
}

/// Up to the outermost frame that has keys.
std::uint32_t keyed_depth_of(const Stack& stack) {
    std::uint32_t depth = stack.depth;
    while (depth > 0 && stack.frames[depth - 1]->keys == nullptr) --depth;
    return depth;
}

/// Whether, at a site that both select, the first rule leaves nothing to the second.
bool hides(const plan::Rule& first, const plan::Rule& second) {
    return first.takes(second.min_size) && first.takes(second.max_size) && first.sources.covers(second.sources) &&
           first.variables.empty() && first.mapped_files.empty() && !first.skips_system_blocks;
}

}  // namespace

/// All that tells a site from the others.
struct Sites::Candidate {
    explicit Candidate(const plan::Plan& plan) : keys(room.data(), key_words(plan.rules.size())) {
        std::ranges::fill(keys, 0);
    }
    Candidate(const Candidate&) = delete;

    void shorten(std::size_t depth) {
        stack.depth = std::min(stack.depth, static_cast<std::uint32_t>(depth));
        python.shorten(static_cast<std::uint32_t>(depth));
    }

    Stack stack;
    python::Stack python;
    std::array<KeyWord, key_words(plan::kMaxRules)> room;
    std::span<KeyWord> keys;
};

Sites::Sites(const plan::Plan& plan, plan::Rank rank, bool tell_apart, Range own_code)
    : plan_(plan), rank_(rank), tell_apart_(tell_apart), own_code_(own_code), frames_(plan) {
    for (const plan::Rule& rule : plan.rules) {
        if (!match::holds_rank(rule.ranks, rank) || !rule.needs_site()) continue;
        are_needed_ = true;
        if (rule.takes_heap()) smallest_by_site_ = std::min(smallest_by_site_, rule.min_size);
        tell_apart_ |= !rule.sites.empty() || rule.lifetime != plan::Lifetime::kAny || rule.placement.decides;
        has_keys_ |= !rule.functions.empty() || !rule.modules.empty() || !rule.files.empty();
        has_native_keys_ |= !rule.functions.empty() || !rule.modules.empty() ||
                            !std::ranges::all_of(rule.files, match::names_python_source, &plan::Text::view);
        wants_python_ |= match::may_select_python(rule);
    }
    wants_python_ |= tell_apart_;
    choose_rules(anonymous_);
    are_needed_ |= tell_apart_;
    if (are_needed_) buckets_ = metadata::create_array<Chain<Site>>(1U << kBucketBits);
}

void Sites::look_for_python(const loader::LoadedObject& object) {
    if (!wants_python_ || buckets_.empty() || !python::interpreter.adopt(object, rank_ == 0)) return;
    if (python_lines_ == nullptr) python_lines_ = metadata::create<python::Lines>(plan_);
    python::interpreter.follow(epoch_, 1U << kPurposeBits);
}

void Sites::after_dlclose() {
    python::interpreter.after_dlclose();
    if (frames_.forget_unloaded()) epoch_.fetch_add(1U << kPurposeBits);
}

const Site& Sites::search(const Caller& caller, Finder& finder, Bytes size) {
    // A rule must find the same sites whatever came before, so only a profile has shorter ones for small blocks.
    const bool may_shorten = size < kSmallBlockSize && smallest_by_site_ == kUnlimited;
    const std::uint64_t version = epoch_.load() | (may_shorten ? std::uint64_t{kSmallBlock} : 0);
    if (python::interpreter.is_running()) return search_with_python(caller, finder, size, version | kBesidePython);
    return native_site(caller, finder, version);
}

const Site& Sites::search_with_python(const Caller& caller, Finder& finder, Bytes size, std::uint64_t version) {
    if (finder.python == nullptr) finder.python = metadata::create_array<python::FrameWalker>(1).data();
    Candidate candidate(plan_);
    const bool is_small = size < kSmallBlockSize;
    if (finder.python != nullptr && python_lines_ != nullptr)
        finder.python->walk(*python_lines_, candidate.python, candidate.keys, is_small && !has_keys_);
    if (candidate.python.depth == 0) return native_site(caller, finder, version);

    // To import a large library takes a hundred thousand stacks. Its small blocks all belong to the line that asked.
    const bool is_import = is_small && candidate.python.import != nullptr;
    if (is_import) candidate.python = {.lines = {candidate.python.import}, .depth = 1};
    const bool needs_native = has_native_keys_ || (tell_apart_ && !is_import);
    const Site& native = needs_native ? native_site(caller, finder, version | kUnderPython) : anonymous_;
    if (!tell_apart_ && std::ranges::all_of(candidate.keys, std::logical_not())) return native;
    if (!is_import) candidate.stack = native.stack;
    for (std::size_t i = 0; native.keys != nullptr && i < candidate.keys.size(); ++i)
        candidate.keys[i] |= native.keys[i];
    return site_of(candidate, (version & kSmallBlock) != 0);
}

/// `version` is the epoch with a purpose.
const Site& Sites::native_site(const Caller& caller, Finder& finder, std::uint64_t version) {
    if (const Site* site = finder.memo.find(caller, version)) return *site;
    Memo::Entry& entry = finder.memo.entry_for(caller);
    entry.code = 0;  // a signal handler that allocates must not find it half written
    std::atomic_signal_fence(std::memory_order_seq_cst);
    entry.stack = caller.stack;
    entry.base = caller.base;
    entry.epoch = version;
    Candidate candidate(plan_);
    const bool repeatable = finder.walker.walk(caller, own_code_, frames_, candidate.stack, entry.trace);
    const bool has_keys = join_keys(candidate.stack, candidate.keys);
    const std::uint32_t keyed_depth = keyed_depth_of(candidate.stack);
    if ((version & kUnderPython) != 0) leave_out_interpreter(candidate.stack);
    const bool matters = (tell_apart_ || has_keys) && !buckets_.empty();
    entry.site = matters ? &site_of(candidate, (version & kSmallBlock) != 0) : &anonymous_;
    if (entry.site->is_settled && keyed_depth > 0) entry.trace.shorten(keyed_depth);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (repeatable) entry.code = caller.code;
    return *entry.site;
}

const Site& Sites::site_of(Candidate& candidate, bool is_small) {
    if (!tell_apart_) candidate.shorten(0);
    if (const Site* site = known(candidate)) return *site;
    const std::size_t count = count_.load(std::memory_order_relaxed);
    if (is_small && count >= kSitesPerDepth / 2) candidate.shorten(kSiteDepth / 4);
    for (std::size_t limit = kSitesPerDepth, depth = kSiteDepth / 2; count >= limit;
         limit += kSitesPerDepth, depth /= 2) {
        candidate.shorten(depth);
        if (const Site* site = known(candidate)) return *site;
        if (depth == 0) break;
    }
    const Site* site = known(candidate);
    return site != nullptr ? *site : add(candidate);
}

Chain<Site>& Sites::bucket_of(const Candidate& candidate) {
    std::uint64_t hash = 0;
    for (const Frame* frame : candidate.stack.view()) hash = hash * 0x61c88647 + address_of(frame);
    for (const python::Line* line : candidate.python.view()) hash = hash * 0x61c88647 + address_of(line);
    for (const KeyWord word : candidate.keys) hash = hash * 0x61c88647 + word;
    return buckets_[Hash().add(hash).value() >> (64 - kBucketBits)];
}

const Site* Sites::known(const Candidate& candidate) {
    for (const Site& site : bucket_of(candidate)) {
        if (std::ranges::equal(site.stack.view(), candidate.stack.view()) &&
            std::ranges::equal(site.python, candidate.python.view()) &&
            std::equal(candidate.keys.begin(), candidate.keys.end(), site.keys))
            return &site;
    }
    return nullptr;
}

const Site& Sites::add(const Candidate& candidate) {
    const Lock lock(adding_);
    if (const Site* site = known(candidate)) return *site;
    Site* site = metadata::create<Site>();
    const std::span<KeyWord> keys = metadata::create_array<KeyWord>(candidate.keys.size());
    const auto lines = metadata::create_array<const python::Line*>(candidate.python.depth);
    if (site == nullptr || keys.size() != candidate.keys.size() || lines.size() != candidate.python.depth)
        return anonymous_;
    std::ranges::copy(candidate.keys, keys.begin());
    std::ranges::copy(candidate.python.view(), lines.begin());
    site->keys = keys.data();
    site->stack = candidate.stack;
    site->python = lines;
    site->identity_depth = identity_depth_of(site->stack, !lines.empty());
    site->id = id_of(*site);
    site->profiled_lifetime = match::profiled_lifetime(plan_, site->id);
    choose_rules(*site);
    bucket_of(candidate).add(*site);
    if (++count_ == kSitesPerDepth && rank_ == 0)
        os::say("there are ", kSitesPerDepth, " sites; new ones are told apart by fewer frames");
    return *site;
}

void Sites::choose_rules(Site& site) const {
    const auto selects = [&](std::size_t index) {
        const plan::Rule& rule = plan_.rules[index];
        return match::holds_rank(rule.ranks, rank_) &&
               match::selects_site(rule, site.keys == nullptr ? 0 : keys_of_rule(site.keys, index), site.id);
    };
    const auto for_each_selecting = [&](const auto& each) {
        for (std::size_t index = 0; index < plan_.rules.size(); ++index) {
            if (plan_.rules[index].takes_heap() && selects(index)) each(static_cast<RuleIndex>(index));
        }
    };
    std::size_t count = 0;
    for_each_selecting([&](RuleIndex) { ++count; });
    const std::span<RuleIndex> rules = metadata::create_array<RuleIndex>(count);
    if (rules.empty()) return;
    auto next = rules.begin();
    for_each_selecting([&](RuleIndex index) {
        *next++ = index;
        site.smallest_taken = std::min(site.smallest_taken, plan_.rules[index].min_size);
    });
    site.rules = rules;
    site.is_settled = !tell_apart_;
    for (std::size_t index = 0; index < plan_.rules.size() && site.is_settled; ++index) {
        const plan::Rule& rule = plan_.rules[index];
        const auto hides_it = [&](RuleIndex other) { return other < index && hides(plan_.rules[other], rule); };
        site.is_settled = selects(index) || std::ranges::any_of(rules, hides_it);
    }
}

}  // namespace memplace::site
