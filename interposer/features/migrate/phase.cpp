#include "interposer/features/migrate/phase.h"

#include <algorithm>

namespace memplace::migrate {
namespace {

constexpr Bytes kSameLoop = 256;
constexpr Bytes kLargestLoop = 64 * kKiB;

// Shares of a phase's bytes. With a space of a quarter of the data, chance alone foresees up to 0.45.
constexpr double kUnpredictableBelow = 0.55;
constexpr double kPredictableFrom = 0.7;
constexpr double kPaysFrom = 0.5;

/// Timings are rough. Up to this multiple of the compute time, the moves' own results decide whether they pay.
constexpr double kBenefitOfDoubt = 2;

}  // namespace

void Phase::RecentMean::add(double sample, Bytes size, Bytes space) {
    weight = std::min(weight + size, std::max(2 * space, size));
    value += (sample - value) * static_cast<double>(size) / static_cast<double>(weight);
}

void Phase::begin(std::size_t number, pace::Phase named_phase, Range code) {
    if (named_phase != 0) {
        report_.name << pace::name_of(named_phase);
    } else {
        report_.name << "loop " << number;
    }
    named_phase_ = named_phase;
    report_.choice.helpers = 1;
    code_ = code;
}

bool Phase::adopts(pace::Phase named_phase, Range code) {
    if (named_phase != 0 || named_phase_ != 0) return named_phase == named_phase_;
    if (code.begin > code_.end + kSameLoop || code.end + kSameLoop < code_.begin) return false;
    const Range both{std::min(code.begin, code_.begin), std::max(code.end, code_.end)};
    if (both.size() <= kLargestLoop) code_ = both;
    return true;
}

void Phase::note_use(Bytes size, bool foreseen, bool in_time, const Conditions& conditions) {
    report_.used += size;
    report_.in_time += in_time ? size : Bytes{0};
    foreseen_.add(foreseen ? 1 : 0, size, conditions.space);
    if (is_served()) in_time_.add(in_time ? 1 : 0, size, conditions.space);
    pause_ -= std::min(pause_, size);
    judge(conditions);
}

void Phase::note_pace(Bytes size, Nanoseconds duration, const Conditions& conditions) {
    const double seconds = static_cast<double>(std::max(duration, kMillisecond)) / kSecond;
    intervals_a_second_.add(1 / seconds, size, conditions.space);
}

void Phase::note_bandwidth(double bandwidth) {
    bandwidth_ = (3 * bandwidth_.value_or(bandwidth) + bandwidth) / 4;
}

/// Returns whether it lets the phase migrate.
bool Phase::consult_model(const Conditions& conditions) {
    if (intervals_a_second_.weight < conditions.space / 2 || conditions.model.copy.empty()) {
        report_.choice = {.helpers = std::max(conditions.fixed_helpers, 1U)};
        report_.compute_time = 0;
        return true;
    }
    model::MigrationPhase phase = conditions.model;
    phase.compute_time = 1 / intervals_a_second_.value;
    if (!phase.program_bandwidth) phase.program_bandwidth = bandwidth_;
    report_.choice = model::choose_helpers(phase);
    report_.interval = static_cast<Bytes>(phase.data_in);
    report_.compute_time = phase.compute_time;
    report_.one_helper = phase.copy[0];
    report_.program_bandwidth = phase.program_bandwidth.value_or(0);
    report_.max_threads = phase.max_threads;
    report_.program_threads = phase.program_threads;
    if (conditions.fixed_helpers != 0) {
        report_.choice.helpers = conditions.fixed_helpers;
        return true;
    }
    return report_.choice.helpers > 0 && report_.choice.copy_time <= kBenefitOfDoubt * phase.compute_time;
}

void Phase::judge(const Conditions& conditions) {
    constexpr unsigned kLongestPause = 10;
    report_.foreseen = foreseen_.value;
    const bool is_allowed = consult_model(conditions);
    if (helpers() > most_helpers_) in_time_ = {};  // it was late with fewer
    most_helpers_ = std::max(most_helpers_, helpers());
    const double needed = report_.verdict == Verdict::kUnpredictable ? kPredictableFrom : kUnpredictableBelow;
    if (in_time_.weight >= 2 * conditions.space && in_time_.value < kPaysFrom) {
        pause_ = 4 * conditions.space << std::min(pauses_++, kLongestPause);
    }
    if (foreseen_.weight < conditions.space) {
        report_.verdict = is_allowed ? Verdict::kLearning : Verdict::kRuledOut;
    } else if (!is_allowed) {
        report_.verdict = Verdict::kRuledOut;
    } else if (foreseen_.value < needed) {
        report_.verdict = Verdict::kUnpredictable;
    } else {
        report_.verdict = pause_ > 0 ? Verdict::kNotPaying : Verdict::kMigrating;
    }
    if (!is_served()) in_time_ = {};
}

}  // namespace memplace::migrate
