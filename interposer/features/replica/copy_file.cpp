#include "interposer/features/replica/copy_file.h"

#include <bit>

#include "interposer/features/replica/pages.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_state.h"
#include "interposer/support/reclaim.h"

namespace memplace::replica {
namespace {

// By all writers.
constinit std::atomic<Nanoseconds> time_spent{0};
constinit std::atomic<Bytes> bytes_written{0};

}  // namespace

FilePage pages_per_slot() {
    return static_cast<FilePage>(kChunk / os::page_size());
}

/// Followed by each page's fingerprint, 0 where it is absent; then by a hash table of page numbers plus one.
struct CopyFile::Contents {
    static std::size_t table_size(FilePage pages) { return std::bit_ceil(std::size_t{pages} + pages / 2); }
    static Bytes size_for(FilePage pages) {
        return round_up(sizeof(Contents) + (pages + table_size(pages)) * sizeof(std::uint32_t), os::page_size());
    }

    std::span<std::uint32_t> fingerprints() const {
        return {reinterpret_cast<std::uint32_t*>(address_of(this + 1)), pages};
    }
    /// The entry for a page with that fingerprint, or the free one where it belongs. Null only in a damaged file.
    std::uint32_t* entry_for(std::uint32_t fingerprint) const {
        const std::span table(fingerprints().data() + pages, table_size(pages));
        for (std::size_t step = 0; step < table.size(); ++step) {
            std::uint32_t& entry = table[(fingerprint + step) & (table.size() - 1)];
            if (entry == 0 || (entry <= pages && fingerprints()[entry - 1] == fingerprint)) return &entry;
        }
        return nullptr;
    }

