// The part of steering that knows a CPU: it rewrites loads, keeps each thread's distance, and moves threads between the
// versions of a function. Each architecture has its own. All is safe in a signal handler, but for `prepare` and what
// needs the loader's lock.
#pragma once

#include <ucontext.h>

#include <cstdint>

#include "interposer/base/callback.h"
#include "interposer/features/replica/steer/copy_table.h"

namespace memplace::steer {

/// How a load reads.
enum class Form : std::uint8_t {
    kPlain,          ///< the original
    kDirect,         ///< at the thread's distance, where it faults unless there is a copy
    kCheckedAtLoop,  ///< the same, if the CopyTable has the address at which its loop starts
    kChecked,        ///< the same, if it has the load's own address
    kRebased,        ///< the same, after adding the table's shift
    kProbed,         ///< only for a prefetch: it faults, and so shows its address
};

namespace rewriter {

/// Before anything is reserved. Returns why this process cannot be steered, or null.
const char* why_impossible();
/// At our start. Returns why code cannot be rewritten, or null.
const char* prepare(const CopyTable& table);

/// What the calling thread's steered loads add to their addresses. The program may have set it for its own ends.
Address distance();
bool set_distance(Address distance);

// The next three are called within loader::while_objects_stay, with an address in the program's own code.

struct Examined {
    Range function;                 ///< empty if its bounds are unknown
    const char* why_not = nullptr;  ///< the function cannot be rewritten
    bool is_load = false;           ///< of a kind that can be steered
    bool is_in_loop = false;        ///< of a kind that can be checked at its entry
    bool is_strided = false;        ///< in that loop
    std::size_t instructions = 0;   ///< in the innermost loop of any kind around it, or else in its function
};
/// Copies the instruction's function, unless that has been done. `each_alike` hears of the loads in its loop that go
/// by the same registers, as after unrolling.
Examined examine(Address instruction, Callback<Address> each_alike);
/// Of a function that has been examined.
void for_each_prefetch(Address function, Callback<Address> each);
/// Gives each load of a function that has been examined the form that `form_of` sets. If no further version
/// can be made, those that were to be checked are plain.
void rewrite(Address function, Callback<Address, Form&> form_of);

unsigned copied_functions();

/// Moves an interrupted thread to the same instruction in the latest version of its function, and out of the plain twin
/// of a loop. Returns whether it has moved.
bool move_to_latest(ucontext_t& context);
Address next_instruction(const ucontext_t& context);
/// Where the program has the instruction that lies at that address, in a copy or not. 0 for one that a check has added.
Address in_program(Address instruction);

/// What a thread has faulted at.
struct Fault {
    enum class Kind : std::uint8_t {
        kNotOurs,
        kInCopy,  ///< at an instruction that reads what the original would
        kUncheckedLoad,
        kCheckedLoad,
        kProbe,
    };

    Kind kind = Kind::kNotOurs;
    Address in_original = 0;
    bool is_steered = false;  ///< at the moment, of an unchecked load
};
Fault fault_at(const ucontext_t& context);

/// Returns the address that a probed prefetch has asked for. The thread goes on after it, and it is plain again, unless
/// another thread is writing code.
Address end_probe(ucontext_t& context);
/// The thread makes a checked load again, in its plain form.
void pass_check_by(ucontext_t& context);
/// Makes an unchecked load plain for all threads, unless another is writing code.
bool unsteer(const ucontext_t& context);
/// The thread goes on in the program's own code, unless that has been patched over.
bool return_to_original(ucontext_t& context);

}  // namespace rewriter
}  // namespace memplace::steer
