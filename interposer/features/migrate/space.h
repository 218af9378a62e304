// Accounts for the migration space, which is the part of the fast tier that migrating pages may use: which frames are
// in it, and which should be. A frame counts in full from before its first page arrives until its last has left, so the
// space is never exceeded. The caller serialises its use.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "interposer/features/migrate/geometry.h"
#include "policy/base/node_set.h"

namespace memplace::migrate {

/// One frame's move. Space fills in its start and node, and the mover the rest.
struct Move {
    Address frame = 0;
    Node to = 0;
    Node from = 0;  ///< of the pages that moved
    Bytes moved = 0;
    Bytes refused = 0;
};

struct Moves {
    std::span<Move> all() { return {list.data(), count}; }
    std::span<const Move> all() const { return {list.data(), count}; }

    std::array<Move, 128> list;
    std::size_t count = 0;
    bool inward = false;
};

class Space {
public:
    enum class Want : std::uint8_t {
        kKeep,    ///< if it is here
        kIfRoom,  ///< without sending another away
        kBring,
    };

    explicit Space(Geometry geometry);
    bool is_usable() const { return !frames_.empty() && !missing_.empty(); }
    Bytes bytes_held() const { return count_ * geometry_.frame; }
    /// The most that one batch of moves covers.
    Bytes batch_size() const { return batch_frames_ * geometry_.frame; }

    bool holds(Range stretch) const;

    /// Starts a new list of what is wanted, the most urgent first.
    void begin_wants(Nanoseconds now);
    /// False once the list fills the space.
    bool want(Range stretch, Node node, Want want);

    /// Takes the next batch, in one direction, for a helper to carry out. False if there is nothing to do.
    bool take(Moves& moves);
    void finish(const Moves& moves, Nanoseconds now);

private:
    struct Frame {
        Address begin;
        std::uint64_t wanted_in;  ///< the latest list that had it
        Nanoseconds due;          ///< when to ask the kernel again
        Node home;                ///< in the slow tier
        std::uint8_t refusals;    ///< in a row
        bool has_left_home;
        bool is_here;
        bool is_moving;
    };
    struct Missing {
        Address frame;
        Node node;
        bool may_displace;
    };

    std::span<Frame> held() const { return frames_.first(count_); }
    Frame* find(Address frame) const;
    Frame& insert(Address frame);
    void erase(Frame& frame);
    bool may_leave(const Frame& frame) const;
    void make_room(std::size_t frames, Moves& moves);

    Geometry geometry_;
    std::size_t batch_frames_;
    std::span<Frame> frames_;  ///< sorted
    std::size_t count_ = 0;

    std::uint64_t list_ = 0;
    Nanoseconds now_ = 0;
    std::size_t room_in_list_ = 0;
    std::span<Missing> missing_;
    std::size_t missing_count_ = 0;
    std::size_t missing_taken_ = 0;
};

}  // namespace memplace::migrate
