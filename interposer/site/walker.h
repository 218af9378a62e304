// Walks the calling thread's stack by frame rules. A stack that ends oddly, or a rule that is wrong, gives a shorter
// site and never a fault. One walker belongs to one thread.
#pragma once

#include "interposer/site/memo.h"
#include "interposer/site/readable_pages.h"

namespace memplace::site {

/// All zeroes is a new walker.
class Walker {
public:
    /// Frames in `own_code` are left out. Returns whether `trace` has all that the result depended on.
    bool walk(const Caller& caller, Range own_code, Frames& frames, Stack& stack, Trace& trace);

    /// Call it when the walker passes to another thread.
    void forget_stack() { readable_pages_ = {}; }

private:
    ReadablePages<32> readable_pages_;
};

}  // namespace memplace::site
