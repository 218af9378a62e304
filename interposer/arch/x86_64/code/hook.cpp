#include "interposer/observe/code/hook.h"

#include <algorithm>

#include "interposer/arch/x86_64/code/decoder.h"
#include "interposer/arch/x86_64/code/detour.h"
#include "interposer/arch/x86_64/code/relocation.h"
#include "interposer/arch/x86_64/code/space.h"
#include "interposer/os/executable.h"
#include "interposer/support/metadata.h"

namespace memplace::code {
namespace {

constinit const char* why_no_hooks = "hooks were not prepared at the start";

/// The instructions that must move: those under the jump, and any loop that leads back to them.
struct Opening {
    Bytes size = 0;
    bool loops_to_entry = false;
};

Opening opening_of(std::span<const Byte> function) {
    Opening opening;
    Instruction instruction;
    for (Bytes at = 0; at < function.size();) {
        if (!decode(address_of(&function[at]), function.size() - at, instruction)) break;
        const bool is_covered = at < Detour::kJumpSize;
        at += instruction.info.length;
        const ZydisDecodedOperand& operand = instruction.operands[0];
        const bool jumps = instruction.info.mnemonic != ZYDIS_MNEMONIC_CALL && instruction.info.operand_count > 0 &&
                           operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0;
        const Bytes target = jumps ? at + static_cast<Bytes>(operand.imm.value.s) : kUnlimited;
        if (is_covered || target < Detour::kJumpSize) opening.size = at;
        opening.loops_to_entry |= target == 0;
    }
    return opening;
}

const char* move_opening(Range function) {
    const std::span whole(static_cast<const Byte*>(function.data()), function.size());
    const Opening opening = opening_of(whole);
    if (opening.size < std::min(Detour::kJumpSize, function.size())) return "it has data or an unknown instruction";
    const std::span<const Byte> bytes = whole.first(opening.size);
    auto* listing = metadata::create<Listing>();
    if (listing == nullptr) return "there is no memory for it";
    if (const char* reason = listing->read(function.begin, bytes)) return reason;
    for (Line& line : listing->lines()) {
        if (line.is_call() && opening.loops_to_entry) return "a loop in it cannot be told from a call of it";
        line.returns_to_original = line.is_call();  // so that no unwinder ever meets the copy
    }
    if (const char* reason = lay_out(*listing)) return reason;

    Writer measure;
    write_copy(*listing, bytes, measure);
    const Range room = take_room(reach_needed(*listing), measure.size()).range;
    if (room.empty()) return "no address near it is free";
    if (const os::WritableCode writable(room); writable) {
        Writer out(room.begin);
        write_copy(*listing, bytes, out);
    } else {
        return "the system forbids executable memory";
    }
    return Detour::create(*listing, true);
}

}  // namespace

const char* prepare_hooks() {
    return why_no_hooks = prepare_detours();
}

const char* hook_entry(Range function, void (*callback)(void*), void* argument) {
    if (why_no_hooks != nullptr) return why_no_hooks;
    if (function.empty()) return "its symbol has no size";
    const Lock lock(rewriting);
    if (Detour::at(function.begin) == nullptr) {
        if (const char* reason = move_opening(function)) return reason;
    }
    auto* hook = metadata::create<Hook>(callback, argument);
    if (hook == nullptr) return "there is no memory for it";
    return Detour::at(function.begin)->add(*hook) ? nullptr : "the system forbids executable memory";
}

}  // namespace memplace::code
