// One process's profile file, and its counts of the whole heap. Any thread may call it.
#pragma once

#include <sys/types.h>

#include <optional>

#include "interposer/features/profile/record_file.h"
#include "interposer/site/site.h"
#include "interposer/support/lock.h"
#include "profiler/format/trace_records.h"

namespace memplace::record {

/// A record in the file, and its number among those of its kind.
template <typename Record>
struct Stored {
    explicit operator bool() const { return record != nullptr; }
    Record* operator->() const { return record; }

    Record* record = nullptr;
    std::uint32_t number = 0;
};

class Profile {
public:
    struct Description {
        std::string_view directory;
        std::string_view job;
        std::optional<plan::Rank> rank;
        bool exact;
        std::string_view iteration_function;
        Bytes memory_limit;
        Bytes inherited = 0;  ///< in a forked child, its anonymous memory at the fork
    };

    /// The texts must outlive it. The file comes with `open` or the first site, so a child that only execs leaves none.
    explicit Profile(const Description& description);

    /// False, after a message, if the file cannot be made.
    bool open();
    bool is_open() const { return is_open_.load(std::memory_order_acquire); }
    bool needs_flushing() const { return is_open() && file_.needs_flushing(); }
    bool is_of_rank() const { return description_.rank.has_value(); }
    /// Whether the process is a forked child whose parent still lives.
    bool has_parent_of_fork() const;
    /// On the clock of os::now. All other times here count from it.
    Nanoseconds started() const { return started_; }
    Nanoseconds started_since_1970() const { return started_since_1970_; }
    std::string_view directory() const { return description_.directory; }
    /// Only once it is open.
    format::RunRecord& run() const { return *run_; }
    Bytes size() const { return file_.size(); }

    /// Both are empty if the file cannot take it.
    Stored<format::SiteRecord> add_site(const site::Site& site);
    template <typename Record>
    Stored<Record> add(const Record& record) {
        const Lock lock(mutex_);
        return append(record);
    }
    std::uint32_t count_of(format::Kind kind) const {
        return counts_[static_cast<std::size_t>(kind)].load(std::memory_order_relaxed);
    }

    void count_birth(float blocks, std::int64_t bytes, Nanoseconds now);
    void count_death(float blocks, std::int64_t bytes, Nanoseconds now);
    double peak_bytes() const { return std::atomic_ref(file_.header().peak_bytes).load(std::memory_order_relaxed); }
    Bytes live_bytes() const { return static_cast<std::uint64_t>(std::max<std::int64_t>(live_bytes_, 0)); }
    double allocations() const { return static_cast<double>(births_.load(std::memory_order_relaxed)) / kParts; }
    double frees() const { return static_cast<double>(deaths_.load(std::memory_order_relaxed)) / kParts; }
    void note_time(Nanoseconds now) const;

    /// These take no lock, so they are safe in a signal handler.
    void note_unseen_writers(std::uint32_t bits);
    void flush();
    void finish();

private:
    /// Of a block, in which births and deaths are counted.
    static constexpr double kParts = 256;

    struct NumberedImage {
        const site::Image* image;
        std::uint32_t number;
        NumberedImage* next;
    };

    template <typename Record>
    Stored<Record> append(const Record& record) {
        auto* stored = static_cast<Record*>(append_bytes({reinterpret_cast<const char*>(&record), sizeof record}));
        return {stored, stored == nullptr ? 0 : counts_[static_cast<std::size_t>(record.record.kind)]++};
    }
    void* append_bytes(std::string_view record);
    bool open_locked();
    os::Error create_file();
    std::optional<std::uint32_t> number_of(const site::Image& image);
    bool add_python_stack(const site::Site& site);

    Description description_;
    pid_t parent_;
    Nanoseconds started_;
    Nanoseconds started_since_1970_;
    Mutex mutex_;
    bool has_failed_ = false;
    std::atomic<bool> has_failed_to_save_{false};
    std::atomic<bool> is_open_{false};
    std::array<NumberedImage*, 256> images_{};  ///< by a hash of their identity
    format::RunRecord* run_ = nullptr;
    std::array<std::atomic<std::uint32_t>, 16> counts_{};
    RecordFile file_;
    alignas(64) std::atomic<std::int64_t> live_bytes_{0};
    std::atomic<std::uint64_t> births_{0};
    std::atomic<std::uint64_t> deaths_{0};
};

/// Copies as much of `text` as leaves a NUL at the end.
template <std::size_t kSize>
void store(std::array<char, kSize>& field, std::string_view text) {
    std::copy_n(text.begin(), std::min(text.size(), kSize - 1), field.begin());
}

}  // namespace memplace::record
