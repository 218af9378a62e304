// A shared object of our own making, which is empty when it is loaded and then fills with copies of functions. Since
// the loader lists it, every unwinder finds their tables as it finds any library's, even one that is linked statically.
#pragma once

#include <string_view>

#include "policy/base/units.h"

namespace memplace::code {

class CopyModule {
public:
    static constexpr Bytes kSize = 8 * kMiB;

    /// At `hint` if that is not 0 and the loader heeds it. Only while the loader may be asked.
    bool load(Address hint);

    Range room_for_code() const;
    /// False too if it is not loaded.
    bool takes_functions() const;

    /// Tells unwinders and dladdr of a function, which lies above all before it. The caller serialises calls.
    void add(Range function, Address unwind_entry, std::string_view name);

private:
    struct Tables;

    Tables* tables_ = nullptr;
    Address bias_ = 0;
    std::uint32_t name_bytes_ = 1;
};

}  // namespace memplace::code
