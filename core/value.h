// The tensor as the library sees it.

#ifndef RUNNEL_CORE_VALUE_H_
#define RUNNEL_CORE_VALUE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "core/allocator.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "core/status.h"

namespace runnel::internal {

class MappedFile;

// What a resource or variant element refers to: a variable, a table or a list.
class Object {
 public:
  virtual ~Object() = default;
};
using Handle = std::shared_ptr<Object>;

// A counted reference to the memory behind Values.
class StorageRef {
 public:
  struct Storage {
    std::atomic<int> references = 1;
    bool writable = false;
    bool mapped = false;
    void (*destroy)(Storage*) = nullptr;
  };

  StorageRef() = default;
  explicit StorageRef(Storage* storage) : storage_(storage) {}
  StorageRef(const StorageRef& other) : storage_(other.storage_) {
    if (storage_ != nullptr) storage_->references.fetch_add(1, std::memory_order_relaxed);
  }
  StorageRef(StorageRef&& other) noexcept : storage_(std::exchange(other.storage_, nullptr)) {}
  StorageRef& operator=(StorageRef other) noexcept {
    std::swap(storage_, other.storage_);
    return *this;
  }
  ~StorageRef() {
    if (storage_ != nullptr) Release();
  }

  const Storage* get() const { return storage_; }

 private:
  void Release();

  Storage* storage_ = nullptr;
};

// A type, a shape, and a pointer to row-major elements that it either shares ownership of or
// borrows. Copies share the elements. Elements are std::string for strings, and Handle for
// resources and variants.
class Value {
 public:
  Value() = default;  // No tensor; its dtype is kInvalid.

  // Numbers are left uninitialised, and boxed elements are empty. A null `allocator` means the
  // heap. Fails if CheckShape() does.
  static absl::StatusOr<Value> Allocate(DType dtype, Shape shape, Allocator* allocator = nullptr);
  static absl::StatusOr<Value> Zeros(DType dtype, Shape shape, Allocator* allocator = nullptr);

  // A view of elements that someone else keeps alive.
  static Value Borrow(DType dtype, Shape shape, const void* data);

  // Read-only elements that `owner` keeps alive. They are aligned for `dtype`.
  static Value Adopt(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner);
  // The same, for elements within `file`.
  static Value Mapped(DType dtype, Shape shape, const void* data,
                      std::shared_ptr<const MappedFile> file);

  // Small tensors on the heap. `shape` has as many elements as `elements`.
  template <class T>
  static Value Of(Shape shape, std::span<const T> elements) {
    return Borrow(kDTypeOf<T>, std::move(shape), elements.data()).HeapCopy();
  }
  template <class T>
  static Value Scalar(const T& element) {
    return Of<T>({}, {&element, 1});
  }
  static Value OfHandle(DType dtype, const Handle& handle) {
    return Borrow(dtype, {}, &handle).HeapCopy();
  }
  // `dtype` is int32 or int64.
  static Value OfIndices(DType dtype, Shape shape, std::span<const int64_t> elements);

  bool has_value() const { return dtype_ != DType::kInvalid; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return shape_.size(); }
  size_t bytes() const { return size() * SizeOf(dtype_); }

  // T is not checked. Write only to elements that were just allocated, or are exclusive().
  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }
  template <class T>
  std::span<T> elements() const {
    return {data<T>(), static_cast<size_t>(size())};
  }

  // Whether this Value keeps its elements alive.
  bool owned() const { return storage_.get() != nullptr; }

  // Whether the elements may be overwritten: once nothing else can see them, and now.
  bool writable() const { return owned() && storage_.get()->writable; }
  bool exclusive() const {
    return writable() && storage_.get()->references.load(std::memory_order_acquire) == 1;
  }

  // The same memory from `byte_offset` on, as another type and shape.
  Value View(DType dtype, Shape shape, int64_t byte_offset = 0) const;

  absl::StatusOr<Value> Copy(Allocator* allocator = nullptr) const;

  // This Value if it is owned(), else a copy.
  absl::StatusOr<Value> Owned(Allocator* allocator = nullptr) const;

  // Makes this a bare pointer, with no type or shape, for a caller that knows them.
  void PointAt(const void* data) { data_ = const_cast<void*>(data); }

  void Reset();

  // Quick for Values of one shape, as a loop's are from one iteration to the next.
  friend void swap(Value& a, Value& b) noexcept;

  // A hint that the elements will not be read soon. If Mapped(), they leave resident memory.
  void Evict() const;

 private:
  Value HeapCopy() const;

  void* data_ = nullptr;
  StorageRef storage_;
  DType dtype_ = DType::kInvalid;
  Shape shape_;
};

// Assigns `count` elements of any type. The ranges do not overlap.
void CopyElements(DType dtype, const void* from, void* to, int64_t count);

// Sets `count` elements of any type to zero, or to empty.
void ZeroElements(DType dtype, void* to, int64_t count);

// Whether type, shape and every bit agree. Handles agree if they refer to one object.
bool Identical(const Value& a, const Value& b);

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_VALUE_H_
