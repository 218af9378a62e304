#include "interposer/arena/page_map.h"

#include "interposer/os/lock.h"
#include "interposer/os/metadata.h"

namespace memplace::arena {
namespace {

constinit os::Mutex page_map_mutex;

}  // namespace

void PageMap::widen(Range range) {
    const os::Lock lock(page_map_mutex);
    if (range.begin < lowest_) lowest_ = range.begin;
    if (range.end > highest_) highest_ = range.end;
}

bool PageMap::prepare(Range range) {
    if ((range.end - 1) >> kAddressBits != 0) return false;
    const os::Lock lock(page_map_mutex);
    for (Address index = range.begin >> kLeafBits; index <= (range.end - 1) >> kLeafBits; ++index) {
        if (root_[index] == nullptr) root_[index] = os::create_array<Leaf>(1).data();
        if (root_[index] == nullptr) return false;
    }
    return true;
}

}  // namespace memplace::arena
