#include "core/value.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "core/mapped_file.h"

namespace runnel::internal {
namespace {

using Storage = StorageRef::Storage;

// Heads an allocated block; the elements follow it.
struct alignas(kAlignment) Block : Storage {
  std::shared_ptr<Allocator> allocator;
  DType dtype = DType::kInvalid;
  int64_t count = 0;

  void* elements() { return this + 1; }
};

struct Adopted : Storage {
  std::shared_ptr<const void> owner;
};

// Calls `visit` with `elements` as a pointer to its boxed type.
template <class Visitor>
void VisitBoxed(DType dtype, void* elements, Visitor visit) {
  if (dtype == DType::kString) {
    visit(static_cast<std::string*>(elements));
  } else if (IsBoxed(dtype)) {
    visit(static_cast<Handle*>(elements));
  }
}

size_t BlockBytes(DType dtype, int64_t count) { return sizeof(Block) + count * SizeOf(dtype); }

void* HeapBlock(size_t bytes) { return ::operator new(bytes, std::align_val_t{kAlignment}); }

void DestroyBlock(Storage* storage) {
  auto* block = static_cast<Block*>(storage);
  VisitBoxed(block->dtype, block->elements(), [&](auto* p) { std::destroy_n(p, block->count); });
  const size_t bytes = BlockBytes(block->dtype, block->count);
  const std::shared_ptr<Allocator> allocator = std::move(block->allocator);
  block->~Block();
  if (allocator != nullptr) {
    allocator->Free(block, bytes);
  } else {
    ::operator delete(block, std::align_val_t{kAlignment});
  }
}

Block* ConstructBlock(void* memory, DType dtype, int64_t count, Allocator* allocator) {
  auto* block = new (memory) Block;
  block->writable = true;
  block->destroy = DestroyBlock;
  if (allocator != nullptr) block->allocator = allocator->shared_from_this();
  block->dtype = dtype;
  block->count = count;
  VisitBoxed(dtype, block->elements(),
             [&](auto* p) { std::uninitialized_default_construct_n(p, count); });
  return block;
}

}  // namespace

void StorageRef::Release() {
  if (storage_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    storage_->destroy(storage_);
  }
}

absl::StatusOr<Value> Value::Allocate(DType dtype, Shape shape, Allocator* allocator) {
  RETURN_IF_ERROR(CheckShape(dtype, shape));
  const int64_t count = shape.size();
  const size_t bytes = BlockBytes(dtype, count);
  void* memory = nullptr;
  if (allocator != nullptr) {
    ASSIGN_OR_RETURN(memory, allocator->Allocate(bytes));
  } else {
    memory = ::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
    if (memory == nullptr) return PastLimit("out of memory for a ", dtype, shape, " tensor");
  }
  Block* block = ConstructBlock(memory, dtype, count, allocator);
  Value value = Borrow(dtype, std::move(shape), block->elements());
  value.storage_ = StorageRef(block);
  return value;
}

absl::StatusOr<Value> Value::Zeros(DType dtype, Shape shape, Allocator* allocator) {
  ASSIGN_OR_RETURN(Value value, Allocate(dtype, std::move(shape), allocator));
  ZeroElements(dtype, value.data(), value.size());
  return value;
}

Value Value::Borrow(DType dtype, Shape shape, const void* data) {
  Value value;
  value.PointAt(data);
  value.dtype_ = dtype;
  value.shape_ = std::move(shape);
  return value;
}

Value Value::Adopt(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner) {
  Value value = Borrow(dtype, std::move(shape), data);
  auto* adopted = new Adopted;
  adopted->destroy = [](Storage* storage) { delete static_cast<Adopted*>(storage); };
  adopted->owner = std::move(owner);
  value.storage_ = StorageRef(adopted);
  return value;
}

Value Value::Mapped(DType dtype, Shape shape, const void* data,
                    std::shared_ptr<const MappedFile> file) {
  Value value = Adopt(dtype, std::move(shape), data, std::move(file));
  const_cast<Storage*>(value.storage_.get())->mapped = true;
  return value;
}

void Value::Evict() const {
  if (!owned() || !storage_.get()->mapped) return;
  const void* file = static_cast<const Adopted*>(storage_.get())->owner.get();
  static_cast<const MappedFile*>(file)->Evict({data<char>(), bytes()});
}

Value Value::OfIndices(DType dtype, Shape shape, std::span<const int64_t> elements) {
  if (dtype == DType::kInt64) return Of(std::move(shape), elements);
  const absl::InlinedVector<int32_t, 8> narrow(elements.begin(), elements.end());
  return Of<int32_t>(std::move(shape), narrow);
}

Value Value::View(DType dtype, Shape shape, int64_t byte_offset) const {
  Value view = Borrow(dtype, std::move(shape), data() + byte_offset);
  view.storage_ = storage_;
  return view;
}

absl::StatusOr<Value> Value::Copy(Allocator* allocator) const {
  ASSIGN_OR_RETURN(Value copy, Allocate(dtype_, shape_, allocator));
  CopyElements(dtype_, data_, copy.data_, size());
  return copy;
}

absl::StatusOr<Value> Value::Owned(Allocator* allocator) const {
  return owned() ? *this : Copy(allocator);
}

void swap(Value& a, Value& b) noexcept {
  std::swap(a.data_, b.data_);
  std::swap(a.storage_, b.storage_);
  std::swap(a.dtype_, b.dtype_);
  if (a.shape_ != b.shape_) std::swap(a.shape_, b.shape_);
}

void Value::Reset() {
  data_ = nullptr;
  storage_ = StorageRef();
  dtype_ = DType::kInvalid;
}

Value Value::HeapCopy() const {
  Block* block = ConstructBlock(HeapBlock(BlockBytes(dtype_, size())), dtype_, size(), nullptr);
  Value copy = Borrow(dtype_, shape_, block->elements());
  copy.storage_ = StorageRef(block);
  CopyElements(dtype_, data_, copy.data_, size());
  return copy;
}

void CopyElements(DType dtype, const void* from, void* to, int64_t count) {
  if (count == 0) return;
  if (!IsBoxed(dtype)) std::memcpy(to, from, count * SizeOf(dtype));
  VisitBoxed(dtype, to, [&]<class T>(T* p) { std::copy_n(static_cast<const T*>(from), count, p); });
}

void ZeroElements(DType dtype, void* to, int64_t count) {
  if (count == 0) return;
  if (!IsBoxed(dtype)) std::memset(to, 0, count * SizeOf(dtype));
  VisitBoxed(dtype, to, [&]<class T>(T* p) { std::fill_n(p, count, T()); });
}

bool Identical(const Value& a, const Value& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.data() == b.data() || a.size() == 0) return true;
  if (!IsBoxed(a.dtype())) return std::memcmp(a.data(), b.data(), a.bytes()) == 0;
  bool same = false;
  VisitBoxed(a.dtype(), a.data(),
             [&]<class T>(T* p) { same = std::equal(p, p + a.size(), b.data<T>()); });
  return same;
}

}  // namespace runnel::internal
