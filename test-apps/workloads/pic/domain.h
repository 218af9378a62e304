// A periodic domain, cut into boxes that are dealt out to the ranks.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "test-apps/workloads/common/world.h"
#include "test-apps/workloads/pic/box.h"

namespace pic {

using workload::world::Message;

class Domain {
public:
    Domain(Cell boxes, int box_cells);

    int box_cells() const { return box_cells_; }
    int length(Axis axis) const { return shape_[axis] * box_cells_; }
    std::size_t box_count() const { return id_at({-1, -1, -1}) + 1; }

    // Runs `work` on this rank's boxes in parallel. One thread does all of a box, so results do not depend on threads.
    void for_boxes(const std::function<void(Box&)>& work);
    // Every box sends one message to its neighbour in `direction` (-1 or 1), and receives one from the other side.
    void shift(Axis axis, int direction, const std::function<Message(Box&)>& pack,
               const std::function<void(Box&, const Message&)>& unpack);

private:
    std::size_t id_at(Cell place) const;
    std::size_t owner(std::size_t id) const { return id * ranks_ / box_count(); }

    Cell shape_;
    int box_cells_;
    std::size_t rank_, ranks_;
    std::vector<std::unique_ptr<Box>> boxes_;
};

}  // namespace pic
