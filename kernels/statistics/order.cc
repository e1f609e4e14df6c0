// Order statistics and histograms.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/engine/index_output.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> NthElement(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 1));
  RETURN_IF_ERROR(op.ExpectRank(1, "n", 0));
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const int64_t n, op.IntOf(1));
  if (n < 0 || n >= shape.back()) return Invalid("n is ", n, " but input is ", shape);
  const int64_t larger = op.Bool("reverse") ? n : shape.back() - 1 - n;
  Expansion e;
  const auto top = e.Op("TopKV2", {Expansion::Input(0), e.Int(larger + 1)});
  const auto last = e.Op("GatherV2", {top, e.Int(larger), e.Int(shape.rank() - 1)});
  return op.Expand(std::move(e), {last});
}

// How many of `size` candidates XLA's approximate search leaves, unless it is told to keep just k.
int64_t Candidates(OpBuilder& op, int64_t size, int64_t k) {
  const int64_t tile = op.shape(0).rank() == 1 ? 1024 : 128;
  const double recall = op.Float("recall_target");
  if (size <= tile) return size;
  if (k == 1) return tile;
  if (recall == 1) return size;
  const auto windows = static_cast<int64_t>(
      std::clamp<double>(static_cast<double>(1 - k) / std::log(recall), static_cast<double>(tile),
                         static_cast<double>(size)));
  const uint64_t whole = std::max(op.Int("reduction_input_size_override"), size);
  const uint64_t reduction = std::bit_floor(whole / windows);
  if (reduction == 1) return size;
  const uint64_t most = std::bit_ceil(static_cast<uint64_t>(size / tile));
  return CeilDiv(CeilDiv(size, tile), static_cast<int64_t>(std::min(reduction, most))) * tile;
}

// Exact, as it is in TensorFlow on a CPU.
absl::StatusOr<Kernel> ApproxTopK(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(op.Int("reduction_dimension"), shape.rank()));
  const int64_t k = op.Int("k");
  if (k < 0 || k > shape[axis])
    return Invalid("k is ", k, " but axis ", axis, " of ", shape, " is shorter");
  if (const float recall = op.Float("recall_target"); !(recall > 0 && recall <= 1))
    return Invalid("recall_target is ", recall, " but must be in (0, 1]");
  Dims swap(shape.rank());
  std::iota(swap.begin(), swap.end(), 0);
  std::swap(swap[axis], swap.back());
  Expansion e;
  const auto oriented = [&](Expansion::Ref x) {
    return e.Transpose(op.Bool("is_max_k") ? x : e.Op("Neg", {x}), swap);
  };
  const int64_t kept = op.Bool("aggregate_to_topk") ? k : Candidates(op, shape[axis], k);
  const auto top =
      e.Op("TopKV2", {oriented(Expansion::Input(0)), e.Int(std::min(kept, shape[axis]))});
  std::vector outputs = {oriented(top), e.Transpose(top.Output(1), swap)};
  return op.Expand(std::move(e), std::move(outputs));
}

// Values outside the range count in the first or the last bin.
absl::StatusOr<Kernel> Histogram(OpBuilder& op) {
  if (op.shape(1) != Shape{2}) return Invalid("value_range must be [2] but is ", op.shape(1));
  RETURN_IF_ERROR(op.ExpectRank(2, "nbins", 0));
  ASSIGN_OR_RETURN(const int64_t bins, op.IntOf(2));
  if (bins <= 0) return Invalid("nbins is ", bins, " but must be positive");
  op.Output(0, {bins});
  return Dispatch(kFloats + kIndices, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [bins, count = op.shape(0).size(), dtype = op.output_dtype(0)](const Call& call) {
      const auto low = static_cast<double>(call.in<T>(1)[0]);
      const auto high = static_cast<double>(call.in<T>(1)[1]);
      if (!(low < high)) return Invalid("value_range [", low, ",", high, "] is empty");
      const double step = high / static_cast<double>(bins) - low / static_cast<double>(bins);
      ZeroElements(dtype, call.out(0), bins);
      for (const T x : std::span(call.in<T>(0), count)) {
        if (std::isnan(x)) return Invalid("values must not hold NaN");
        const double place = (static_cast<double>(x) - low) / step;
        const auto bin =
            static_cast<int64_t>(std::fmin(std::fmax(place, 0), static_cast<double>(bins - 1)));
        IndexOutput(dtype, call.out(0)).Set(bin, Indices(dtype, call.out(0))[bin] + 1);
      }
      return absl::OkStatus();
    };
  });
}

constexpr OpDef kOps[] = {
    {"NthElement", "input: T, n: int32 -> values: T; T: real, reverse: b = false", NthElement},
    {"ApproxTopK",
     "input: T -> values: T, indices: int32; T: float, k: i, reduction_dimension: i = -1, "
     "recall_target: f = 0.95, is_max_k: b = true, reduction_input_size_override: i = -1, "
     "aggregate_to_topk: b = true",
     ApproxTopK},
    {"HistogramFixedWidth",
     "values: T, value_range: T, nbins: int32 -> out: dtype; T: float32|float64|index, "
     "dtype: index = int32",
     Histogram},
};

}  // namespace

OpTable OrderOps() { return kOps; }

}  // namespace runnel::internal
