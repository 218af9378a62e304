#include "interposer/features/profile/object_recorder.h"

#include <algorithm>

#include "interposer/features/profile/watcher.h"
#include "interposer/loader/exports.h"
#include "interposer/os/clock.h"
#include "interposer/os/inspect.h"
#include "interposer/os/page_state.h"
#include "interposer/os/proc.h"
#include "interposer/support/metadata_mappings.h"
#include "policy/match/glob.h"

namespace memplace::record {
namespace {

constinit Range programs_libc;

void note_touched_share(ObjectSite& site, Bytes live_measured, Bytes live_touched) {
    const double share = static_cast<double>(site.touched.load() + live_touched) /
                         static_cast<double>(std::max<Bytes>(site.measured.load() + live_measured, 1));
    const std::atomic_ref stored(site.stored->touched_share);
    if (share > stored.load()) stored.store(share);
}

/// The unwinder has a libc of its own.
bool is_our_code(const os::Mapping& mapping) {
    const std::string_view name = match::base_name(mapping.file);
    if (match::names_module("libc", name) || name.starts_with("libc-2."))
        return !programs_libc.contains(mapping.range.begin);
    return name.starts_with("libmemplace.so") || name.starts_with("libunwind") || name.starts_with("libZy");
}

/// Tells the stacks and glibc's arenas among the process's mappings by their shapes, and our code by its names.
void measure_mappings(const os::PageTable& table, format::ResidentRecord& resident) {
    constexpr Bytes kArena = 64 * kMiB;
    constexpr Bytes kUsualStack = 8 * kMiB;  // the kernel may have merged it with what lies above
    Range guard;
    os::for_each_mapping([&](const os::Mapping& mapping) {
        const Range range = mapping.range;
        const bool follows_guard = guard.end == range.begin && guard.size() <= 64 * kKiB;
        guard = mapping.rights == "---p" && mapping.file.empty() ? range : Range{};
        if (is_our_code(mapping)) {
            const os::Presence presence = table.presence(range);
            resident.own_anonymous += presence.anonymous;
            resident.own_files += presence.of_files;
        }
        if (mapping.rights != "rw-p" || !mapping.file.empty()) return;
        if (object::Index::of_process()->find(object::Level::kPages, range.begin)) return;
        if (mapping.label == "[stack]") {
            resident.stacks += table.presence(range).anonymous;
        } else if (mapping.label == "[heap]" || (range.begin % kArena == 0 && range.size() <= kArena)) {
            resident.malloc_arenas += table.presence(range).anonymous;
        } else if (follows_guard) {
            resident.stacks +=
                table.presence({range.begin, std::min<Address>(range.end, range.begin + kUsualStack)}).anonymous;
        }
    });
}

}  // namespace

ObjectRecorder::ObjectRecorder(Watcher& watcher) : watcher_(watcher) {
    programs_libc = loader::loaded_libc().extent();
    object::listen(*this);
    if (watcher.profile()->is_open()) stored_ = watcher.profile()->add(format::ResidentRecord{}).record;
}

void ObjectRecorder::start_again() {
    stored_ = nullptr;
    is_surveying_ = false;
    faults_seen_ = highest_ = 0;
    time_surveying_ = 0;
}

ObjectSite* ObjectRecorder::site_of(const object::Object& object) const {
    const History* history = object.weight > 0 ? History::of(*object.site) : nullptr;
    if (history == nullptr || watcher_.profile() == nullptr || object.born < watcher_.profile()->started())
        return nullptr;
    return history->site_counts->objects;
}

void ObjectRecorder::on_birth(object::Object& object, const object::Birth& /*birth*/) {
    Profile* profile = watcher_.profile();
    if (profile == nullptr || object.site == nullptr || object.range.size() < kSmallest / 2) return;
    watcher_.watch(object.range.data(), object.range.size(), *object.site, 1, false, object.source);
    auto* history = static_cast<History*>(object.site->history.load());
    if (history == nullptr) return;
    const Lock lock(history->mutex);
    SiteCounts* counts = history->site_counts;
    if (counts == nullptr || &counts->profile() != profile) return;
    if (counts->objects == nullptr) {
        format::SourceRecord record{.site = counts->site_number(), .source = static_cast<std::uint32_t>(object.source)};
        std::string_view name = object.name == nullptr ? "" : object.name;
        if (object.source == plan::Source::kFile)
            name.remove_prefix(name.size() - std::min(name.size(), record.name.size() - 1));
        store(record.name, name);
        const Stored<format::SourceRecord> added = profile->add(record);
        if (added) counts->objects = metadata::create<ObjectSite>(added.record);
    }
    object.born = os::now();
    object.weight = 1;
}

void ObjectRecorder::on_split(object::Object& first, object::Object& second) {
    if (first.weight > 0) watcher_.split(first.range, second.range);
}

void ObjectRecorder::on_end(object::Object& object, object::End end) {
    if (object.weight == 0) return;
    if (ObjectSite* site = end == object::End::kGone ? nullptr : site_of(object)) {
        if (object.range.size() >= kMiB) survey_if_grown();
        // A site that maps and unmaps all the time is judged by ever fewer of its objects.
        if (const std::uint64_t number = site->ends++; number < 32 || number % std::bit_floor(number / 16) == 0) {
            site->touched += os::PageTable().presence(object.range).touched;
            site->measured += object.range.size();
            note_touched_share(*site, 0, 0);
        }
    }
    if (const std::optional<Block> watched = watcher_.detach(object.range.data())) watcher_.count_death(*watched);
}

void ObjectRecorder::measure_objects(const os::PageTable& table, format::ResidentRecord& resident) const {
    ObjectSite* surveyed = nullptr;
    object::Index::of_process()->for_each_beyond_heap([&](const object::Object& object) {
        const os::Presence presence = table.presence(object.range);
        resident.by_source[static_cast<std::size_t>(object.source)] += presence.anonymous + presence.of_files;
        resident.objects_of_files += presence.of_files;
        ObjectSite* site = site_of(object);
        if (site == nullptr) return;
        if (site->live_measured == 0) site->next_surveyed = std::exchange(surveyed, site);
        site->live_measured += object.range.size();
        site->live_touched += presence.touched;
    });
    for (; surveyed != nullptr; surveyed = surveyed->next_surveyed)
        note_touched_share(*surveyed, std::exchange(surveyed->live_measured, 0),
                           std::exchange(surveyed->live_touched, 0));
}

void ObjectRecorder::survey(bool is_highest) {
    const os::PageTable table;
    if (table.error() != 0) return;
    format::ResidentRecord resident;
    measure_objects(table, resident);
    if (!is_highest || stored_ == nullptr) return;
    measure_mappings(table, resident);
    metadata::for_each_mapping([&](Range range) { resident.own_anonymous += table.presence(range).anonymous; });
    resident.own_files += watcher_.profile()->needs_flushing() ? Bytes{0} : watcher_.profile()->size();
    resident.by_source[static_cast<std::size_t>(plan::Source::kHeap)] = watcher_.profile()->live_bytes();
    os::for_each_status([&](std::string_view key, std::uint64_t kib) {
        if (key == "RssAnon:") resident.anonymous = kib * kKiB;
        if (key == "RssFile:") resident.of_files = kib * kKiB;
        if (key == "RssShmem:") resident.in_shared_memory = kib * kKiB;
    });
    *stored_ = resident;
}

void ObjectRecorder::survey_if_grown() {
    const TryLock lock(is_surveying_);
    const Profile* profile = watcher_.profile();
    if (!lock || profile == nullptr || !profile->is_open()) return;
    const std::uint64_t faults = os::faults_of_process();
    const Nanoseconds start = os::now();
    if (faults < faults_seen_ + 16 || time_surveying_ > 10 * kMillisecond + (start - profile->started()) / 200) return;
    faults_seen_ = faults;
    const Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (const Bytes resident = os::resident_bytes(); resident > highest_ + highest_ / 32) {
        highest_ = resident;
        stack_.run([&] { survey(true); });
    }
    time_surveying_ += os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
}

void ObjectRecorder::finish() {
    const TryLock lock(is_surveying_);
    if (lock && watcher_.profile()->is_open()) stack_.run([&] { survey(os::resident_bytes() >= highest_); });
}

/// Each part keeps the size of the whole, and its share of the weight, so that their deaths add up to one.
void Watcher::split(Range first, Range second) {
    std::optional<Block> whole = blocks_.take(first.begin);
    if (!whole) return;
    if (whole->inspected != nullptr && is_recorded(*whole)) Inspector::end(*std::exchange(whole->inspected, nullptr));
    const double weight_of_byte = double{whole->weight} / static_cast<double>(first.size() + second.size());
    for (const Range part : {second, first}) {
        Block block = *whole;
        block.address = part.begin;
        block.weight = static_cast<float>(weight_of_byte * static_cast<double>(part.size()));
        if (part == second && block.object != nullptr)
            block.object = objects_ == nullptr ? nullptr : objects_->split(*whole->object, part.begin);
        if (is_recorded(block) && part.size() >= whole->size / 2) {
            const Lock lock(block.history->mutex);
            SiteCounts& counts = *block.history->site_counts;
            block.inspected = inspector_->begin(part, counts.pages(), counts.live_bytes());
        }
        blocks_.insert(block);
    }
}

}  // namespace memplace::record
