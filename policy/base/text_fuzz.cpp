// Any text is a size, duration, list or id that survives being written and read again, or is an InputError.

#include <cmath>

#include "policy/base/error.h"
#include "policy/base/fuzzing.h"
#include "policy/base/text.h"

namespace memplace::fuzzing {
namespace {

bool agree_to_three_digits(std::uint64_t one, std::uint64_t other) {
    return std::abs(static_cast<double>(one) - static_cast<double>(other)) <= static_cast<double>(one) / 100;
}

void try_size(std::string_view text) {
    const Bytes size = parse_bytes(text);
    expect(size > kUnlimited / 4 || agree_to_three_digits(size, parse_bytes(format_bytes(size))), "a size reads back");
}

void try_duration(std::string_view text) {
    const Nanoseconds time = parse_duration(text);
    expect(time > kForever / 4 || agree_to_three_digits(time, parse_duration(format_duration(time))),
           "a duration reads back");
}

void try_nodes(std::string_view text) {
    const auto nodes_in = [](std::string_view list) {
        NodeSet nodes;
        for (const Interval interval : parse_intervals(list)) {
            expect(interval.first <= interval.last, "a range rises");
            for (Node node = interval.first; node <= interval.last && node < kMaxNodes; ++node) nodes.insert(node);
        }
        return nodes;
    };
    const NodeSet nodes = nodes_in(text);
    expect(nodes.empty() || nodes_in(format_nodes(nodes)) == nodes, "nodes read back");
}

void try_site(std::string_view text) {
    expect(format_site_id(parse_site_id(text)) == lower_case(trim(text)), "an id reads back");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    for (const auto attempt : {try_size, try_duration, try_nodes, try_site}) {
        try {
            attempt(text_of(data, size));
        } catch (const InputError& error) {
            expect(*error.what() != '\0', "an error has a cause");
        }
    }
    return 0;
}

}  // namespace memplace::fuzzing
