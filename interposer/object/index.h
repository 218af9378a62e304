// The index of objects, which answers "what holds this address?". An object is a range of addresses with a source.
// It need not lie in an arena.
//
// The index is made when a feature first asks for it, and has only what features have asked to be entered. Any thread
// may change it. Looking takes no lock and never waits, so it is safe in a signal handler and in a forked child, and
// it never misses an object because others come and go.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "interposer/base/callback.h"
#include "interposer/site/site.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata.h"
#include "policy/plan/placement.h"
#include "policy/plan/source.h"

namespace memplace::object {

using plan::Source;

/// What the program may do with an object's pages.
enum class Access : std::uint8_t {
    kNone,  ///< its addresses are only reserved, and it is not in the index
    kRead,
    kReadWrite,
    kMixed,  ///< the program has changed that since, or has opened only a part
};

/// Objects of one level do not overlap, but a block may lie within pages.
enum class Level : std::uint8_t {
    kPages,  ///< what is placed as a whole: a large block with its slack, a slab of small blocks, or a mapping
    kBlock,  ///< exactly the bytes that the program has asked for, if a profile records them
};

/// Whoever has entered an object may change the fields from `site` on, in place.
struct Object {
    bool lies_in_arena() const { return source == Source::kHeap && place != nullptr; }

    Range range;
    Level level = Level::kPages;
    Source source = Source::kHeap;
    const site::Site* site = nullptr;        ///< null for a slab; anonymous if nothing needs to know it
    std::optional<std::size_t> rule;         ///< the one that has placed it
    const plan::Placement* place = nullptr;  ///< at present; null if it is left alone
    const char* name = nullptr;              ///< of a variable, or the path of a file
    Access access = Access::kReadWrite;      ///< not known for the heap
    Address block = 0;                       ///< where a large block starts within its pages
    Nanoseconds born = 0;                    ///< of a recorded block
    float weight = 0;                        ///< how many blocks a recorded one stands for
    Object* entry = nullptr;                 ///< the index's own record, of which those who look get a copy
};

/// An object is filed under the cell in which it starts, on the finest of several grids whose cells are as large as it.
/// So an address has two cells to look in on each grid that is in use.
class Index {
public:
    /// The first call comes before the program has threads. Null if there is no memory.
    static Index* of_process();

    /// Null if there is no memory.
    Object* insert(const Object& object);
    void remove(Object& object);
    /// An object may be missed while it grows.
    void resize(Object& object, Address end);
    /// Ends the object at an address within it, and returns a second one for the rest. Null if there is no memory.
    Object* split(Object& object, Address at);

    std::optional<Object> find(Level level, Address address) const;
    /// Calls `each` with the objects that overlap the range, in no order, and perhaps more than once with some.
    void for_each(Level level, Range range, Callback<const Object&> each) const;
    /// Calls `each` with all static data and mappings at Level::kPages, in no order.
    void for_each_beyond_heap(Callback<const Object&> each) const;

private:
    static constexpr unsigned kBucketBits = 18;

    /// A place in the list of the objects beyond the heap.
    struct Slot {
        std::atomic<const Object*> object{nullptr};
        Slot* next = nullptr;
        Slot* next_spare = nullptr;
    };
    struct Entry : Object {
        Slot* slot = nullptr;
        std::size_t bucket = 0;
        std::atomic<Entry*> next{nullptr};
    };
    struct alignas(64) Shard {
        Mutex mutex;
        metadata::Recycler<Entry> entries;
        std::atomic<std::uint64_t> removals{0};  ///< rises after an entry has left its chain, and before it is reused
    };

    static std::size_t bucket_of(unsigned grid, Address cell);
    std::size_t choose_bucket(const Object& object);
    Slot* take_slot();
    void link(Entry& entry, std::size_t bucket);
    void unlink(Entry& entry);
    void search_cells(Level level, Range range, Callback<const Object&> each) const;
    void search(std::size_t bucket, Level level, Range range, Callback<const Object&> each) const;

    std::span<std::atomic<Entry*>> buckets_ =
        metadata::create_array<std::atomic<Entry*>>(std::size_t{1} << kBucketBits);
    /// For each level, a bit for each grid in use, at the logarithm of its cell's size.
    std::array<std::atomic<std::uint64_t>, 2> grids_{};
    std::atomic<std::uint64_t> splits_{0};
    std::array<Shard, 64> shards_;
    Chain<Slot> slots_;
    Mutex slots_mutex_;
    Slot* spare_slots_ = nullptr;
};

}  // namespace memplace::object
