#include "interposer/features/replica/steer/prefetches.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace memplace::steer {
namespace {

/// With this lead either way, probes become rare.
constexpr int kClearLead = 3;
constexpr Nanoseconds kWhileInDoubt = 100 * kMillisecond;
constexpr Nanoseconds kOnceClear = 4 * kSecond;

}  // namespace

Prefetches::Prefetch* Prefetches::find(Address in_original) {
    const std::span all = known();
    const auto found = std::ranges::find(all, in_original, &Prefetch::code);
    return found == all.end() ? nullptr : &*found;
}

void Prefetches::note_probe(Address in_original, Target target) {
    if (Prefetch* prefetch = find(in_original)) prefetch->target = target;
}

void Prefetches::add(Address in_original, Address function) {
    if (find(in_original) != nullptr || count_ == prefetches_.size()) return;
    prefetches_[count_].code = in_original;
    prefetches_[count_].function = function;
    ++count_;
}

Form Prefetches::next_form(Prefetch& prefetch, Nanoseconds now) {
    if (prefetch.form == Form::kRebased) return Form::kRebased;  // its check is right for any address
    if (prefetch.form != Form::kProbed) return now < prefetch.probe_at ? prefetch.form : Form::kProbed;
    const Target target = prefetch.target.exchange(Target::kUnknown);
    if (target == Target::kUnknown) return Form::kProbed;
    prefetch.lead = std::clamp(prefetch.lead + (target == Target::kOtherMemory ? -1 : 1), -kClearLead, kClearLead);
    prefetch.probe_at = now + (std::abs(prefetch.lead) < kClearLead ? kWhileInDoubt : kOnceClear);
    return prefetch.lead <= 0 ? Form::kPlain : target == Target::kCopiedStatic ? Form::kRebased : Form::kDirect;
}

void Prefetches::review(Nanoseconds now, Callback<Address> on_change) {
    for (Prefetch& prefetch : known()) {
        const Form form = next_form(prefetch, now);
        if (std::exchange(prefetch.form, form) != form) on_change(prefetch.function);
    }
}

std::optional<Form> Prefetches::form_of(Address in_original) {
    const Prefetch* prefetch = find(in_original);
    return prefetch == nullptr ? std::nullopt : std::optional(prefetch->form);
}

}  // namespace memplace::steer
