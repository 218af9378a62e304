// One build of an executable or library, and which rules its code satisfies.
#pragma once

#include <span>
#include <string_view>

#include "interposer/loader/objects.h"
#include "interposer/site/symbol_table.h"
#include "policy/match/rules.h"

namespace memplace::site {

/// Holds the match::Keys of eight rules, the first lowest, so that those of several frames are quickly joined.
using KeyWord = std::uint64_t;
constexpr std::size_t key_words(std::size_t rules) {
    return (rules + 7) / 8;
}
constexpr match::Keys keys_of_rule(const KeyWord* words, std::size_t rule) {
    return static_cast<match::Keys>(words[rule / 8] >> rule % 8 * 8);
}

/// Asks `judge` for the keys of each rule, and keeps them for ever. Null if there are none.
const KeyWord* kept_keys(std::size_t rules, Callback<std::size_t, match::Keys&> judge);

/// It is kept for ever, and needs 8 KiB of stack.
const char* absolute_path(const loader::LoadedObject& object);

/// Constant once it is made, and never destroyed. Making one, and matching, need a roomy stack.
class Image {
public:
    Image(const loader::LoadedObject& object, std::uint64_t identity, const plan::Plan& plan);

    static std::uint64_t identity_of(const loader::LoadedObject& object);

    /// The keys that a call at `code` satisfies, by rule; null if there are none.
    const KeyWord* keys_at(Address code) const;

    std::uint64_t identity() const { return identity_; }
    /// As the loader has it.
    std::string_view name() const { return name_; }
    std::string_view path() const { return path_; }
    bool is_thread_runtime() const { return is_thread_runtime_; }
    bool has_go_runtime() const { return has_go_runtime_; }

private:
    void read_source_ranges();

    const plan::Plan& plan_;
    std::uint64_t identity_;
    std::string_view name_;
    const char* path_;
    bool is_thread_runtime_ = false;
    bool has_go_runtime_ = false;
    SymbolTable symbols_;
    std::span<plan::SourceRange> source_ranges_;
};

}  // namespace memplace::site
