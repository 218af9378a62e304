#include "interposer/arch/x86_64/code/relocation.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "interposer/arch/x86_64/code/checks.h"

namespace memplace::code {
namespace {

using Kind = Line::Kind;

constexpr std::uint32_t kLoopAlignment = 16;
constexpr std::uint32_t kWideJump = 5;
constexpr Byte kRegisterField = 0x38;

/// An annex has no unwind table. So a backtrace from a signal ends there, and does not misread its stack.
bool has_annex(const Line& line) {
    return line.kind == Kind::kComputedJump || line.returns_to_original;
}

std::uint32_t size_in_copy(const Line& line) {
    if (has_annex(line) || line.kind == Kind::kCall) return kWideJump;
    if (line.is_direct_jump()) return !line.is_wide ? 2 : line.kind == Kind::kJump ? kWideJump : kWideJump + 1;
    if (line.has_own_check()) return kWideJump + line.length;
    return line.kind == Kind::kPadding ? 0 : line.length + (line.kind == Kind::kLoad ? 1U : 0U);
}

bool begins_twinned_loop(const Listing& listing, const Line& line) {
    return line.has_twin() && &line == &listing.lines()[line.loop_begin];
}

/// The loop of which this is the last line, if that has a twin. Otherwise empty.
std::span<Line> twinned_loop_ending_at(const Listing& listing, const Line& line) {
    if (!line.has_twin() || &line != &listing.lines()[line.loop_end - 1]) return {};
    return listing.lines().first(line.loop_end).subspan(line.loop_begin);
}

// A loop with a twin lies thus: a jump to the annex of its first line, the loop, a jump past the twin, the twin. Both
// have the same layout and alignment.
void assign_places(const Listing& listing) {
    std::uint32_t at = 0;
    for (Line& line : listing.lines()) {
        const bool is_aligned = line.starts_loop && listing.in_original(line) % kLoopAlignment == 0;
        const std::uint32_t earliest = at + (begins_twinned_loop(listing, line) ? kWideJump : 0);
        line.to = at;
        line.padding = static_cast<std::uint8_t>(round_up(earliest, is_aligned ? kLoopAlignment : 1) - at);
        at = line.body() + size_in_copy(line);
        const std::span loop = twinned_loop_ending_at(listing, line);
        if (loop.empty()) continue;
        const auto twin = static_cast<std::uint32_t>(round_up(at + kWideJump - loop.front().body(), kLoopAlignment));
        for (Line& member : loop) member.twin = twin;
        at += twin;
    }
    listing.end().to = at;
}

bool widen_jumps(const Listing& listing) {
    bool any = false;
    for (Line& line : listing.lines()) {
        if (!line.is_direct_jump() || line.is_wide) continue;
        const Line* destination = listing.destination_of(line);
        const std::int64_t distance = destination == nullptr ? 0 : std::int64_t{destination->body()} - line.body() - 2;
        line.is_wide = destination == nullptr || destination->loop_end != line.loop_end || distance < INT8_MIN ||
                       distance > INT8_MAX;
        any |= line.is_wide;
    }
    return any;
}

void write_padding(Bytes size, Writer& out) {
    using namespace std::string_view_literals;
    constexpr std::array kNops{"\x90"sv,
                               "\x66\x90"sv,
                               "\x0f\x1f\x00"sv,
                               "\x0f\x1f\x40\x00"sv,
                               "\x0f\x1f\x44\x00\x00"sv,
                               "\x66\x0f\x1f\x44\x00\x00"sv,
                               "\x0f\x1f\x80\x00\x00\x00\x00"sv,
                               "\x0f\x1f\x84\x00\x00\x00\x00\x00"sv};
    while (size > 0) {
        const std::string_view nop = kNops[std::min<Bytes>(size, kNops.size()) - 1];
        out.bytes({reinterpret_cast<const Byte*>(nop.data()), nop.size()});
        size -= nop.size();
    }
}

void write_as_it_is(const Line& line, std::span<const Byte> bytes, Writer& out) {
    if (line.displacement_at == 0) return out.bytes(bytes);
    const std::span<const Byte> immediate = bytes.subspan(line.displacement_at + sizeof(std::int32_t));
    out.bytes(bytes.first(line.displacement_at));
    out.displacement(line.target, immediate.size());
    out.bytes(immediate);
}

Address target_in_copy(const Listing& listing, const Line& jump, bool is_twin) {
    const Line* destination = listing.destination_of(jump);
    if (destination == nullptr) return jump.target;
    if (destination->loop_end == jump.loop_end) return listing.in_copy(*destination) + (is_twin ? jump.twin : 0);
    return destination->has_twin() ? listing.copy().begin + destination->annex : listing.in_copy(*destination);
}

void write_jump(const Line& line, Address target, Writer& out) {
    const auto condition = static_cast<Byte>(line.opcode & 0xf);
    if (!line.is_wide) {
        const auto opcode = static_cast<Byte>(line.kind == Kind::kJump ? 0xeb : 0x70 | condition);
        return out.bytes({opcode, static_cast<Byte>(target - out.here() - 2)});
    }
    if (line.kind == Kind::kJump) return out.jump(target);
    out.bytes({0x0f, static_cast<Byte>(0x80 | condition)});
    out.displacement(target);
}

void write_line(const Listing& listing, const Line& line, std::span<const Byte> bytes, bool is_twin, Writer& out) {
    if (!is_twin && begins_twinned_loop(listing, line)) out.jump(out.begin() + line.annex);
    write_padding(line.body() + (is_twin ? line.twin : 0) - out.size(), out);
    if (line.kind == Kind::kPadding) return;
    if (has_annex(line)) return out.jump(out.begin() + line.annex);
    if (line.is_direct_jump()) return write_jump(line, target_in_copy(listing, line, is_twin), out);
    if (line.kind == Kind::kCall) {
        out.bytes({0xe8});
        return out.displacement(line.target);
    }
    if (line.has_own_check()) {
        out.jump(out.begin() + line.annex);
    } else if (line.kind == Kind::kLoad) {
        out.bytes({kIdlePrefix});
    }
    write_as_it_is(line, bytes, out);
}

void write_call_from_original(const Listing& listing, const Line& line, std::span<const Byte> bytes, Writer& out) {
    const Address return_address = listing.in_original(line) + line.length;
    out.bytes({0x68});  // push $low
    out.put<std::uint32_t>(return_address);
    out.bytes({0xc7, 0x44, 0x24, 0x04});  // movl $high, 4(%rsp)
    out.put<std::uint32_t>(return_address >> 32);
    if (line.kind == Kind::kCall) return out.jump(line.target);
    std::array<Byte, 16> jump{};
    std::ranges::copy(bytes, jump.begin());
    jump[line.modrm_at] = (jump[line.modrm_at] & ~kRegisterField) | 4 << 3;
    write_as_it_is(line, std::span(jump).first(line.length), out);
}

// Jump tables and computed gotos hold addresses in the original, and nothing says where they are or how long. So a
// computed jump looks its target up as it runs, with three registers and the flags saved below the red zone.

void leave_look_up(Writer& out) {
    out.bytes({0x59, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // pop %rcx; lea 128(%rsp), %rsp
}

/// For each byte of the original, the offset from this table of a way into the copy, or 0. The entry has none, since
/// a jump there may be a call, which hooks must see.
Address write_look_up_table(const Listing& listing, Writer& out) {
    constexpr Bytes kWayIn = 9 + kWideJump;
    out.align(sizeof(std::int32_t));
    const Address table = out.here();
    const Bytes table_size = listing.original().size() * sizeof(std::int32_t);
    Bytes way_in = table_size;
    for (const Line& line : listing.lines()) {
        out.put<std::int32_t>(line.from == 0 ? Bytes{0} : way_in);
        for (unsigned i = 1; i < line.length; ++i) out.put<std::int32_t>(0);
        way_in += kWayIn;
    }
    for (const Line& line : listing.lines()) {
        leave_look_up(out);
        out.jump(listing.in_copy(line));
    }
    return table;
}

void write_computed_jump(const Listing& listing, const Line& line, std::span<const Byte> bytes, Address table,
                         Writer& out) {
    const Byte before_opcode = line.modrm_at >= 2 ? bytes[line.modrm_at - 2U] : 0;
    const auto rex = static_cast<Byte>(0x48 | (before_opcode >> 4 == 4 ? before_opcode & 3 : 0));
    const auto restore = [&] { out.bytes({0x04, 0x7f, 0x9e, 0x5a, 0x58}); };  // add $127, %al; sahf; pop %rdx, %rax

    out.bytes({0x48, 0x8d, 0x64, 0x24, 0x80, 0x51});  // lea -128(%rsp), %rsp; push %rcx
    out.bytes({rex, 0x8b, static_cast<Byte>((bytes[line.modrm_at] & ~kRegisterField) | 1 << 3)});  // mov target, %rcx
    out.bytes(bytes.subspan(line.modrm_at + 1U));
    out.bytes({0x50, 0x52, 0x9f, 0x0f, 0x90, 0xc0});  // push %rax, %rdx; lahf; seto %al
    out.bytes({0x48, 0xba});                          // mov $original, %rdx
    out.put<Address>(listing.original().begin);
    out.bytes({0x48, 0x29, 0xd1, 0x48, 0x81, 0xf9});  // sub %rdx, %rcx; cmp $size, %rcx
    out.put<std::uint32_t>(listing.original().size());
    out.bytes({0x73, 23, 0x48, 0x8d, 0x15});  // jae 1f; lea table, %rdx
    out.displacement(table);
    out.bytes({0x48, 0x63, 0x0c, 0x8a, 0xe3, 10});  // movslq (%rdx,%rcx,4), %rcx; jrcxz 1f
    out.bytes({0x48, 0x01, 0xd1});                  // add %rdx, %rcx
    restore();
    out.bytes({0xff, 0xe1});  // jmp *%rcx
    restore();                // 1: the target is elsewhere
    leave_look_up(out);
    out.bytes(bytes);
}

}  // namespace

Range reach_needed(const Listing& listing) {
    Range reach = listing.original();
    for (const Line& line : listing.lines()) {
        const bool has_target = line.displacement_at != 0 || line.is_direct_jump() || line.kind == Kind::kCall;
        if (has_target) reach = {std::min(reach.begin, line.target), std::max(reach.end, line.target)};
    }
    return reach;
}

const char* lay_out(Listing& listing) {
    for (const Line& line : listing.lines()) {
        if (line.returns_to_original && line.uses_stack_pointer) return "it calls through a pointer on its stack";
    }
    do {
        assign_places(listing);
    } while (widen_jumps(listing));
    return nullptr;
}

void write_copy(Listing& listing, std::span<const Byte> bytes, Writer& out) {
    const auto bytes_of = [&](const Line& line) { return bytes.subspan(line.from, line.length); };
    listing.place_copy(out.begin());
    for (const Line& line : listing.lines()) {
        write_line(listing, line, bytes_of(line), false, out);
        const std::span loop = twinned_loop_ending_at(listing, line);
        if (!loop.empty()) out.jump(out.here() + line.twin);
        for (const Line& member : loop) write_line(listing, member, bytes_of(member), true, out);
    }
    out.jump(listing.original().end);

    const bool looks_up = std::ranges::count(listing.lines(), Kind::kComputedJump, &Line::kind) != 0;
    const Address table = looks_up ? write_look_up_table(listing, out) : 0;
    for (Line& line : listing.lines()) {
        if (line.is_loop_entry) write_loop_check(listing, line, out);
        if (line.has_own_check()) write_own_check(listing, line, bytes_of(line), out);
        if (!has_annex(line)) continue;
        line.annex = out.size();
        if (line.returns_to_original)
            write_call_from_original(listing, line, bytes_of(line), out);
        else
            write_computed_jump(listing, line, bytes_of(line), table, out);
    }
    listing.end_copy(out.size());
}

}  // namespace memplace::code
