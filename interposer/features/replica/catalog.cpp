#include "interposer/features/replica/catalog.h"

#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "policy/base/fields.h"

namespace memplace::replica {
namespace {

constexpr const char* kDirectoryName = "memplace-directory-1";
constexpr std::size_t kMostFiles = 4096;
/// For the directory, the names, and what is open for a moment.
constexpr std::size_t kSpareDescriptors = 16;
/// How long a peer's file stays open after the last look, in case more of our data is like it.
constexpr Nanoseconds kInterest = kSecond;

Text<255> name_of(std::string_view kind) {
    return Text<255>() << kCopyFileName << '.' << os::user_id() << '.' << kind << '.';
}

bool is_most_of(const OpenCopy& open_copy, FilePage pages) {
    return pages >= open_copy.present_pages() - open_copy.present_pages() / 16;
}

}  // namespace

os::Error Catalog::open() {
    if (const os::Error error = os::take_own_descriptors()) return error;
    const std::size_t slots = std::min<std::size_t>(os::most_descriptors(), kMostFiles);
    open_copies_ = metadata::create_array<OpenCopy>(slots);  // each is made when `end_` passes it
    listings_ = metadata::create_array<Listing>(kMostFiles);
    if (open_copies_.empty() || listings_.empty()) return ENOMEM;
    directory_ = os::MemoryFile::create(kDirectoryName, 0);
    if (!directory_) return directory_.error();
    // Without a name this process can still use the copies of others.
    name_ = os::Name::take(
        (name_of("directory") << os::process_id() << '.' << os::thread_id() << '.' << directory_.number()).view());
    return 0;
}

std::size_t Catalog::files_in_use() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(open_copies(), [](const OpenCopy& open_copy) { return open_copy.used_pages() > 0; }));
}

bool Catalog::look_around(std::optional<std::uint64_t> place) {
    for (OpenCopy& open_copy : open_copies()) open_copy.most_used_by_peer = 0;
    has_peers_ = false;
    bool has_news = false;
    os::Name::for_each(name_of("directory").view(), [&](std::string_view rest) {
        const auto next_number = [&] { return static_cast<pid_t>(number_in(next_field(rest, '.'))); };
        const os::Holder peer{next_number(), next_number()};
        if (peer.process != os::process_id()) has_news |= read_directory(peer, next_number(), place);
    });
    return has_news;
}

bool Catalog::read_directory(os::Holder peer, long number, std::optional<std::uint64_t> place) {
    const os::MemoryFile directory = os::MemoryFile::open(peer, number, kDirectoryName);
    if (!directory) return false;
    has_peers_ = true;
    const Bytes count = directory.read_at(0, listings_.data(), listings_.size_bytes()) / sizeof(Listing);
    bool has_news = false;
    for (long index = -1; const Listing& listing : listings_.first(count)) {
        ++index;
        if (listing.used_pages == 0) continue;
        const auto known = std::ranges::find(open_copies(), listing.inode, &OpenCopy::inode);
        OpenCopy* open_copy = known == open_copies().end() ? nullptr : &*known;
        if (open_copy == nullptr && listing.place == place) {
            os::MemoryFile file = os::MemoryFile::open(peer, index, kCopyFileName);
            // Copies that may never be of use must leave descriptors for those that are.
            const bool has_room = static_cast<std::size_t>(file.number()) < files_in_use() + open_copies_.size() / 4;
            if (file && has_room && file.inode() == listing.inode) open_copy = add(std::move(file), listing.place);
            has_news |= open_copy != nullptr;
        }
        if (open_copy == nullptr) continue;
        open_copy->most_used_by_peer = std::max(open_copy->most_used_by_peer, listing.used_pages);
        if (place) open_copy->seen_at = os::coarse_now();
    }
    return has_news;
}

os::Name Catalog::try_turn(std::uint64_t place) {
    return os::Name::take((name_of("turn") << place).view());
}

OpenCopy* Catalog::add(os::MemoryFile file, std::uint64_t place) {
    const auto index = static_cast<std::size_t>(file.number());
    if (!file || index + kSpareDescriptors >= open_copies_.size()) return nullptr;
    for (; end_ <= index; ++end_) new (&open_copies_[end_]) OpenCopy;
    OpenCopy& open_copy = open_copies_[index];
    const std::uint64_t inode = file.inode();
    if (!open_copy.adopt(std::move(file))) return nullptr;
    open_copy.place = place;
    open_copy.inode = inode;
    return &open_copy;
}

OpenCopy* Catalog::add_own(os::MemoryFile file, std::uint64_t place) {
    OpenCopy* open_copy = add(std::move(file), place);
    if (open_copy == nullptr || !open_copy->open_view()) return nullptr;
    open_copy->is_own = true;
    return open_copy;
}

void Catalog::publish() {
    for (std::size_t index = 0; index < end_; ++index) {
        OpenCopy& open_copy = open_copies_[index];
        const Listing listing{open_copy.place, open_copy.inode, open_copy.is_retired ? 0 : open_copy.used_pages()};
        if (std::exchange(open_copy.listed_pages, listing.used_pages) == listing.used_pages) continue;
        open_copy.changed_at = os::coarse_now();
        directory_.write_at(index * sizeof listing, &listing, sizeof listing);
    }
}

void Catalog::tidy() {
    publish();
    const Nanoseconds now = os::coarse_now();
    const auto is_wasteful = [&](const OpenCopy& open_copy) {
        return open_copy.used_pages() > 0 && !open_copy.is_retired && !is_most_of(open_copy, open_copy.used_pages()) &&
               now - open_copy.changed_at >= 2 * kSecond;
    };
    const bool is_time_to_judge = now - judged_at_ >= 2 * kSecond && std::ranges::any_of(open_copies(), is_wasteful);
    if (is_time_to_judge) {
        look_around(std::nullopt);
        judged_at_ = now;
    }
    for (OpenCopy& open_copy : open_copies()) {
        const bool is_of_interest = now < open_copy.seen_at + kInterest && !open_copy.is_retired;
        if (!is_of_interest) open_copy.close_view();
        if (open_copy && !is_of_interest && open_copy.used_pages() == 0) {
            open_copy.close();
            open_copy = {};
        }
        if (is_time_to_judge && is_wasteful(open_copy) && !is_most_of(open_copy, open_copy.most_used_by_peer))
            open_copy.is_retired = true;
        const bool may_have_twin =
            open_copy.is_out_of_turn() && open_copy.used_pages() > 0 && open_copy.doubted_at == 0;
        if (may_have_twin && now - open_copy.changed_at >= 2 * kSecond && try_turn(open_copy.place))
            open_copy.doubted_at = os::now();
    }
}

}  // namespace memplace::replica
