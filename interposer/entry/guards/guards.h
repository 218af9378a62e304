// Stands before the functions through which something other than the program's own instructions writes to its memory,
// and opens replicated memory for them first. The lists are libc_calls.h and sharing_calls.h.
//
// Each exported name is a stub that jumps on with all arguments and the return address as they are. So it needs no
// prototype, and serves every MPI library. In a process that replicates nothing, that jump is all,
// except for the few calls of which the runtime hears.
#pragma once

#include <cstdint>
#include <span>

namespace memplace::entry {

/// A call's arguments, as integers.
class Arguments {
public:
    /// As the detour has saved them, and as the caller has left the rest on the stack.
    Arguments(std::span<const std::uintptr_t> registers, const std::uintptr_t* stack, const void* caller)
        : registers_(registers), stack_(stack), caller_(caller) {}

    std::uintptr_t operator[](std::size_t index) const {
        return index < registers_.size() ? registers_[index] : stack_[index - registers_.size()];
    }
    Arguments without_first() const { return {registers_.subspan(1), stack_, caller_}; }
    const void* caller() const { return caller_; }

private:
    std::span<const std::uintptr_t> registers_;
    const std::uintptr_t* stack_;
    const void* caller_;
};

/// What the caller would reach without us; null if there is none. `version` may be null. It may allocate.
void* find_definition(const char* name, const char* version, const void* caller);

/// For our constructor, once it is known whether a rule replicates.
void prepare_guards();

/// A library that was behind a stub may have gone.
void forget_late_definitions();

}  // namespace memplace::entry
