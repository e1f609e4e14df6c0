#include "kernels/train/exchange.h"

#include <algorithm>
#include <array>
#include <map>

namespace runnel::internal {
namespace {

// A process with no samples of its own runs on a stand-in, whose gradient must not count at all.
template <class T>
T Weighted(T gradient, double weight) {
  return weight == 0 ? 0 : gradient * static_cast<T>(weight);
}

// All the gradients travel in one buffer.
absl::StatusOr<Kernel> Average(OpBuilder& op) {
  std::vector<int64_t> starts = {0};
  op.Output(0, {});
  for (int i = 1; i < op.input_count(); ++i) {
    op.Output(i, op.shape(i));
    starts.push_back(starts.back() + op.shape(i).size());
  }
  op.Scratch(starts.back() * static_cast<int64_t>(SizeOf(op.dtype(1))));
  return Dispatch(kFloats, op.dtype(1), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [starts, exchange = op.attr("exchange").As<Exchange>()](const Call& call) {
      T* const buffer = call.scratch<T>();
      const auto weighted = [weight = exchange->weight()](T x) { return Weighted(x, weight); };
      for (int i = 1; i < std::ssize(starts); ++i) {
        std::transform(call.in<T>(i), call.in<T>(i) + starts[i] - starts[i - 1],
                       buffer + starts[i - 1], weighted);
      }
      exchange->Sum(std::span<T>(buffer, starts.back()));
      for (int i = 1; i < std::ssize(starts); ++i)
        std::copy(buffer + starts[i - 1], buffer + starts[i], call.out<T>(i));
      *call.out<bool>(0) = true;
    };
  });
}

// Rows with the same index are summed, as an optimizer does within one process.
template <class T>
absl::Status MergeRows(const Call& call, const Exchange& exchange, Shape shape) {
  const int64_t width = shape.size(1, shape.rank());
  const int64_t count = exchange.weight() == 0 ? 0 : shape[0];
  ASSIGN_OR_RETURN(const Value rows,
                   Value::Allocate(kDTypeOf<T>, {count, width}, call.allocator()));
  ASSIGN_OR_RETURN(const Value indices, Value::Allocate(DType::kInt64, {count}, call.allocator()));
  std::transform(call.in<T>(1), call.in<T>(1) + rows.size(), rows.data<T>(),
                 [&](T x) { return Weighted(x, exchange.weight()); });
  for (int64_t i = 0; i < count; ++i) indices.data<int64_t>()[i] = call.indices(2)[i];
  const std::vector<std::vector<Value>> parts = exchange.Gather(std::array{rows, indices});

  std::map<int64_t, int64_t> places;
  for (const auto& part : parts) {
    for (const int64_t index : part[1].elements<int64_t>()) places.emplace(index, places.size());
  }
  shape[0] = std::ssize(places);
  ASSIGN_OR_RETURN(T* const sums, call.Allocate<T>(1, shape));
  ASSIGN_OR_RETURN(int64_t* const merged, call.Allocate<int64_t>(2, {shape[0]}));
  std::fill_n(sums, shape.size(), 0);
  for (const auto& part : parts) {
    const T* row = part[0].data<T>();
    for (const int64_t index : part[1].elements<int64_t>()) {
      const int64_t place = places[index];
      merged[place] = index;
      for (int64_t k = 0; k < width; ++k) sums[place * width + k] += *row++;
    }
  }
  *call.out<bool>(0) = true;
  return absl::OkStatus();
}

absl::StatusOr<Kernel> GatherRows(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(1, "the gradient", 1));
  if (op.shape(2) != op.shape(1).Sub(0, 1))
    return Invalid("indices are ", op.shape(2), " for a gradient of ", op.shape(1));
  op.Output(0, {});
  op.Dynamic(1);
  op.Dynamic(2);
  return Dispatch(kFloats, op.dtype(1), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [shape = op.shape(1), exchange = op.attr("exchange").As<Exchange>()](const Call& call) {
      return MergeRows<T>(call, *exchange, shape);
    };
  });
}

}  // namespace

const Op& AverageOp() {
  static const auto* const op = new Op({"_Average",
                                        "after: bool, gradients: N * T -> done: bool, means: N * "
                                        "T; T: float32|float64, exchange: native(Exchange)",
                                        Average});
  return *op;
}

const Op& GatherRowsOp() {
  static const auto* const op =
      new Op({"_GatherRows",
              "after: bool, rows: T, indices: index -> done: bool, sums: T, merged: int64; T: "
              "float32|float64, exchange: native(Exchange)",
              GatherRows});
  return *op;
}

}  // namespace runnel::internal
