#include "interposer/arch/x86_64/code/function_copy.h"

#include <algorithm>

#include "interposer/arch/x86_64/code/checks.h"
#include "interposer/arch/x86_64/code/dynamic_symbols.h"
#include "interposer/arch/x86_64/code/relocation.h"
#include "interposer/arch/x86_64/code/space.h"
#include "interposer/arch/x86_64/code/unwind_tables.h"
#include "interposer/base/chain.h"
#include "interposer/observe/code/copyable.h"
#include "interposer/observe/code/original.h"
#include "interposer/site/frames.h"
#include "interposer/support/metadata.h"

namespace memplace::code {
namespace {

constexpr Bytes kLargestFunction = 512 * kKiB;
/// Handlers search them one by one.
constexpr unsigned kMostCopiedFunctions = 2048;
constexpr unsigned kMostCopiesOfOne = 16;

constinit Chain<FunctionCopy> copies;
constinit unsigned copy_count = 0;
constinit std::atomic<unsigned> copies_in_use{0};

/// Writes the copy into one of our libraries, with unwind tables, so that its calls can return into it.
bool write_with_tables(Listing& listing, std::span<const Byte> bytes, const UnwindEntry& entry,
                       const DynamicSymbols& symbols) {
    for (Line& line : listing.lines()) line.returns_to_original = line.is_call() && symbols.asks_loader(line);
    if (lay_out(listing) != nullptr) return false;
    Writer measure;
    write_copy(listing, bytes, measure);
    if (!write_unwind_entry(entry, listing, measure)) return false;
    const Room room = take_room_in_library(reach_needed(listing), measure.size());
    if (room.range.empty()) return false;
    const os::WritableCode writable(room.range);
    if (!writable) return false;
    Writer out(room.range.begin);
    write_copy(listing, bytes, out);
    room.library->add(listing.copy(), *write_unwind_entry(entry, listing, out), symbols.name_of(entry.function.begin));
    return true;
}

/// Each call of such a copy returns into the original.
const char* write_without_tables(Listing& listing, std::span<const Byte> bytes) {
    for (Line& line : listing.lines()) line.returns_to_original = line.is_call();
    if (const char* reason = lay_out(listing)) return reason;
    Writer measure;
    write_copy(listing, bytes, measure);
    const Range room = take_room(reach_needed(listing), measure.size()).range;
    if (room.empty()) return "no address near it is free";
    const os::WritableCode writable(room);
    if (!writable) return "the system forbids executable memory";
    Writer out(room.begin);
    write_copy(listing, bytes, out);
    return nullptr;
}

const char* write_function(Listing& listing, const UnwindEntry& entry, const loader::LoadedObject& object,
                           Callback<Address, Check&> ask) {
    if (entry.function.size() > kLargestFunction) return "it is larger than 512 KiB";
    const Unpatched original(entry.function);
    if (original.bytes().empty()) return "there is no memory for it";
    if (const char* reason = listing.read(entry.function.begin, original.bytes())) return reason;
    for (Line& line : listing.lines()) {
        if (line.kind == Line::Kind::kLoad) ask(listing.in_original(line), line.asked_check);
    }
    plan_checks(listing);
    if (write_with_tables(listing, original.bytes(), entry, DynamicSymbols(object))) return nullptr;
    return write_without_tables(listing, original.bytes());
}

const char* redirect_entry(const Listing& listing) {
    Detour* hooked = Detour::at(listing.original().begin);
    if (hooked == nullptr) return Detour::create(listing, false);
    return hooked->lead_to(listing) ? nullptr : "the system forbids executable memory";
}

}  // namespace

const char* prepare_copies() {
    if (const char* reason = prepare_detours()) return reason;
    loader::prepare_loader_queries();
    const Lock lock(rewriting);
    prepare_space();
    site::see_through_copies(original_of_return);
    return nullptr;
}

FunctionCopy::Outcome FunctionCopy::make(Address code) {
    if (const FunctionCopy* known = of(code)) return {known, nullptr, known->listing_.original()};
    const std::optional<loader::LoadedObject> object = loader::find_loaded(code);
    if (!object) return {nullptr, "it is generated code, or has been unloaded"};
    const std::optional<UnwindEntry> entry = unwind_entry_of(code, *object);
    const Range function = entry ? entry->function : Range{};
    const bool is_ours = !object->name.empty() && object->extent().contains(address_of(&copies));
    if (is_ours || must_not_fault(object->name))
        return {nullptr, "it is part of the C library, as memcpy is", function};
    if (!entry) return {nullptr, "it has no unwind table to say where it begins and ends", function};

    const Lock lock(rewriting);
    if (copy_count == kMostCopiedFunctions) return {nullptr, "2048 functions have been copied", function};
    auto* copy = metadata::create<FunctionCopy>();
    if (copy == nullptr) return {nullptr, "there is no memory for it", function};
    if (const char* reason = write_function(copy->listing_, *entry, *object, [](Address, Check&) {}))
        return {nullptr, reason, function};
    ++copy_count;
    copies.add(*copy);  // before any thread can be in it
    if (const char* reason = redirect_entry(copy->listing_)) return {nullptr, reason, function};
    copy->detour_ = Detour::at(function.begin);
    ++copies_in_use;
    return {copy, nullptr, function};
}

const FunctionCopy* FunctionCopy::with_checks(Callback<Address, Check&> ask) const {
    const auto is_as_asked = [&](const Line& line) {
        Check check = Check::kNone;
        if (line.kind == Line::Kind::kLoad) ask(listing_.in_original(line), check);
        return check == line.asked_check;
    };
    unsigned siblings = 0;
    for (const FunctionCopy& copy : copies) {
        if (copy.detour_ != detour_) continue;
        if (std::ranges::all_of(copy.listing_.lines(), is_as_asked)) return &copy;
        ++siblings;
    }
    const std::optional<loader::LoadedObject> object = loader::find_loaded(listing_.original().begin);
    const std::optional<UnwindEntry> entry =
        object ? unwind_entry_of(listing_.original().begin, *object) : std::nullopt;
    const Lock lock(rewriting);
    if (!entry || siblings == kMostCopiesOfOne || copy_count == kMostCopiedFunctions) return nullptr;
    auto* copy = metadata::create<FunctionCopy>();
    ++copy_count;  // also if it fails, since each try takes memory
    if (copy == nullptr || write_function(copy->listing_, *entry, *object, ask) != nullptr) return nullptr;
    copy->detour_ = detour_.load();
    copies.add(*copy);
    return copy;
}

bool FunctionCopy::take_over() const {
    const Lock lock(rewriting);
    return detour_.load()->lead_to(listing_);
}

unsigned FunctionCopy::count() {
    return copies_in_use.load();
}

const FunctionCopy* FunctionCopy::holding(Address in_copy) {
    for (const FunctionCopy& copy : copies) {
        if (copy.listing_.copy_with_annexes().contains(in_copy)) return &copy;
    }
    return nullptr;
}

const FunctionCopy* FunctionCopy::of(Address in_original) {
    for (const FunctionCopy& copy : copies) {
        if (!copy.listing_.original().contains(in_original)) continue;
        const Detour* detour = copy.detour_.load();
        if (detour != nullptr && detour->leads_to(copy.listing_) && detour->is_intact()) return &copy;
    }
    return nullptr;
}

bool FunctionCopy::set_prefix(const Line& load, Byte prefix, os::WritableCode::Wait wait) const {
    const Address first = listing_.in_copy(load);
    // A twin serves other memory, of which a steered prefetch would fetch nothing.
    const std::uint32_t twin = load.check == Check::kNone && !load.is_prefetch ? load.twin : 0;
    const os::WritableCode writable({first, first + twin + 1}, wait);
    if (!writable) return false;
    for (const std::uint32_t offset : {twin, 0U}) prefix_of(load, offset).store(prefix);
    return true;
}

Address original_of(Address instruction) {
    const FunctionCopy* copy = FunctionCopy::holding(instruction);
    return copy == nullptr ? instruction : copy->listing().in_original(copy->listing().position_of(instruction).line);
}

Address original_of_return(Address return_address) {
    const FunctionCopy* copy = FunctionCopy::holding(return_address - 1);
    if (copy == nullptr) return return_address;
    const Line& call = copy->listing().position_of(return_address - 1).line;
    return copy->listing().in_original(call) + call.length;
}

}  // namespace memplace::code
