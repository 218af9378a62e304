#include "interposer/features/profile/profile.h"

#include <algorithm>

#include "interposer/features/profile/sampler.h"
#include "interposer/os/clock.h"
#include "interposer/os/file.h"
#include "interposer/os/message.h"
#include "interposer/os/output.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/site/python/lines.h"
#include "interposer/support/metadata.h"
#include "profiler/format/python_records.h"

namespace memplace::record {
namespace {

std::string_view bytes_of(const auto& record) {
    return {reinterpret_cast<const char*>(&record), sizeof record};
}

template <typename Number>
void raise_to(Number& field, Number value) {
    const std::atomic_ref shared(field);
    for (Number seen = shared.load(std::memory_order_relaxed);
         seen < value && !shared.compare_exchange_weak(seen, value);) {
    }
}

}  // namespace

Profile::Profile(const Description& description)
    : description_(description), parent_(os::parent_id()), started_(os::now()), started_since_1970_(os::since_1970()) {}

bool Profile::has_parent_of_fork() const {
    return description_.inherited > 0 && os::parent_id() == parent_;
}

bool Profile::open() {
    const Lock lock(mutex_);
    return open_locked();
}

bool Profile::open_locked() {
    if (is_open_ || has_failed_) return is_open_;
    const os::Error error = create_file();
    if (error != 0) os::say("cannot write a profile in ", description_.directory, ": ", Cause{error});
    has_failed_ = error != 0;
    is_open_ = error == 0;
    return is_open_;
}

[[gnu::noinline]] os::Error Profile::create_file() {
    format::Header header{.rank = description_.rank ? static_cast<std::int32_t>(*description_.rank) : format::kNoRank,
                          .pid = os::process_id(),
                          .parent_pid = os::parent_id(),
                          .started = started_since_1970_,
                          .sample_period = description_.exact ? Bytes{0} : kPeriod};
    store(header.host, os::host_name().view());
    store(header.job, description_.job);
    store(header.program, os::program_name());
    os::command_line(header.command);

    os::Error error = os::refuses_link(description_.directory) ? EACCES : os::make_directories(description_.directory);
    if (error != 0) return error;
    // An exec keeps the process's number, and numbers are used again.
    for (unsigned attempt = 0; attempt == 0 || error == EEXIST; ++attempt) {
        Path path;
        path << description_.directory << '/' << header.program.data() << '.' << header.host.data() << '.'
             << header.pid;
        if (attempt > 0) path << '.' << attempt;
        error = (path << format::kExtension).overflowed() ? ENAMETOOLONG : file_.create(path, header);
    }
    if (error != 0) return error;
    format::RunRecord run{.memory_limit = description_.memory_limit, .inherited_resident = description_.inherited};
    store(run.iteration_function, description_.iteration_function);
    run_ = static_cast<format::RunRecord*>(file_.append(bytes_of(run)));  // the first chunk has room
    return 0;
}

std::optional<std::uint32_t> Profile::number_of(const site::Image& image) {
    NumberedImage*& first = images_[image.identity() % images_.size()];
    for (const NumberedImage* known = first; known != nullptr; known = known->next) {
        if (known->image == &image) return known->number;
    }
    auto* added = metadata::create<NumberedImage>(&image, count_of(format::Kind::kModule), first);
    const std::string_view path_and_nul(image.path().data(), image.path().size() + 1);
    const format::ModuleRecord record{.identity = image.identity()};
    if (added == nullptr || file_.append(bytes_of(record), path_and_nul) == nullptr) return std::nullopt;
    first = added;
    ++counts_[static_cast<std::size_t>(format::Kind::kModule)];
    return added->number;
}

void* Profile::append_bytes(std::string_view record) {
    if (!open_locked() || has_failed_) return nullptr;
    void* stored = file_.append(record);
    if (stored == nullptr) {
        has_failed_ = true;
        std::atomic_ref(file_.header().flags).fetch_or(format::Header::kTruncated);
        os::say("cannot extend ", file_.path().view(), ": ", Cause{file_.error()},
                "; new sites are left out from here on");
    }
    return stored;
}

Stored<format::SiteRecord> Profile::add_site(const site::Site& site) {
    const Lock lock(mutex_);
    if (!open_locked()) return {};
    format::SiteRecord record{.id = site.id, .depth = site.stack.depth, .identity_depth = site.identity_depth};
    for (std::uint32_t i = 0; i < record.depth; ++i) {
        const site::Frame& frame = *site.stack.frames[i];
        record.frames[i] = {number_of(frame.module.image).value_or(format::Frame::kNoModule),
                            static_cast<std::uint32_t>(frame.offset())};
    }
    if (!site.python.empty() && !add_python_stack(site)) return {};
    return append(record);
}

bool Profile::add_python_stack(const site::Site& site) {
    format::PythonStackRecord stack;
    for (const site::python::Line* line : site.python) {
        if (line->profile != this) {
            Text<1536> record;
            record << bytes_of(format::PythonLineRecord{.line = line->number, .kind = line->kind});
            if (append_bytes((record << line->function << '\0' << line->file << '\0').view()) == nullptr) return false;
            line->profile = this;
            line->record = counts_[static_cast<std::size_t>(format::Kind::kPythonLine)]++;
        }
        stack.lines[stack.depth++] = line->record;
    }
    return static_cast<bool>(append(stack));
}

void Profile::count_birth(float blocks, std::int64_t bytes, Nanoseconds now) {
    births_.fetch_add(static_cast<std::uint64_t>(double{blocks} * kParts), std::memory_order_relaxed);
    raise_to(file_.header().peak_bytes, static_cast<double>(live_bytes_.fetch_add(bytes) + bytes));
    note_time(now);
}

void Profile::count_death(float blocks, std::int64_t bytes, Nanoseconds now) {
    deaths_.fetch_add(static_cast<std::uint64_t>(double{blocks} * kParts), std::memory_order_relaxed);
    live_bytes_.fetch_sub(bytes);
    note_time(now);
}

void Profile::note_time(Nanoseconds now) const {
    raise_to(file_.header().duration, now);
}

void Profile::note_unseen_writers(std::uint32_t bits) {
    if (is_open_) std::atomic_ref(file_.header().flags).fetch_or(bits << format::Header::kFirstUnseenWriter);
}

void Profile::flush() {
    if (!is_open_) return;
    note_time(os::now() - started_);
    const os::Error error = file_.flush();
    if (error != 0 && !has_failed_to_save_.exchange(true))
        os::say("cannot save ", file_.path().view(), ": ", Cause{error}, "; it is tried again later");
}

void Profile::finish() {
    if (!is_open_) return;
    std::atomic_ref(file_.header().flags).fetch_or(format::Header::kFinished);
    note_time(os::now() - started_);
    if (const os::Error error = file_.flush_last())
        os::say("cannot save ", file_.path().view(), ": ", Cause{error}, "; the end of the run is not in it");
}

}  // namespace memplace::record
