// One process's profile, as it is being written. Any thread may call it.
#pragma once

#include <optional>

#include "interposer/os/lock.h"
#include "interposer/record/block_table.h"
#include "interposer/record/record_file.h"
#include "interposer/site/site.h"

namespace memplace::record {

class Profile {
public:
    struct Description {
        std::string_view directory;
        std::string_view job;
        std::optional<plan::Rank> rank;
        bool exact;
    };

    /// The texts must outlive it. The file comes with `open` or the first site, so a child that only execs leaves none.
    explicit Profile(const Description& description);

    /// False, after a message, if the file cannot be made.
    bool open();
    bool needs_flushing() const { return is_open_.load() && file_.needs_flushing(); }
    Nanoseconds started() const { return started_; }

    /// Null if the file cannot take it.
    format::SiteRecord* add_site(const site::Site& site);

    /// The caller serialises the calls for one record.
    void count_birth(format::SiteRecord& record, const Block& block);
    void count_death(format::SiteRecord& record, const Block& block, Nanoseconds now);

    /// These take no lock, so they are safe in a signal handler.
    void flush();
    void finish();

private:
    struct NumberedImage {
        const site::Image* image;
        std::uint32_t number;
        NumberedImage* next;
    };

    bool open_locked();
    os::Error create_file();
    std::optional<std::uint32_t> number_of(const site::Image& image);
    void note_time(Nanoseconds now) const;

    Description description_;
    Nanoseconds started_;
    Nanoseconds started_since_1970_;
    os::Mutex mutex_;
    bool has_failed_ = false;
    std::atomic<bool> is_open_{false};
    std::atomic<std::int64_t> live_bytes_{0};
    NumberedImage* images_ = nullptr;
    RecordFile file_;
};

}  // namespace memplace::record
