// A hoard is a heap for the small blocks of one site that holds many of them. They lie side by side there, so they can
// be judged, moved and copied as one object. Any thread may call it, with no lock held.
#pragma once

#include "interposer/arena/heap.h"

namespace memplace::arena {

class Hoard {
public:
    /// The pages of smaller blocks could seldom be given back, and the program's allocator would have reused them.
    static constexpr Bytes kSmallestBlock = 4 * kKiB;

    Hoard(const Backing& backing, const site::Site& site) : heap_(backing, std::nullopt), site_(site) {
        heap_.hoard = this;
    }

    Heap& heap() { return heap_; }
    const site::Site& site() const { return site_; }

    struct Taken {
        void* block = nullptr;  ///< null if there is no memory
        bool is_at_peak = false;
    };
    Taken take(Bytes size);
    void give_back(void* block, unsigned size_class);

    /// All of the hoard that holds that address. It is not in the index, and never ends. Safe in a signal handler.
    static std::optional<object::Object> object_at(Address address);

private:
    void cover(Range slab);

    Heap heap_;
    const site::Site& site_;
    std::atomic<Address> begin_{0};
    std::atomic<Address> end_{0};
    std::atomic<Bytes> in_blocks_{0};
    std::atomic<Bytes> peak_{0};
};

}  // namespace memplace::arena
