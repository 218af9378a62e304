// Reads the file, function and line out of a code object. It trusts no pointer that it meets, and never allocates.
#pragma once

#include "interposer/base/text.h"
#include "interposer/site/python/interpreter.h"
#include "interposer/site/readable_pages.h"

namespace memplace::site::python {

using Pages = ReadablePages<512>;

/// Where a frame is in its function.
struct Position {
    bool operator==(const Position&) const = default;

    Address code;
    Address instruction;  ///< its address, or before 3.11 its offset
    std::uint32_t generation;
    std::uint32_t copy;  ///< of the instructions, where threads have their own
};

/// In UTF-8, apart from the bytes of a file's name that are none.
struct Source {
    Text<1023> file;
    Text<255> function;
    unsigned line = 0;
};

/// For a frame that an Interpreter::Reading keeps. False if it runs no code that came from a source.
bool read_source(const Position& position, Pages& pages, Source& source);

}  // namespace memplace::site::python
