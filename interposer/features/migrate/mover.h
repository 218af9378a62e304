// Carries out batches of moves. Each helper has one, and holds no lock while it works.
//
// The kernel keeps a page's address and contents whatever the program does meanwhile, so a move that races with free,
// realloc or fork is at worst wasted. It refuses a page that is pinned for a device or shared with a child, and does
// not reliably say so: what has moved is found by asking where the pages are afterwards.
#pragma once

#include <span>

#include "interposer/features/migrate/space.h"
#include "interposer/os/error.h"

namespace memplace::migrate {

class Mover {
public:
    Mover(Bytes frame, Bytes batch_size, const NodeSet& fast_nodes, bool (*migrates)(Address));
    bool is_usable() const { return !pages_.empty() && !targets_.empty() && !nodes_.empty() && !owners_.empty(); }

    /// Fills in what became of each move. An error means that the kernel moves no pages at all.
    os::Error carry_out(Moves& moves);

private:
    os::Error attempt(std::span<Move> moves, bool inward);

    Bytes frame_;
    bool (*migrates_)(Address);
    const NodeSet& fast_nodes_;
    std::span<Address> pages_;
    std::span<int> targets_;
    std::span<int> nodes_;
    std::span<Move*> owners_;
};

}  // namespace memplace::migrate
