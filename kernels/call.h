// What a kernel sees while it runs.

#ifndef RUNNEL_KERNELS_CALL_H_
#define RUNNEL_KERNELS_CALL_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/value.h"
#include "kernels/tensor_type.h"

namespace runnel::internal {

class ThreadPool;
struct RunContext;  // The executor's business; control-flow kernels pass it on.

// The elements of an int32 or int64 tensor, so that no kernel is compiled once for each.
class Indices {
 public:
  Indices(DType dtype, const void* data) : data_(data), wide_(dtype == DType::kInt64) {}

  int64_t operator[](int64_t i) const {
    return wide_ ? static_cast<const int64_t*>(data_)[i] : static_cast<const int32_t*>(data_)[i];
  }

 private:
  const void* data_;
  bool wide_;
};

// Where an input or an output of a step is: `offset` bytes into the Value in a Frame's `slot`.
struct Operand {
  int32_t slot = 0;
  bool last_use = false;  // No later step reads the slot, so the kernel may take it over.
  int64_t offset = 0;
  const TensorType* type = nullptr;  // With no shape here, the slot's Value has it.
};

// The threads that a kernel may use.
class Threads {
 public:
  explicit Threads(ThreadPool* pool) : pool_(pool) {}

  // Calls `body(begin, end)` on ranges that cover [0, count), on several threads if an item's
  // rough cost on one core makes that pay.
  void ParallelFor(int64_t count, double nanoseconds_each,
                   absl::FunctionRef<void(int64_t, int64_t)> body) const;

  // The same, with a third argument that is below OpBuilder::threads() and differs between
  // threads, for picking scratch space.
  void ParallelForLanes(int64_t count, double nanoseconds_each,
                        absl::FunctionRef<void(int64_t, int64_t, int)> body) const;

  // Into how many parts work of this total cost is best split: 1, or a multiple of the threads.
  int64_t Parts(double nanoseconds) const;

  ThreadPool& pool() const { return *pool_; }

 private:
  ThreadPool* pool_;
};

// One run of one kernel. Element types are not checked here; the op's signature has done that.
class Call : public Threads {
 public:
  Call(ThreadPool* pool, Allocator* allocator, RunContext* context, Value* slots)
      : Threads(pool), allocator_(allocator), context_(context), slots_(slots) {}

  template <class T = std::byte>
  const T* in(int i) const {
    return At<T>(inputs_[i]);
  }
  const Shape& shape(int i) const {
    const Operand& input = inputs_[i];
    return input.type->shape ? *input.type->shape : slots_[input.slot].shape();
  }
  DType dtype(int i) const { return inputs_[i].type->dtype; }
  Indices indices(int i) const { return {dtype(i), in(i)}; }

  // An output declared by OpBuilder::Output(). Numbers are uninitialised, and strings are empty.
  template <class T = std::byte>
  T* out(int i) const {
    return At<T>(outputs_[i]);
  }

  // What OpBuilder::Scratch() asked for: aligned, uninitialised, and this call's alone.
  template <class T = std::byte>
  T* scratch() const {
    return At<T>(outputs_[-1]);
  }

  // Input `i`, for use during this call.
  Value Input(int i) const;

  // Input `i`, for keeping: shared if it has an owner, else copied. If no later step needs it, it
  // is moved out of the Frame, so the result may be exclusive() and in(i) is no longer valid.
  absl::StatusOr<Value> Take(int i) const;

  // Each supplies an output declared by OpBuilder::Dynamic() or Supplied(). Allocate() returns
  // its elements. Set() takes an owned Value of the declared type.
  template <class T = std::byte>
  absl::StatusOr<T*> Allocate(int i, const Shape& shape) const {
    ASSIGN_OR_RETURN(void* data, AllocateBytes(i, shape));
    return static_cast<T*>(data);
  }
  void Set(int i, Value value) const { slots_[outputs_[i].slot] = std::move(value); }

  // For Values that the kernel makes itself.
  Allocator* allocator() const { return allocator_; }

  // For the executor and its control-flow kernels. `outputs[-1]` is the scratch space.
  RunContext& context() const { return *context_; }
  void Bind(const Operand* inputs, const Operand* outputs) {
    inputs_ = inputs;
    outputs_ = outputs;
  }

 private:
  template <class T>
  T* At(const Operand& operand) const {
    return reinterpret_cast<T*>(slots_[operand.slot].data() + operand.offset);
  }
  absl::StatusOr<void*> AllocateBytes(int i, const Shape& shape) const;

  Allocator* allocator_;
  RunContext* context_;
  Value* slots_;
  const Operand* inputs_ = nullptr;
  const Operand* outputs_ = nullptr;
};

// What an op does at run time: a const closure over `const Call&` that returns void or a Status.
// Copies and concurrent Runs share it. Empty if the op has nothing to do then.
class Kernel {
 public:
  Kernel() = default;

  template <std::invocable<const Call&> Body>
    requires(!std::same_as<Body, Kernel>)
  Kernel(Body body)  // NOLINT(google-explicit-constructor): op functions return a lambda.
      : run_(Run<Body>), body_(static_cast<const void*>(new Body(std::move(body))), Delete<Body>) {}

  explicit operator bool() const { return body_ != nullptr; }
  absl::Status operator()(const Call& call) const { return run_(body_.get(), call); }

  // A hint that it will run soon. Closures lie all over the heap, where the processor cannot guess.
  void Prefetch() const { __builtin_prefetch(body_.get()); }

 private:
  template <class Body>
  static absl::Status Run(const void* body, const Call& call) {
    if constexpr (std::is_void_v<std::invoke_result_t<const Body&, const Call&>>) {
      (*static_cast<const Body*>(body))(call);
      return absl::OkStatus();
    } else {
      return (*static_cast<const Body*>(body))(call);
    }
  }

  template <class Body>
  static void Delete(const void* body) {
    delete static_cast<const Body*>(body);
  }

  absl::Status (*run_)(const void* body, const Call& call) = nullptr;
  std::shared_ptr<const void> body_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_CALL_H_
