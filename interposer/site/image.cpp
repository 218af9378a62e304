#include "interposer/site/image.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "interposer/os/aside.h"
#include "interposer/os/message.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/site/debug_files.h"
#include "interposer/support/metadata.h"
#include "policy/match/python.h"

namespace memplace::site {
namespace {

constexpr Bytes kMostSourceRanges = 64 * kMiB;

}  // namespace

const KeyWord* kept_keys(std::size_t rules, Callback<std::size_t, match::Keys&> judge) {
    std::span<KeyWord> kept;
    for (std::size_t rule = 0; rule < rules; ++rule) {
        match::Keys found = 0;
        judge(rule, found);
        if (found != 0 && kept.empty()) kept = metadata::create_array<KeyWord>(key_words(rules));
        if (!kept.empty()) kept[rule / 8] |= KeyWord{found} << rule % 8 * 8;
    }
    return kept.data();
}

const char* absolute_path(const loader::LoadedObject& object) {
    Path path;  // the name may be relative to a directory that the program has left
    if (!object.name.starts_with('/')) os::mapped_file(object.extent().begin, path);
    return metadata::keep(path.view().empty() ? object.name : path.view()).data();
}

Image::Image(const loader::LoadedObject& object, std::uint64_t identity, const plan::Plan& plan)
    : plan_(plan), identity_(identity), name_(metadata::keep(object.name)), path_(absolute_path(object)) {
    is_thread_runtime_ = match::is_thread_runtime(path_);
    has_go_runtime_ = object.has_go_runtime();
    const bool needs_names = std::ranges::any_of(plan.rules, [](const auto& rule) { return !rule.functions.empty(); });
    const bool needs_lines = std::ranges::any_of(plan.rules, [](const plan::Rule& rule) {
        return !std::ranges::all_of(rule.files, match::names_python_source, &plan::Text::view);
    });
    if (!needs_names && !needs_lines) return;
    // The executable can be read even after a rebuild has replaced it.
    if (!symbols_.load(path_, identity) && !(name_.empty() && symbols_.load("/proc/self/exe", identity))) {
        os::say("cannot read the symbols of ", path_,
                ", which may have changed since it was loaded; no function or file in it will match");
    }
    if (needs_names) add_stripped_functions(symbols_, path_, identity);
    if (needs_lines && (symbols_.debugging().has_lines || may_have_debug_file(symbols_, path_))) read_source_ranges();
}

std::uint64_t Image::identity_of(const loader::LoadedObject& object) {
    return match::module_identity(object.headers, [&](const match::ProgramHeader& header) {
        return std::string_view(reinterpret_cast<const char*>(object.bias + header.p_vaddr), header.p_filesz);
    });
}

void Image::read_source_ranges() {
    // memplace lines -- MODULE RULE SELECTOR [RULE SELECTOR]...
    std::size_t count = 3;
    for (const plan::Rule& rule : plan_.rules) count += 2 * rule.files.size();
    const std::span<const char*> words = metadata::create_array<const char*>(count);
    if (words.empty()) return;
    auto word = std::ranges::copy(std::array{"lines", "--", path_}, words.begin()).out;
    for (std::size_t index = 0; index < plan_.rules.size(); ++index) {
        for (const plan::Text& selector : plan_.rules[index].files) {
            *word++ = metadata::keep((Text<8>() << index).view()).data();
            *word++ = selector.c_str();
        }
    }
    const os::Helper helper(words, kMostSourceRanges);
    const auto answer = metadata::create_array<plan::SourceRange>(helper.output().size() / sizeof(plan::SourceRange));
    std::copy_n(helper.output().begin(), answer.size_bytes(), reinterpret_cast<char*>(answer.data()));
    if (answer.empty() || answer.back().rule != plan::SourceRange::kEnd)
        return os::say("cannot read the line tables of ", path_, "; no file in it will match");
    source_ranges_ = answer.first(answer.size() - 1);
}

const KeyWord* Image::keys_at(Address code) const {
    std::array<match::Keys, plan::kMaxRules> buffer{};
    const std::span keys(buffer.data(), plan_.rules.size());
    symbols_.for_each_name(code, [&](std::string_view symbol) {
        const match::FunctionName name(symbol);
        for (std::size_t i = 0; i < keys.size(); ++i) {
            if (match::selects_function(plan_.rules[i], name)) keys[i] |= match::kFunctionKey;
        }
    });
    // An executable is often started through a link, and known by the link's name.
    const std::string_view alias = name_.empty() ? os::program_name() : name_;
    for (std::size_t i = 0; i < keys.size(); ++i) {
        const plan::Rule& rule = plan_.rules[i];
        if (match::selects_module(rule, path_) || match::selects_module(rule, alias)) keys[i] |= match::kModuleKey;
        if (match::selects_code(i, source_ranges_, code)) keys[i] |= match::kFileKey;
    }
    return kept_keys(keys.size(), [&](std::size_t rule, match::Keys& found) { found = keys[rule]; });
}

}  // namespace memplace::site
