#include "interposer/site/python/frame_walker.h"

#include <algorithm>
#include <functional>

namespace memplace::site::python {
namespace {

constexpr unsigned kMostFramesWalked = 512;
/// Once a stack has this many frames, it takes only the program's own.
constexpr std::uint32_t kDepthOfLibraries = 12;

/// Up to the last field that we read.
Address size_of_frame(const Layout::Frame& frame) {
    return std::max({frame.instruction + sizeof(int), frame.owner + 1, frame.copy + sizeof(int)});
}

bool is_same_code(const Position& one, const Position& other) {
    return one.code == other.code && one.generation == other.generation;
}

}  // namespace

void Stack::shorten(std::uint32_t most) {
    const auto is_own = [](const Line* line) { return line->kind == match::PythonCode::kOwn; };
    if (std::ranges::any_of(view(), is_own)) {
        const auto* end = std::remove_if(lines.data(), lines.data() + depth, std::not_fn(is_own));
        depth = static_cast<std::uint32_t>(end - lines.data());
    }
    depth = std::min(depth, most);
}

inline const FrameWalker::Recent* FrameWalker::place_of(Address frame, Lines& lines) {
    constexpr char kFirstNativeOwner = 3;  // such a frame only marks a call from native code
    constexpr Address kTagBits = 3;        // of a reference, from 3.14
    const Layout::Frame& layout = interpreter.layout().frame;
    if (layout.owner != 0 && field_at<char>(frame + layout.owner) >= kFirstNativeOwner) return nullptr;

    const Address code = field_at(frame + layout.code) & ~kTagBits;
    const Address instruction = frame + layout.instruction;
    const Position position{
        .code = code,
        .instruction = layout.instruction_unit == 0
                           ? field_at(instruction)
                           : static_cast<Address>(field_at<int>(instruction)) * layout.instruction_unit,
        .generation = interpreter.generation_of(code),
        .copy = layout.copy == 0 ? 0 : field_at<std::uint32_t>(frame + layout.copy)};
    Recent& recent = recent_[slot_of(code + position.instruction, kRecentBits)];
    if (recent.position != position) recent = {position, lines.at(position, pages_)};
    return recent.line == nullptr ? nullptr : &recent;
}

void FrameWalker::walk(Lines& lines, Stack& stack, std::span<KeyWord> keys, bool import_will_do) {
    using match::PythonCode;
    const Interpreter::Reading reading(interpreter);
    const Layout::Frame& layout = interpreter.layout().frame;
    const Address size = size_of_frame(layout);
    bool has_own = false;
    bool is_import = false;
    Recent inner{};       // the frame before this one, until one of the program's own is met
    Position imported{};  // the innermost module that is being imported
    Address frame = reading.innermost_frame();
    for (unsigned steps = 0; frame != 0 && steps < kMostFramesWalked && stack.depth < kSiteDepth; ++steps) {
        if (!pages_.has(frame, size)) break;
        const Recent* place = place_of(frame, lines);
        frame = field_at(frame + layout.previous);
        if (place == nullptr) continue;
        const Line& line = *place->line;
        for (std::size_t i = 0; line.keys != nullptr && i < keys.size(); ++i) keys[i] |= line.keys[i];
        if (line.kind == PythonCode::kOwn || (line.kind != PythonCode::kImporter && stack.depth < kDepthOfLibraries))
            stack.lines[stack.depth++] = &line;
        if (has_own) continue;

        if (import_will_do && is_same_code(place->position, importing_.position)) {
            stack.import = importing_.line;
            if (imported.code != 0) importing_.position = imported;
            return;
        }
        if (line.kind == PythonCode::kImporter) {
            is_import = true;
            if (imported.code == 0 && inner.line != nullptr && inner.line->function == "<module>")
                imported = inner.position;
        } else if (is_import) {
            stack.import = &line;
        }
        has_own = line.kind == PythonCode::kOwn;
        inner = *place;
    }
    if (imported.code != 0 && stack.import != nullptr) importing_ = {imported, stack.import};
}

}  // namespace memplace::site::python
