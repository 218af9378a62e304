// Helpers for the fuzz targets (*_fuzz.cpp), which tools/dev/sanitize builds and runs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace memplace::fuzzing {

inline std::string_view text_of(const std::uint8_t* data, std::size_t size) {
    return {reinterpret_cast<const char*>(data), size};
}

inline void expect(bool holds, const char* property) {
    if (holds) return;
    std::fprintf(stderr, "it does not hold that %s\n", property);
    std::abort();
}

}  // namespace memplace::fuzzing
