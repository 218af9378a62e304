#include "interposer/site/unwinder.h"

#include <array>
#include <cstring>

#include "interposer/os/file.h"
#include "interposer/os/next_definition.h"

#if defined(__aarch64__)
#include "interposer/arch/aarch64/site/registers.h"
#else
#include "interposer/arch/x86_64/site/registers.h"
#endif

// libunwind's header renames each function after the architecture.
#define MEMPLACE_QUOTE(name) #name
#define MEMPLACE_LINKER_NAME(name) MEMPLACE_QUOTE(name)

namespace memplace::site {
namespace {

struct Libunwind {
    decltype(&unw_create_addr_space) create_address_space;
    decltype(&unw_init_remote) start;
    decltype(&unw_step) step;
    decltype(&unw_get_reg) read_register;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);
    unw_addr_space_t address_space;
};
constinit Libunwind libunwind{};

/// A make-believe word: an unknown, plus whatever libunwind has added to it. No real address looks like one.
struct Symbolic {
    enum Unknown : unsigned { kStack, kBase, kOtherRegister, kFirstLoad };
    static constexpr unw_word_t kOrigin = unw_word_t{1} << 62;
    static constexpr unsigned kShift = 48;

    static unw_word_t word(unsigned unknown) { return kOrigin + (unw_word_t{unknown} << kShift); }
    static bool is_one(unw_word_t word) { return word >= kOrigin / 2; }
    explicit Symbolic(unw_word_t value)
        : unknown(static_cast<unsigned>((value - kOrigin + (unw_word_t{1} << (kShift - 1))) >> kShift)),
          offset(static_cast<std::int64_t>(value - word(unknown))) {}

    unsigned unknown;
    std::int64_t offset;
};

/// One step through the make-believe stack.
struct Probe {
    /// The address that `word` was loaded from; nothing if it was not loaded, or was changed since.
    std::optional<Symbolic> source_of(unw_word_t word) const {
        const Symbolic value(word);
        const unsigned load = value.unknown - Symbolic::kFirstLoad;
        return load < load_count && value.offset == 0 ? std::optional(Symbolic(loads[load])) : std::nullopt;
    }