    FilePage pages;
    FilePage present;
    std::uint32_t is_out_of_turn;
    std::array<Bytes, kMostSlots> origins;
};

bool CopyFile::adopt(os::MemoryFile file) {
    if (!file || !file.is_sealed()) return false;
    // The size of the file tells that of its parts.
    const auto size_for = [](FilePage pages) { return pages * os::page_size() + Contents::size_for(pages); };
    const Bytes size = file.size();
    if (size > size_for(kMostSlots * pages_per_slot())) return false;
    auto pages = static_cast<FilePage>(size / kChunk * pages_per_slot());
    while (pages > 0 && size_for(pages) > size) pages -= pages_per_slot();
    std::array<std::uint32_t, 3> counts{};
    file.read_at(pages * os::page_size(), counts.data(), sizeof counts);
    if (pages == 0 || counts[0] != pages || size != size_for(pages)) return false;
    file_ = std::move(file);
    pages_ = pages;
    present_ = counts[1];
    is_out_of_turn_ = counts[2] != 0;
    return true;
}

void CopyFile::close() {
    close_view();
    os::unmap(used_);
    *this = {};
}

bool CopyFile::open_view() {
    if (view_.empty()) view_ = file_.view(kChunk);
    if (used_.empty()) used_ = os::map(round_up(pages_ / 8 + 8, os::page_size()));
    return !view_.empty() && !used_.empty();
}

void CopyFile::close_view() {
    os::unmap(std::exchange(view_, {}));
}

const CopyFile::Contents& CopyFile::contents() const {
    return *reinterpret_cast<const Contents*>(address_of_page(pages_));
}

Address CopyFile::address_of_page(FilePage page) const {
    return view_.begin + page * os::page_size();
}

bool CopyFile::offers(FilePage page) const {
    return page < pages_ && contents().fingerprints()[page] != 0 &&
           (static_cast<const std::uint64_t*>(used_.data())[page / 64] >> page % 64 & 1) == 0;
}

std::optional<FilePage> CopyFile::find(std::uint32_t fingerprint) const {
    const std::uint32_t* entry = contents().entry_for(fingerprint);
    return entry == nullptr || *entry == 0 ? std::nullopt : std::optional(*entry - 1);
}

std::optional<FilePage> CopyFile::slot_from(Bytes origin) const {
    for (FilePage slot = 0; slot < pages_ / pages_per_slot(); ++slot) {
        if (contents().origins[slot] == origin) return slot * pages_per_slot();
    }
    return std::nullopt;
}

void CopyFile::mark_used(FilePage first, FilePage count, bool used) {
    auto* words = static_cast<std::uint64_t*>(used_.data());
    for (FilePage page = first; page < first + count; ++page) {
        const std::uint64_t bit = std::uint64_t{1} << page % 64;
        words[page / 64] = used ? words[page / 64] | bit : words[page / 64] & ~bit;
    }
    used_count_ = used ? used_count_ + count : used_count_ - count;
}

CopyWriter::CopyWriter(const Place& place, bool bound, unsigned slots, bool is_out_of_turn)
    : place_(place),
      bound_(bound),
      pages_(slots * pages_per_slot()),
      file_(os::MemoryFile::create(kCopyFileName, slots * kChunk + CopyFile::Contents::size_for(pages_))),
      view_(file_ ? file_.view(kChunk) : Range{}),
      contents_(os::map(CopyFile::Contents::size_for(pages_))) {
    error_ = !file_ ? file_.error() : view_.empty() || contents_.empty() ? ENOMEM : 0;
    if (error_ != 0) return;
    contents().pages = pages_;
    contents().is_out_of_turn = is_out_of_turn ? 1 : 0;
    // The file keeps the policy, for every process and for the pages that one of them makes its own.
    const plan::Binding binding = place.is_interleaved() ? plan::Binding::kInterleave : plan::Binding::kPrefer;
    if (bound) error_ = os::bind(view_, binding, place.nodes);
}

CopyWriter::~CopyWriter() {
    os::unmap(view_);
    os::unmap(contents_);
}

CopyFile::Contents& CopyWriter::contents() const {
    return *static_cast<CopyFile::Contents*>(contents_.data());
}

void CopyWriter::begin_slot(FilePage slot, Bytes origin, bool as_huge_page) {
    if (error_ != 0) return;
    contents().origins[slot / pages_per_slot()] = origin;
    if (!as_huge_page) return;
    const Bytes offset = slot * os::page_size();
    const Range view{view_.begin + offset, view_.begin + offset + kChunk};
    if (bound_ && place_.is_interleaved()) {
        auto node = place_.nodes.begin();
        for (std::size_t turn = origin / kChunk % place_.nodes.size(); turn > 0; --turn) ++node;
        os::bind(view, plan::Binding::kPrefer, {*node});
    }
    // Collapsing one page first saves copying all of them twice.
    error_ = file_.write_at(offset, "", 1);
    os::collapse(view);
}

void CopyWriter::write(FilePage slot, Range part) {
    const Bytes offset = slot * os::page_size() + part.begin % kChunk;
    if (error_ == 0) error_ = file_.write_at(offset, part.data(), part.size());
    if (error_ != 0) return;
    if (bound_) gather({view_.begin + offset, view_.begin + offset + part.size()});
    const Bytes size = os::page_size();
    auto page = static_cast<FilePage>(offset / size);
    for (Address begin = part.begin; begin < part.end; begin += size, ++page, ++contents().present) {
        const std::uint32_t print = contents().fingerprints()[page] = fingerprint({begin, begin + size});
        if (std::uint32_t* entry = contents().entry_for(print); *entry == 0) *entry = page + 1;
    }
}

/// A node that is full of page cache has sent the pages elsewhere. They can move only while no other process maps them.
void CopyWriter::gather(Range written) const {
    for (Address page = written.begin; page < written.end; page += os::page_size())
        static_cast<void>(*reinterpret_cast<const volatile char*>(page));
    reclaim::gather_on(os::policy_at(written.begin).nodes, written);
}

os::MemoryFile CopyWriter::finish() {
    if (error_ == 0) error_ = file_.write_at(pages_ * os::page_size(), contents_.data(), contents_.size());
    if (error_ == 0) error_ = file_.seal();
    if (error_ != 0) return {};
    time_spent += os::read_clock(CLOCK_THREAD_CPUTIME_ID) - began_;
    bytes_written += contents().present * os::page_size();
    return std::move(file_);
}

std::optional<double> CopyWriter::time_for_byte() {
    const auto bytes = static_cast<double>(bytes_written.load());
    return bytes == 0 ? std::nullopt : std::optional(static_cast<double>(time_spent.load()) / bytes);
}

}  // namespace memplace::replica
