// A set of NUMA nodes by OS number, laid out as the kernel's node mask. Safe anywhere, inside malloc too.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <initializer_list>

namespace memplace {

using Node = unsigned;
/// The most that a Linux kernel can be configured for.
inline constexpr Node kMaxNodes = 1024;

class NodeSet {
public:
    class Iterator {
    public:
        constexpr Iterator(const NodeSet& set, Node from) : set_(&set), node_(set.first_from(from)) {}
        constexpr Node operator*() const { return node_; }
        constexpr Iterator& operator++() { return *this = {*set_, node_ + 1}; }
        constexpr bool operator==(const Iterator&) const = default;

    private:
        const NodeSet* set_;
        Node node_;
    };

    constexpr NodeSet() = default;
    constexpr NodeSet(std::initializer_list<Node> nodes) {
        for (const Node node : nodes) insert(node);
    }

    constexpr void insert(Node node) { words_[node / kWordBits] |= 1UL << (node % kWordBits); }
    constexpr bool contains(Node node) const {
        return node < kMaxNodes && (words_[node / kWordBits] >> (node % kWordBits) & 1) != 0;
    }
    constexpr unsigned size() const {
        int count = 0;
        for (const unsigned long word : words_) count += std::popcount(word);
        return static_cast<unsigned>(count);
    }
    constexpr bool empty() const { return begin() == end(); }
    constexpr Iterator begin() const { return {*this, 0}; }
    constexpr Iterator end() const { return {*this, kMaxNodes}; }

    constexpr NodeSet operator|(NodeSet other) const {
        for (std::size_t i = 0; i < words_.size(); ++i) other.words_[i] |= words_[i];
        return other;
    }
    constexpr NodeSet operator-(NodeSet other) const {
        for (std::size_t i = 0; i < words_.size(); ++i) other.words_[i] = words_[i] & ~other.words_[i];
        return other;
    }
    constexpr NodeSet operator&(const NodeSet& other) const { return *this - (*this - other); }
    constexpr bool operator==(const NodeSet&) const = default;

    /// For the memory policy calls, whose `maxnode` is one more than the mask's length in bits.
    const unsigned long* mask() const { return words_.data(); }
    unsigned long* mask() { return words_.data(); }
    static constexpr unsigned long kMaxNodeArgument = kMaxNodes + 1;

private:
    static constexpr Node kWordBits = sizeof(unsigned long) * 8;

    constexpr Node first_from(Node node) const {
        for (; node < kMaxNodes; node += kWordBits - node % kWordBits) {
            const unsigned long rest = words_[node / kWordBits] >> (node % kWordBits);
            if (rest != 0) return node + static_cast<Node>(std::countr_zero(rest));
        }
        return kMaxNodes;
    }

    std::array<unsigned long, kMaxNodes / kWordBits> words_{};
};

}  // namespace memplace
