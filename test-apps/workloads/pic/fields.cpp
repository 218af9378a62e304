#include "test-apps/workloads/pic/fields.h"

namespace pic {
namespace {

using Quantity = VectorField Box::*;

// Visits a slab as thick as the guard layer, which starts at `first` along `axis` and spans the other guards.
template <typename Visit>
void for_slab(VectorField& quantity, int cells, Axis axis, int first, Visit visit) {
    Cell low{-kGuardCells, -kGuardCells, -kGuardCells};
    Cell high{cells + kGuardCells, cells + kGuardCells, cells + kGuardCells};
    low[axis] = first;
    high[axis] = first + kGuardCells;
    for (Field& field : quantity) for_cells(low, high, [&](Cell cell) { visit(field[cell]); });
}

enum class Exchange { kFillGuards, kSumGuards };

// Going axis by axis carries the edges and corners along.
[[gnu::noinline]] void exchange_guards(Domain& domain, Quantity quantity, Exchange exchange) {
    const int cells = domain.box_cells();
    const bool filling = exchange == Exchange::kFillGuards;
    for (Axis axis = 0; axis < kAxes; ++axis) {
        for (const int direction : {-1, 1}) {
            const int inside = direction > 0 ? cells - kGuardCells : 0;
            const int source = filling ? inside : inside + direction * kGuardCells;
            const auto pack = [&](Box& box) {
                Message message;
                for_slab(box.*quantity, cells, axis, source, [&](double value) { message.push_back(value); });
                return message;
            };
            const auto unpack = [&](Box& box, const Message& message) {
                auto next = message.begin();
                for_slab(box.*quantity, cells, axis, source - direction * cells,
                         [&](double& value) { value = *next++ + (filling ? 0 : value); });
            };
            domain.shift(axis, direction, pack, unpack);
        }
    }
}

// Adds `factor` times the curl of `from`, taken with forward (1) or backward (-1) differences.
void add_curl(VectorField& to, const VectorField& from, int cells, int direction, double factor) {
    for (Axis axis = 0; axis < kAxes; ++axis) {
        const Axis u = (axis + 1) % kAxes;
        const Axis v = (axis + 2) % kAxes;
        for_cells({0, 0, 0}, {cells, cells, cells}, [&](Cell cell) {
            const double along_u = from[v][shifted(cell, u, direction)] - from[v][cell];
            const double along_v = from[u][shifted(cell, v, direction)] - from[u][cell];
            to[axis][cell] += factor * direction * (along_u - along_v);
        });
    }
}

// Damps the particles' noise with a binomial filter, into a temporary.
[[gnu::noinline]] Field filter_current(const Field& current, int cells) {
    Field smooth = current;
    for (Axis axis = 0; axis < kAxes; ++axis) {
        const Field rough = smooth;
        for_cells({-1, -1, -1}, {cells + 1, cells + 1, cells + 1}, [&](Cell cell) {
            smooth[cell] = (rough[shifted(cell, axis, -1)] + 2 * rough[cell] + rough[shifted(cell, axis, 1)]) / 4;
        });
    }
    return smooth;
}

void advance_magnetic_by_half(Domain& domain) {
    domain.for_boxes([&](Box& box) { add_curl(box.magnetic, box.electric, domain.box_cells(), 1, -kTimeStep / 2); });
    exchange_guards(domain, &Box::magnetic, Exchange::kFillGuards);
}

}  // namespace

[[gnu::noinline]] void make_fields(Box& box, int cells) {
    for (VectorField* quantity : {&box.electric, &box.magnetic, &box.current}) {
        for (Field& field : *quantity) field = Field(cells);
    }
}

void allocate_fields(Domain& domain) {
    domain.for_boxes([&](Box& box) { make_fields(box, domain.box_cells()); });
}

[[gnu::noinline]] void solve_fields(Domain& domain) {
    const int cells = domain.box_cells();
    exchange_guards(domain, &Box::current, Exchange::kSumGuards);
    exchange_guards(domain, &Box::current, Exchange::kFillGuards);
    advance_magnetic_by_half(domain);
    domain.for_boxes([&](Box& box) {
        add_curl(box.electric, box.magnetic, cells, -1, kTimeStep);
        for (Axis axis = 0; axis < kAxes; ++axis) {
            const Field current = filter_current(box.current[axis], cells);
            for_cells({0, 0, 0}, {cells, cells, cells},
                      [&](Cell cell) { box.electric[axis][cell] -= kTimeStep * current[cell]; });
        }
    });
    exchange_guards(domain, &Box::electric, Exchange::kFillGuards);
    advance_magnetic_by_half(domain);
}

double field_energy(const Box& box, int cells) {
    double sum = 0;
    for (const VectorField* quantity : {&box.electric, &box.magnetic}) {
        for (const Field& field : *quantity) {
            for_cells({0, 0, 0}, {cells, cells, cells}, [&](Cell cell) { sum += field[cell] * field[cell]; });
        }
    }
    return sum / 2;
}

}  // namespace pic
