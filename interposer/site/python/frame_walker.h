// Walks the calling thread's Python frames, as the interpreter keeps them. One walker belongs to one thread.
#pragma once

#include "interposer/site/python/lines.h"
#include "policy/base/site_id.h"

namespace memplace::site::python {

/// The Python frames of a site, the innermost first. Room is kept for the program's own.
struct Stack {
    std::span<const Line* const> view() const { return {lines.data(), depth}; }
    /// Keeps at most that many, and of the program's own code alone if it has any.
    void shorten(std::uint32_t most);

    std::array<const Line*, kSiteDepth> lines;
    std::uint32_t depth = 0;
    /// Set while a library is being imported: the program's own line that asked for it, or else the outermost line.
    const Line* import = nullptr;
};

/// All zeroes is a new walker.
class FrameWalker {
public:
    /// Adds to `keys` what the frames satisfy, also those for which the stack has no room. Imports nest
    /// deeply, so if `import_will_do` it may leave all else incomplete once it knows the stack's `import`.
    void walk(Lines& lines, Stack& stack, std::span<KeyWord> keys, bool import_will_do);

private:
    static constexpr unsigned kRecentBits = 10;

    struct Recent {
        Position position;
        const Line* line;
    };

    /// Null for a frame without a line.
    const Recent* place_of(Address frame, Lines& lines);

    Pages pages_;
    /// The top level of the module that was last seen being imported, with the stack's `import`. Such code runs once,
    /// so its callers are the same for as long as it exists.
    Recent importing_;
    std::array<Recent, 1U << kRecentBits> recent_;
};

}  // namespace memplace::site::python
