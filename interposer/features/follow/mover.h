// Brings the pages of an object to the groups that use them. For the helper thread alone, with no lock held.
//
// The kernel keeps a page's address and contents whatever the program does meanwhile, so a move that races with free,
// munmap or fork is at worst wasted. It refuses a page that is pinned for a device or shared with another process, and
// does not reliably say so: what has moved is found by asking where the pages are afterwards.
#pragma once

#include <array>
#include <span>

#include "interposer/features/follow/layout.h"
#include "interposer/object/index.h"
#include "interposer/os/error.h"
#include "policy/plan/plan.h"

namespace memplace::follow {

class Mover {
public:
    struct Order {
        const object::Object& object;
        const Layout& layout;
        std::uint64_t sharers;  ///< a bit for each group that a shared part is spread over
        Address from;
        Nanoseconds most_time;  ///< for moving; it stops after the extent that uses this up
    };
    struct Outcome {
        Bytes moved = 0;
        Bytes refused = 0;
        Nanoseconds time = 0;    ///< of the CPU, that the moves took
        Address stopped_at = 0;  ///< 0 if it has come to the object's end
        os::Error error = 0;     ///< the kernel moves no pages at all
    };

    explicit Mover(const plan::Plan& plan) : plan_(plan) {}

    /// What each node has room for is read anew after this.
    void begin_round() { has_room_figure_ = {}; }
    Outcome carry_out(const Order& order);

private:
    /// The pages of one huge page on x86-64, which is the only CPU whose threads can be followed.
    static constexpr std::size_t kBatch = 512;

    bool is_spread_already(const Order& order);
    void place_extent(const Order& order, Range pages, Outcome& outcome);
    bool seems_in_place(const Order& order, Range pages, Group user);
    std::optional<Group> group_for(const Order& order, Address page, Group user) const;
    /// Nothing if the page is absent, or stays.
    std::optional<Node> target_for(const Order& order, int node, Group group) const;
    bool take_room(Node node, Bytes size);
    void split_huge_page(const object::Object& object, Range pages);

    const plan::Plan& plan_;
    bool spreads_ = true;  ///< in the present order
    Address last_split_ = 0;
    unsigned split_runs_ = 0;
    NodeSet has_room_figure_;
    std::array<Bytes, kMaxNodes> room_;
    std::array<Address, kBatch> pages_;
    std::array<int, kBatch> nodes_;
    std::array<int, kBatch> targets_;
};

}  // namespace memplace::follow
