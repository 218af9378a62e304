#include "interposer/arch/x86_64/steer/loads.h"

#include <algorithm>
#include <utility>

#include "interposer/os/clock.h"
#include "policy/base/hash.h"

namespace memplace::steer {
namespace {

using code::FunctionCopy;
using Wait = os::WritableCode::Wait;

constexpr unsigned kMostProbes = 64;
constexpr Nanoseconds kFirstPause = 20 * kMillisecond;
/// A try costs some tens of microseconds, and the load may well have come to read nothing but copies.
constexpr unsigned kMostDoublings = 6;
/// For an instruction that cannot be steered, whose samples are then only counted.
constexpr Nanoseconds kPauseWhenLeftAlone = kSecond;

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

void Loads::note_unsteered(Address in_original) {
    Load* load = find(in_original, true);
    if (load == nullptr) return;
    load->samples.fetch_add(1);
    if (os::now() >= load->not_before.load()) has_reports_ = true;
}

void Loads::note_fault(Address in_original, bool is_undone) {
    Load* load = find(in_original, false);
    if (load == nullptr) return;
    if (is_undone) ++undone_;
    load->has_faulted = true;
    has_reports_ = true;
}

bool Loads::act_on_reports(Nanoseconds copies_made_at) {
    has_reports_ = false;
    const Nanoseconds now = os::now();
    bool has_news = false;
    for (Load& load : loads_) {
        if (load.code.load() == 0) continue;
        if (load.has_faulted.exchange(false) && load.is_steered) pause(load, now);
        if (load.samples.load() == 0 || now < load.not_before.load()) continue;
        const code::Line* known_line = load.line;
        if (locate(load, load.samples.exchange(0))) {
            has_news |= load.line != known_line || load.steered_at < copies_made_at;
            set_steered(load, true);
            load.steered_at = now;
        } else {
            load.not_before = now + kPauseWhenLeftAlone;
        }
    }
    return has_news;
}

void Loads::pause(Load& load, Nanoseconds now) {
    if (load.function->is_steered(*load.line)) ++undone_;
    set_steered(load, false);
    const bool has_lasted = now - load.steered_at > kFirstPause << kMostDoublings;
    load.strikes = has_lasted ? 0 : std::min(load.strikes + 1, kMostDoublings);
    load.not_before = now + (kFirstPause << load.strikes);
    load.samples = 0;
}

bool Loads::locate(Load& load, std::uint32_t samples) {
    const Address code = load.code.load();
    for (const LeftAlone& known : std::span(left_alone_).first(left_alone_count_)) {
        if (!known.function.contains(code)) continue;
        leave_alone(known.function, known.why, samples);
        return false;
    }
    if (left_alone_count_ == left_alone_.size() && FunctionCopy::of(code) == nullptr) return false;
    const FunctionCopy::Outcome made = FunctionCopy::make(code);
    if (made.copy == nullptr) {
        leave_alone(made.function, made.why_not, samples);
        return false;
    }
    const code::Line* line = made.copy->listing().line_at(code);
    if (line == nullptr || line->kind != code::Line::Kind::kLoad) return false;
    if (load.line != line) set_steered(load, false);  // its library has been loaded anew
    load.function = made.copy;
    load.line = line;
    return true;
}

void Loads::leave_alone(Range function, const char* why, std::uint32_t samples) {
    std::span known = std::span(left_alone_).first(left_alone_count_);
    auto record =
        std::ranges::find_if(known, [&](const LeftAlone& one) { return one.function == function && one.why == why; });
    if (record == known.end()) {
        if (known.size() == left_alone_.size()) return;
        known = std::span(left_alone_).first(++left_alone_count_);
        record = known.end() - 1;
        *record = {function, why, 0};
    }
    record->samples += samples;
    main_reason_ = std::ranges::max(known, {}, &LeftAlone::samples).why;
}

void Loads::set_steered(Load& load, bool steered) {
    if (load.line == nullptr) return;
    const bool is_so = load.function->is_steered(*load.line) == steered;
    if (!is_so && !load.function->set_steered(*load.line, steered, Wait::kYes)) return;
    if (std::exchange(load.is_steered, steered) != steered) steered ? ++steered_ : --steered_;
}

void Loads::unsteer_all() {
    for (Load& load : loads_) set_steered(load, false);
}

Counts Loads::counts() const {
    return {.functions = FunctionCopy::count(),
            .loads = steered_.load(),
            .undone = undone_.load(),
            .functions_left_alone = left_alone_count_.load(),
            .why_left_alone = main_reason_.load()};
}

}  // namespace memplace::steer
