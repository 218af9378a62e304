#include "interposer/collectives/shm/copy.h"

#include <algorithm>
#include <chrono>

#include "interposer/stream/copier.h"

namespace memplace::collectives {
namespace {

void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
    stream::best_copier().copy(to, from, bytes);
}

}  // namespace

void Filler::fill_large(std::byte* to, const std::byte* from, std::size_t bytes) {
    constexpr unsigned kFillsPerTrial = 29;  // prime, so trials fall on all buffers and all parts of a message
    if (++fills_ % kFillsPerTrial != 0) return (streaming_ ? stream_bytes : copy_bytes)(to, from, bytes);

    using Clock = std::chrono::steady_clock;
    const std::size_t half = round_down(bytes / 2, kLineBytes);
    const Clock::time_point start = Clock::now();
    copy_bytes(to, from, half);
    const Clock::time_point middle = Clock::now();
    stream_bytes(to + half, from + half, bytes - half);
    const auto per_byte = [half](Clock::duration time) {
        return static_cast<double>(time.count()) / static_cast<double>(half);
    };
    fastest_stream_ = std::min(fastest_stream_, per_byte(Clock::now() - middle));
    // Streaming also costs the readers, who must go to memory, so it has to win by a wide margin.
    constexpr double kMargin = 3;
    streaming_ = per_byte(middle - start) > kMargin * fastest_stream_;
}

}  // namespace memplace::collectives
