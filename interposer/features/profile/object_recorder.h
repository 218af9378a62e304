// Records static data and mappings in a profile, and finds what the resident memory is made of. Any thread may call it.
#pragma once

#include <atomic>

#include "interposer/object/events.h"
#include "interposer/os/aside.h"
#include "interposer/os/page_state.h"
#include "profiler/format/object_records.h"

namespace memplace::record {

class Profile;
class Watcher;

/// What is kept for one site beyond the heap. Programs map far more than they use, so it measures how much they touch.
struct ObjectSite {
    format::SourceRecord* stored = nullptr;
    std::atomic<std::uint64_t> ends{0};
    std::atomic<Bytes> measured{0};  ///< of the objects that have ended
    std::atomic<Bytes> touched{0};

    // Of the live objects, for the thread that surveys.
    Bytes live_measured = 0;
    Bytes live_touched = 0;
    ObjectSite* next_surveyed = nullptr;
};

class ObjectRecorder final : public object::Listener {
public:
    /// Smaller objects are not worth a site.
    static constexpr Bytes kSmallest = 64 * kKiB;

    /// Only for our start.
    explicit ObjectRecorder(Watcher& watcher);
    /// For a forked child. Its resident memory is not split up, since much of that is its parent's.
    void start_again();

    void on_birth(object::Object& object, const object::Birth& birth) override;
    void on_split(object::Object& first, object::Object& second) override;
    void on_end(object::Object& object, object::End end) override;

    /// Call it now and then, and before much memory is freed. It takes no lock, so it is safe in a signal handler.
    void survey_if_grown();
    /// The same, whatever it costs.
    void finish();

private:
    /// Null unless the object is in this process's profile.
    ObjectSite* site_of(const object::Object& object) const;
    void survey(bool is_highest);
    void measure_objects(const os::PageTable& table, format::ResidentRecord& resident) const;

    Watcher& watcher_;
    format::ResidentRecord* stored_ = nullptr;
    std::atomic<bool> is_surveying_{false};  ///< guards the rest
    std::uint64_t faults_seen_ = 0;
    Bytes highest_ = 0;
    Nanoseconds time_surveying_ = 0;
    os::SpareStack stack_;
};

}  // namespace memplace::record
