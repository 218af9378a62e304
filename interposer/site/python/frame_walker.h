// Walks the calling thread's Python frames, as the interpreter keeps them. One walker belongs to one thread.
#pragma once

#include "interposer/site/python/lines.h"
#include "interposer/site/readable_pages.h"
#include "policy/base/site_id.h"

namespace memplace::site::python {

/// The Python frames of a site, the innermost first. Room is kept for the program's own.
struct Stack {
    std::span<const Line* const> view() const { return {lines.data(), depth}; }
    /// Keeps at most that many, and of the program's own code alone if it has any.
    void shorten(std::uint32_t most);

    std::array<const Line*, kSiteDepth> lines;
    std::uint32_t depth = 0;
    bool imports_library = false;  ///< no code of the program's own runs within the innermost import
};

/// All zeroes is a new walker.
class FrameWalker {
public:
    /// Adds to `keys` what the frames satisfy, also those for which the stack has no room.
    void walk(Lines& lines, Stack& stack, std::span<KeyWord> keys);

private:
    static constexpr unsigned kRecentBits = 9;

    struct Recent {
        Position position;
        const Line* line;
    };

    const Line* line_of(Address frame, Lines& lines);

    ReadablePages<128> pages_;
    std::array<Recent, 1U << kRecentBits> recent_;
};

}  // namespace memplace::site::python
