#include "interposer/arena/status_publisher.h"

#include <cstring>

#include "interposer/os/process.h"

namespace memplace::arena {
namespace {

template <std::size_t kSize>
void copy_text(std::array<char, kSize>& to, const plan::Text& from) {
    std::copy_n(from.begin(), std::min(from.size(), kSize - 1), to.begin());
}

}  // namespace

void Bulletin::open(const plan::Plan& plan, std::int64_t rank, const plan::ByPot<Bytes>& shares) {
    segment_ = os::Segment::create(plan::Board::size_for(plan.rules.size()));
    if (board() == nullptr) return;
    plan::Board& shown = *board();
    shown.pid = os::process_id();
    shown.rank = rank;
    shown.rule_count = plan.rules.size();
    shown.shares = shares;
    shown.dram_nodes = plan.tiers.dram_nodes;
    for (std::size_t index = 0; index < plan.rules.size(); ++index) {
        const plan::Rule& rule = plan.rules[index];
        plan::Board::Rule& entry = shown.rules()[index];
        copy_text(entry.name, rule.name);
        copy_text(entry.place, rule.effective);
        entry.space = rule.placement.tiering.space;
        entry.keeps_books = rule.placement.tiering.keeps_books();
    }
    shown.mark = plan::Board::kMark;
}

void Bulletin::after_fork_in_child() {
    if (board() == nullptr) return;
    const os::Segment inherited = segment_;
    const Bytes size = plan::Board::size_for(board()->rule_count);
    segment_ = os::Segment::create(size);
    if (board() != nullptr) {
        std::memcpy(segment_.memory, inherited.memory, size);
        board()->pid = os::process_id();
    }
    inherited.detach();
}

void Bulletin::add_territory(std::size_t rule, Range range) const {
    if (board() == nullptr) return;
    plan::Board::Rule& entry = board()->rules()[rule];
    if (const std::uint32_t index = entry.territory_count++; index < entry.territories.size())
        entry.territories[index] = range;
}

}  // namespace memplace::arena
