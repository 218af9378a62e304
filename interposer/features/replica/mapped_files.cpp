#include "interposer/features/replica/mapped_files.h"

#include <new>

#include "interposer/arena/lanes.h"

namespace memplace::replica {
namespace {

using Lease = os::WatchedFile::Lease;
using State = MappedFile::State;

/// Returns why the file cannot be copied, or null.
const char* open(MappedFile& file) {
    file.leased = os::WatchedFile(file.path.c_str());
    file.mapped = os::WatchedFile(file.path.c_str());
    for (const os::WatchedFile* opened : {&file.leased, &file.mapped}) {
        if (!os::version_of(opened->number()).is_same_file(file.version)) return "it cannot be opened by that name";
    }
    const Lease lease = file.leased.take_lease();
    if (lease == Lease::kHasWriter) return "it is open for writing";
    if (lease == Lease::kNotOffered && file.leased.may_be_written())
        return "a write to it would go unnoticed on its file system; `chmod a-w` rules that out";
    file.state = lease == Lease::kTaken ? State::kLeased : State::kUnwritable;
    return os::version_of(file.leased.number()) == file.version ? nullptr : "it has changed since it was mapped";
}

void close(MappedFile& file) {
    file.leased = {};
    file.mapped = {};
}

}  // namespace

bool MappedFile::may_be_copied() {
    if (state == State::kUnopened) why_refused = open(*this);
    if (why_refused != nullptr) state = State::kRefused;
    return state != State::kRefused;
}

Address MappedFile::map_spare(Range pages) const {
    // In the order of the file, so that the kernel joins them.
    const Bytes offset = pages.begin - origin;
    return mapped.map(spare_origin + offset, pages.size(), offset, is_private).begin;
}

MappedFile* MappedFiles::enter(std::string_view path, int descriptor, Address origin, bool is_private,
                               std::size_t rule) {
    for (std::size_t count = 1; count <= files_.size(); ++count) {
        MappedFile& file = files_[count - 1];
        if (State free = State::kFree; !file.state.compare_exchange_strong(free, State::kBeingEntered)) continue;
        file.users = 1;
        file.path = Text<1024>() << path;
        file.version = os::version_of(descriptor);
        file.origin = origin;
        file.is_private = is_private;
        file.rule = rule;
        if (file.spare_origin == 0) file.spare_origin = arena::claim_lane(file.version.size).begin;
        file.why_refused = nullptr;
        new (&file.leased) os::WatchedFile;
        new (&file.mapped) os::WatchedFile;
        file.state = State::kUnopened;
        for (std::size_t end = end_; end < count && !end_.compare_exchange_weak(end, count);) {
        }
        return &file;
    }
    return nullptr;
}

void MappedFiles::tend(Callback<const MappedFile&, const char*> on_refusal) {
    for (MappedFile& file : known()) {
        const State state = file.state;
        if (state == State::kFree || state == State::kBeingEntered) continue;
        if (file.users == 0) {
            close(file);
            file.state = State::kFree;
            continue;
        }
        if (state == State::kLeased && !file.leased.has_lease()) file.why_refused = "it has been opened for writing";
        if (state == State::kUnwritable && os::version_of(file.leased.number()) != file.version)
            file.why_refused = "it has changed";
        if (file.why_refused == nullptr) continue;
        file.state = State::kRefused;
        on_refusal(file, std::exchange(file.why_refused, nullptr));
        close(file);
    }
}

void MappedFiles::after_fork_in_child() {
    for (MappedFile& file : known()) {
        if (file.state == State::kFree) continue;
        file.state = State::kRefused;
        file.why_refused = nullptr;
        new (&file.leased) os::WatchedFile;
        new (&file.mapped) os::WatchedFile;
    }
}

}  // namespace memplace::replica
