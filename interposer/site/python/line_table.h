// Finds the source line of an instruction in a code object's table. Safe anywhere, with any bytes.
#pragma once

#include <cstdint>
#include <span>

namespace memplace::site::python {

/// CPython describes these in Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
enum class LineFormat : std::uint8_t {
    kStarts,     ///< 3.9: pairs of steps, to the first instruction of a line and to its number
    kRanges,     ///< 3.10: pairs of a range's length and the step to its line
    kLocations,  ///< from 3.11: entries of varying length, which also have columns
};

/// `offset` counts bytes of code. An instruction that has no line gets `first_line`.
int line_at(LineFormat format, std::span<const std::uint8_t> table, int first_line, std::int64_t offset);

}  // namespace memplace::site::python
