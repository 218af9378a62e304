// The blocks of the rules that migrate, as the helpers see them. Nothing here is told of a malloc or a free, so those
// cost no more than under any other rule. The program may free a block at any time: every answer is only a hint.
#pragma once

#include <array>
#include <span>

#include "interposer/arena/arena.h"

namespace memplace::migrate {

class Blocks {
public:
    /// Safe in a signal handler.
    virtual bool holds(Address address) const = 0;
    /// The live block there, or the slab of small ones. Empty if there is none. One thread at a time may ask.
    virtual Range around(Address address) = 0;

protected:
    ~Blocks() = default;
};

class ArenaBlocks final : public Blocks {
public:
    explicit ArenaBlocks(std::span<arena::Arena* const> arenas) : arenas_(arenas) {}

    bool holds(Address address) const override;
    Range around(Address address) override;

private:
    std::span<arena::Arena* const> arenas_;
    std::array<const arena::Span*, 256> recent_{};  ///< since finding a large block's start takes a long walk
    std::size_t found_ = 0;
};

}  // namespace memplace::migrate
