// Makes each thread read its own copy of replicated memory, with no change to the program. The caller makes and
// withdraws the copies; this module finds the loads, rewrites them, and keeps each thread's distance.
//
// The copy number `k` of an address lies at that address plus `layout().distance(k)`. The caller maps it there over the
// reservation, read-only, and withdraws it by mapping PROT_NONE over it, never by munmap. A steered load that finds no
// copy faults, and is made again on the original.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "interposer/features/replica/steer/layout.h"

namespace memplace::steer {

/// What an address is to replication.
enum class Memory : std::uint8_t {
    kOther,
    kUnsealed,
    kAwaitingCopies,
    kCopied,
};

/// Why a read of what has copies went to the original.
enum class Miss : std::uint8_t { kNotFound, kLeftAlone, kMixedLoad, kMeetsUnsealedParts };

/// What the sampler saw a thread read of replicated memory.
struct Read {
    Address address;               ///< or its stand-in, if it read a copy
    std::optional<unsigned> copy;  ///< nothing if it read the original
    std::optional<Miss> miss;      ///< if it did so though there are copies
    unsigned own_copy;             ///< the one for the thread's CPU
    unsigned node;                 ///< of that CPU
    /// The ticks that the sample stands for. Samples are denser where loads are being found, so shares need this.
    std::uint32_t weight;
};

/// Its functions run in signal handlers, and must not wait for a lock. What it refers to is never destroyed.
struct Setup {
    unsigned copies;
    std::span<const std::uint8_t> copy_of_cpu;  ///< CPUs beyond its end read the first copy
    /// For any address, a stand-in too.
    Memory (*memory_at)(Address);
    /// For each sampled read of replicated memory, whether it has copies or not.
    void (*on_read)(const Read&);
};

/// At our start, before the program has threads. Returns why steering is impossible, or null.
const char* start(const Setup& setup);

/// After a successful start.
const Layout& layout();

/// Each new thread of the program calls it, so that it need not wait for a tick to read its own copy.
void begin_thread();

/// Tells checked loads that the 2 MiB around `address` can be read at each distance from `stand_in`, which is the
/// address itself if that lies among the originals. Only one thread calls it.
void show(Address address, Address stand_in);
/// Before they no longer can. Safe anywhere.
void hide(Address address);

/// Whether a batch is being copied. Loads keep their checks for so long, however tight their loops.
void set_copying(bool is_copying);

/// Call it after more memory has got copies. Until the first call no thread is stepped; after each, they are stepped
/// more often for a while. Safe anywhere.
void expect_new_reads();

/// Rewrites the loads that have been found, and those that have faulted. One helper thread calls it, with no lock
/// held, about every 20 ms while there are copies. Returns whether there are.
bool work();

/// Call it before the program limits its address space to `limit`. If the reservation would count against that,
/// steering ends for good and the reservation is given up, with the copies in it. Safe anywhere.
void give_way_to(Bytes limit);
/// Call it before the program sets a GS base. Steering ends for good, and this returns once no load is steered.
void leave_gs_to_program();
/// Once this is false, a copy is withdrawn by munmap.
bool has_reservation();

/// Why steering has ended for good after a successful start, or null. Copies are then of no use. It also notices a
/// limit that another process has set for this one, and mappings in the reservation. So a helper with descriptors of
/// its own should ask now and then.
const char* why_stopped();

/// The child reads the originals from then on, so it needs no copies.
void after_fork_in_child();

struct Counts {
    std::uint64_t functions = 0;        ///< that were copied
    std::uint64_t loads = 0;            ///< that are steered now
    bool meets_unsealed_parts = false;  ///< a load has faulted on replicated memory without copies
    std::uint64_t functions_left_alone = 0;
    const char* why_left_alone = nullptr;  ///< for the function among them that reads the most
};

/// Safe anywhere.
Counts counts();

}  // namespace memplace::steer
