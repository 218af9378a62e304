// Tells checked loads which addresses have copies: a byte for each 2 MiB. One thread adds to it, and any may take away,
// in a signal handler too. A forked child finds it empty.
//
// Data outside the layout's originals, such as a static table, has its copies at the distances from a stand-in among
// the originals. Its byte selects the shift that leads to that stand-in.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::steer {

class CopyTable {
public:
    static constexpr Bytes kStep = 2 * kMiB;

    /// False if there are no addresses for it.
    bool open();
    void close();

    /// `stand_in` is the address itself, if that lies among the originals. False if there are too many shifts.
    bool add(Address address, Address stand_in);
    void remove(Address address);
    void clear();

    const std::uint8_t* bytes() const { return static_cast<const std::uint8_t*>(bytes_.data()); }
    const Address* shifts() const { return shifts_.data(); }

private:
    std::atomic_ref<std::uint8_t> byte_of(Address address) const;

    Range bytes_;
    std::array<Address, 256> shifts_{};  ///< byte 0 stands for no copies, and 1 for no shift
    std::size_t shift_count_ = 2;
};

}  // namespace memplace::steer
