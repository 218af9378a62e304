// Each site allocates its own number of blocks, so that a count of blocks tells which sites were chosen.
#include <cstdlib>

#include "test-apps/hazards/common.h"

constexpr size_t kKiB = 1024;

namespace shop {

struct Orders {
    [[gnu::noipa]] Orders() { mark(new char[100 * kKiB], 100 * kKiB, 0); }
    [[gnu::noipa]] void grow(int count) const {
        while (count-- > 0) mark(new char[200 * kKiB], 200 * kKiB, 0);
    }
};

template <typename Item>
[[gnu::noipa]] void stock(int count) {
    while (count-- > 0) mark(new Item[300 * kKiB / sizeof(Item)], 300 * kKiB, 0);
}

namespace {

[[gnu::noipa]] void audit(int count) {
    while (count-- > 0) marked_block(400 * kKiB, 0);
}

}  // namespace
}  // namespace shop

extern "C" {

[[gnu::noipa]] void make_index(int count) {
    while (count-- > 0) marked_block(400 * kKiB, 0);
}

[[gnu::noipa]] void make_both(int count) {
    for (int index = 0; index < count; ++index) mark(malloc(500 * kKiB), 500 * kKiB, 0);     // first line
    for (int index = 0; index < 2 * count; ++index) mark(calloc(500, kKiB), 500 * kKiB, 0);  // second line
}

[[gnu::noipa]] void make_nodes(int count) {
    while (count-- > 0) marked_block(48, 0);
}
}

int main() {
    const shop::Orders orders;
    orders.grow(2);
    shop::stock<double>(4);
    shop::audit(8);
    make_index(16);
    make_both(32);
    make_nodes(12800);
}
