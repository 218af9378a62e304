#include "interposer/features/replica/cover.h"

#include <algorithm>

#include "interposer/features/replica/pages.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/remapping.h"

namespace memplace::replica {
namespace {

using Kind = Piece::Kind;

/// Fewer equal bytes are not worth a mapping.
constexpr Bytes kLeastRun = 32 * kKiB;
/// A run goes on across this many bytes that differ. Fewer zeroes than this are data like any other.
constexpr Bytes kLongestGap = 64 * kKiB;

/// Cuts one chunk into pieces, from its first page to its last.
class Cutter {
public:
    Cutter(Range pages, Bytes origin, std::uint64_t place, const Catalog& catalog)
        : chunk_(chunk_at(pages.begin).begin),
          origin_(origin),
          place_(place),
          catalog_(catalog),
          first_(static_cast<unsigned>((pages.begin - chunk_) / page_size_)),
          end_(static_cast<unsigned>((pages.end - chunk_) / page_size_)) {}

    void cut(Callback<const Piece&> each) const {
        for (unsigned done = first_; done < end_;) {
            const Piece run = next_run(done);
            cut_unmatched(done, run.first, each);
            if (run.count > 0) each(run);
            done = run.end();
        }
    }

private:
    Range page(unsigned index) const { return {chunk_ + index * page_size_, chunk_ + (index + 1) * page_size_}; }
    unsigned pages_in(Bytes size) const { return static_cast<unsigned>(std::max<Bytes>(size / page_size_, 1)); }

    bool has_pages_on_offer(const OpenCopy& open_copy) const {
        return open_copy && open_copy.place == place_ && !open_copy.is_retired &&
               open_copy.used_pages() < open_copy.present_pages();
    }

    /// The first that starts at `from` or later; if there is none, an empty one at the end.
    Piece next_run(unsigned from) const {
        if (std::ranges::none_of(catalog_.open_copies(), [&](const OpenCopy& one) { return has_pages_on_offer(one); }))
            return {.first = end_};
        // Any run that is long enough has a page that is probed.
        for (unsigned probe = from; probe < end_; probe += pages_in(kLeastRun / 2)) {
            if (is_zero(page(probe))) continue;
            Piece best;
            std::uint32_t print = 0;
            for (OpenCopy& open_copy : catalog_.open_copies()) {
                if (!has_pages_on_offer(open_copy) || !open_copy.open_view()) continue;
                if (equal_pages(best) == end_ - from && !open_copy.goes_before(*best.open_copy)) continue;
                if (print == 0) print = fingerprint(page(probe));
                const std::optional<FilePage> found = open_copy.find(print);
                if (!found) continue;
                // Where contents repeat, the page from the same address is the likelier one, and keeps huge pages
                // whole.
                if (const auto slot = open_copy.slot_from(origin_))
                    keep_longer(best, grow(open_copy, *slot + probe, probe, from));
                if (best.end() < end_ || best.open_copy != &open_copy)
                    keep_longer(best, grow(open_copy, *found, probe, from));
            }
            if (equal_pages(best) >= std::min(pages_in(kLeastRun), end_ - from)) return best;
        }
        return {.first = end_};
    }

    static unsigned equal_pages(const Piece& run) { return run.count - static_cast<unsigned>(run.differing.count()); }

    static void keep_longer(Piece& best, const Piece& other) {
        const bool wins_tie =
            other.count > 0 && equal_pages(other) == equal_pages(best) && other.open_copy->goes_before(*best.open_copy);
        if (equal_pages(other) > equal_pages(best) || wins_tie) best = other;
    }

    /// The run around page `seed`, which is `in_file` there, that starts no earlier than `from`.
    Piece grow(OpenCopy& open_copy, FilePage in_file, unsigned seed, unsigned from) const {
        const auto file_page = [&](unsigned index) { return in_file + index - seed; };
        const auto is_same = [&](unsigned index) {
            return is_equal(page(index), open_copy.address_of_page(file_page(index)));
        };
        if (!open_copy.offers(in_file) || !is_same(seed)) return {};
        Piece run{.kind = Kind::kInFile, .open_copy = &open_copy};
        // Returns the last page of the run in one direction. Pages that differ count if equal ones follow, or the limit
        // does and the file is laid out like the chunk. Otherwise the file's pages there may be another block's, which
        // would then lack them, and take its own neighbour's in turn.
        const bool is_laid_out_alike = in_file % pages_per_slot() == seed;
        const auto walk = [&](unsigned limit, unsigned step) {
            unsigned last = seed;
            unsigned gap = 0;
            for (unsigned index = seed; index != limit;) {
                index += step;
                if (!open_copy.offers(file_page(index))) return last;
                run.differing[index] = !is_same(index);
                gap = run.differing[index] ? gap + 1 : 0;
                if (gap == 0) last = index;
                if (gap > pages_in(kLongestGap)) return last;
            }
            return is_laid_out_alike ? limit : last;
        };
        run.first = walk(from, ~0U);
        run.count = walk(end_ - 1, 1) + 1 - run.first;
        run.file_page = file_page(run.first);
        run.differing = run.differing >> run.first << (kMostPages - run.count) >> (kMostPages - run.end());
        return run;
    }

