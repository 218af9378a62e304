// The records of a profile that hold Python frames. Safe inside malloc.
#pragma once

#include "policy/match/python.h"
#include "profiler/format/profile_file.h"

namespace memplace::format {

/// The function's name starts `text_offset` bytes into the record, and the file's path follows. Each ends in a NUL.
struct PythonLineRecord {
    Record record{Kind::kPythonLine, 0};
    std::uint32_t line = 0;
    match::PythonCode kind = match::PythonCode::kOwn;
    std::uint32_t text_offset = sizeof(PythonLineRecord);
    std::uint32_t reserved = 0;
};

/// The Python frames that called those of the next site record. Its id covers them if it covers all of its own.
struct PythonStackRecord {
    Record record{Kind::kPythonStack, sizeof(PythonStackRecord)};
    std::uint32_t depth = 0;
    std::uint32_t reserved = 0;
    std::array<std::uint32_t, kSiteDepth> lines{};  ///< the numbers of their records, the innermost first
};

static_assert(sizeof(PythonLineRecord) == 24 && sizeof(PythonStackRecord) == 80);

}  // namespace memplace::format
