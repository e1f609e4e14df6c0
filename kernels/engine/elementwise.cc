#include "kernels/engine/elementwise.h"

#include <algorithm>

namespace runnel::internal {
namespace {

// Between an addition and a call to the maths library.
constexpr double kNanosecondsPerElement = 1.5;

// One run of up to this many elements is never split, and walking a loop nest would outweigh it.
constexpr int64_t kMaxDirectSize = 1024;

}  // namespace

absl::StatusOr<Kernel> Elementwise(OpBuilder& op, ElementLoop loop, float attribute) {
  if (loop == nullptr) return Unsupported("type ", op.dtype(0), " is not supported");
  const int inputs = op.input_count();
  Shape shape = op.shape(0);
  for (int i = 1; i < inputs; ++i) {
    ASSIGN_OR_RETURN(shape, Broadcast(shape, op.shape(i)));
  }
  RETURN_IF_ERROR(CheckShape(op.output_dtype(0), shape));

  const auto out_size = static_cast<int64_t>(SizeOf(op.output_dtype(0)));
  LoopNest::Offsets in_size = {};
  std::array<Dims, LoopNest::kMaxOperands> strides;
  uint64_t may_overwrite = 0;
  for (int i = 0; i < inputs; ++i) {
    in_size[i] = static_cast<int64_t>(SizeOf(op.dtype(i)));
    strides[i] = BroadcastStrides(op.shape(i), shape.rank());
    const bool twin = op.dtype(i) == op.output_dtype(0) && op.shape(i).size() == shape.size();
    if (twin && !IsBoxed(op.dtype(i))) may_overwrite |= MayOverwrite(i);
  }
  op.Output(0, shape, may_overwrite);
  op.ParallelCost(kNanosecondsPerElement * static_cast<double>(shape.size()));

  const LoopNest nest(shape, std::span(strides).first(inputs));
  const int64_t size = shape.size();
  if (size <= kMaxDirectSize && nest.inner().size == size) {
    return [=, step = nest.inner().step](const Call& call) {
      ElementRun run{.step = step, .out = call.out(0), .count = size, .attribute = attribute};
      for (int i = 0; i < inputs; ++i) run.in[i] = call.in(i);
      loop(run);
    };
  }
  return [=](const Call& call) {
    call.ParallelFor(size, kNanosecondsPerElement, [&](int64_t begin, int64_t end) {
      ElementRun run{.step = nest.inner().step, .attribute = attribute};
      std::byte* out = call.out(0) + begin * out_size;
      nest.ForEachRun(begin, end, [&](const LoopNest::Offsets& at, int64_t count) {
        for (int i = 0; i < inputs; ++i) run.in[i] = call.in(i) + at[i] * in_size[i];
        run.out = std::exchange(out, out + count * out_size);
        run.count = count;
        loop(run);
      });
    });
  };
}

absl::StatusOr<Kernel> Guarded(OpBuilder& op, ElementLoop loop, const Requirement& allows) {
  ASSIGN_OR_RETURN(Kernel kernel, Elementwise(op, loop));
  using Scan = bool (*)(const Call&, int64_t, const Requirement&);
  const auto passes = Dispatch(kIntegers, op.dtype(1), []<class T>() -> absl::StatusOr<Scan> {
    return [](const Call& call, int64_t count, const Requirement& allowed) {
      return std::all_of(call.in<T>(1), call.in<T>(1) + count,
                         [&](T y) { return y > 0 || (y == 0 ? allowed.zero : allowed.negative); });
    };
  });
  if (!passes.ok()) return kernel;  // Not an integer.
  return [kernel = std::move(kernel), passes = *passes, count = op.shape(1).size(),
          allows](const Call& call) {
    return passes(call, count, allows) ? kernel(call) : Invalid(allows.complaint);
  };
}

absl::Status ExpectSameShapes(const OpBuilder& op) {
  for (int i = 1; i < op.input_count(); ++i) {
    if (op.shape(i) != op.shape(0)) {
      return Invalid("inputs must have one shape, but input 0 is ", op.shape(0), " and input ", i,
                     " is ", op.shape(i));
    }
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal
