// A library with a C++ table, which its constructor fills.
#include <array>

namespace plugin {

struct Table {
    Table() { cells.fill(1); }
    std::array<char, 4 << 20> cells;
};
[[gnu::visibility("default")]] Table table;

}  // namespace plugin
