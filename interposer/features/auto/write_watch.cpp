#include "interposer/features/auto/write_watch.h"

#include <algorithm>
#include <utility>

#include "interposer/os/inspect.h"
#include "policy/base/hash.h"

namespace memplace::automatic {
namespace {

constexpr Nanoseconds kBetweenLooks = 200 * kMillisecond;
constexpr Bytes kLine = 64;

/// 0 if it cannot be read just now.
std::uint32_t hash_of_line(Address line) {
    std::array<char, kLine> bytes{};
    if (!os::read_safely(line, std::as_writable_bytes(std::span(bytes)))) return 0;
    return static_cast<std::uint32_t>(Hash().add({bytes.data(), bytes.size()}).value());
}

}  // namespace

/// One written word, such as a counter in a table's header, does not make the table written.
void WriteWatch::look(std::span<const follow::Sample> samples, Nanoseconds now) {
    if (now - looked_at_ < kBetweenLooks) return;
    if (since_ == 0) since_ = now;
    std::size_t recent = 0;
    std::size_t writes = 0;
    for (const follow::Sample& sample : samples) {
        if (sample.time < since_ || sample.time + 2 * kSecond < now) continue;
        ++recent;
        writes += sample.writes ? 1 : 0;
    }
    unsigned changed = 0;
    unsigned known = 0;
    for (std::size_t index = 0; index < lines_.size(); ++index) {
        const std::uint32_t hash = lines_[index] == 0 ? 0 : hash_of_line(lines_[index]);
        if (hash == 0 || hashes_[index] == 0) continue;
        ++known;
        changed += hash != hashes_[index] ? 1 : 0;
    }
    if ((writes >= 2 && 32 * writes >= recent) || changed > known / 4) written_at_ = now;

    Address last = 0;
    for (std::size_t index = 0; index < lines_.size(); ++index) {
        const Address line = round_down(samples[(2 * index + 1) * samples.size() / (2 * lines_.size())].address, kLine);
        lines_[index] = std::exchange(last, line) == line ? 0 : line;
        if (lines_[index] != 0) hashes_[index] = hash_of_line(line);
    }
    looked_at_ = now;
}

void WriteWatch::distrust(Nanoseconds now) {
    failed_at_ = now;
    strikes_ = std::min(strikes_ + 1, 5U);
}

}  // namespace memplace::automatic
