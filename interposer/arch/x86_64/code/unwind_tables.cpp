#include "interposer/arch/x86_64/code/unwind_tables.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "interposer/arch/x86_64/code/dwarf_reader.h"

namespace memplace::code {
namespace {

using namespace encoding;

/// The address of the last entry that begins at or before `code`, or 0.
Address search_index(Range index, Address code) {
    struct Row {
        std::int32_t function;
        std::int32_t entry;
    };
    constexpr std::array<Byte, 4> kUsualForm{1, kFromHere | kSigned4, kUnsigned4, kFromTable | kSigned4};
    DwarfReader in(index);
    if (!std::ranges::equal(in.bytes(kUsualForm.size()), kUsualForm)) return 0;
    in.get<std::int32_t>();
    const std::span<const Byte> bytes = in.bytes(in.get<std::uint32_t>() * sizeof(Row));
    const std::span rows(reinterpret_cast<const Row*>(bytes.data()), bytes.size() / sizeof(Row));
    const auto after =
        std::ranges::upper_bound(rows, static_cast<std::int64_t>(code - index.begin), {}, &Row::function);
    return after == rows.begin() ? 0 : index.begin + static_cast<Address>((after - 1)->entry);
}

DwarfReader record_at(Address begin, Range object) {
    DwarfReader in(object.contains(begin) ? Range{begin, object.end} : Range{});
    return DwarfReader(in.bytes(in.get<std::uint32_t>()));
}

/// What entries share.
struct Common {
    Byte address_encoding = kAbsolute;
    Byte call_sites_encoding = kOmitted;
};

std::optional<Common> read_common(DwarfReader in, UnwindEntry& entry) {
    if (in.get<std::uint32_t>() != 0 || in.get<Byte>() != 1 || in.get<char>() != 'z') return std::nullopt;
    const Address letters_begin = in.here();
    while (in.get<char>() != '\0') {
    }
    const std::string_view letters(reinterpret_cast<const char*>(letters_begin));
    if (in.number() != 1) return std::nullopt;  // the code alignment
    const Address factors = in.here();
    in.number();
    in.get<Byte>();
    entry.factors = in.since(factors);

    Common common;
    DwarfReader extras(in.bytes(in.number()));
    for (const char letter : letters) {
        const Byte how = extras.get<Byte>();
        if (letter == 'R') {
            common.address_encoding = how;
        } else if (letter == 'L') {
            common.call_sites_encoding = how;
        } else if (letter == 'P') {
            entry.personality = extras.pointer(how);
            entry.personality_is_indirect = (how & kIndirect) != 0;
        } else {
            return std::nullopt;
        }
    }
    entry.first_rules = in.rest();
    return in.failed() || extras.failed() ? std::nullopt : std::optional(common);
}

/// How far a frame rule advances the location; nothing if it is of another kind.
std::optional<Bytes> read_advance(Byte operation, DwarfReader& in) {
    if (operation >> 6 == 1) return operation & 0x3f;
    if (operation == 0x02) return in.get<std::uint8_t>();
    if (operation == 0x03) return in.get<std::uint16_t>();
    if (operation == 0x04) return in.get<std::uint32_t>();
    return std::nullopt;
}

bool skip_operands(Byte operation, DwarfReader& in) {
    // By operation: `n` is a number, `b` a block, and `?` cannot be carried over.
    constexpr std::array<std::string_view, 0x17> kOperands{"",   "?",  "?",  "?", "?",  "nn", "n", "n",
                                                           "n",  "nn", "",   "",  "nn", "n",  "n", "b",
                                                           "nb", "nn", "nn", "n", "nn", "nn", "nb"};
    constexpr Byte kSizeOfArguments = 0x2e;
    std::string_view operands = operation < kOperands.size() ? kOperands[operation] : "?";
    if (operation >> 6 == 2 || operation == kSizeOfArguments) operands = "n";
    if (operation >> 6 == 3) operands = "";
    for (const char operand : operands) {
        if (operand == '?') return false;
        const std::uint64_t number = in.number();
        if (operand == 'b') in.bytes(number);
    }
    return true;
}

bool write_rules(const UnwindEntry& entry, const Listing& listing, Writer& out) {
    DwarfReader in(entry.rules);
    const Line* location = listing.line_at(entry.function.begin);
    while (in.has_more()) {
        const Address rule = in.here();
        const Byte operation = in.get<Byte>();
        if (const std::optional<Bytes> advance = read_advance(operation, in)) {
            const Line* next = listing.line_at(listing.in_original(*location) + *advance);
            if (next == nullptr) return false;
            out.bytes({0x04});
            out.put<std::uint32_t>(next->to - location->to);
            location = next;
        } else {
            if (!skip_operands(operation, in)) return false;
            out.bytes(in.since(rule));
        }
    }
    return !in.failed();
}

/// A LEB128 whose size does not depend on its value.
constexpr Bytes kWideNumber = 10;
void write_wide_number(std::uint64_t value, Writer& out) {
    for (Bytes left = kWideNumber; left > 0; --left, value >>= 7) out.put<Byte>((value & 0x7f) | (left > 1 ? 0x80 : 0));
}

/// The actions and types stay where they are. Offsets to them are unsigned, and wrap around if they lie below.
bool write_call_sites(const UnwindEntry& entry, const Listing& listing, Writer& out) {
    DwarfReader in(Range{entry.call_sites, ~Address{0}});
    if (in.get<Byte>() != kOmitted) return false;  // handlers lie in another section
    const Byte type_encoding = in.get<Byte>();
    out.bytes({kOmitted, type_encoding});
    if (type_encoding != kOmitted) {
        const Bytes to_types = in.number();
        write_wide_number(in.here() + to_types - (out.here() + kWideNumber), out);
    }
    const Byte how = in.get<Byte>();
    const std::span<const Byte> table = in.bytes(in.number());

    Bytes size = 0;
    for (DwarfReader sites(table); sites.has_more(); size += 3 * sizeof(std::uint32_t) + kWideNumber) {
        for (int field = 0; field < 3; ++field) sites.pointer(how);
        sites.number();
    }
    out.bytes({kUnsigned4});
    write_wide_number(size, out);
    const Address to_actions = in.here() - (out.here() + size);

    DwarfReader sites(table);
    while (sites.has_more()) {
        const Address begin = entry.function.begin + sites.pointer(how);
        const Line* first = listing.line_at(begin);
        const Line* after = listing.line_at(begin + sites.pointer(how));
        const Bytes to_handler = sites.pointer(how);
        const Line* handler = listing.line_at(entry.function.begin + to_handler);
        const std::uint64_t action = sites.number();
        if (first == nullptr || after == nullptr || handler == nullptr) return false;
        // A handler at offset 0 would mean none, so compilers put a NOP before it, which the copy lacks.
        if (to_handler != 0 && handler->body() == 0) return false;
        out.put<std::uint32_t>(first->to);
        out.put<std::uint32_t>(after->to - first->to);
        out.put<std::uint32_t>(to_handler == 0 ? 0 : handler->body());
        write_wide_number(action == 0 ? 0 : action + to_actions, out);
    }
    return !sites.failed();
}

Address begin_record(Writer& out) {
    out.align(sizeof(Address));
    const Address begin = out.here();
    out.put<std::uint32_t>(0);
    return begin;
}

void end_record(Address begin, Writer& out) {
    out.align(sizeof(Address));
    out.amend(begin, out.here() - begin - sizeof(std::uint32_t));
}

Address write_common(const UnwindEntry& entry, Writer& out) {
    const Address begin = begin_record(out);
    out.bytes({0, 0, 0, 0, 1, 'z'});
    if (entry.personality != 0) out.bytes({'P', 'L'});
    out.bytes({'R', 0, 1});
    out.bytes(entry.factors);
    if (entry.personality != 0) {
        out.bytes({3 + sizeof(Address), entry.personality_is_indirect ? kIndirect : kAbsolute});
        out.put<Address>(entry.personality);
        out.bytes({kAbsolute});
    } else {
        out.bytes({1});
    }
    out.bytes({kFromHere | kSigned4});
    out.bytes(entry.first_rules);
    end_record(begin, out);
    return begin;
}

}  // namespace

std::optional<UnwindEntry> unwind_entry_of(Address code, const loader::LoadedObject& object) {
    DwarfReader in = record_at(search_index(object.segment(PT_GNU_EH_FRAME), code), object.extent());
    const Address link = in.here();
    UnwindEntry entry;
    const std::optional<Common> common = read_common(record_at(link - in.get<std::uint32_t>(), object.extent()), entry);
    if (!common) return std::nullopt;
    entry.function.begin = in.pointer(common->address_encoding);
    entry.function.end = entry.function.begin + in.pointer(common->address_encoding & 0x0f);
    DwarfReader extras(in.bytes(in.number()));
    if (common->call_sites_encoding != kOmitted) entry.call_sites = extras.pointer(common->call_sites_encoding);
    entry.rules = in.rest();
    if (in.failed() || extras.failed() || !entry.function.contains(code)) return std::nullopt;
    return entry;
}

std::optional<Address> write_unwind_entry(const UnwindEntry& entry, const Listing& listing, Writer& out) {
    const Address call_sites = entry.call_sites == 0 ? 0 : out.here();
    if (entry.call_sites != 0 && !write_call_sites(entry, listing, out)) return std::nullopt;
    const Address common = write_common(entry, out);

    const Address begin = begin_record(out);
    out.put<std::uint32_t>(out.here() - common);
    out.put<std::uint32_t>(listing.copy().begin - out.here());
    out.put<std::uint32_t>(listing.copy().size());
    out.put<Byte>(entry.personality != 0 ? sizeof(Address) : 0);
    if (entry.personality != 0) out.put<Address>(call_sites);
    if (!write_rules(entry, listing, out)) return std::nullopt;
    end_record(begin, out);
    return begin;
}

}  // namespace memplace::code
