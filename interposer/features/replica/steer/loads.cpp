#include "interposer/features/replica/steer/loads.h"

#include <algorithm>
#include <utility>

#include "interposer/loader/objects.h"
#include "interposer/os/clock.h"
#include "policy/base/hash.h"

namespace memplace::steer {
namespace {

constexpr unsigned kMostProbes = 64;
/// Pauses and the times between trials double up to this often.
constexpr unsigned kMostDoublings = 6;
constexpr Nanoseconds kFirstPause = 20 * kMillisecond;
constexpr Nanoseconds kFirstTrial = kSecond;
/// Sealing counts as finished after so long without new copies.
constexpr Nanoseconds kSettling = 200 * kMillisecond;
/// A tight load keeps a check of its own for this long after new copies, in the hope that more will come.
constexpr Nanoseconds kHopeForCopies = 3 * kSecond;
/// A check of its own adds 12 instructions to a load, and one that rebases 20. A short loop that overlaps its reads
/// gets slower by as much as it gets longer.
constexpr std::size_t kFewestAroundCheck = 16;
constexpr std::size_t kFewestAroundRebasing = 32;
/// For an instruction that cannot be steered, whose samples are then only counted.
constexpr Nanoseconds kPauseWhenLeftAlone = kSecond;
/// A load's shares are judged from this many samples on.
constexpr std::uint32_t kEnoughSamples = 64;

}  // namespace

Loads::Load* Loads::find(Address in_original, bool adds) {
    const Address first = slot_of(in_original, kSlotBits);
    for (unsigned probe = 0; probe < kMostProbes; ++probe) {
        Load& load = loads_[(first + probe) % loads_.size()];
        Address held = load.code.load();
        if (held == 0 && (!adds || load.code.compare_exchange_strong(held, in_original))) return adds ? &load : nullptr;
        if (held == in_original) return &load;
    }
    return nullptr;
}

void Loads::note_sample(Address in_original, Sight sight, bool needs_shift) {
    Load* load = find(in_original, sight != Sight::kOtherMemory);
    if (load == nullptr) return;
    ++(sight == Sight::kOtherMemory ? load->elsewhere : load->useful);
    if (sight == Sight::kOtherMemory || sight == Sight::kCopy) return;
    if (sight == Sight::kOriginal) ++load->missed;
    if (needs_shift) load->needs_shift = true;
    load->is_reported = true;
    has_reports_ = true;
}

void Loads::note_fault(const rewriter::Fault& fault, bool is_on_replicated) {
    Load* load = find(fault.in_original, false);
    if (load == nullptr) return;
    if (is_on_replicated) load->has_faulted_on_replicated = true;
    load->fault = fault.kind;
}

Miss Loads::why_missed(Address in_original) {
    const Load* load = find(in_original, false);
    return load == nullptr ? Miss::kNotFound : load->why_missed.load();
}

bool Loads::act_on_reports(Nanoseconds copies_made_at, bool is_copying) {
    const Nanoseconds now = os::now();
    bool has_news = false;
    if (has_reports_.exchange(false))
        loader::while_objects_stay([&] { has_news = examine_reported(now, copies_made_at); });
    for (Load* load = listed_; load != nullptr; load = load->next) {
        if (load->function != nullptr) review(*load, now, is_copying ? now : copies_made_at);
    }
    for (Load* load = listed_; load != nullptr; load = load->next) {
        const Form form = form_for(*load, now, is_copying || now < copies_made_at + kHopeForCopies);
        if (std::exchange(load->given, form) != form && load->function != nullptr) load->function->is_stale = true;
    }
    prefetches_.review(now, [&](Address function) { record_of(function)->is_stale = true; });
    rewrite_stale();
    return has_news;
}

bool Loads::examine_reported(Nanoseconds now, Nanoseconds copies_made_at) {
    bool has_news = false;
    for (Load& load : loads_) {
        if (!load.is_reported.load() || !load.is_reported.exchange(false) || now < load.not_before) continue;
        // One that is steered already may be in a library that has been loaded anew.
        if (!examine(load)) {
            load.why_missed = Miss::kLeftAlone;
            load.not_before = now + kPauseWhenLeftAlone;
            continue;
        }
        has_news |= load.steered_at < copies_made_at;
        load.steered_at = now;
        load.function->is_stale = true;
        if (!std::exchange(load.is_listed, true)) load.next = std::exchange(listed_, &load);
    }
    return has_news;
}

/// Returns whether the load can be steered.
bool Loads::examine(Load& load) {
    const Address code = load.code.load();
    if (load.function != nullptr) std::exchange(load.function, nullptr)->is_stale = true;
    for (const LeftAlone& known : std::span(left_alone_).first(left_alone_count_)) {
        if (!known.function.contains(code)) continue;
        leave_alone(known.function, known.why);
        return false;
    }
    if (left_alone_count_ == left_alone_.size() && !load.is_listed) return false;
    const rewriter::Examined found = rewriter::examine(code, [&](Address alike) {
        if (!is_known(alike)) note_sample(alike, Sight::kAwaitingCopies, load.needs_shift);
    });
    if (found.why_not != nullptr) leave_alone(found.function, found.why_not);
    if (!found.is_load) return false;
    load.is_tight = found.instructions < (load.needs_shift ? kFewestAroundRebasing : kFewestAroundCheck);
    if (load.needs_shift && (found.is_strided || load.is_tight)) {
        leave_alone({}, "it reads static data in a tight loop, where steering would cost more than it gains");
        return false;
    }
    load.is_in_loop = found.is_in_loop;
    load.is_strided = found.is_strided;
    load.needed = load.needs_shift ? Form::kRebased : std::max(load.needed, Form::kDirect);
    load.function = record_of(found.function.begin);
    if (load.function == nullptr) return false;
    const Address function = load.function->entry;
    rewriter::for_each_prefetch(function, [&](Address prefetch) { prefetches_.add(prefetch, function); });
    return true;
}

Loads::Function* Loads::record_of(Address entry) {
    const std::span known = std::span(functions_).first(function_count_);
    if (const auto found = std::ranges::find(known, entry, &Function::entry); found != known.end()) return &*found;
    if (function_count_ == functions_.size()) return nullptr;
    return &(functions_[function_count_++] = {.entry = entry});
}

void Loads::leave_alone(Range function, const char* why) {
    std::span known = std::span(left_alone_).first(left_alone_count_);
    auto record =
        std::ranges::find_if(known, [&](const LeftAlone& one) { return one.function == function && one.why == why; });
    if (record == known.end()) {
        if (known.size() == left_alone_.size()) return;
        known = std::span(left_alone_).first(++left_alone_count_);
        record = known.end() - 1;
        *record = {function, why, 0};
    }
    ++record->samples;
    main_reason_ = std::ranges::max(known, {}, &LeftAlone::samples).why;
}

Form Loads::needed_by(const Load& load) {
    return load.jumps_to_unsealed ? std::max(load.needed, Form::kChecked) : load.needed;
}

void Loads::escalate(Load& load, Nanoseconds now) {
    load.why_missed = load.has_faulted_on_replicated ? Miss::kMeetsUnsealedParts : Miss::kMixedLoad;
    load.missed = 0;
    // A loop's entry cannot tell which parts of a table a lookup will come to.
    const bool is_on_replicated = load.has_faulted_on_replicated.exchange(false);
    if (is_on_replicated) meets_unsealed_parts_ = true;
    if (is_on_replicated && !load.is_strided && load.given < Form::kChecked) {
        load.jumps_to_unsealed = true;
    } else if (load.given == Form::kDirect && load.is_in_loop) {
        load.needed = Form::kCheckedAtLoop;
    } else if (load.given < Form::kChecked && !load.is_strided && !load.is_tight) {
        load.needed = Form::kChecked;
    } else {
        const bool has_lasted = now - load.not_before > kFirstPause << kMostDoublings;
        load.pauses = has_lasted ? 0 : std::min(load.pauses + 1, kMostDoublings);
        load.not_before = now + (kFirstPause << load.pauses);
    }
}

Form Loads::form_for(const Load& load, Nanoseconds now, bool is_sealing) {
    if (load.function == nullptr) return Form::kPlain;
    if (load.function->is_on_trial && load.needed != Form::kRebased) return Form::kDirect;
    // A check of each address pays only if enough of them have copies.
    const bool seldom_gains = load.elsewhere >= kEnoughSamples && load.elsewhere > 3 * load.useful;
    const Form needed = needed_by(load);
    if (load.is_tight && needed == Form::kChecked && !is_sealing) return Form::kPlain;
    return now < load.not_before || (needed >= Form::kChecked && seldom_gains) ? Form::kPlain : needed;
}

void Loads::review(Load& load, Nanoseconds now, Nanoseconds copies_made_at) {
    Function& function = *load.function;
    if (function.is_on_trial) load.jumps_to_unsealed = false;
    // A fault may be late, from a form that the load no longer has.
    using Kind = rewriter::Fault::Kind;
    const Kind fault = load.fault.exchange(Kind::kNotOurs);
    function.is_stale |= fault == Kind::kUncheckedLoad;  // the handler has made it plain
    if (fault == (load.given > Form::kDirect ? Kind::kCheckedLoad : Kind::kUncheckedLoad) &&
        load.given != Form::kPlain) {
        if (load.given == needed_by(load)) escalate(load, now);
        if (std::exchange(function.is_on_trial, false))
            function.failed_trials = std::min(function.failed_trials + 1, kMostDoublings);
        function.checked_since = now;
    } else if (load.given == Form::kCheckedAtLoop && !load.is_strided && !load.is_tight &&
               load.missed >= kEnoughSamples && load.missed > load.useful / 8) {
        escalate(load, now);
    }
    if (load.elsewhere + load.useful > 16 * kEnoughSamples) {
        for (std::atomic<std::uint32_t>* count : {&load.elsewhere, &load.useful, &load.missed}) *count = *count / 2;
    }
    const bool has_new_copies = copies_made_at > function.checked_since;
    const Nanoseconds trial_due = has_new_copies
                                      ? copies_made_at + kSettling
                                      : function.checked_since + kFirstTrial * (1U << function.failed_trials);
    if (function.checked_since == 0 || now < trial_due) return;
    function.is_on_trial = true;
    function.checked_since = 0;
}

void Loads::rewrite_stale() {
    const auto form_of = [&](Address code, Form& form) {
        const Load* load = find(code, false);
        form = load != nullptr ? load->given : prefetches_.form_of(code).value_or(Form::kPlain);
    };
    const std::span functions = std::span(functions_).first(function_count_);
    if (std::ranges::none_of(functions, &Function::is_stale)) return;
    loader::while_objects_stay([&] {
        for (Function& function : functions) {
            if (std::exchange(function.is_stale, false)) rewriter::rewrite(function.entry, form_of);
        }
    });
    std::uint64_t steered = 0;
    for (const Load* load = listed_; load != nullptr; load = load->next) {
        steered += load->given != Form::kPlain ? 1 : 0;
    }
    steered_ = steered;
}

void Loads::unsteer_all() {
    for (Load* load = listed_; load != nullptr; load = load->next) load->given = Form::kPlain;
    prefetches_.clear();
    for (Function& function : std::span(functions_).first(function_count_)) function.is_stale = true;
    rewrite_stale();
}

Counts Loads::counts() const {
    return {.functions = rewriter::copied_functions(),
            .loads = steered_.load(),
            .meets_unsealed_parts = meets_unsealed_parts_.load(),
            .functions_left_alone = left_alone_count_.load(),
            .why_left_alone = main_reason_.load()};
}

}  // namespace memplace::steer
