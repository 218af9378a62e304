// Counts on which NUMA nodes a box's particles lie, at the moment when a phase turns to them.
#pragma once

#include <initializer_list>
#include <map>
#include <mutex>
#include <string_view>

#include "test-apps/workloads/pic/box.h"

namespace pic {

class Census {
public:
    // Until then, `count` does nothing.
    void begin() { has_begun_ = true; }
    // Any thread may call it.
    void count(std::string_view phase, std::initializer_list<const Vectors*> used);
    // One line for each phase and node.
    void print() const;

private:
    bool has_begun_ = false;
    std::mutex mutex_;
    std::map<std::pair<std::string_view, int>, std::size_t> pages_;
};

}  // namespace pic
