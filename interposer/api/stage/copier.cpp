#include "interposer/api/stage/copier.h"

#include <algorithm>
#include <cstring>

namespace memplace::stage {
namespace {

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
    stream::by_lines(to, from, size, copy_plainly, copy_lines);
}

Bytes Copier::write_back(void* to, const void* from, Bytes size) const {
    Bytes written = 0;
    const auto counted = [&](auto* write) {
        return [&written, write](auto... arguments) { written += write(arguments...); };
    };
    stream::by_lines(to, from, size, counted(write_back_plainly), counted(write_back_lines));
    return written;
}

}  // namespace memplace::stage
