#include "interposer/features/replica/mapped_files.h"

#include <new>

#include "interposer/arena/lanes.h"
#include "interposer/os/clock.h"
#include "interposer/os/process.h"
#include "interposer/support/helper_threads.h"

namespace memplace::replica {
namespace {

using Lease = os::WatchedFile::Lease;

/// Returns why the file cannot be copied, or null.
const char* open_and_lease(MappedFile& file) {
    file.leased = os::WatchedFile(file.path.c_str());
    file.mapped = os::WatchedFile(file.path.c_str());
    for (const os::WatchedFile* opened : {&file.leased, &file.mapped}) {
        if (!os::version_of(opened->number()).is_same_file(file.version)) return "it cannot be opened by that name";
    }
    const Lease lease = file.leased.take_lease();
    if (lease == Lease::kHasWriter) return "it is open for writing";
    if (lease == Lease::kNotOffered && file.leased.may_be_written())
        return "a write to it would go unnoticed on its file system; `chmod a-w` rules that out";
    file.state = lease == Lease::kTaken ? MappedFile::State::kLeased : MappedFile::State::kUnwritable;
    return os::version_of(file.leased.number()) == file.version ? nullptr : "it has changed since it was mapped";
}

void close_both(MappedFile& file) {
    file.leased = {};
    file.mapped = {};
}

}  // namespace

bool MappedFile::may_be_copied() {
    if (state == MappedFile::State::kUnopened) why_refused = open_and_lease(*this);
    if (why_refused != nullptr) state = MappedFile::State::kRefused;
    return state != MappedFile::State::kRefused;
}

Address MappedFile::map_spare(Range pages) const {
    // In the order of the file, so that the kernel joins them.
    const Bytes offset = pages.begin - origin;
    return mapped.map(spare_addresses.begin + offset, pages.size(), offset, is_private).begin;
}

MappedFile* MappedFiles::enter(std::string_view path, int descriptor, Address origin, bool is_private,
                               std::size_t rule) {
    for (std::size_t count = 1; count <= files_.size(); ++count) {
        MappedFile& file = files_[count - 1];
        if (MappedFile::State free = MappedFile::State::kFree;
            !file.state.compare_exchange_strong(free, MappedFile::State::kBeingEntered))
            continue;
        file.users = 1;
        file.path = Text<1024>() << path;
        file.version = os::version_of(descriptor);
        file.origin = origin;
        file.is_private = is_private;
        file.rule = rule;
        if (file.spare_addresses.size() < file.version.size)
            file.spare_addresses = arena::claim_lane(file.version.size);
        file.why_refused = nullptr;
        new (&file.leased) os::WatchedFile;
        new (&file.mapped) os::WatchedFile;
        file.state = MappedFile::State::kUnopened;
        for (std::size_t end = end_; end < count && !end_.compare_exchange_weak(end, count);) {
        }
        return &file;
    }
    return nullptr;
}

void MappedFiles::tend(Callback<const MappedFile&, const char*> on_refusal) {
    for (MappedFile& file : known()) {
        const MappedFile::State state = file.state;
        if (state == MappedFile::State::kFree || state == MappedFile::State::kBeingEntered) continue;
        if (file.users == 0) {
            close_both(file);
            file.state = MappedFile::State::kFree;
            continue;
        }
        if (state == MappedFile::State::kLeased && !file.leased.has_lease())
            file.why_refused = "it has been opened for writing";
        if (state == MappedFile::State::kUnwritable && os::version_of(file.leased.number()) != file.version)
            file.why_refused = "it has changed";
        if (file.why_refused == nullptr) continue;
        file.state = MappedFile::State::kRefused;
        on_refusal(file, std::exchange(file.why_refused, nullptr));
        close_both(file);
    }
}

void MappedFiles::after_fork_in_child() {
    for (MappedFile& file : known()) {
        if (file.state == MappedFile::State::kFree) continue;
        file.state = MappedFile::State::kRefused;
        file.why_refused = nullptr;
        new (&file.leased) os::WatchedFile;
        new (&file.mapped) os::WatchedFile;
    }
}

void await_broken_leases() {
    // By then the kernel takes a lease away, though it lists it until a writer comes again.
    constexpr Nanoseconds kLongestBreak = 45 * kSecond;
    const auto is_any_ours = [] {
        bool is_ours = false;
        os::for_each_breaking_lease([&](pid_t holder) {
            os::for_each_thread(holder, [&](pid_t thread) { is_ours |= helper_threads::is_one(holder, thread); });
        });
        return is_ours;
    };
    for (const Nanoseconds start = os::now(); is_any_ours() && os::now() - start <= kLongestBreak;)
        os::sleep(10 * kMillisecond);
}

}  // namespace memplace::replica
