// Reads the next instructions, and works out their addresses from the registers without running them. The registers
// alone would not do: a loop often holds an array's start and an index, or keeps its pointers in memory. Stepping
// would be exact, but costs a trap for each instruction.

#include "interposer/observe/sample/look_ahead.h"

#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "interposer/arch/x86_64/sample/step.h"
#include "interposer/os/inspect.h"

namespace memplace::sample {
namespace {

using Word = std::optional<Address>;  ///< nothing where the value is unknown

constexpr unsigned kInstructionsAhead = 512;
constexpr Bytes kSmallestPage = 4 * kKiB;

/// The path is a guess, so its loads go through the kernel, which cannot fault. That takes microseconds, so only a few
/// windows are read.
class Peeker {
public:
    /// The page that the stack pointer is in needs no such care.
    explicit Peeker(Address stack) : stack_{stack, round_up(stack, kSmallestPage)} {}

    Word load(Address address, Bytes size) {
        const Range wanted{address, address + size};
        if (covers(stack_, wanted)) return word_at(wanted.data(), size);
        for (const Window& window : std::span(windows_).first(reads_)) {
            if (covers(window.range, wanted)) return word_at(&window.bytes[address - window.range.begin], size);
        }
        if (reads_ == windows_.size() || address < kSmallestPage || wanted.empty()) return {};
        Window& window = windows_[reads_++];
        const Address begin = std::max(address - kWindow / 2, round_down(address, kSmallestPage));
        const Range range{begin, std::min(begin + kWindow, round_up(wanted.end, kSmallestPage))};
        if (!covers(range, wanted) || !os::read_safely(begin, {window.bytes.data(), range.size()})) return {};
        window.range = range;
        return word_at(&window.bytes[address - begin], size);
    }

private:
    static constexpr Bytes kWindow = 768;
    struct Window {
        Range range;
        std::array<std::byte, kWindow> bytes;
    };

    static bool covers(Range outer, Range inner) {
        return outer.contains(inner.begin) && inner.size() <= outer.end - inner.begin;
    }
    static Address word_at(const void* bytes, Bytes size) {
        Address word = 0;
        std::memcpy(&word, bytes, size);
        return word;
    }

    Range stack_;
    std::array<Window, 3> windows_;
    std::size_t reads_ = 0;
};

bool passes(Filter filter, Address address) {
    bool is_of_interest = false;
    filter(address, is_of_interest);
    return is_of_interest;
}

class DryRun {
public:
    DryRun(const mcontext_t& machine, Filter filter, Sighting& sighting)
        : next_(static_cast<Address>(machine.gregs[REG_RIP])),
          memory_(static_cast<Address>(machine.gregs[REG_RSP])),
          filter_(filter),
          sighting_(sighting) {
        constexpr std::array kInOrder{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                      REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
        for (std::size_t i = 0; i < kInOrder.size(); ++i)
            registers_[i] = static_cast<Address>(machine.gregs[kInOrder[i]]);
        registers_[kZero] = 0;
    }

    /// False once there is no telling what comes next.
    bool step() {
        const Address at = next_;
        const Step step = step_at(at);
        registers_[kNextInstruction] = next_ += step.length;
        for (unsigned index = 0; index < step.access_count; ++index)
            note(address_in(step.accesses[index]), (step.written >> index & 1) != 0, {at, next_});
        const Word value = result_of(step);
        for (unsigned bits = step.clobbered; bits != 0; bits &= bits - 1)
            registers_[static_cast<std::size_t>(std::countr_zero(bits))].reset();
        if (value) registers_[step.target] = step.is_narrow ? static_cast<std::uint32_t>(*value) : *value;

        has_guessed_ |= step.action == Step::Action::kBranch && step.right.offset >= 0;
        if (step.action == Step::Action::kBranch) return step.right.offset >= 0 || loop(at, step.right.offset);
        if (step.action == Step::Action::kJump) next_ += static_cast<Address>(step.right.offset);
        return step.action != Step::Action::kStop;
    }

private:
    struct Loop {
        Address branch;
        unsigned uses_before;
    };

    Word address_in(const Term& term) const {
        const Word& base = registers_[term.base];
        const Word& index = registers_[term.index];
        return base && index ? Word(*base + *index * term.scale + static_cast<Address>(term.offset)) : Word{};
    }

    Word value_of(const Term& term) {
        const Word address = address_in(term);
        if (!address || term.loads == 0) return address;
        // Reading a page that is on its way would wait for the move, or hold it up.
        return passes(filter_, *address) ? Word{} : memory_.load(*address, term.loads);
    }

    Word result_of(const Step& step) {
        using enum Step::Action;
        if (step.action < kMove || step.action > kMultiply) return {};
        const Word left = step.action >= kAdd ? value_of(step.left) : Word(0);
        const Word right = left ? value_of(step.right) : Word{};
        if (!left || !right) return {};
        switch (step.action) {
            case kSignExtend:
                return static_cast<Address>(static_cast<std::int32_t>(*right));
            case kSubtract:
                return *left - *right;
            case kAnd:
                return *left & *right;
            case kShift:
                return *left << *right % 64;
            case kMultiply:
                return *left * *right;
            default:
                return *left + *right;
        }
    }

    void note(Word address, bool writes, Range instruction) {
        sighting_.is_partial |= !address;
        if (!address || !passes(filter_, *address)) return;
        ++uses_;
        const std::uint32_t sure = sighting_.written;
        sighting_.add(*address, writes && !has_guessed_);
        if (loop_count_ > 0) written_in_loop_ |= std::exchange(sighting_.written, sure);
        const Range code = sighting_.code.empty() ? instruction : sighting_.code;
        sighting_.code = {std::min(code.begin, instruction.begin), std::max(code.end, instruction.end)};
    }

    /// Goes once round each loop, from the innermost outwards, until a round has used the data. Uses on the way
    /// to a loop do not count, or the arrays that the outer loop reads before an inner one would never be seen.
    bool loop(Address branch, std::int32_t distance) {
        const auto loops = std::span(loops_).first(loop_count_);
        if (const auto known = std::ranges::find(loops, branch, &Loop::branch); known != loops.end()) {
            if (!has_guessed_) sighting_.written |= written_in_loop_;
            return uses_ == known->uses_before;
        }
        has_guessed_ |= !loops.empty();
        if (loop_count_ == loops_.size()) return false;
        loops_[loop_count_++] = {branch, uses_};
        next_ += static_cast<Address>(distance);
        return true;
    }

    Address next_;
    std::array<Word, kRegisters> registers_;
    unsigned uses_ = 0;
    std::array<Loop, 8> loops_{};
    std::size_t loop_count_ = 0;
    Peeker memory_;
    bool has_guessed_ = false;  ///< which way a branch goes, apart from the first that leads back
    /// Writes after that one count only once it has proved to close a loop: it may lead to a path that is never taken.
    std::uint32_t written_in_loop_ = 0;
    Filter filter_;
    Sighting& sighting_;
};

}  // namespace

void look_ahead(const ucontext_t& context, Filter filter, Sighting& sighting) {
    DryRun run(context.uc_mcontext, filter, sighting);
    for (unsigned steps = 0; steps < kInstructionsAhead && !sighting.is_full() && run.step();) ++steps;
}

void look_at_registers(const ucontext_t& context, Filter filter, Sighting& sighting) {
    for (int index = REG_R8; index < REG_RSP; ++index) {
        const auto value = static_cast<Address>(context.uc_mcontext.gregs[index]);
        if (passes(filter, value)) sighting.add(value);
    }
}

}  // namespace memplace::sample
