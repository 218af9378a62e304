// Says what became of each rule: in the summary, and in a message where a placement did not happen.
// Any thread may call it. It takes no lock, so it may be called under ours, or from a signal handler that exits.
#pragma once

#include <atomic>

#include "interposer/job/job.h"
#include "interposer/os/aside.h"
#include "interposer/summary/page_counter.h"
#include "interposer/summary/section.h"

namespace memplace::summary {

class Reporter {
public:
    /// Both spans are by reference, and may be filled in later.
    Reporter(const plan::Plan& plan, const job::Job& job, std::span<arena::Arena* const> arenas, Sections sections);

    bool has_summary() const { return !plan_.summary_path.empty(); }
    /// Whether a summary or a verdict will tell what has happened during the run.
    bool keeps_account() const { return has_summary() || plan_.verbose; }

    /// Writes the first summary. False, after a message, if it cannot.
    bool begin();
    void note_match(std::size_t rule) const;
    void note_unplaced(std::size_t rule) const;
    /// Under --strict, it ends the process.
    void note_trouble(std::size_t rule, arena::Trouble trouble, os::Error error) const;

    /// Call it before pages of the rule may be freed.
    void before_release(std::size_t rule) {
        if (counts_pages_ && page_counter_.is_due(rule)) count_before_release();
    }
    /// Brings the summary up to date, from a thread that the program knows nothing of, or from any other.
    void refresh_in_background() { refresh(Occasion::kBackground); }
    void finish();

    void after_fork_in_child(bool has_new_ledger);

private:
    enum class Occasion : std::uint8_t { kRelease, kBackground, kExit };

    /// What this process has added to a rule's `bound` and `local` in the ledger.
    struct Locality {
        Bytes bound = 0;
        Bytes local = 0;
    };

    bool refresh(Occasion occasion);
    void count_before_release();
    void count_pages();
    void note_locality(std::size_t rule, const BytesByNode& resident);
    void save(bool at_exit);
    void report_overflows() const;
    void report_on_job() const;
    bool gives_verdict() const;

    const plan::Plan& plan_;
    const job::Job& job_;
    std::span<arena::Arena* const> arenas_;
    Sections sections_;
    bool counts_pages_;
    PageCounter page_counter_;
    std::span<bool> overflowed_;
    std::span<Locality> localities_;
    bool has_news_ = false;
    bool save_has_failed_ = false;
    std::atomic<bool> refreshing_{false};
    std::atomic<Nanoseconds> worth_awaiting_until_{0};  ///< the latest refresh
    std::atomic<bool> finishing_{false};
    os::SpareStack stack_;
};

}  // namespace memplace::summary
