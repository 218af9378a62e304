#include "interposer/site/python/layout.h"

#include <array>
#include <string_view>

namespace memplace::site::python {
namespace {

constexpr unsigned kOldestMinor = 9;

constexpr std::array<Layout, 4> kBeforePublished{{
    {.thread = {.id = 176, .frame = 24},
     .frame = {.previous = 24, .code = 32, .instruction = 104, .instruction_unit = 1},
     .code = {.file = 104, .name = 112, .first_line = 40, .lines = 120},
     .string = {.ascii_data = 48, .other_data = 72},
     .line_format = LineFormat::kStarts},
    {.thread = {.id = 176, .frame = 24},
     .frame = {.previous = 24, .code = 32, .instruction = 96, .instruction_unit = 2},
     .code = {.file = 104, .name = 112, .first_line = 40, .lines = 120},
     .string = {.ascii_data = 48, .other_data = 72},
     .line_format = LineFormat::kRanges},
    {.thread = {.id = 152, .frame = 56, .frame_in_call = 8},
     .frame = {.previous = 48, .code = 32, .instruction = 56},
     .code = {.file = 112, .name = 128, .first_line = 72, .lines = 136, .instructions = 184},
     .string = {.ascii_data = 48, .other_data = 72}},
    {.thread = {.id = 136, .frame = 56, .frame_in_call = 0},
     .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 70},
     .code = {.file = 112, .name = 128, .first_line = 68, .lines = 136, .instructions = 192},
     .string = {.ascii_data = 40, .other_data = 56}},
}};

/// _Py_DebugOffsets is an array of words, with a part for each structure. These are the words at which parts begin.
struct PublishedParts {
    unsigned thread;
    unsigned frame;
    unsigned code;
    unsigned string;
    bool has_copies;  ///< without the GIL, each thread specialises its own copy of the instructions
};
constexpr std::array<PublishedParts, 2> kPublished{{{19, 28, 34, 67, false}, {22, 31, 39, 77, true}}};

std::optional<Layout> published_layout(const PublishedParts& parts, Address runtime) {
    constexpr std::string_view kCookie = "xdebugpy";
    if (runtime == 0 || std::string_view(reinterpret_cast<const char*>(runtime), kCookie.size()) != kCookie)
        return std::nullopt;
    const auto word = [&](unsigned index) { return field_at(runtime + index * sizeof(Address)); };
    const bool is_free_threaded = word(2) != 0;
    Layout layout{.header = is_free_threaded ? 32U : 16U,
                  .thread = {.id = word(parts.thread + 5), .frame = word(parts.thread + 4)},
                  .frame = {.previous = word(parts.frame + 1),
                            .code = word(parts.frame + 2),
                            .instruction = word(parts.frame + 3),
                            .owner = word(parts.frame + 5)},
                  .code = {.file = word(parts.code + 1),
                           .name = word(parts.code + 3),
                           .first_line = word(parts.code + 5),
                           .lines = word(parts.code + 4),
                           .instructions = word(parts.code + 9)},
                  .string = {.ascii_data = word(parts.string + 3), .other_data = word(parts.string + 3) + 16}};
    if (is_free_threaded && parts.has_copies) {
        layout.frame.copy = word(parts.frame + 7);
        layout.code.copies = word(parts.code + 10);
        layout.string.kind_bit = 8;
    }
    return layout;
}

}  // namespace

std::optional<Layout> layout_of(std::uint64_t version, Address runtime) {
    constexpr std::uint64_t kCandidate = 0xc0;  // the layouts may change until the first release candidate
    if (version >> 24 != 3 || (version & 0xff) < kCandidate) return std::nullopt;
    const std::uint64_t index = (version >> 16 & 0xff) - kOldestMinor;
    if (index < kBeforePublished.size()) return kBeforePublished[index];
    if (index - kBeforePublished.size() >= kPublished.size()) return std::nullopt;
    return published_layout(kPublished[index - kBeforePublished.size()], runtime);
}

}  // namespace memplace::site::python
