// Where each version of CPython keeps the few fields that we read, on a 64-bit machine. Plain data.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>

#include "interposer/site/python/line_table.h"
#include "policy/base/units.h"

namespace memplace::site::python {

/// Reads a field of one of the interpreter's structures.
template <typename Field = Address>
Field field_at(Address address) {
    Field field;
    std::memcpy(&field, reinterpret_cast<const void*>(address), sizeof field);
    return field;
}

/// The numbers are offsets in bytes. One that is optional is 0 where a version has no such field.
struct Layout {
    /// These follow the header that every object has.
    Address type() const { return header - 8; }
    Address length() const { return header; }
    Address type_name() const { return header + 8; }
    Address type_destructor() const { return header + 32; }
    Address bytes_data() const { return header + 16; }
    Address string_flags() const { return header + 16; }

    Address header = 16;

    struct Thread {
        Address id;     ///< pthread_self
        Address frame;  ///< the innermost one
        /// In 3.11 and 3.12, `frame` leads to a structure on the native stack, which has the frame at this offset.
        std::optional<Address> frame_in_call = std::nullopt;
    } thread;

    struct Frame {
        Address previous;
        Address code;
        Address instruction;
        Address instruction_unit = 0;  ///< optional: `instruction` is no pointer, but an int in so many bytes
        Address owner = 0;             ///< optional
        Address copy = 0;              ///< optional: which thread's copy of the instructions it runs
    } frame;

    struct Code {
        Address file;
        Address name;  ///< with its class, from 3.11
        Address first_line;
        Address lines;
        Address instructions = 0;  ///< optional
        Address copies = 0;        ///< optional
    } code;

    struct String {
        Address ascii_data;
        Address other_data;
        unsigned kind_bit = 2;  ///< three bits with the bytes per letter; then come the flags "compact" and "ascii"
    } string;

    LineFormat line_format = LineFormat::kLocations;
};

/// `version` is as in sys.hexversion. `runtime` is the address of _PyRuntime, where versions from 3.13 publish their
/// offsets. Empty for a version that we do not know.
std::optional<Layout> layout_of(std::uint64_t version, Address runtime);

}  // namespace memplace::site::python
