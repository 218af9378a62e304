// Tells one build of an executable or library from another. Safe anywhere, inside malloc too.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "policy/base/hash.h"

namespace memplace::match {

using ProgramHeader = ElfW(Phdr);

/// A hash of the module's notes, which hold the build id if there is one, and of its table of function addresses,
/// which stands in for it if not. Stripping a file or changing its RUNPATH keeps the identity.
/// `contents(header)` gives a segment's bytes, from memory or from the file alike.
template <typename Contents>
std::uint64_t module_identity(std::span<const ProgramHeader> headers, const Contents& contents) {
    Hash hash;
    for (const ProgramHeader& header : headers) {
        if (header.p_type == PT_NOTE || header.p_type == PT_GNU_EH_FRAME) hash.add(std::string_view(contents(header)));
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0) hash.add(header.p_memsz);
    }
    return hash.value();
}

}  // namespace memplace::match
