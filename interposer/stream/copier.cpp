#include "interposer/stream/copier.h"

#include <algorithm>
#include <cstring>

namespace memplace::stream {
namespace {

/// Calls `ragged` for what lies before the first whole line of `to` and after the last, and `whole` for the rest.
void by_lines(void* to, const void* from, Bytes size, const auto& ragged, const auto& whole) {
    auto* target = static_cast<std::byte*>(to);
    const auto* source = static_cast<const std::byte*>(from);
    const Bytes begin = std::min<Bytes>(round_up(address_of(to), kLine) - address_of(to), size);
    const Bytes end = begin + round_down(size - begin, kLine);
    ragged(target, source, begin);
    whole(target + begin, source + begin, end - begin);
    ragged(target + end, source + end, size - end);
}

void copy_plainly(std::byte* to, const std::byte* from, Bytes size) {
    if (size > 0) std::memcpy(to, from, size);
}

Bytes write_back_plainly(std::byte* to, const std::byte* from, Bytes size) {
    Bytes written = 0;
    for (Bytes done = 0; done < size; done += kLine) {
        const Bytes length = std::min(kLine, size - done);
        if (std::memcmp(to + done, from + done, length) == 0) continue;
        std::memcpy(to + done, from + done, length);
        written += length;
    }
    return written;
}

}  // namespace

const Copier kPortableCopier{"portable", copy_plainly, write_back_plainly};

void Copier::copy(void* to, const void* from, Bytes size) const {
    by_lines(to, from, size, copy_plainly, copy_lines);
}

Bytes Copier::write_back(void* to, const void* from, Bytes size) const {
    Bytes written = 0;
    const auto counted = [&](auto* write) {
        return [&written, write](auto... arguments) { written += write(arguments...); };
    };
    by_lines(to, from, size, counted(write_back_plainly), counted(write_back_lines));
    return written;
}

}  // namespace memplace::stream
