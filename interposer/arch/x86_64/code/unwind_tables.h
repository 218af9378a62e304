// Reads a function's entry in .eh_frame, and writes the same for its copy: the frame rules, and the table of call sites
// by which exceptions find their handlers.
#pragma once

#include <optional>

#include "interposer/arch/x86_64/code/listing.h"
#include "interposer/loader/objects.h"

namespace memplace::code {

/// Its members point into the object.
struct UnwindEntry {
    Range function;
    std::span<const Byte> factors;  ///< the data alignment and the return register, as they are encoded
    std::span<const Byte> first_rules;
    std::span<const Byte> rules;
    Address personality = 0;
    bool personality_is_indirect = false;
    Address call_sites = 0;  ///< the language-specific data
};

/// Nothing if the code has no entry, or one of an unusual form.
std::optional<UnwindEntry> unwind_entry_of(Address code, const loader::LoadedObject& object);

/// Returns where the copy's entry begins; nothing if the tables hold something that cannot be carried over.
std::optional<Address> write_unwind_entry(const UnwindEntry& entry, const Listing& listing, Writer& out);

}  // namespace memplace::code
