#include "test-apps/workloads/pic/domain.h"

#include <utility>

namespace pic {

[[gnu::noinline]] Domain::Domain(Cell boxes, int box_cells)
    : shape_(boxes),
      box_cells_(box_cells),
      rank_(static_cast<std::size_t>(workload::world::rank())),
      ranks_(static_cast<std::size_t>(workload::world::size())) {
    for_cells({0, 0, 0}, shape_, [&](Cell place) {
        if (owner(id_at(place)) != rank_) return;
        Box& box = *boxes_.emplace_back(std::make_unique<Box>());
        box.id = id_at(place);
        for (Axis axis = 0; axis < kAxes; ++axis) {
            box.corner[axis] = place[axis] * box_cells;
            for (const int direction : {-1, 1}) box.neighbours.push_back(id_at(shifted(place, axis, direction)));
        }
    });
}

std::size_t Domain::id_at(Cell place) const {
    int id = 0;
    for (Axis axis = kAxes; axis-- > 0;) id = id * shape_[axis] + (place[axis] + shape_[axis]) % shape_[axis];
    return static_cast<std::size_t>(id);
}

void Domain::for_boxes(const std::function<void(Box&)>& work) {
#pragma omp parallel for schedule(static)
    for (const std::unique_ptr<Box>& box : boxes_) work(*box);
}

void Domain::shift(Axis axis, int direction, const std::function<Message(Box&)>& pack,
                   const std::function<void(Box&, const Message&)>& unpack) {
    std::vector<Message> inbox(box_count());
    for_boxes([&](Box& box) { inbox[box.neighbours[2 * axis + (direction > 0 ? 1 : 0)]] = pack(box); });

    // Between ranks, each message travels behind its box's id and its length.
    std::vector<Message> outgoing(ranks_);
    for (std::size_t id = 0; id < inbox.size(); ++id) {
        if (owner(id) == rank_ || inbox[id].empty()) continue;
        Message& bundle = outgoing[owner(id)];
        bundle.insert(bundle.end(), {static_cast<double>(id), static_cast<double>(inbox[id].size())});
        bundle.insert(bundle.end(), inbox[id].begin(), inbox[id].end());
    }
    for (const Message& bundle : workload::world::exchange(std::move(outgoing))) {
        for (auto header = bundle.begin(); header != bundle.end();) {
            const auto end = header + 2 + static_cast<std::ptrdiff_t>(header[1]);
            inbox[static_cast<std::size_t>(header[0])].assign(header + 2, end);
            header = end;
        }
    }
    for_boxes([&](Box& box) { unpack(box, inbox[box.id]); });
}

}  // namespace pic
