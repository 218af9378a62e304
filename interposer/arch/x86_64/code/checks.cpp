#include "interposer/arch/x86_64/code/checks.h"

#include <algorithm>
#include <array>
#include <bit>

namespace memplace::code {
namespace {

/// RCX, RDX, RBX, RSI and RDI need no prefix, and are no special case in an operand.
constexpr Registers kScratchRegisters = 0b1100'1110;
constexpr Byte kRcx = 1;
constexpr Byte kJumpIfEqual = 0x84;
constexpr Byte kJumpIfUnequal = 0x85;

constinit Address table_of_bytes = 0;
constinit Address table_of_shifts = 0;

Registers set_in(std::span<const Line> lines) {
    Registers set = 0;
    for (const Line& line : lines) set |= line.sets;
    return set;
}

bool has_register(Registers registers, Byte number) {
    return (registers >> number & 1) != 0;
}

/// As much of the load's address as is known at an entry of its loop.
Operand known_at_entry(const Line& load, std::span<const Line> loop) {
    Operand operand = load.operand;
    if (has_register(set_in(loop), operand.index)) operand.index = Operand::kNoRegister;
    return operand;
}

/// Whether the code from that line on is sure to set the flags before it reads them.
bool are_flags_dead(const Listing& listing, const Line& first) {
    constexpr int kMostLines = 64;
    const Line* line = &first;
    for (int count = 0; count < kMostLines && line != nullptr && line != &listing.end(); ++count) {
        if (line->reads_flags || line->leaves) return false;
        if (line->sets_flags) return true;
        line = line->kind == Line::Kind::kJump ? listing.destination_of(*line) : line + 1;
    }
    return false;
}

/// Writes the parts of one annex.
class CheckWriter {
public:
    /// The annex starts after the two addresses that it needs.
    CheckWriter(const Listing& listing, Line& line, Byte scratch, Writer& out)
        : out_(out), scratch_(scratch), keeps_flags_(!are_flags_dead(listing, line)) {
        out.align(16);
        constants_ = out.here();
        out.put<Address>(table_of_bytes);
        out.put<Address>(table_of_shifts / sizeof(Address));
        line.annex = out.size();
        out.bytes({0x48, 0x8d, 0x64, 0x24, 0x80, static_cast<Byte>(0x50 | scratch)});  // lea -128(%rsp), %rsp; push
        // push %rax; lahf; seto %al; push %rax; mov 8(%rsp), %rax
        if (keeps_flags_) out.bytes({0x50, 0x9f, 0x0f, 0x90, 0xc0, 0x50, 0x48, 0x8b, 0x44, 0x24, 0x08});
    }

    /// lea operand, scratch
    void compute(const Operand& operand) {
        const bool has_base = operand.base != Operand::kNoRegister;
        const Byte base = has_base ? operand.base : 5;
        const Byte index = operand.index == Operand::kNoRegister ? 4 : operand.index;
        emit({0x48 | index >> 3 << 1 | base >> 3, 0x8d, (has_base ? 0x84 : 0x04) | scratch_ << 3,
              operand.scale << 6 | (index & 7) << 3 | (base & 7)});
        out_.put<std::int32_t>(static_cast<std::uint32_t>(operand.displacement));
    }

    /// Leaves the address of the operand's byte in the scratch register.
    void find_byte(const Operand& operand) {
        compute(operand);
        emit({0x48, 0xc1, 0xe0 | scratch_, 17, 0x48, 0xc1, 0xe8 | scratch_, 17 + 21});  // shl; shr
        add_constant(0);
    }

    /// Sets the zero flag if the operand has copies at no shift.
    void ask(const Operand& operand) {
        find_byte(operand);
        emit({0x80, 0x38 | scratch_, 1});  // cmpb $1, (scratch)
    }

    /// Sets the zero flag if the operand has no copies.
    void ask_for_shift(const Operand& operand) {
        find_byte(operand);
        emit({0x0f, 0xb6, scratch_ * 9, 0x85, 0xc0 | scratch_ * 9});  // movzbl (scratch), scratch; test
    }

