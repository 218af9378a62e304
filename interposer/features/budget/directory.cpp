#include "interposer/features/budget/directory.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "interposer/os/clock.h"
#include "interposer/os/file_memory.h"
#include "interposer/os/memory.h"
#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/os/remapping.h"
#include "policy/plan/variables.h"

namespace memplace::budget {
namespace {

/// A file costs about a millisecond and a mapping, so each is larger than its first use needs.
constexpr Bytes kSmallestFile = 16 * kMiB;
constexpr Nanoseconds kPauseWhenFull = kSecond;

}  // namespace

Range Directory::cut(Bytes wanted, Bytes room, Bytes cell) {
    if (stock_.empty() && (error_ == 0 || os::coarse_now() - failed_at_ >= kPauseWhenFull)) {
        os::FileMemory file{.error = ENOMEM};
        Bytes size = round_down(std::min(std::max({wanted, kSmallestFile, held_ / 8}), room), cell);
        for (; size > 0 && file.range.empty(); size = round_down(size / 2, cell)) {
            stack_.run([&] { file = os::map_new_file(path_, size); });
            if (file.error != ENOSPC && file.error != EDQUOT && file.error != EFBIG) break;
        }
        stock_ = file.range;
        error_ = file.error;
        failed_at_ = os::coarse_now();
    }
    const Range part{stock_.begin, stock_.begin + std::min(wanted, stock_.size())};
    stock_.begin = part.end;
    return part;
}

Bytes Directory::supply(Range range, Bytes room, Bytes cell) {
    const Range part = cut(range.size(), room, cell);
    if (part.empty()) return 0;
    if (const os::Error error = os::move_mapping(part, range.begin)) {
        error_ = error;
        stock_.begin = part.begin;
        os::map_again(range);
        return 0;
    }
    held_ += part.size();
    return part.size();
}

void Directory::take_back(Range range) {
    os::unlock_pages(range);
    os::punch_out(range);
    os::map_again(range);
    held_ -= range.size();
    failed_at_ = 0;
}

void Directory::disown() {
    os::unmap(std::exchange(stock_, {}));
    held_ = 0;
}

Bytes Directory::copy_for_child(Range range, Bytes cell) {
    os::make_writable(range);
    const auto give_up = [&] {
        os::say("a forked child has no room for its copy of the blocks in ", path_, ", and must not share them");
        os::exit_now(plan::kExitOwnFailure);
    };
    // False if the copy could not be moved there, and ordinary memory holds its bytes instead.
    const auto replace = [&](Address at, Range copy) {
        const Range target{at, at + copy.size()};
        std::memcpy(copy.data(), target.data(), copy.size());
        if (os::move_mapping(copy, at) == 0) return true;
        if (!os::map_again(target)) give_up();  // a failed move may have unmapped it
        std::memcpy(target.data(), copy.data(), copy.size());
        os::unmap(copy);
        return false;
    };
    Range left = range;
    for (Range copy; !left.empty() && (copy = cut(left.size(), left.size(), cell), !copy.empty());) {
        if (!replace(left.begin, copy)) break;
        left.begin += copy.size();
    }
    held_ += range.size() - left.size();
    if (left.empty()) return range.size();
    const Range copy = os::map(left.size());
    if (copy.empty()) give_up();
    replace(left.begin, copy);
    return range.size() - left.size();
}

}  // namespace memplace::budget
