// Replicates single objects of a rule that decides while the program runs. Such a rule has homes for copies in the
// plan, but its placement does not replicate. Nothing of it is protected or copied before it is asked for.
//
// A helper thread calls these, with no lock held.
#pragma once

#include "interposer/object/index.h"

namespace memplace::replica {

/// Why the object cannot be replicated at present, or null.
const char* why_not(const object::Object& object);

/// Has the object sealed and copied as its parts go quiet, until it ends. False if that is ruled out.
bool request(const object::Object& object);
/// Gives the process its own pages back.
void withdraw(const object::Object& object);

Bytes sealed_bytes_of(const object::Object& object);
/// In nanoseconds of CPU time, for one copy. Nothing before the first has been made.
std::optional<double> time_to_copy_byte();

}  // namespace memplace::replica
