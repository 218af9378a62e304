// Matches the pages of a chunk with equal pages that this or another process has already copied, so that those can be
// shared. Only the sealing thread uses it.
//
// Processes need not have their data at the same addresses. A page is looked up by its contents, and a match is then
// extended to its neighbours.
#pragma once

#include <array>
#include <bitset>

#include "interposer/features/replica/catalog.h"

namespace memplace::replica {

/// A run of a chunk's pages that is one mapping.
struct Piece {
    enum class Kind : std::uint8_t {
        kZeroes,
        kMissing,  ///< no file has it yet
        kInFile,
    };

    unsigned end() const { return first + count; }
    Range in(Address chunk) const;
    /// The piece is mapped in `chunk`, and its pages are in the page table.
    void count_strays(Address chunk, const NodeSet& place);

    Kind kind = Kind::kMissing;
    unsigned first = 0;
    unsigned count = 0;
    OpenCopy* open_copy = nullptr;
    FilePage file_page = 0;
    std::bitset<kMostPages> differing;  ///< by page of the chunk; each mapping has its own copy of these
    /// By the kernel's account when it was mapped: how many pages lie outside their place, and where most of those do.
    unsigned strays = 0;
    Node node_of_strays = 0;
    Piece* next = nullptr;
};

/// Whether a copy of a write-protected chunk would be much larger than what the program has touched of it. Short runs
/// of zeroes are copied too, since each piece takes a mapping.
bool is_too_sparse(Range pages);

/// The pieces of one chunk in one place, in order. They mark their files' pages as used. All zeroes is an empty one.
class Cover {
public:
    /// `pages` lie in one chunk. `origin` is its offset in its rule's addresses. False if there is no memory.
    bool find(Range pages, Bytes origin, std::uint64_t place, const Catalog& catalog, metadata::Recycler<Piece>& spare);
    void clear(metadata::Recycler<Piece>& spare);

    /// The missing pieces are in `slot` of that file now.
    void complete(OpenCopy& open_copy);

    Piece* pieces() const { return pieces_; }
    bool has(const auto& wanted) const {
        for (const Piece* piece = pieces_; piece != nullptr; piece = piece->next) {
            if (wanted(*piece)) return true;
        }
        return false;
    }
    bool is_complete() const {
        return !has([](const Piece& piece) { return piece.kind == Piece::Kind::kMissing; });
    }

    FilePage slot;  ///< in the file that is being written

private:
    Piece* pieces_;
};

}  // namespace memplace::replica
