#include "interposer/features/migrate/space.h"

#include <algorithm>

#include "interposer/support/metadata.h"

namespace memplace::migrate {
namespace {

/// A frame that stays wanted is looked at this often: its block may have been replaced, or its pages unpinned.
constexpr Nanoseconds kRecheck = 2 * kSecond;
/// A frame that could not leave is tried again after this, and after twice as long each further time.
constexpr Nanoseconds kFirstRetry = 20 * kMillisecond;
constexpr std::uint8_t kMostDoublings = 8;

/// Each call to the kernel stops every CPU for a moment, so it should carry much. But a helper hears no news during
/// one.
std::size_t frames_in_batch(Geometry geometry) {
    const Bytes batch = std::min(geometry.space / 4, 16 * kMiB);
    return std::clamp<std::size_t>(batch / geometry.frame, 1, Moves().list.size());
}

}  // namespace

Space::Space(Geometry geometry)
    : geometry_(geometry),
      batch_frames_(frames_in_batch(geometry)),
      frames_(metadata::create_array<Frame>(geometry.frames())),
      missing_(metadata::create_array<Missing>(geometry.frames())) {}

Space::Frame* Space::find(Address frame) const {
    const auto found = std::ranges::lower_bound(held(), frame, {}, &Frame::begin);
    return found != held().end() && found->begin == frame ? &*found : nullptr;
}

Space::Frame& Space::insert(Address frame) {
    const auto place = std::ranges::lower_bound(held(), frame, {}, &Frame::begin);
    ++count_;
    std::shift_right(place, held().end(), 1);
    return *place = {.begin = frame, .wanted_in = list_};
}

void Space::erase(Frame& frame) {
    std::shift_left(&frame, frames_.data() + count_--, 1);
}

bool Space::holds(Range stretch) const {
    Bytes here = 0;
    for (Address at = stretch.begin; at < stretch.end; at += geometry_.frame) {
        if (const Frame* frame = find(at); frame != nullptr && frame->is_here) here += geometry_.frame;
    }
    return here >= stretch.size() - stretch.size() / 4;
}

void Space::begin_wants(Nanoseconds now) {
    ++list_;
    now_ = now;
    missing_count_ = missing_taken_ = 0;
    room_in_list_ = frames_.size();
    for (Frame& frame : held()) {
        if (frame.refusals == 0 || frame.due <= now) continue;
        frame.wanted_in = list_;  // it keeps its room, whatever we want
        --room_in_list_;
    }
}

bool Space::want(Range stretch, Node node, Want want) {
    for (Address at = stretch.begin; at < stretch.end && room_in_list_ > 0; at += geometry_.frame) {
        Frame* frame = find(at);
        if (frame != nullptr && frame->wanted_in == list_) continue;
        if (frame == nullptr) {
            const auto listed = missing_.first(missing_count_);
            if (want == Want::kKeep || std::ranges::find(listed, at, &Missing::frame) != listed.end()) continue;
        } else {
            frame->wanted_in = list_;
        }
        --room_in_list_;
        if (frame == nullptr || (want != Want::kKeep && frame->due <= now_))
            missing_[missing_count_++] = {at, node, want == Want::kBring};
    }
    return room_in_list_ > 0;
}

bool Space::may_leave(const Frame& frame) const {
    return frame.wanted_in != list_ && !frame.is_moving;
}

/// Those that have been unwanted for longest go first. One that never took pages from the slow tier is just forgotten.
void Space::make_room(std::size_t frames, Moves& moves) {
    for (std::size_t chosen = 0; chosen < frames; ++chosen) {
        Frame* oldest = nullptr;
        for (Frame& frame : held()) {
            if (may_leave(frame) && (oldest == nullptr || frame.wanted_in < oldest->wanted_in)) oldest = &frame;
        }
        if (oldest == nullptr) return;
        if (!oldest->has_left_home) {
            erase(*oldest);
            continue;
        }
        oldest->is_moving = true;
        oldest->is_here = false;
        moves.list[moves.count++] = {oldest->begin, oldest->home};
    }
}

bool Space::take(Moves& moves) {
    moves.count = 0;
    moves.inward = false;
    const auto waiting = missing_.first(missing_count_).subspan(missing_taken_);
    const auto displaces = [&](const Missing& one) { return one.may_displace && find(one.frame) == nullptr; };
    const std::size_t needed =
        std::min(static_cast<std::size_t>(std::ranges::count_if(waiting, displaces)), batch_frames_);
    if (const std::size_t free = frames_.size() - count_; free < (needed + 1) / 2) make_room(needed - free, moves);
    if (moves.count > 0) return true;

    moves.inward = true;
    for (const Missing& missing : waiting) {
        Frame* frame = find(missing.frame);
        const bool has_no_room = frame == nullptr && count_ == frames_.size();
        if (moves.count == batch_frames_ || (has_no_room && missing.may_displace)) break;
        ++missing_taken_;
        if (has_no_room || (frame != nullptr && frame->is_moving)) continue;
        (frame != nullptr ? *frame : insert(missing.frame)).is_moving = true;
        moves.list[moves.count++] = {missing.frame, missing.node};
    }
    return moves.count > 0;
}

void Space::finish(const Moves& moves, Nanoseconds now) {
    for (const Move& move : moves.all()) {
        Frame& frame = *find(move.frame);
        frame.is_moving = false;
        frame.is_here = moves.inward ? move.refused < geometry_.frame / 2 : move.moved < move.refused;
        if (moves.inward) {
            if (move.moved > 0) frame.home = move.from;
            frame.has_left_home |= move.moved > 0;
            frame.refusals = 0;
            frame.due = now + kRecheck;
        } else if (move.refused > 0) {
            frame.due = now + (kFirstRetry << frame.refusals);
            frame.refusals = std::min<std::uint8_t>(frame.refusals + 1, kMostDoublings);
            frame.wanted_in = list_;
        } else {
            erase(frame);
        }
    }
}

}  // namespace memplace::migrate
