#include "interposer/api/tally/shared_buffers.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::tally {
namespace {

constexpr std::size_t kLine = 64;  // of the cache; MPI aligns a window to less

// MPI libraries back a window with a file there, and do not all fail cleanly when it does not fit. Containers often
// give it only 64 MiB, of which MPI needs some for itself.
bool has_room_to_share(std::size_t bytes) {
    struct statvfs space{};
    return statvfs("/dev/shm", &space) == 0 && bytes <= space.f_bavail * space.f_frsize / 4;
}

// MPI_WIN_NULL on all ranks if it fails on any.
MPI_Win try_to_share(const Group& host, std::size_t bytes) {
    void* own = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Comm_set_errhandler(host.comm(), MPI_ERRORS_RETURN);
    const int result = MPI_Win_allocate_shared(static_cast<MPI_Aint>(bytes), 1, MPI_INFO_NULL, host.comm(),
                                               static_cast<void*>(&own), &window);
    MPI_Comm_set_errhandler(host.comm(), MPI_ERRORS_ARE_FATAL);
    return host.everywhere(result == MPI_SUCCESS) ? window : MPI_WIN_NULL;
}

std::size_t index_of(int rank, const std::vector<int>& ranks) {
    return static_cast<std::size_t>(std::ranges::find(ranks, rank) - ranks.begin());
}

bool is_among(int rank, const std::vector<int>& ranks) {
    return index_of(rank, ranks) < ranks.size();
}

}  // namespace

SharedBuffers::SharedBuffers(const Group& host, const Layout& layout, std::size_t buffer_words, std::size_t loans)
    : neighbours_(layout.neighbours), mailbox_words_(round_up(loans, kLine / sizeof(double))) {
    for (const int rank : layout.servers) {
        if (is_among(rank, neighbours_)) servers_.push_back(rank);
    }
    const std::size_t senders = neighbours_.size() - servers_.size();
    const std::size_t bytes = kLine + (servers_.size() * mailbox_words_ + buffer_words) * sizeof(double);
    if (buffer_words == 0 || senders == 0 || servers_.empty()) return;
    if (!host.everywhere(has_room_to_share(senders * bytes))) return;

    const bool sends = layout.server == Layout::kComputes;
    window_ = try_to_share(host, sends ? bytes : 0);
    if (window_ == MPI_WIN_NULL || !sends) return;
    // The servers look only after the collective calls that end a tally's creation.
    std::fill_n(memory_of(neighbours_[static_cast<std::size_t>(host.rank())]), servers_.size() * mailbox_words_, 0);
}

SharedBuffers::~SharedBuffers() {
    if (window_ != MPI_WIN_NULL) MPI_Win_free(&window_);
}

double* SharedBuffers::buffers_of(int sender) const {
    if (window_ == MPI_WIN_NULL) return nullptr;
    return reinterpret_cast<double*>(memory_of(sender) + servers_.size() * mailbox_words_);
}

std::optional<Mailbox> SharedBuffers::mailbox(int sender, int server) const {
    if (window_ == MPI_WIN_NULL || !is_among(server, servers_) || is_among(sender, servers_)) return std::nullopt;
    return Mailbox({memory_of(sender) + index_of(server, servers_) * mailbox_words_, mailbox_words_});
}

std::vector<Mailbox> SharedBuffers::mailboxes_of(int server) const {
    std::vector<Mailbox> mailboxes;
    for (const int rank : neighbours_) {
        if (const auto found = mailbox(rank, server)) mailboxes.push_back(*found);
    }
    return mailboxes;
}

std::size_t* SharedBuffers::memory_of(int sender) const {
    MPI_Aint bytes = 0;
    int unit = 0;
    void* memory = nullptr;
    MPI_Win_shared_query(window_, static_cast<int>(index_of(sender, neighbours_)), &bytes, &unit,
                         static_cast<void*>(&memory));
    return reinterpret_cast<std::size_t*>(round_up(address_of(memory), kLine));
}

}  // namespace memplace::tally
