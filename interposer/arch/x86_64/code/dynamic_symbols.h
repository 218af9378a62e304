// What a loaded object's dynamic section says of its functions and calls. The object must stay loaded meanwhile.
#pragma once

#include <elf.h>

#include <array>
#include <span>
#include <string_view>

#include "interposer/arch/x86_64/code/listing.h"
#include "interposer/loader/objects.h"

namespace memplace::code {

class DynamicSymbols {
public:
    explicit DynamicSymbols(const loader::LoadedObject& object);

    /// Empty unless the object exports a function that starts there.
    std::string_view name_of(Address function) const;

    /// Whether a call leads to one of the loader's functions that act on behalf of whichever object calls them.
    bool asks_loader(const Line& call) const;

private:
    Address slot_of(const Line& call) const;

    const loader::LoadedObject& object_;
    std::span<const Elf64_Sym> symbols_;
    const char* names_ = nullptr;
    /// The slots of the GOT that hold such functions.
    std::array<Address, 16> loader_slots_{};
};

}  // namespace memplace::code