    unw_word_t code;
    Range object;
    Range table;  ///< .eh_frame_hdr
    std::array<unw_word_t, 64> loads{};
    unsigned load_count = 0;
    TableFilter filter{};
};

int read_memory(unw_addr_space_t, unw_word_t address, unw_word_t* value, int is_write, void* argument) {
    auto& probe = *static_cast<Probe*>(argument);
    if (is_write == 0 && probe.object.contains(address)) {
        std::memcpy(value, reinterpret_cast<const void*>(address), sizeof *value);
        probe.filter.apply(address, *value);
        return 0;
    }
    if (is_write != 0 || !Symbolic::is_one(address) || probe.load_count == probe.loads.size()) return -UNW_EINVAL;
    probe.loads[probe.load_count] = address;
    *value = Symbolic::word(Symbolic::kFirstLoad + probe.load_count++);
    return 0;
}

int read_register(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int, void* argument) {
    if (number == kCodeRegister) {
        *value = static_cast<Probe*>(argument)->code;
    } else if (number == UNW_REG_SP) {
        *value = Symbolic::word(Symbolic::kStack);
    } else {
        *value = Symbolic::word(number == kBaseRegister ? Symbolic::kBase : Symbolic::kOtherRegister);
    }
    return 0;
}

int find_procedure(unw_addr_space_t space, unw_word_t code, unw_proc_info_t* found, int wants_rules, void* argument) {
    // The one form of .eh_frame_hdr that linkers write: four encodings, a pointer, a count, then pairs of offsets.
    constexpr std::string_view kEncodings = "\x01\x1b\x03\x3b";
    constexpr Bytes kHeaderSize = 12;
    auto& probe = *static_cast<Probe*>(argument);
    const auto* header = static_cast<const char*>(probe.table.data());
    if (probe.table.size() < kHeaderSize || std::string_view(header, kEncodings.size()) != kEncodings)
        return -UNW_EINVAL;
    std::uint32_t count = 0;
    std::memcpy(&count, header + 8, sizeof count);
    unw_dyn_info_t table{
        .start_ip = probe.object.begin, .end_ip = probe.object.end, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table.u.rti = {.segbase = probe.table.begin, .table_len = count, .table_data = probe.table.begin + kHeaderSize};
    // Given ENOINFO, libunwind would go on to guess.
    if (libunwind.search_table(space, code, &table, found, wants_rules, argument) < 0) return -UNW_EINVAL;
    if (wants_rules != 0) probe.filter.enter(*found);
    return 0;
}

FrameRule interpret(const Probe& probe, unw_word_t code, unw_word_t stack, unw_word_t base) {
    FrameRule rule;
    const Symbolic cfa(stack);
    const std::optional<Symbolic> cfa_slot = probe.source_of(stack);
    const std::optional<Symbolic> return_slot = probe.source_of(code);
    const std::optional<Symbolic> base_slot = probe.source_of(base);
    if (!return_slot || return_slot->unknown != cfa.unknown) return {};
    rule.return_offset = static_cast<std::int32_t>(return_slot->offset - cfa.offset);

    if (cfa.unknown == Symbolic::kStack || cfa.unknown == Symbolic::kBase) {
        rule.cfa = cfa.unknown == Symbolic::kStack ? FrameRule::Cfa::kFromStack : FrameRule::Cfa::kFromBase;
        rule.cfa_offset = cfa.offset;
    } else if (cfa_slot && cfa_slot->unknown == Symbolic::kBase) {
        rule.cfa = FrameRule::Cfa::kSavedAtBase;
        rule.cfa_offset = cfa_slot->offset;
    }

    if (base_slot && base_slot->unknown == cfa.unknown) {
        rule.base = FrameRule::Base::kSavedAtCfa;
        rule.base_offset = static_cast<std::int32_t>(base_slot->offset - cfa.offset);
    } else if (base_slot && base_slot->unknown == Symbolic::kBase) {
        rule.base = FrameRule::Base::kSavedAtBase;
        rule.base_offset = static_cast<std::int32_t>(base_slot->offset);
    } else if (base != Symbolic::word(Symbolic::kBase)) {
        return {};
    }
    return rule;
}

}  // namespace

const char* load_unwinder() {
    void* library = dlmopen(LM_ID_NEWLM, kUnwinderLibrary, RTLD_NOW);
    if (!os::look_up(library, MEMPLACE_LINKER_NAME(unw_create_addr_space), libunwind.create_address_space) ||
        !os::look_up(library, MEMPLACE_LINKER_NAME(unw_init_remote), libunwind.start) ||
        !os::look_up(library, MEMPLACE_LINKER_NAME(unw_step), libunwind.step) ||
        !os::look_up(library, MEMPLACE_LINKER_NAME(unw_get_reg), libunwind.read_register) ||
        !os::look_up(library, MEMPLACE_LINKER_NAME(UNW_OBJ(dwarf_search_unwind_table)), libunwind.search_table)) {
        return dlerror();
    }
    unw_accessors_t accessors{
        .find_proc_info = find_procedure,
        .put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {},
        .get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; },
        .access_mem = read_memory,
        .access_reg = read_register,
    };
    // Its first use opens a pipe, which only its walks of the real stack need.
    os::close_pipe_opened_by([&] {
        libunwind.address_space = libunwind.create_address_space(&accessors, 0);
        frame_rule_at(0, {});
    });
    return libunwind.address_space == nullptr ? "it has no memory" : nullptr;
}

FrameRule frame_rule_at(Address return_address, const loader::LoadedObject& object) {
    if (libunwind.address_space == nullptr) return {};
    // Within the call, that is: one that never returns may be the last instruction of its function.
    Probe probe{.code = return_address - 1, .object = object.extent(), .table = object.segment(PT_GNU_EH_FRAME)};
    unw_cursor_t cursor;
    unw_word_t code = 0;
    unw_word_t stack = 0;
    unw_word_t base = 0;
    if (libunwind.start(&cursor, libunwind.address_space, &probe) < 0 || libunwind.step(&cursor) <= 0 ||
        libunwind.read_register(&cursor, UNW_REG_IP, &code) < 0 ||
        libunwind.read_register(&cursor, UNW_REG_SP, &stack) < 0 ||
        libunwind.read_register(&cursor, kBaseRegister, &base) < 0) {
        return {};
    }
    return interpret(probe, code, stack, base);
}

}  // namespace memplace::site
