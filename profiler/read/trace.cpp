#include "profiler/read/trace.h"

#include "profiler/read/fields.h"

namespace memplace::read {
namespace {

constexpr const char* kTooShort = "a record is too short";
constexpr const char* kUnknownRecord = "a record names one that is missing";

void require_times(std::initializer_list<Nanoseconds> times) {
    constexpr Nanoseconds kLongestRun = Nanoseconds{1} << 55;  // a year
    require(std::max(times) < kLongestRun, "a time is out of range");
}

format::AccessRecord access_record_in(std::string_view bytes) {
    auto record = take_grown<format::AccessRecord>(bytes, kTooShort);
    require_amounts({record.reads, record.writes, record.fill_writes, record.located, record.remote, record.revisits,
                     record.revisits_by_others, record.strides, record.far_strides, record.falsely_shared,
                     record.traffic, record.lines, record.cached_lines, record.unsteerable_reads});
    for (const auto& revisits : record.revisits_by_size) require_amounts(revisits);
    require_amounts(record.in_own_slice);
    require_amounts(record.stalls);
    require_amounts(record.stalls_in_time.amounts);
    require_times({record.last_read, record.last_write});
    require(record.stalls_in_time.doublings < 32, "a time is out of range");
    if (bytes.size() == format::AccessRecord::kFirstSize) {  // it knows one size of part, and every access counts alike
        record.revisits_by_size[0] = record.revisits_by_size[1] = {record.revisits, record.revisits_by_others};
        record.stalls = {record.reads + record.writes, 0, 0, record.writes};
    }
    return record;
}

}  // namespace

void Trace::add(format::Kind kind, std::string_view record, std::size_t sites) {
    switch (kind) {
        case format::Kind::kRun:
            run = take_grown<format::RunRecord>(record, kTooShort);
            run.iteration_function.back() = '\0';
            require_amounts({run.access_samples});
            break;
        case format::Kind::kSeries: {
            const auto& added = series.emplace_back(take<format::SeriesRecord>(record, kTooShort));
            require(added.site < sites && added.bin < format::kSizeBins, kUnknownRecord);
            require_amounts({added.allocations, added.bytes, added.bytes_within_iteration});
            require_times({added.time_after[0], added.time_after[1]});
            break;
        }
        case format::Kind::kLifetimes: {
            const auto& added = lifetimes.emplace_back(take<format::LifetimesRecord>(record, kTooShort));
            require(added.series < series.size() && added.first_bin < format::kLifeBins, kUnknownRecord);
            for (const double bytes : added.bytes) require_amounts({bytes});
            break;
        }
        case format::Kind::kActivity: {
            auto& added = activity.emplace_back(take<format::ActivityRecord>(record, kTooShort));
            require(added.series < series.size(), kUnknownRecord);
            require_amounts({added.allocations, added.peak_bytes, added.allocations_before, added.frees_before});
            require_times({added.begin, added.last_birth});
            added.live_bytes = static_cast<float>(level(added.live_bytes));
            break;
        }
        case format::Kind::kAtPeak: {
            auto& added = at_peak.emplace_back(take<format::AtPeakRecord>(record, kTooShort));
            require(added.site < sites, kUnknownRecord);
            added.live_bytes = level(added.live_bytes);
            break;
        }
        case format::Kind::kIteration: {
            const auto added = take<format::IterationRecord>(record, kTooShort);
            require(iterations.empty() ||
                        (added.number > iterations.back().number && added.begin >= iterations.back().begin),
                    "its iterations are out of order");
            require_amounts({added.allocations_before, added.frees_before});
            require_times({added.begin, added.number});
            iterations.push_back(added);
            break;
        }
        case format::Kind::kPhase: {
            auto& added = phases.emplace_back(take<format::PhaseRecord>(record, kTooShort));
            added.name.back() = '\0';
            require_times({added.time, added.time_in_iterations});
            break;
        }
        case format::Kind::kAccess: {
            const format::AccessRecord added = access_record_in(record);
            if (added.stage != format::kNone) accesses.push_back(added);  // its site may come later
            break;
        }
        case format::Kind::kPages: {
            const auto& added = pages.emplace_back(take<format::PagesRecord>(record, kTooShort));
            require(added.site < sites, kUnknownRecord);
            require_amounts({added.bytes, added.touched_bytes, added.touched_together});
            require_amounts(added.touched_alone);
            require_times({added.last_rewrite, added.longest_pause});
            break;
        }
        default:
            break;
    }
}

}  // namespace memplace::read
