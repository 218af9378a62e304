// MPI's predefined datatypes, in a table, so that the usual call asks the library nothing.
#pragma once

#include <cstddef>

#include "interposer/collectives/mpi/library.h"

namespace memplace::collectives {

// The standard's groups, which say what operations a type allows.
enum class TypeGroup {
    kSigned,
    kUnsigned,
    kFortranInteger,
    kAddress,  // MPI_AINT, MPI_OFFSET and MPI_COUNT
    kFloat,
    kComplex,
    kLogical,
    kByte,
    kIntegerPair,  // a value and its index
    kFloatPair,
    kText,
};

struct NamedType {
    MPI_Datatype handle;
    TypeGroup group;
    std::size_t size;    // without gaps
    std::size_t extent;  // larger only for pairs such as MPI_DOUBLE_INT
    std::size_t span;    // from the first byte to the last
};

// Null for a derived type. MPI must be running.
const NamedType* find_named_type(MPI_Datatype type);

}  // namespace memplace::collectives
