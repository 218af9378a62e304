#include "interposer/tally/shared_buffers.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memplace::tally {
namespace {

constexpr std::size_t kLine = 64;  // of the cache; MPI aligns a window to less

// MPI libraries back a window with a file there, and do not all fail cleanly when it does not fit. Containers often
// give it only 64 MiB, of which MPI needs some for itself.
bool has_room_to_share(std::uint64_t bytes) {
    struct statvfs space{};
    return statvfs("/dev/shm", &space) == 0 && bytes <= space.f_bavail * space.f_frsize / 4;
}

}  // namespace

SharedBuffers::SharedBuffers(const Group& host, std::vector<int> ranks, std::size_t words) : ranks_(std::move(ranks)) {
    std::uint64_t bytes = words * sizeof(double);
    host.reduce(&bytes, 1, MPI_UINT64_T, MPI_SUM);
    if (bytes == 0 || host.extremes(has_room_to_share(bytes) ? 1 : 0).least == 0) return;
    double* own = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Comm_set_errhandler(host.comm(), MPI_ERRORS_RETURN);
    const int result = MPI_Win_allocate_shared(static_cast<MPI_Aint>(words * sizeof(double) + kLine), sizeof(double),
                                               MPI_INFO_NULL, host.comm(), &own, &window);
    MPI_Comm_set_errhandler(host.comm(), MPI_ERRORS_ARE_FATAL);
    if (host.extremes(result != MPI_SUCCESS ? 1 : 0).most == 0) window_ = window;
}

SharedBuffers::~SharedBuffers() {
    if (window_ != MPI_WIN_NULL) MPI_Win_free(&window_);
}

bool SharedBuffers::includes(int world_rank) const {
    return window_ != MPI_WIN_NULL && std::ranges::binary_search(ranks_, world_rank);
}

double* SharedBuffers::memory_of(int world_rank) const {
    const auto member = static_cast<int>(std::ranges::lower_bound(ranks_, world_rank) - ranks_.begin());
    MPI_Aint bytes = 0;
    int unit = 0;
    double* memory = nullptr;
    MPI_Win_shared_query(window_, member, &bytes, &unit, static_cast<void*>(&memory));
    const auto past_line = reinterpret_cast<std::uintptr_t>(memory) % kLine;
    return memory + (kLine - past_line) % kLine / sizeof(double);
}

}  // namespace memplace::tally
