// What a process and its descendants have placed, added up in memory that they share. So a script, or a launcher and
// its ranks, give one summary and each warning once. Any thread of any of them may use it; it has no lock.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>

#include "interposer/arena/trouble.h"
#include "interposer/base/text.h"
#include "interposer/job/follow_figures.h"
#include "interposer/job/migration_report.h"
#include "interposer/job/replica_figures.h"
#include "interposer/os/segment.h"
#include "policy/collectives/counts.h"
#include "policy/plan/decision_log.h"
#include "policy/plan/environment.h"
#include "policy/plan/plan.h"

namespace memplace::job {

using BytesByNode = std::array<Bytes, kMaxNodes>;

/// A rule's plan::Holdings, added up over processes.
struct HoldingTotals {
    std::atomic<Bytes> space;
    std::atomic<Bytes> spilled;
    std::atomic<Bytes> in_directory;
    std::atomic<Bytes> moved_out;
    std::atomic<Bytes> moved_in;
    std::atomic<Bytes> first_iteration;
};

struct SpaceTotals {
    std::atomic<Bytes> dram_share;  ///< of one process
    std::atomic<Bytes> migration_space;
    std::atomic<Bytes> migration_use;
};

class Ledger {
public:
    struct Header {
        std::uint64_t plan_origin;
        pid_t owner;                     ///< the process that made it
        std::optional<plan::Rank> rank;  ///< the owner's
        std::atomic<bool> complete;      ///< the owner has ended
        std::uint64_t summary_key;       ///< processes with this expansion of the summary's path write here
        Text<63> job;
        Path summary_path;
        std::atomic<std::uint32_t> processes;  ///< launchers aside
        std::atomic<bool> has_iterated;
        std::atomic<bool> pages_are_sampled;
        std::atomic<std::uint64_t> revision;  ///< counts the changes
        collectives::Counts collective_calls;
        migrate::Report migration;
        SpaceTotals spaces;
        std::atomic<bool> rest_is_refused;
        std::array<std::atomic<Bytes>, kMaxNodes> rest_resident;  ///< what no rule places, under options.rest
    };

    struct Entry {
        std::atomic<bool> matched;
        std::atomic<std::uint64_t> blocks;
        std::atomic<Bytes> bytes;
        std::atomic<std::uint64_t> unplaced_blocks;
        /// The same over all summaries. Only the job's first ledger has these.
        std::atomic<bool> matched_in_job;
        std::atomic<std::uint64_t> blocks_in_job;
        std::atomic<Bytes> bytes_in_job;
        /// 0 if it has not happened; else the error number plus one.
        std::array<std::atomic<int>, static_cast<std::size_t>(arena::Trouble::kCount)> troubles;
        HoldingTotals holdings;
        replica::Figures replicas;
        FollowFigures following;
        std::atomic<bool> count_is_refused;
        std::array<std::atomic<Bytes>, kMaxNodes> resident;
        /// Of the resident bytes, those of processes that keep to one group of CPUs; and of these, those on its nodes.
        std::atomic<Bytes> bound;
        std::atomic<Bytes> local;
    };

    Ledger() = default;
    /// If it is not `inheritable`, only forked children share it.
    static Ledger create(const plan::Plan& plan, bool inheritable);
    /// The one with that id, if it exists and is for the same plan.
    static Ledger attach(const plan::Plan& plan, std::string_view id);

    explicit operator bool() const { return segment_.memory != nullptr; }
    bool operator==(const Ledger& other) const { return segment_.memory == other.segment_.memory; }
    int id() const { return segment_.id; }
    Header& header() const { return *static_cast<Header*>(segment_.memory); }
    /// It lies apart from the header, so that it takes no memory until it is used.
    plan::DecisionLog& decisions() const { return *reinterpret_cast<plan::DecisionLog*>(&header() + 1); }
    Entry& entry(std::size_t rule) const { return reinterpret_cast<Entry*>(&decisions() + 1)[rule]; }

private:
    explicit Ledger(os::Segment segment) : segment_(segment) {}
    static Bytes size_for(const plan::Plan& plan) {
        return sizeof(Header) + sizeof(plan::DecisionLog) + plan.rules.size() * sizeof(Entry);
    }

    os::Segment segment_;
};

}  // namespace memplace::job
