// Writes a copy of listed code that does the same at another address.
//
// Jumps within the listing stay within the copy. All else still leads to the original: jumps out of it, calls, and
// addresses that the code computes. So the copy and the original are in the same state at matching instructions, and a
// thread may pass from one to the other at any of them.
#pragma once

#include "interposer/arch/x86_64/code/listing.h"

namespace memplace::code {

/// The addresses that a copy must be able to reach with 32 bits.
Range reach_needed(const Listing& listing);

/// Gives each line its place in the copy. Returns why it cannot, or null.
const char* lay_out(Listing& listing);

/// `bytes` is what the listing was read from. Call it first with a writer that measures.
void write_copy(Listing& listing, std::span<const Byte> bytes, Writer& out);

}  // namespace memplace::code
