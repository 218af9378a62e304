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

os::Text<255> name_of(std::string_view kind) {
    return os::Text<255>() << kCopyFileName << '.' << os::user_id() << '.' << kind << '.';
}

bool is_most_of(const Holding& holding, FilePage pages) {
    return pages >= holding.present_pages() - holding.present_pages() / 16;
}

}  // namespace

os::Error Library::open() {
    if (const os::Error error = os::take_own_descriptors()) return error;
    const std::size_t slots = std::min<std::size_t>(os::most_descriptors(), kMostFiles);
    holdings_ = os::create_array<Holding>(slots);  // each is made when `end_` passes it
    listings_ = os::create_array<Listing>(kMostFiles);
    if (holdings_.empty() || listings_.empty()) return ENOMEM;
    directory_ = os::MemoryFile::create(kDirectoryName, 0);
    if (!directory_) return directory_.error();
    // Without a name this process can still use the copies of others.
    name_ = os::Name::take(
        (name_of("keeper") << os::process_id() << '.' << os::thread_id() << '.' << directory_.number()).view());
    return 0;
}

std::size_t Library::files_in_use() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(holdings(), [](const Holding& holding) { return holding.used_pages() > 0; }));
}

bool Library::look_around(std::optional<std::uint64_t> place) {
    for (Holding& holding : holdings()) holding.most_used_by_peer = 0;
    has_peers_ = false;
    bool has_news = false;
    os::Name::for_each(name_of("keeper").view(), [&](std::string_view rest) {
        const auto next_number = [&] { return static_cast<pid_t>(number_in(next_field(rest, '.'))); };
        const os::Holder peer{next_number(), next_number()};
        if (peer.process != os::process_id()) has_news |= read_directory(peer, next_number(), place);
    });
    return has_news;
}

bool Library::read_directory(os::Holder peer, long number, std::optional<std::uint64_t> place) {
    const os::MemoryFile directory = os::MemoryFile::open(peer, number, kDirectoryName);
    if (!directory) return false;
    has_peers_ = true;
    const Bytes count = directory.read_at(0, listings_.data(), listings_.size_bytes()) / sizeof(Listing);
    bool has_news = false;
    for (long index = -1; const Listing& listing : listings_.first(count)) {
        ++index;
        if (listing.used_pages == 0) continue;
        const auto known = std::ranges::find(holdings(), listing.inode, &Holding::inode);
        Holding* holding = known == holdings().end() ? nullptr : &*known;
        if (holding == nullptr && listing.place == place) {
            os::MemoryFile file = os::MemoryFile::open(peer, index, kCopyFileName);
            // Copies that may never be of use must leave descriptors for those that are.
            const bool has_room = static_cast<std::size_t>(file.number()) < files_in_use() + holdings_.size() / 4;
            if (file && has_room && file.inode() == listing.inode) holding = add(std::move(file), listing.place);
            has_news |= holding != nullptr;
        }
        if (holding == nullptr) continue;
        holding->most_used_by_peer = std::max(holding->most_used_by_peer, listing.used_pages);
        if (place) holding->seen_at = os::coarse_now();
    }
    return has_news;
}

os::Name Library::try_turn(std::uint64_t place) {
    return os::Name::take((name_of("turn") << place).view());
}

Holding* Library::add(os::MemoryFile file, std::uint64_t place) {
    const auto index = static_cast<std::size_t>(file.number());
    if (!file || index + kSpareDescriptors >= holdings_.size()) return nullptr;
    for (; end_ <= index; ++end_) new (&holdings_[end_]) Holding;
    Holding& holding = holdings_[index];
    const std::uint64_t inode = file.inode();
    if (!holding.adopt(std::move(file))) return nullptr;
    holding.place = place;
    holding.inode = inode;
    return &holding;
}

Holding* Library::add_own(os::MemoryFile file, std::uint64_t place) {
    Holding* holding = add(std::move(file), place);
    if (holding == nullptr || !holding->open_view()) return nullptr;
    holding->is_own = true;
    return holding;
}

void Library::publish() {
    for (std::size_t index = 0; index < end_; ++index) {
        Holding& holding = holdings_[index];
        const Listing listing{holding.place, holding.inode, holding.is_retired ? 0 : holding.used_pages()};
        if (std::exchange(holding.listed_pages, listing.used_pages) == listing.used_pages) continue;
        holding.changed_at = os::coarse_now();
        directory_.write_at(index * sizeof listing, &listing, sizeof listing);
    }
}

void Library::tidy() {
    publish();
    const Nanoseconds now = os::coarse_now();
    const auto is_wasteful = [&](const Holding& holding) {
        return holding.used_pages() > 0 && !holding.is_retired && !is_most_of(holding, holding.used_pages()) &&
               now - holding.changed_at >= 2 * kSecond;
    };
    const bool is_time_to_judge = now - judged_at_ >= 2 * kSecond && std::ranges::any_of(holdings(), is_wasteful);
    if (is_time_to_judge) {
        look_around(std::nullopt);
        judged_at_ = now;
    }
    for (Holding& holding : holdings()) {
        const bool is_of_interest = now < holding.seen_at + kInterest && !holding.is_retired;
        if (!is_of_interest) holding.close_view();
        if (holding && !is_of_interest && holding.used_pages() == 0) {
            holding.close();
            holding = {};
        }
        if (is_time_to_judge && is_wasteful(holding) && !is_most_of(holding, holding.most_used_by_peer))
            holding.is_retired = true;
        const bool may_have_twin = holding.is_out_of_turn() && holding.used_pages() > 0 && holding.doubted_at == 0;
        if (may_have_twin && now - holding.changed_at >= 2 * kSecond && try_turn(holding.place))
            holding.doubted_at = os::now();
    }
}

}  // namespace memplace::replica
