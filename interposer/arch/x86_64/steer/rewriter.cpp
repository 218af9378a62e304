// A steered load has a GS prefix, and a thread's distance is its GS base.

#include "interposer/features/replica/steer/rewriter.h"

#include <array>

#include "interposer/arch/x86_64/code/checks.h"
#include "interposer/arch/x86_64/code/function_copy.h"
#include "interposer/arch/x86_64/os/gs_base.h"

namespace memplace::steer::rewriter {
namespace {

using code::Check;
using code::FunctionCopy;
using code::Line;
using Part = code::Position::Part;
using Wait = os::WritableCode::Wait;

Check check_for(Form form) {
    if (form == Form::kCheckedAtLoop) return Check::kAtLoop;
    return form == Form::kChecked ? Check::kOwn : form == Form::kRebased ? Check::kRebasing : Check::kNone;
}

void set_prefixes(const FunctionCopy& copy, const auto& form_of) {
    for (const Line& line : copy.listing().lines()) {
        if (line.kind != Line::Kind::kLoad || line.has_own_check()) continue;
        const Form form = form_of(line);
        const code::Byte wanted = form == Form::kDirect                       ? code::kGsPrefix
                                  : form == Form::kProbed && line.is_prefetch ? code::kProbePrefix
                                                                              : code::kIdlePrefix;
        if (wanted != copy.prefix(line)) copy.set_prefix(line, wanted, Wait::kYes);
    }
}

/// By its number in the encoding.
greg_t& register_in(ucontext_t& context, code::Byte number) {
    constexpr std::array kByNumber{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                   REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return context.uc_mcontext.gregs[kByNumber[number]];
}

void go_to(ucontext_t& context, Address instruction) {
    context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(instruction);
}

bool is_steered_in_annex(const FunctionCopy& copy, const Line& line, Address instruction) {
    return line.has_own_check() && instruction == copy.listing().copy().begin + line.annex + line.steered_at;
}

/// For a thread that is known to be in a copy.
struct InCopy {
    explicit InCopy(const ucontext_t& context)
        : copy(*FunctionCopy::holding(next_instruction(context))),
          line(copy.listing().position_of(next_instruction(context)).line) {}

    const FunctionCopy& copy;
    const Line& line;
};

}  // namespace

const char* why_impossible() {
    if (!os::set_gs_base(os::gs_base())) return "the kernel does not let us set the GS segment";
    return os::may_write_code() ? nullptr : "the system forbids executable memory";
}

const char* prepare(const CopyTable& table) {
    code::use_table_in_checks(table.bytes(), table.shifts());
    return code::prepare_copies();
}

Address distance() {
    return os::gs_base();
}

bool set_distance(Address distance) {
    return os::set_gs_base(distance);
}

Examined examine(Address instruction, Callback<Address> each_alike) {
    const FunctionCopy::Outcome made = FunctionCopy::make(instruction);
    const Line* line = made.copy == nullptr ? nullptr : made.copy->listing().line_at(instruction);
    if (line == nullptr || line->kind != Line::Kind::kLoad) return {made.function, made.why_not};
    const std::span loop = code::checkable_loop_around(made.copy->listing(), *line);
    for (const Line& other : loop) {
        if (other.kind == Line::Kind::kLoad && !other.is_prefetch &&
            other.operand.registers() == line->operand.registers())
            each_alike(made.copy->listing().in_original(other));
    }
    return {.function = made.function,
            .is_load = true,
            .is_in_loop = !loop.empty(),
            .is_strided = code::is_strided(made.copy->listing(), *line),
            .instructions = code::lines_around(made.copy->listing(), *line)};
}

void for_each_prefetch(Address function, Callback<Address> each) {
    const FunctionCopy* copy = FunctionCopy::of(function);
    for (const Line& line : copy == nullptr ? std::span<Line>() : copy->listing().lines()) {
        if (line.is_prefetch) each(copy->listing().in_original(line));
    }
}

void rewrite(Address function, Callback<Address, Form&> form_of) {
    const auto form_at = [&](Address load) {
        Form form = Form::kPlain;
        form_of(load, form);
        return form;
    };
    const FunctionCopy* present = FunctionCopy::of(function);
    if (present == nullptr) return;
    const FunctionCopy* wanted =
        present->with_checks([&](Address load, Check& check) { check = check_for(form_at(load)); });
    if (wanted == nullptr) wanted = present->with_checks([](Address, Check&) {});
    set_prefixes(*wanted, [&](const Line& load) {
        return load.check == Check::kAtLoop ? Form::kDirect : form_at(wanted->listing().in_original(load));
    });
    if (wanted != present)
        set_prefixes(wanted->take_over() ? *present : *wanted, [](const Line&) { return Form::kPlain; });
}

unsigned copied_functions() {
    return FunctionCopy::count();
}

bool move_to_latest(ucontext_t& context) {
    const Address at = next_instruction(context);
    Address in_original = at;
    const FunctionCopy* copy = FunctionCopy::holding(at);
    if (copy != nullptr) {
        const code::Position position = copy->listing().position_of(at);
        if (!position.is_at_start) return false;
        in_original = copy->listing().in_original(position.line);
    }
    const FunctionCopy* latest = FunctionCopy::of(in_original);
    const Line* line = latest == nullptr ? nullptr : latest->listing().line_at(in_original);
    // A thread at the original's entry has yet to pass the function's hooks.
    if (line == nullptr || (copy == nullptr && line->from == 0)) return false;
    go_to(context, latest->listing().in_copy(*line));
    return next_instruction(context) != at;
}

Address next_instruction(const ucontext_t& context) {
    return static_cast<Address>(context.uc_mcontext.gregs[REG_RIP]);
}

Address in_program(Address instruction) {
    const FunctionCopy* copy = FunctionCopy::holding(instruction);
    if (copy == nullptr) return instruction;
    const code::Position position = copy->listing().position_of(instruction);
    const bool is_added = position.part == Part::kAnnex && !is_steered_in_annex(*copy, position.line, instruction);
    return is_added ? 0 : copy->listing().in_original(position.line);
}

Fault fault_at(const ucontext_t& context) {
    using Kind = Fault::Kind;
    const Address at = next_instruction(context);
    const FunctionCopy* copy = FunctionCopy::holding(at);
    if (copy == nullptr) return {};
    const code::Position position = copy->listing().position_of(at);
    const Line& line = position.line;
    const Address in_original = copy->listing().in_original(line);
    if (position.part == Part::kAnnex)
        return {is_steered_in_annex(*copy, line, at) ? Kind::kCheckedLoad : Kind::kNotOurs, in_original};
    if (line.check == Check::kAtLoop && position.part == Part::kBody) return {Kind::kCheckedLoad, in_original};
    if (line.kind != Line::Kind::kLoad || line.check != Check::kNone) return {Kind::kInCopy, in_original};
    if (line.is_prefetch) return {Kind::kProbe, in_original};
    return {Kind::kUncheckedLoad, in_original, copy->prefix(line) == code::kGsPrefix};
}

Address end_probe(ucontext_t& context) {
    const auto [copy, prefetch] = InCopy(context);
    // The helper may have given it its next form since the fault.
    if (copy.prefix(prefetch) == code::kProbePrefix) copy.set_prefix(prefetch, code::kIdlePrefix, Wait::kNo);
    go_to(context, next_instruction(context) + 1 + prefetch.length);
    const auto value_of = [&](code::Byte number) {
        return number == code::Operand::kNoRegister ? 0 : static_cast<Address>(register_in(context, number));
    };
    const code::Operand& operand = prefetch.operand;
    return value_of(operand.base) + (value_of(operand.index) << operand.scale) +
           static_cast<Address>(operand.displacement);
}

void pass_check_by(ucontext_t& context) {
    const auto [copy, load] = InCopy(context);
    go_to(context, copy.listing().in_copy(load) + (load.has_own_check() ? code::kJumpToAnnex : Bytes{load.twin}));
    if (load.check != Check::kRebasing) return;
    greg_t& stack_pointer = context.uc_mcontext.gregs[REG_RSP];
    register_in(context, code::register_saved_by(load)) = *reinterpret_cast<const greg_t*>(stack_pointer);
    stack_pointer += static_cast<greg_t>(code::kRebasingFrame);
}

bool unsteer(const ucontext_t& context) {
    const auto [copy, load] = InCopy(context);
    return copy.set_prefix(load, code::kIdlePrefix, Wait::kNo);
}

bool return_to_original(ucontext_t& context) {
    const auto [copy, line] = InCopy(context);
    const Address in_original = copy.listing().in_original(line);
    if (copy.is_patched_over(in_original)) return false;
    go_to(context, in_original);
    return true;
}

}  // namespace memplace::steer::rewriter
