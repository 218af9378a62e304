// An MPI datatype may lead from the buffer that a call names to other blocks, or from MPI_BOTTOM to any. This keeps how
// far each committed datatype reaches, so that the guards can open all of that. Any thread may call it.
//
// A handle is an int in some MPI libraries and a pointer in others. Its low 32 bits serve as its name in both.
#pragma once

#include "interposer/entry/guards/guards.h"
#include "interposer/features/replica/foreign_writes.h"

namespace memplace::entry::datatypes {

/// The effects of MPI_Type_commit and MPI_Type_dup.
void commits(const Arguments& a, replica::ForeignWrites& writes);
void duplicates(const Arguments& a, replica::ForeignWrites& writes);

/// Pins what a call reaches from its argument number `buffer`.
void pin_reach(const Arguments& a, std::size_t buffer, replica::ForeignWrites& writes);

/// The MPI library may have been unloaded.
void forget_library();

}  // namespace memplace::entry::datatypes