    /// After ask_for_shift.
    void compute_shifted(Operand operand) {
        add_constant(1);
        emit({0x48, 0x8b, 0x04 | scratch_ << 3, 0xc5 | scratch_ << 3, 0, 0, 0, 0});  // mov (,scratch,8), scratch
        if (operand.base != Operand::kNoRegister) compute({.base = operand.base, .index = scratch_});
        operand.base = scratch_;
        compute(operand);
    }

    /// Returns the field that `land` fills in.
    Address jump_ahead(Byte condition) {
        out_.bytes({0x0f, condition, 0, 0, 0, 0});
        return out_.here() - sizeof(std::int32_t);
    }
    void land(Address field) { out_.amend(field, out_.here() - field - sizeof(std::int32_t)); }

    void reload_scratch() { emit({0x48, 0x8b, 0x44 | scratch_ << 3, 0x24, keeps_flags_ ? 16 : 0}); }
    void restore_flags() {
        if (keeps_flags_) out_.bytes({0x58, 0x04, 0x7f, 0x9e, 0x58});  // pop %rax; add $127, %al; sahf; pop %rax
    }
    void restore_scratch() {
        emit({0x58 | scratch_, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // pop; lea 128(%rsp), %rsp
    }
    void leave_for(Address target) {
        restore_flags();
        restore_scratch();
        out_.jump(target);
    }

private:
    void emit(std::initializer_list<int> values) {
        for (const int value : values) out_.bytes({static_cast<Byte>(value)});
    }
    void add_constant(unsigned number) {
        emit({0x48, 0x03, 0x05 | scratch_ << 3});
        out_.displacement(constants_ + number * sizeof(Address));
    }

    Writer& out_;
    Byte scratch_;
    bool keeps_flags_;
    Address constants_ = 0;
};

/// The load with `(base)` as its operand.
void write_with_base(const Line& load, std::span<const Byte> bytes, Byte base, Writer& out) {
    std::array<Byte, 16> head{};
    std::ranges::copy(bytes, head.begin());
    const Operand& operand = load.operand;
    const bool is_inverted = operand.extension_bits > 0x0f;  // in VEX and EVEX
    Byte& extension = head[operand.extension_at];
    extension = is_inverted ? extension | operand.extension_bits : extension & ~operand.extension_bits;
    head[load.modrm_at] = (head[load.modrm_at] & 0x38) | base;
    out.bytes(std::span(head).first(load.modrm_at + 1U));
    out.bytes(bytes.subspan(operand.end));
}

/// One check serves all loads from the same base, as in an unrolled loop.
void for_each_checked_base(std::span<const Line> loop, const auto& each) {
    Registers bases = 0;
    for (const Line& line : loop) {
        if (line.check != Check::kAtLoop || has_register(bases, line.operand.base)) continue;
        bases |= static_cast<Registers>(1U << line.operand.base);
        each(known_at_entry(line, loop));
    }
}

/// It fails if the loop overlaps another that has a twin, or one of its loads has an annex.
bool give_twin(const Listing& listing, std::span<Line> loop) {
    if (loop.empty()) return false;
    const auto begin = static_cast<std::uint32_t>(loop.data() - listing.lines().data());
    const auto end = static_cast<std::uint32_t>(begin + loop.size());
    const auto fits = [&](const Line& line) {
        return !line.has_own_check() && (!line.has_twin() || (line.loop_begin == begin && line.loop_end == end));
    };
    if (!std::ranges::all_of(loop, fits)) return false;
    for (Line& line : loop) {
        line.loop_begin = begin;
        line.loop_end = end;
    }
    loop.front().is_loop_entry = true;
    return true;
}

}  // namespace

void use_table_in_checks(const std::uint8_t* bytes, const Address* shifts) {
    table_of_bytes = address_of(bytes);
    table_of_shifts = address_of(shifts);
}

std::span<Line> checkable_loop_around(const Listing& listing, const Line& load) {
    const std::span lines = listing.lines();
    std::span<Line> loop;
    for (Line& line : lines.subspan(static_cast<std::size_t>(&load - lines.data()))) {
        Line* destination = listing.destination_of(line);
        if (destination != nullptr && destination <= &load) loop = {destination, &line + 1};
        if (!loop.empty() || line.leaves || line.kind == Line::Kind::kJump) break;
    }
    // The twin shares the unwind rules of the loop's last line, so all of the loop must have the same frame.
    const auto may_change_frame = [](const Line& line) { return line.leaves || line.kind == Line::Kind::kJump; };
    if (loop.empty() || std::ranges::any_of(loop.first(loop.size() - 1), may_change_frame)) return {};
    const Byte base = load.operand.base;
    return base == Operand::kNoRegister || has_register(set_in(loop), base) ? std::span<Line>() : loop;
}

bool is_strided(const Listing& listing, const Line& load) {
    const std::span loop = checkable_loop_around(listing, load);
    return !loop.empty() && load.operand.end != 0 && !has_register(set_in(loop), load.operand.index);
}

std::size_t lines_around(const Listing& listing, const Line& load) {
    std::size_t fewest = listing.lines().size();
    for (const Line* line = &load; line != &listing.end(); ++line) {
        const Line* destination = listing.destination_of(*line);
        if (destination != nullptr && destination <= &load)
            fewest = std::min(fewest, static_cast<std::size_t>(line + 1 - destination));
    }
    return fewest;
}

void plan_checks(const Listing& listing) {
    for (Line& line : listing.lines()) {
        const bool can_rebase = line.operand.end != 0 && (kScratchRegisters & ~line.uses) != 0;
        line.check = line.asked_check == Check::kRebasing && !can_rebase ? Check::kOwn : line.asked_check;
    }
    for (Line& line : listing.lines()) {
        if (line.check != Check::kAtLoop) continue;
        // A load in a loop that has a twin already can have no annex. If the loop is not its own, it goes unchecked.
        if (!give_twin(listing, checkable_loop_around(listing, line)))
            line.check = line.has_twin() ? Check::kNone : Check::kOwn;
    }
    for (const Line& line : listing.lines()) {
        Line* destination = listing.destination_of(line);
        if (destination != nullptr && destination->has_twin() && destination->loop_end != line.loop_end)
            destination->is_loop_entry = true;
    }
}

void write_loop_check(const Listing& listing, Line& entry, Writer& out) {
    const std::span loop = listing.lines().first(entry.loop_end).subspan(entry.loop_begin);
    const Byte scratch = kRcx;
    CheckWriter check(listing, entry, scratch, out);
    std::array<Address, Operand::kNoRegister> misses{};
    std::size_t count = 0;
    for_each_checked_base(loop, [&](const Operand& operand) {
        if (count > 0 && has_register(operand.registers(), scratch)) check.reload_scratch();
        check.ask(operand);
        misses[count++] = check.jump_ahead(kJumpIfUnequal);
    });
    check.leave_for(listing.in_copy(entry));
    for (const Address miss : std::span(misses).first(count)) check.land(miss);
    check.leave_for(listing.in_copy(entry) + entry.twin);
}

void write_own_check(const Listing& listing, Line& load, std::span<const Byte> bytes, Writer& out) {
    const bool rebases = load.check == Check::kRebasing;
    const Byte scratch = rebases ? register_saved_by(load) : kRcx;
    CheckWriter check(listing, load, scratch, out);
    rebases ? check.ask_for_shift(load.operand) : check.ask(load.operand);
    const Address miss = check.jump_ahead(rebases ? kJumpIfEqual : kJumpIfUnequal);
    if (rebases) check.compute_shifted(load.operand);
    check.restore_flags();
    if (!rebases) check.restore_scratch();
    load.steered_at = static_cast<std::uint8_t>(out.size() - load.annex);
    out.bytes({kGsPrefix});
    rebases ? write_with_base(load, bytes, scratch, out) : out.bytes(bytes);
    if (rebases) check.restore_scratch();
    const Address plain_load = listing.in_copy(load) + kJumpToAnnex;
    out.jump(plain_load + load.length);
    check.land(miss);
    check.leave_for(plain_load);
}

Byte register_saved_by(const Line& load) {
    return static_cast<Byte>(std::countr_zero<Registers>(kScratchRegisters & ~load.uses));
}

}  // namespace memplace::code
