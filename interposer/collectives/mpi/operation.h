// An MPI operation on one datatype, as the algorithms' Combiner.
#pragma once

#include <cstddef>
#include <optional>

#include "interposer/collectives/mpi/datatype.h"
#include "interposer/collectives/shm/algorithms.h"

namespace memplace::collectives {

class Operation {
public:
    Operation(MPI_Op handle, const Datatype& type) : handle_(handle), type_(type) {}

    // For a message of `bytes`, and valid while this object is. Empty if the call is for the library: the operation
    // does not commute, the standard does not define it on this type, or it is the user's and the message is large.
    std::optional<Combiner> combiner(std::size_t bytes) const;

    // Whether ranks are sure to use the same type, and its arrays are their own packed form.
    bool is_plain() const;
    // In single or double precision.
    bool is_sum_of_floats() const;

    // Whether `combiner` goes through the library, whose loops may be far slower than a copy.
    static bool is_slow(const Combiner& combiner) { return combiner.function == combine_in_library; }

private:
    static void combine_in_library(const void* self, std::byte* out, const std::byte* left, const std::byte* right,
                                   std::size_t bytes);

    MPI_Op handle_;
    const Datatype& type_;
};

}  // namespace memplace::collectives
