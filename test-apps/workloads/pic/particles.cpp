#include "test-apps/workloads/pic/particles.h"

#include <cmath>
#include <numbers>

#include "test-apps/workloads/common/random.h"

namespace pic {
namespace {

using Vector = std::array<double, kAxes>;

constexpr double kPlasmaFrequency = 0.2;

Vector load(const Vectors& all, std::size_t index) {
    return {all[0][index], all[1][index], all[2][index]};
}

void store(Vectors& all, std::size_t index, Vector value) {
    for (Axis axis = 0; axis < kAxes; ++axis) all[axis][index] = value[axis];
}

void resize(Vectors& all, std::size_t size) {
    for (std::vector<double>& component : all) component.resize(size);
}

Vector plus(Vector a, double factor, Vector b) {
    return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}
Vector cross(Vector a, Vector b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
double square(Vector a) {
    return a[0] * a[0] + a[1] * a[1] + a[2] * a[2];
}
double lorentz_factor(Vector momentum) {
    return std::sqrt(1 + square(momentum));
}

void spend(int effort, double value) {
    for (int round = 0; round < effort; ++round) {
        value = value * 0.75 + 0.25;
        asm volatile("" : : "g"(value));  // or it would not be computed
    }
}

constexpr std::array<Vector, kAxes> kElectricOffsets = {{{.5, 0, 0}, {0, .5, 0}, {0, 0, .5}}};
constexpr std::array<Vector, kAxes> kMagneticOffsets = {{{0, .5, .5}, {.5, 0, .5}, {.5, .5, 0}}};

// Visits the eight points of a grid, shifted by `offset`, that lie around a position, each with its linear weight.
template <typename Visit>
void for_corners(Vector position, Vector offset, Visit visit) {
    Cell low{};
    Vector above{};
    for (Axis axis = 0; axis < kAxes; ++axis) {
        // Truncation rounds down, since the guard cells make this positive.
        low[axis] = static_cast<int>(position[axis] - offset[axis] + kGuardCells) - kGuardCells;
        above[axis] = position[axis] - offset[axis] - low[axis];
    }
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; ++corner) {
        const int x = corner & 1, y = (corner >> 1) & 1, z = corner >> 2;
        visit(Cell{low[0] + x, low[1] + y, low[2] + z},
              (x ? above[0] : 1 - above[0]) * (y ? above[1] : 1 - above[1]) * (z ? above[2] : 1 - above[2]));
    }
}

Vector boris_push(Vector momentum, Vector electric, Vector magnetic) {
    constexpr double kHalfKick = -kTimeStep / 2;
    const Vector before = plus(momentum, kHalfKick, electric);
    const Vector turn = plus({}, kHalfKick / lorentz_factor(before), magnetic);
    const Vector halfway = plus(before, 1, cross(before, turn));
    const Vector after = plus(before, 2 / (1 + square(turn)), cross(halfway, turn));
    return plus(after, kHalfKick, electric);
}

// Removes the particles that have crossed one face, and returns them in the neighbour's coordinates.
Message take_leavers(Particles& particles, Axis axis, int direction, int cells) {
    Message message;
    std::size_t size = particles.size();
    for (std::size_t index = size; index-- > 0;) {
        const double along = particles.position[axis][index];
        if (direction > 0 ? along < cells : along >= 0) continue;
        particles.position[axis][index] -= direction * cells;
        --size;
        for (Vectors* all : {&particles.position, &particles.momentum}) {
            for (const double component : load(*all, index)) message.push_back(component);
            store(*all, index, load(*all, size));
        }
    }
    resize(particles.position, size);
    resize(particles.momentum, size);
    return message;
}

[[gnu::noinline]] void add_arrivals(Box& box, const Message& message) {
    for (auto next = message.begin(); next != message.end();) {
        for (Vectors* all : {&box.particles.position, &box.particles.momentum}) {
            for (std::vector<double>& component : *all) component.push_back(*next++);
        }
    }
}

}  // namespace

[[gnu::noinline]] void inject_plasma(Box& box, int cells, int per_cell, int wavelength) {
    constexpr double kDrift = 0.1, kSpread = 0.02;
    const auto count = static_cast<std::size_t>(per_cell) * static_cast<std::size_t>(std::pow(cells, 3));
    for (Vectors* all : {&box.particles.position, &box.particles.momentum}) {
        for (std::vector<double>& component : *all) {
            component.reserve(count + count / 8);  // room for arrivals
            component.resize(count);
        }
    }
    workload::Random random(0, box.id);
    std::size_t index = 0;
    for_cells({0, 0, 0}, {cells, cells, cells}, [&](Cell cell) {
        for (const std::size_t end = index + static_cast<std::size_t>(per_cell); index < end; ++index) {
            for (Axis axis = 0; axis < kAxes; ++axis) {
                box.particles.position[axis][index] = cell[axis] + random.uniform();
                box.particles.momentum[axis][index] = random.between(-kSpread, kSpread);
            }
            const double z = box.corner[2] + box.particles.position[2][index];
            box.particles.momentum[2][index] += kDrift * std::sin(2 * std::numbers::pi * z / wavelength);
        }
    });
}

[[gnu::noinline]] Vectors interpolate(const VectorField& field, const std::array<Vector, kAxes>& offsets,
                                      const Particles& particles, int effort) {
    Vectors values;
    resize(values, particles.size());
    for (Axis axis = 0; axis < kAxes; ++axis) {
        for (std::size_t index = 0; index < particles.size(); ++index) {
            double sum = 0;
            for_corners(load(particles.position, index), offsets[axis],
                        [&](Cell cell, double weight) { sum += weight * field[axis][cell]; });
            spend(effort / 6, sum);  // a gather comes here six times
            values[axis][index] = sum;
        }
    }
    return values;
}

Electrons::Electrons(Domain& domain, int per_cell, int effort, Census& census)
    : domain_(domain), weight_(kPlasmaFrequency * kPlasmaFrequency / per_cell), effort_(effort), census_(census) {
    domain.for_boxes([&](Box& box) { inject_plasma(box, domain.box_cells(), per_cell, domain.length(2)); });
}

[[gnu::noinline]] std::vector<GatheredFields> Electrons::gather_fields() {
    std::vector<GatheredFields> fields(domain_.box_count());
    domain_.for_boxes([&](Box& box) {
        census_.count("gather", {&box.particles.position});
        fields[box.id] = {interpolate(box.electric, kElectricOffsets, box.particles, effort_),
                          interpolate(box.magnetic, kMagneticOffsets, box.particles, effort_)};
    });
    return fields;
}

[[gnu::noinline]] void Electrons::push_particles(const std::vector<GatheredFields>& fields) {
    domain_.for_boxes([&](Box& box) {
        Particles& particles = box.particles;
        census_.count("push", {&particles.position, &particles.momentum});
        for (std::size_t index = 0; index < particles.size(); ++index) {
            const Vector momentum = boris_push(load(particles.momentum, index), load(fields[box.id].electric, index),
                                               load(fields[box.id].magnetic, index));
            spend(effort_, momentum[0]);
            store(particles.momentum, index, momentum);
            store(particles.position, index,
                  plus(load(particles.position, index), kTimeStep / lorentz_factor(momentum), momentum));
        }
    });
}

[[gnu::noinline]] void Electrons::deposit_current() {
    domain_.for_boxes([&](Box& box) {
        census_.count("deposit", {&box.particles.position, &box.particles.momentum});
        for (Field& field : box.current) field.clear();
        for (std::size_t index = 0; index < box.particles.size(); ++index) {
            const Vector momentum = load(box.particles.momentum, index);
            const Vector velocity = plus({}, 1 / lorentz_factor(momentum), momentum);
            spend(effort_, velocity[0]);
            const Vector midway = plus(load(box.particles.position, index), -kTimeStep / 2, velocity);
            for (Axis axis = 0; axis < kAxes; ++axis) {
                const double current = -weight_ * velocity[axis];
                for_corners(midway, kElectricOffsets[axis],
                            [&](Cell cell, double weight) { box.current[axis][cell] += weight * current; });
            }
        }
    });
}

[[gnu::noinline]] void Electrons::redistribute() {
    for (Axis axis = 0; axis < kAxes; ++axis) {
        for (const int direction : {-1, 1}) {
            const auto pack = [&](Box& box) {
                if (axis == 0 && direction < 0) census_.count("redistribute", {&box.particles.position});
                return take_leavers(box.particles, axis, direction, domain_.box_cells());
            };
            domain_.shift(axis, direction, pack, add_arrivals);
        }
    }
}

double Electrons::kinetic_energy(const Box& box) const {
    double sum = 0;
    for (std::size_t index = 0; index < box.particles.size(); ++index) {
        sum += lorentz_factor(load(box.particles.momentum, index)) - 1;
    }
    return weight_ * sum;
}

}  // namespace pic
