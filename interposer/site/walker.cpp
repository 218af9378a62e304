#include "interposer/site/walker.h"

#include <utility>

#include "interposer/site/return_address.h"

namespace memplace::site {
namespace {

constexpr unsigned kMostOwnFrames = 4;

Address displaced(Address address, std::int64_t offset) {
    return address + static_cast<Address>(offset);
}

}  // namespace

bool Walker::walk(const Caller& caller, Range own_code, Frames& frames, Stack& stack, Trace& trace) {
    Caller at = caller;
    Address lowest = caller.stack;
    Address base_slot = 0;  // where at.base is saved; it is read only if a rule needs it
    bool base_is_initial = true;
    bool complete = true;
    trace.count = 0;
    trace.base_mask = 0;

    const auto read = [&](Address slot, Address& value) {
        if (slot < lowest || !readable_pages_.has_word(slot)) return false;
        value = *reinterpret_cast<const Address*>(slot);
        complete &= trace.add({reinterpret_cast<const Address*>(slot), value});
        return true;
    };
    const auto read_base = [&] {
        if (base_is_initial) trace.base_mask = ~Address{0};
        return base_slot == 0 || read(std::exchange(base_slot, 0), at.base);
    };

    for (unsigned steps = 0; steps < kSiteDepth + kMostOwnFrames; ++steps) {
        const Frame* frame = frames.at(at.code);
        if (frame == nullptr) break;
        trace.count_at_frame[stack.depth] = static_cast<std::uint8_t>(trace.count);
        if (!own_code.contains(at.code)) stack.frames[stack.depth++] = frame;
        const FrameRule& rule = frame->rule;
        if (stack.depth == kSiteDepth || rule.cfa == FrameRule::Cfa::kUnknown) break;

        if (rule.may_change_stack) lowest = at.stack = 0;
        const bool from_stack = rule.cfa == FrameRule::Cfa::kFromStack;
        if ((!from_stack || rule.base == FrameRule::Base::kSavedAtBase) && !read_base()) break;
        Address cfa = displaced(from_stack ? at.stack : at.base, rule.cfa_offset);
        if (rule.cfa == FrameRule::Cfa::kSavedAtBase && !read(cfa, cfa)) break;
        if (cfa <= at.stack || !read(displaced(cfa, rule.return_offset), at.code)) break;
        at.code = without_signature(at.code);
        if (rule.base != FrameRule::Base::kUnchanged) {
            base_slot = displaced(rule.base == FrameRule::Base::kSavedAtCfa ? cfa : at.base, rule.base_offset);
            base_is_initial = false;
        }
        at.stack = cfa;
    }
    trace.close();
    return complete;
}

}  // namespace memplace::site