    void cut_unmatched(unsigned begin, unsigned end, Callback<const Piece&> each) const {
        unsigned done = begin;
        for (unsigned index = begin; index < end; ++index) {
            const unsigned zeroes_from = index;
            while (index < end && is_zero(page(index))) ++index;
            const unsigned count = index - zeroes_from;
            if (count < std::min(pages_in(kLongestGap), end - begin)) continue;
            if (zeroes_from > done) each({Kind::kMissing, done, zeroes_from - done});
            each({Kind::kZeroes, zeroes_from, count});
            done = index;
        }
        if (end > done) each({Kind::kMissing, done, end - done});
    }

    Address chunk_;
    Bytes origin_;
    std::uint64_t place_;
    const Catalog& catalog_;
    Bytes page_size_ = os::page_size();
    unsigned first_;
    unsigned end_;
};

}  // namespace

bool is_too_sparse(Range pages) {
    const Bytes size = os::page_size();
    const std::bitset<kMostPages> own = os::own_pages(pages);
    std::size_t touched = 0;
    std::size_t padding = 0;
    std::size_t zeroes = 0;     // in the current run
    std::size_t untouched = 0;  // of those
    const auto end_run = [&] {
        if (zeroes * size < kLongestGap) padding += untouched;
        zeroes = untouched = 0;
    };
    for (std::size_t index = 0; index < pages.size() / size; ++index) {
        const bool has_data = !is_zero({pages.begin + index * size, pages.begin + (index + 1) * size});
        ++(has_data || own[index] ? touched : untouched);
        has_data ? end_run() : static_cast<void>(++zeroes);
    }
    end_run();
    // The end of a block may be little but its slack. Left unsealed, it would cost every lookup in the table a check.
    constexpr std::size_t kMostSlackPages = 3;
    return !is_small_waste(padding - std::min(padding, pages.size() < kChunk ? kMostSlackPages : 0), touched);
}

Range Piece::in(Address chunk) const {
    return {chunk + first * os::page_size(), chunk + end() * os::page_size()};
}

void Piece::count_strays(Address chunk, const NodeSet& place) {
    std::array<Address, kMostPages> pages;
    std::array<int, kMostPages> nodes;
    for (unsigned index = 0; index < count; ++index) pages[index] = in(chunk).begin + index * os::page_size();
    if (os::locate_pages({pages.data(), count}, nodes) != 0) return;
    const auto is_at_home = [&](int node) { return node < 0 || place.contains(static_cast<Node>(node)); };
    const std::span elsewhere(nodes.begin(), std::remove_if(nodes.begin(), nodes.begin() + count, is_at_home));
    strays = static_cast<unsigned>(elsewhere.size());
    std::ranges::sort(elsewhere);
    if (strays > 0) node_of_strays = static_cast<Node>(elsewhere[strays / 2]);
}

bool Cover::find(Range pages, Bytes origin, std::uint64_t place, const Catalog& catalog,
                 metadata::Recycler<Piece>& spare) {
    clear(spare);
    Piece** end = &pieces_;
    Cutter(pages, origin, place, catalog).cut([&](const Piece& found) {
        Piece* piece = end == nullptr ? nullptr : spare.take();
        if (piece != nullptr) *(*end = piece) = found;
        if (piece != nullptr && found.open_copy != nullptr)
            found.open_copy->mark_used(found.file_page, found.count, true);
        end = piece == nullptr ? nullptr : &piece->next;
    });
    return end != nullptr;
}

void Cover::clear(metadata::Recycler<Piece>& spare) {
    while (Piece* piece = pieces_) {
        pieces_ = piece->next;
        if (piece->open_copy != nullptr) piece->open_copy->mark_used(piece->file_page, piece->count, false);
        spare.give(*piece);
    }
}

void Cover::complete(OpenCopy& open_copy) {
    for (Piece* piece = pieces_; piece != nullptr; piece = piece->next) {
        if (piece->kind != Kind::kMissing) continue;
        piece->kind = Kind::kInFile;
        piece->open_copy = &open_copy;
        piece->file_page = slot + piece->first;
        open_copy.mark_used(piece->file_page, piece->count, true);
    }
}

}  // namespace memplace::replica
