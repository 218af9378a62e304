// Turns a rank's typed buffer into the plain bytes that the algorithms move, and back.
// Ranks may describe the same data with different datatypes; the packed bytes are the same for all.
#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>

#include "interposer/collectives/mpi/library.h"

namespace memplace::collectives {

// The standard's groups, which say what operations a type allows.
enum class TypeGroup {
    kSigned,
    kUnsigned,
    kFortranInteger,
    kAddress,  // MPI_AINT, MPI_OFFSET and MPI_COUNT
    kFloat,
    kComplex,
    kLogical,
    kByte,
    kIntegerPair,  // a value and its index
    kFloatPair,
    kText,
};

struct NamedType {
    MPI_Datatype handle;
    TypeGroup group;
    std::size_t size;    // without gaps
    std::size_t extent;  // larger only for pairs such as MPI_DOUBLE_INT
    std::size_t span;    // from the first byte to the last
};

// From a table, so that the usual call asks the library nothing. Null for a derived type. MPI must be running.
const NamedType* find_named_type(MPI_Datatype type);

class Datatype {
public:
    // `handle` is not the null type. If buffers may be on a device, only the MPI library touches them.
    explicit Datatype(MPI_Datatype handle, bool may_be_on_device = false)
        : handle_(handle), named_(find_named_type(handle)), may_be_on_device_(may_be_on_device) {
        if (named_ == nullptr) {
            describe_derived();
            return;
        }
        size_ = named_->size;
        extent_ = static_cast<std::ptrdiff_t>(named_->extent);
        dense_ = named_->size == named_->extent;
    }

    MPI_Datatype handle() const { return handle_; }
    const NamedType* named() const { return named_; }
    std::size_t size() const { return size_; }
    std::ptrdiff_t extent() const { return extent_; }
    // An array of them is its own packed form.
    bool dense() const { return dense_; }
    // An array of them can be used where it lies.
    bool direct() const { return dense_ && !may_be_on_device_; }

    void pack(const void* typed, std::size_t count, std::byte* packed) const;
    void unpack(const std::byte* packed, std::size_t count, void* typed) const;

private:
    enum class Direction { kPack, kUnpack };

    void describe_derived();
    void convert(Direction direction, std::byte* typed, std::size_t count, std::byte* packed) const;
    void convert_pairs(Direction direction, std::byte* typed, std::size_t count, std::byte* packed) const;
    void convert_by_message(Direction direction, std::byte* typed, int count, std::byte* packed) const;

    MPI_Datatype handle_;
    const NamedType* named_;
    bool may_be_on_device_;
    std::size_t size_ = 0;
    std::ptrdiff_t extent_ = 0;
    bool dense_ = false;
};

// Memory for the length of one call, on the stack if it is small.
class Scratch {
public:
    explicit Scratch(std::size_t bytes) : data_(bytes <= sizeof small_ ? small_.data() : allocate(bytes)) {}
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        if (data_ != small_.data()) std::free(data_);
    }

    std::byte* data() const { return data_; }

private:
    static std::byte* allocate(std::size_t bytes);

    alignas(std::max_align_t) std::array<std::byte, 512> small_;
    std::byte* data_;
};

// `count` items as bytes: the buffer itself if its type is direct, or else room for a packed copy.
class Packed {
public:
    Packed(const void* buffer, std::size_t count, const Datatype& type)
        : buffer_(const_cast<void*>(buffer)),
          count_(count),
          type_(type),
          copy_(type.direct() ? 0 : count * type.size()) {}

    std::byte* data() const { return type_.direct() ? static_cast<std::byte*>(buffer_) : copy_.data(); }

    // Bring data() up to date with the buffer, and the reverse.
    void load() const {
        if (!type_.direct()) type_.pack(buffer_, count_, copy_.data());
    }
    void store() const {
        if (!type_.direct()) type_.unpack(copy_.data(), count_, buffer_);
    }

private:
    void* buffer_;
    std::size_t count_;
    const Datatype& type_;
    Scratch copy_;
};

// `buffer` may be MPI_BOTTOM, a null pointer, from which C++ allows no arithmetic.
inline std::byte* displaced(const void* buffer, std::ptrdiff_t bytes) {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(buffer) + bytes);
}

}  // namespace memplace::collectives
