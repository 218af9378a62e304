#include "interposer/collectives/mpi/named_type.h"

#include <initializer_list>
#include <vector>

namespace memplace::collectives {
namespace {

void add_types(std::vector<NamedType>& table, TypeGroup group, std::initializer_list<MPI_Datatype> handles) {
    for (const MPI_Datatype handle : handles) {
        if (handle == MPI_Datatype{} || handle == mpi.null_type) continue;  // not in this build of the library
        MPI_Count size = 0;
        MPI_Count start = 0;
        MPI_Count extent = 0;
        MPI_Count span = 0;
        mpi.Type_size_x(handle, &size);
        mpi.Type_get_extent_x(handle, &start, &extent);
        mpi.Type_get_true_extent_x(handle, &start, &span);
        if (size <= 0) continue;
        table.push_back({handle, group, static_cast<std::size_t>(size), static_cast<std::size_t>(extent),
                         static_cast<std::size_t>(span)});
    }
}

// The commonest come first.
std::vector<NamedType> list_named_types() {
    using enum TypeGroup;
    std::vector<NamedType> table;
    add_types(table, kFloat, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_FLOAT, MPI_REAL});
    add_types(table, kSigned, {MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT64_T});
    add_types(table, kByte, {MPI_BYTE});
    add_types(table, kText, {MPI_CHAR, MPI_CHARACTER, MPI_WCHAR, MPI_PACKED});
    add_types(table, kFortranInteger, {MPI_INTEGER});
    add_types(table, kAddress, {MPI_AINT, MPI_OFFSET, MPI_COUNT});
    add_types(table, kUnsigned,
              {MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T, MPI_UINT32_T, MPI_UINT16_T,
               MPI_UINT8_T, MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR});
    add_types(table, kSigned, {MPI_INT32_T, MPI_INT16_T, MPI_INT8_T, MPI_SHORT, MPI_SIGNED_CHAR});
    add_types(table, kLogical, {MPI_LOGICAL, MPI_C_BOOL, MPI_CXX_BOOL});
    add_types(table, kFloatPair,
              {MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_LONG_DOUBLE_INT, MPI_2DOUBLE_PRECISION, MPI_2REAL});
    add_types(table, kIntegerPair, {MPI_2INT, MPI_LONG_INT, MPI_SHORT_INT, MPI_2INTEGER});
    add_types(table, kComplex,
              {MPI_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
               MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
    add_types(table, kFloat, {MPI_LONG_DOUBLE});
#ifdef MPI_REAL8  // Open MPI declares the sized types only if it was built with a Fortran compiler.
    add_types(table, kFloat, {MPI_REAL8, MPI_REAL4});
    add_types(table, kFortranInteger, {MPI_INTEGER8, MPI_INTEGER4, MPI_INTEGER2, MPI_INTEGER1});
    add_types(table, kComplex, {MPI_COMPLEX16, MPI_COMPLEX8});
#endif
    return table;
}

}  // namespace

const NamedType* find_named_type(MPI_Datatype type) {
    // Never destroyed: a program may call MPI from its exit handlers.
    static const auto& table = *new std::vector<NamedType>(list_named_types());
    for (const NamedType& named : table) {
        if (named.handle == type) return &named;
    }
    return nullptr;
}

}  // namespace memplace::collectives
