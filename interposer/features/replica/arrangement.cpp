#include "interposer/features/replica/arrangement.h"

#include <algorithm>
#include <bit>

#include "policy/base/hash.h"

namespace memplace::replica {
namespace {

bool has(CopySet set, unsigned copy) {
    return (set & only(copy)) != 0;
}

Place* find_place(Arrangement& arrangement, Node node, unsigned number) {
    for (Place& place : std::span(arrangement.all.data(), arrangement.count)) {
        if (place.nodes.contains(node) && place.number == number) return &place;
    }
    return nullptr;
}

}  // namespace

std::uint64_t Place::key() const {
    Hash hash;
    for (const Node node : nodes) hash.add(node);
    return hash.add(kMaxNodes + number).value();
}

Arrangement arrange(std::span<const plan::CopyHome> homes, const Situation& situation) {
    const auto node_of = [&](unsigned copy) {
        return has(situation.best_is_full, copy) ? homes[copy].second : homes[copy].best;
    };
    Arrangement arrangement;
    NodeSet wanted_nodes;
    for (unsigned copy = 0; copy < homes.size(); ++copy) {
        if (!has(situation.wanted, copy)) continue;
        wanted_nodes.insert(node_of(copy));
        if (!has(situation.best_is_full & situation.second_is_full, copy) &&
            find_place(arrangement, node_of(copy), homes[copy].number) == nullptr) {
            arrangement.all[arrangement.count++] = {{node_of(copy)}, homes[copy].number};
        }
    }
    if (arrangement.count < 2 || !situation.can_steer) return {{Place{wanted_nodes, 0, situation.wanted}}, 1};
    for (unsigned copy = 0; copy < homes.size(); ++copy) {
        Place* own = find_place(arrangement, node_of(copy), homes[copy].number);
        (own != nullptr ? *own : arrangement.all[0]).serves |= only(copy);
    }
    return arrangement;
}

bool are_apart(std::span<const plan::CopyHome> homes, CopySet copies) {
    for (unsigned copy = 0; copy < homes.size(); ++copy) {
        if (has(copies, copy) && homes[copy] != homes[static_cast<std::size_t>(std::countr_zero(copies))]) return true;
    }
    return false;
}

void note_full(std::span<const plan::CopyHome> homes, Node node, Situation& situation) {
    for (unsigned copy = 0; copy < homes.size(); ++copy) {
        if (homes[copy].best == node) situation.best_is_full |= only(copy);
        if (homes[copy].second == node) situation.second_is_full |= only(copy);
    }
}

}  // namespace memplace::replica
