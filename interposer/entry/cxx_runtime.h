// The operators new and delete that the program would use without us. We have no C++ runtime of our own.
#pragma once

#include <atomic>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::entry {

/// In the order of their names in cxx_runtime.cpp.
enum class Operator : std::uint8_t {
    kNew,
    kNewArray,
    kNewNothrow,
    kNewArrayNothrow,
    kNewAligned,
    kNewArrayAligned,
    kNewAlignedNothrow,
    kNewArrayAlignedNothrow,
    kDelete,
    kDeleteArray,
    kDeleteNothrow,
    kDeleteArrayNothrow,
    kDeleteSized,
    kDeleteArraySized,
    kDeleteAligned,
    kDeleteArrayAligned,
    kDeleteAlignedNothrow,
    kDeleteArrayAlignedNothrow,
    kDeleteSizedAligned,
    kDeleteArraySizedAligned,
    kCount,
};

/// True once it is known that all operators merely call malloc and free, so that ours can stand in for them.
[[gnu::visibility("hidden")]] inline constinit std::atomic<bool> operators_are_plain{false};

/// Finds that out. Our constructor calls it, unless an operator is used before.
void examine_operators();

/// Null if ours can stand in. A program that replaces some of the operators relies on the others to call those.
void* operator_to_forward_to(Operator which);

/// The one that the program would have used, to call the new-handler and to throw. Null if there is none.
void* original_operator(Operator which);

}  // namespace memplace::entry
