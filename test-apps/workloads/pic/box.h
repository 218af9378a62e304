// A box: one cube of the domain, with its share of the fields and particles.
// Lengths are in cells, and the speed of light and the electron's mass and charge (negative) are 1 in size.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace pic {

using Axis = std::size_t;
constexpr Axis kAxes = 3;
using Cell = std::array<int, kAxes>;

constexpr double kTimeStep = 0.5;  // the Courant limit is 1 / sqrt(3)
constexpr int kGuardCells = 2;
constexpr int kMostBoxCells = 1024;  // along one edge, so that an int can count a box's cells

// One scalar on a box's cells, and on the guard cells that mirror its neighbours'.
class Field {
public:
    Field() = default;
    explicit Field(int cells)
        : side_(cells + 2 * kGuardCells), values_(static_cast<std::size_t>(side_ * side_ * side_)) {}

    double& operator[](Cell cell) { return values_[index(cell)]; }
    double operator[](Cell cell) const { return values_[index(cell)]; }
    void clear() { values_.assign(values_.size(), 0); }

private:
    std::size_t index(Cell cell) const {
        const int at = ((cell[2] + kGuardCells) * side_ + cell[1] + kGuardCells) * side_ + cell[0] + kGuardCells;
        return static_cast<std::size_t>(at);
    }

    int side_ = 0;
    std::vector<double> values_;
};

using VectorField = std::array<Field, kAxes>;
// One vector for each particle, stored by component.
using Vectors = std::array<std::vector<double>, kAxes>;

struct Particles {
    Vectors position;  // from the box's corner
    Vectors momentum;

    std::size_t size() const { return position[0].size(); }
};

struct Box {
    std::size_t id;
    Cell corner;
    std::vector<std::size_t> neighbours;  // below and above, along each axis in turn
    // On Yee's grid: E and J lie half a cell along their own axis, and B half a cell along the other two.
    VectorField electric, magnetic, current;
    Particles particles;
};

// Visits the cells from `first` up to, but without, `end`.
template <typename Visit>
void for_cells(Cell first, Cell end, Visit visit) {
    for (int z = first[2]; z < end[2]; ++z) {
        for (int y = first[1]; y < end[1]; ++y) {
            for (int x = first[0]; x < end[0]; ++x) visit(Cell{x, y, z});
        }
    }
}

inline Cell shifted(Cell cell, Axis axis, int distance) {
    for (Axis each = 0; each < kAxes; ++each) cell[each] += each == axis ? distance : 0;
    return cell;
}

}  // namespace pic
