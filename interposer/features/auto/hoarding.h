// Finds the sites whose small blocks make the C library's main heap grow, and has their further blocks put in hoards.
// A block for which that heap has a gap stays there, so hoards take no memory that the program would not have taken.
// The program's threads call it as they allocate, and are Busy. A race between them costs only a wrong guess.
#pragma once

#include "interposer/arena/arena.h"

namespace memplace::automatic {

class Hoarding {
public:
    explicit Hoarding(arena::Arena& arena) : arena_(arena) {}
    std::size_t rule() const { return arena_.backing().rule(); }

    static bool holds_much(const site::Site& site) { return site.held.load() >= kMiB; }

    /// For a small block that the C library has just made. Returns whether its site is worth finding.
    bool is_of_interest(Range block);
    /// Then a block to take its place, or null.
    void* replace(Bytes size, const site::Site& site);

private:
    /// So many blocks after the last sign of growth, sites are no longer looked up.
    static constexpr int kPatience = 64;

    arena::Arena& arena_;
    // The last block at the top of the main heap, and its site if that is known.
    std::atomic<Address> top_end_{0};
    std::atomic<Bytes> top_size_{0};
    std::atomic<const site::Site*> top_site_{nullptr};
    std::atomic<int> patience_{0};
};

}  // namespace memplace::automatic
