#include "interposer/site/python/interpreter.h"

#include <pthread.h>
#include <sys/auxv.h>

#include <utility>

#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/message.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/support/metadata.h"
#include "policy/match/glob.h"

namespace memplace::site::python {
namespace {

/// Empty unless the object exports that name.
Range exported_by(const loader::LoadedObject& object, const char* name) {
    const Elf64_Sym* symbol = object.find_export(name);
    if (symbol == nullptr) return {};
    return {object.bias + symbol->st_value, object.bias + symbol->st_value + symbol->st_size};
}

/// An executable that refers to a library's variable may have been given the live copy of it.
Address definition_of(const loader::LoadedObject& object, const char* name) {
    const std::optional<loader::LoadedObject> executable = loader::find_loaded(getauxval(AT_PHDR));
    const Address copy = executable ? exported_by(*executable, name).begin : 0;
    return copy != 0 ? copy : exported_by(object, name).begin;
}

/// As sys.hexversion, or 0. The number is exported from 3.11 on, and each earlier version shows by what it added.
std::uint64_t version_of(const loader::LoadedObject& object) {
    if (const Address version = definition_of(object, "Py_Version")) return field_at(version);
    if (!exported_by(object, "Py_NewRef").empty()) return 0x030a00f0;
    return exported_by(object, "PyFrame_GetBack").empty() ? 0 : 0x030900f0;
}

/// A build that traces references has a longer header in every object.
bool is_code_type(Address type, const Layout& layout) {
    const Address name = type == 0 ? 0 : field_at(type + layout.type_name());
    return os::is_readable(name) && std::memcmp(reinterpret_cast<const char*>(name), "code", sizeof "code") == 0;
}

/// By the file's own name, since a virtual environment may start it through a link.
bool is_named_python(const loader::LoadedObject& executable) {
    Path path;
    os::mapped_file(executable.extent().begin, path);
    return match::glob("*python*", match::base_name(path.view()));
}

}  // namespace

constinit Interpreter interpreter;

bool Interpreter::adopt(const loader::LoadedObject& object, bool speaks) {
    const bool is_library = match::base_name(object.name).starts_with("libpython");
    if (is_adopted_ || (!is_library && !object.name.empty())) return false;
    const Range evaluation = exported_by(object, "_PyEval_EvalFrameDefault");
    if (evaluation.empty()) return false;
    name_ = metadata::keep(object.name);
    bias_ = object.bias;
    extent_ = object.extent();
    is_adopted_ = true;

    const std::optional<Layout> layout = layout_of(version_of(object), definition_of(object, "_PyRuntime"));
    const Address thread_state = exported_by(object, "PyGILState_GetThisThreadState").begin;
    Address is_finalizing = exported_by(object, "Py_IsFinalizing").begin;
    if (is_finalizing == 0) is_finalizing = exported_by(object, "_Py_IsFinalizing").begin;  // before 3.13
    code_type_ = definition_of(object, "PyCode_Type");
    if (!layout || !is_code_type(code_type_, *layout) || thread_state == 0 || is_finalizing == 0) {
        owes_message_ = speaks;
        return false;
    }

    layout_ = *layout;
    evaluation_ = evaluation;
    own_code_ = is_library || is_named_python(object) ? extent_ : Range{};
    thread_state_ = reinterpret_cast<void* (*)()>(thread_state);
    is_finalizing_ = reinterpret_cast<int (*)()>(is_finalizing);
    return true;
}

void Interpreter::follow(std::atomic<std::uint64_t>& epoch, std::uint64_t step) {
    epoch_ = &epoch;
    epoch_step_ = step;
    auto* destructor = reinterpret_cast<void (**)(void*)>(code_type_ + layout_.type_destructor());
    destroy_code_ = std::exchange(*destructor, destroy_code);
}

void Interpreter::after_dlclose() {
    if (!is_adopted_ || loader::is_still_loaded(name_, bias_)) return;
    is_running_ = false;
    owes_message_ = false;
    is_adopted_ = false;
}

void Interpreter::after_fork_in_child() {
    if (!is_adopted_) return;
    for (Readers& readers : readers_) readers.count = 0;
}

void Interpreter::note_call_from(Address code) {
    if (!owes_message_ || !extent_.contains(code) || !owes_message_.exchange(false)) return;
    os::say(
        "sites have no Python functions or lines, since this interpreter is not a known build of CPython 3.9 to 3.14");
}

/// The first call comes while the interpreter imports its first modules.
void Interpreter::destroy_code(void* code) {
    interpreter.generations_[slot_of(address_of(code), kGenerationBits)].fetch_add(1, std::memory_order_relaxed);
    const bool runs = interpreter.is_finalizing_() == 0;
    if (runs != interpreter.is_running_) {
        interpreter.is_running_ = runs;
        if (runs) interpreter.epoch_->fetch_add(interpreter.epoch_step_);
        if (!runs) interpreter.wait_for_readers();
    }
    interpreter.destroy_code_(code);
}

/// It gives up in the end, since a signal handler may have jumped out of a reading.
void Interpreter::wait_for_readers() const {
    const os::KeepErrno keep;
    const Nanoseconds deadline = os::now() + 5 * kSecond;
    for (const Readers& readers : readers_) {
        while (readers.count != 0 && os::now() < deadline) os::sleep(kMillisecond / 10);
    }
}

Interpreter::Reading::Reading(Interpreter& read)
    : interpreter_(read), readers_(read.readers_[slot_of(pthread_self(), kReaderBits)].count) {
    readers_.fetch_add(1);
}

Address Interpreter::Reading::innermost_frame() const {
    if (!interpreter_.is_running_) return 0;
    const Address thread = address_of(interpreter_.thread_state_());
    if (thread == 0 || interpreter_.is_finalizing_() != 0) return 0;
    // Finalisation gives the states of other threads to `free` at once, before it waits for us. So what we read here
    // counts only if it had still not begun afterwards.
    const Layout::Thread& layout = interpreter_.layout_.thread;
    const auto id = field_at<pthread_t>(thread + layout.id);
    const Address frame = field_at(thread + layout.frame);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (interpreter_.is_finalizing_() != 0 || id != pthread_self() || frame == 0) return 0;
    if (!layout.frame_in_call) return frame;
    // With no call under way, the structure is part of the thread's state.
    constexpr Address kLargestState = 512;
    return frame - thread < kLargestState ? 0 : field_at(frame + *layout.frame_in_call);
}

}  // namespace memplace::site::python
