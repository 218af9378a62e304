#include "interposer/arch/x86_64/code/detour.h"

#include <algorithm>

#include "interposer/arch/x86_64/code/decoder.h"
#include "interposer/arch/x86_64/code/space.h"
#include "interposer/base/chain.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/executable.h"
#include "interposer/os/memory.h"
#include "interposer/support/metadata.h"

namespace memplace::code {

constinit Mutex rewriting;

namespace {

// HLT, CLI, STI and port input and output. Unlike INT3 they leave RIP where it was, and a pending tick of the sampler
// cannot swallow their signal. As the top byte of a displacement, the first ones lead down and the last four up.
constexpr Byte kHalt = 0xf4;
constexpr std::array<Byte, 15> kPrivileged{0xfb, 0xfa, kHalt, 0xef, 0xee, 0xed, 0xec, 0xe7,
                                           0xe6, 0xe5, 0xe4,  0x6f, 0x6e, 0x6d, 0x6c};

constinit Chain<Detour> detours;

bool on_privileged_instruction(siginfo_t& info, ucontext_t& context) {
    greg_t& code = context.uc_mcontext.gregs[REG_RIP];
    const Address way_on = info.si_code == SI_KERNEL ? Detour::way_on_from(static_cast<Address>(code)) : 0;
    if (way_on != 0) code = static_cast<greg_t>(way_on);
    return way_on != 0;
}

bool has_shadow_stack() {
    Address pointer = 0;
    asm volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));  // RDSSP, which is a NOP without one
    return pointer != 0;
}

/// Whether only padding follows a function that is shorter than the jump, up to where the next may be aligned.
bool has_padding_after(Range function) {
    const Address end = round_up(function.end, 8);
    Instruction instruction;
    for (Address at = function.end; at < end; at += instruction.info.length) {
        if (!decode(at, round_up(at + 1, os::page_size()) - at, instruction)) return false;
        if (instruction.info.mnemonic != ZYDIS_MNEMONIC_NOP && instruction.info.mnemonic != ZYDIS_MNEMONIC_INT3)
            return false;
    }
    return function.begin + Detour::kJumpSize <= end;
}

}  // namespace

const char* prepare_detours() {
    if (const char* reason = load_decoder()) return reason;
    if (!os::may_write_code()) return "the system forbids executable memory";
    if (has_shadow_stack()) return "the program has a shadow stack";
    return signals::claim(SIGSEGV, on_privileged_instruction) ? nullptr : "SIGSEGV cannot be handled";
}

Detour* Detour::at(Address entry) {
    for (Detour& detour : detours) {
        if (detour.entry_ == entry) return detour.is_intact() ? &detour : nullptr;  // the newest comes first
    }
    return nullptr;
}

Address Detour::way_on_from(Address code) {
    for (const Detour& detour : detours) {
        if (!detour.covers(code) || !detour.starts_[code - detour.entry_] || !detour.is_intact()) continue;
        const Listing& listing = *detour.listing_.load();
        return code == detour.entry_ ? detour.trampoline_.begin() : listing.in_copy(*listing.line_at(code));
    }
    return 0;
}

const char* Detour::create(const Listing& listing, bool may_trap) {
    const Range code = listing.original();
    if (os::is_writable(code.begin)) return "the program may change its code";
    auto* detour = metadata::create<Detour>();
    if (detour == nullptr) return "there is no memory for it";
    detour->entry_ = code.begin;
    detour->listing_ = &listing;
    for (const Line& line : listing.lines()) {
        if (line.from < kJumpSize) detour->starts_[line.from] = true;
    }

    const bool jump_fits = code.size() >= kJumpSize || has_padding_after(code);
    Address trampoline = jump_fits ? detour->find_room_for_trampoline() : 0;
    if (trampoline != 0) {
        const Address jump = (trampoline - (code.begin + kJumpSize)) << 8 | 0xe9;
        std::memcpy(detour->patch_.data(), &jump, kJumpSize);
        detour->size_ = kJumpSize;
    } else {
        if (!may_trap)
            return jump_fits ? "no address that its entry can jump to is free" : "it is too short for a jump";
        trampoline = take_room(code, Trampoline::kSize).range.begin;
        if (trampoline == 0) return "no address near it is free";
        detour->patch_[0] = kHalt;
        detour->size_ = 1;
    }
    const bool is_done = detour->trampoline_.open(trampoline, listing.copy().begin) && detour->patch();
    return is_done ? nullptr : "the system forbids changing its code";
}

Address Detour::find_room_for_trampoline() const {
    if (std::ranges::count(starts_, true) == 1)
        return take_room({entry_, entry_ + kJumpSize}, Trampoline::kSize).range.begin;
    const auto room_with = [&](Byte top) -> Address {
        for (const Byte third : kPrivileged) {
            const auto displacement = static_cast<std::int32_t>(top << 24 | third << 16 | kHalt << 8 | kHalt);
            const Address trampoline = entry_ + kJumpSize + static_cast<Address>(displacement);
            if (take_exactly({trampoline, trampoline + Trampoline::kSize})) return trampoline;
        }
        return 0;
    };
    for (const Byte top : kPrivileged) {
        if (const Address trampoline = room_with(top)) return trampoline;
    }
    for (int top = 0xff; top >= 0 && !starts_.back(); --top) {
        if (const Address trampoline = room_with(static_cast<Byte>(top))) return trampoline;
    }
    return 0;
}

bool Detour::patch() {
    const os::WritableCode writable({entry_, entry_ + size_});
    if (!writable) return false;
    auto* const code = reinterpret_cast<volatile Byte*>(entry_);
    for (std::size_t i = 0; i < size_; ++i) original_[i] = code[i];
    is_being_patched_ = true;
    detours.add(*this);

    // No thread may see part of an instruction change. So each first becomes a fault, by a store of one byte.
    writable.publish();  // the copy and the trampoline
    for (std::size_t i = 0; i < size_; ++i) {
        if (starts_[i]) code[i] = kHalt;
    }
    writable.publish();
    for (std::size_t i = 1; i < size_; ++i) code[i] = patch_[i];
    writable.publish();
    code[0] = patch_[0];
    is_being_patched_ = false;
    return true;
}

bool Detour::lead_to(const Listing& listing) {
    if (!trampoline_.lead_to(listing.copy().begin)) return false;
    listing_ = &listing;
    return true;
}

bool Detour::is_intact() const {
    if (is_being_patched_) return true;
    const auto is_mapped = [](Address byte) { return os::is_readable(round_down(byte, sizeof(Address))); };
    return is_mapped(entry_) && is_mapped(entry_ + size_ - 1) &&
           std::memcmp(reinterpret_cast<const void*>(entry_), patch_.data(), size_) == 0;
}

void Detour::unpatch(std::span<Byte> bytes) const {
    std::copy_n(original_.begin(), std::min<Bytes>(size_, bytes.size()), bytes.begin());
}

Unpatched::Unpatched(Range function) {
    const Range memory = os::map(function.size());
    if (memory.empty()) return;
    bytes_ = {static_cast<Byte*>(memory.data()), function.size()};
    std::memcpy(bytes_.data(), function.data(), function.size());
    if (const Detour* detour = Detour::at(function.begin)) detour->unpatch(bytes_);
}

Unpatched::~Unpatched() {
    os::unmap({address_of(bytes_.data()), address_of(bytes_.data()) + bytes_.size()});
}

}  // namespace memplace::code
