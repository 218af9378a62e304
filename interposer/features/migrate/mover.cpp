#include "interposer/features/migrate/mover.h"

#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/support/metadata.h"

namespace memplace::migrate {

Mover::Mover(Bytes frame, Bytes batch_size, const NodeSet& fast_nodes, bool (*migrates)(Address))
    : frame_(frame),
      migrates_(migrates),
      fast_nodes_(fast_nodes),
      pages_(metadata::create_array<Address>(batch_size / os::page_size())),
      targets_(metadata::create_array<int>(pages_.size())),
      nodes_(metadata::create_array<int>(pages_.size())),
      owners_(metadata::create_array<Move*>(pages_.size())) {}

os::Error Mover::carry_out(Moves& moves) {
    if (const os::Error error = attempt(moves.all(), moves.inward)) return error;
    // The kernel gives up a call at a huge page that it cannot move, so each frame behind that gets a call of its own.
    bool is_behind = false;
    for (Move& move : moves.all()) {
        if (is_behind && move.refused > 0 && frame_ >= os::huge_page_size()) attempt({&move, 1}, moves.inward);
        is_behind |= move.refused > 0;
    }
    return 0;
}

os::Error Mover::attempt(std::span<Move> moves, bool inward) {
    const Bytes page = os::page_size();
    const auto must_move = [&](int node) {
        return node >= 0 && fast_nodes_.contains(static_cast<Node>(node)) != inward;
    };
    std::size_t count = 0;
    for (Move& move : moves) {
        move.refused = 0;
        for (Bytes offset = 0; offset < frame_; offset += page) {
            owners_[count] = &move;
            pages_[count++] = move.frame + offset;
        }
    }
    if (const os::Error error = os::locate_pages(pages_.first(count), nodes_)) return error;

    std::size_t sent = 0;
    for (std::size_t i = 0; i < count; ++i) {
        if (!must_move(nodes_[i])) continue;
        if (!migrates_(pages_[i])) continue;  // static data and mappings share frames with their neighbours
        owners_[i]->from = static_cast<Node>(nodes_[i]);
        targets_[sent] = static_cast<int>(owners_[i]->to);
        owners_[sent] = owners_[i];
        pages_[sent++] = pages_[i];
    }
    if (sent == 0) return 0;
    const os::Error refusal = os::send_pages(pages_.first(sent), targets_, nodes_);
    if (const os::Error error = os::locate_pages(pages_.first(sent), nodes_)) return error;
    for (std::size_t i = 0; i < sent; ++i) {
        if (nodes_[i] >= 0) (must_move(nodes_[i]) ? owners_[i]->refused : owners_[i]->moved) += page;
    }
    return refusal;
}

}  // namespace memplace::migrate
