// Code that asks, before a load reads through GS, whether its address has copies. Without it, a load that also reads
// other memory would fault each time.
//
// The answer is a byte in a table, one for each 2 MiB of addresses. It need not be right: a load through GS that finds
// no copy still faults. There are three kinds of check:
//
//   kOwn       The load jumps to an annex, which asks and then reads through GS, or goes back to the plain load.
//   kAtLoop    The load's loop has a twin in which the load is plain. Each way into the loop asks about the address
//   that
//              the registers then give, and picks one of the two. The loop itself runs as fast as without a check.
//   kRebasing  Like kOwn, but the byte also selects a shift that is added to the address first.
//
// An annex saves what it uses below the red zone.
#pragma once

#include "interposer/arch/x86_64/code/listing.h"

namespace memplace::code {

/// `bytes` has one for each 2 MiB of a 47-bit address space: 0 for no copies, 1 for no shift, and otherwise an index
/// into `shifts`. Call it before any check is written.
void use_table_in_checks(const std::uint8_t* bytes, const Address* shifts);

/// The innermost loop around the load, if that can have a twin and its entry tells what the load will read. Else empty.
std::span<Line> checkable_loop_around(const Listing& listing, const Line& load);
/// Whether the load goes through memory by steps, in such a loop.
bool is_strided(const Listing& listing, const Line& load);

/// How many lines the innermost loop of any kind around the load has, or else its function.
std::size_t lines_around(const Listing& listing, const Line& load);

/// Settles each load's check from what is asked for it, and which loops get twins.
void plan_checks(const Listing& listing);

void write_loop_check(const Listing& listing, Line& entry, Writer& out);
/// `bytes` is the load.
void write_own_check(const Listing& listing, Line& load, std::span<const Byte> bytes, Writer& out);

/// The plain form of a load with a check of its own lies after this many bytes of its line.
inline constexpr Bytes kJumpToAnnex = 5;
/// A rebasing load runs with this register on top of the stack, and the stack pointer that much lower.
Byte register_saved_by(const Line& load);
inline constexpr Bytes kRebasingFrame = 128 + sizeof(Address);

}  // namespace memplace::code
