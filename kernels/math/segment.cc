// Reductions of the rows that share an id.

#include <algorithm>
#include <cmath>

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/combiner.h"
#include "kernels/engine/rows.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// What a segment's sum is divided by.
enum class Divisor { kOne, kCount, kRootOfCount };

// The ops whose ids ascend. The sparse ones pick rows of the data by index first.
class SortedSegments {
 public:
  static absl::StatusOr<Kernel> Prepare(OpBuilder& op, Combine how, Divisor divisor) {
    SortedSegments kernel(op, how, divisor);
    const int ids = kernel.ids_input_;
    RETURN_IF_ERROR(op.ExpectMinRank(0, "data", 1));
    RETURN_IF_ERROR(op.ExpectRank(ids, "segment_ids", 1));
    if (ids == 2) RETURN_IF_ERROR(op.ExpectRank(1, "indices", 1));
    kernel.count_ = op.shape(ids)[0];
    if (kernel.count_ != op.shape(ids - 1)[0]) {
      return Invalid("there are ", kernel.count_, " segment ids for ", op.shape(ids - 1)[0],
                     " rows");
    }
    ASSIGN_OR_RETURN(kernel.combiner_, Combiner::For(how, op.dtype(0)));
    if (op.input_count() == 4) {
      ASSIGN_OR_RETURN(kernel.segments_, op.IntOf(3));
      op.Output(0, Shape{*kernel.segments_} + op.shape(0).Sub(1));
    } else {
      op.Dynamic(0);
    }
    return kernel;
  }

  absl::Status operator()(const Call& call) const {
    const Indices ids = call.indices(ids_input_);
    Shape shape = data_;
    shape[0] = segments_.value_or(
        count_ == 0 ? 0 : std::max<int64_t>(SaturatingAdd(ids[count_ - 1], 1), 0));
    RETURN_IF_ERROR(CheckIndices(call, shape[0]));
    std::byte* out = segments_ ? call.out(0) : nullptr;
    if (!segments_) {
      ASSIGN_OR_RETURN(out, call.Allocate(0, shape));
    }
    const Rows rows(dtype_, data_.size(1, data_.rank()));
    if (how_ == Combine::kMultiply) {
      rows.Fill(combiner_.identity.data(), out, 0, shape[0]);
    } else {
      ZeroElements(dtype_, out, shape.size());
    }
    const auto row = [&](int64_t i) { return ids_input_ == 2 ? call.indices(1)[i] : i; };
    for (int64_t begin = 0, end = 0; begin < count_; begin = end) {
      std::byte* const segment = rows.At(out, ids[begin]);
      rows.Copy(call.in(0), row(begin), segment, 0);
      for (end = begin + 1; end < count_ && ids[end] == ids[begin]; ++end) {
        combiner_.each(rows.At(call.in(0), row(end)), segment, rows.width());
      }
      if (divisor_ == Divisor::kOne) continue;
      const auto count = static_cast<double>(end - begin);
      DivideElements(dtype_, segment, rows.width(),
                     divisor_ == Divisor::kCount ? count : std::sqrt(count));
    }
    return absl::OkStatus();
  }

 private:
  SortedSegments(const OpBuilder& op, Combine how, Divisor divisor)
      : dtype_(op.dtype(0)),
        data_(op.shape(0)),
        ids_input_(op.input_count() == 2 ? 1 : 2),
        how_(how),
        divisor_(divisor) {}

  absl::Status CheckIndices(const Call& call, int64_t segments) const {
    const Indices ids = call.indices(ids_input_);
    for (int64_t i = 1; i < count_; ++i) {
      if (ids[i] < ids[i - 1])
        return Invalid("segment ids must not decrease, but ", ids[i], " follows ", ids[i - 1]);
    }
    for (int64_t i = 0; i < count_; ++i) {
      if (!InRange(ids[i], segments)) return OutOfRange("segment_ids", i, ids[i], segments);
      if (ids_input_ == 2 && !InRange(call.indices(1)[i], data_[0])) {
        return OutOfRange("indices", i, call.indices(1)[i], data_[0]);
      }
    }
    return absl::OkStatus();
  }

  DType dtype_;
  Shape data_;
  int ids_input_;
  Combine how_;
  Divisor divisor_;
  Combiner combiner_ = {};
  int64_t count_ = 0;
  std::optional<int64_t> segments_;  // If the op is told how many.
};

template <Combine how, Divisor divisor = Divisor::kOne>
absl::StatusOr<Kernel> Segment(OpBuilder& op) {
  return SortedSegments::Prepare(op, how, divisor);
}

// Rows with a negative id are dropped.
absl::StatusOr<Kernel> FoldUnsorted(OpBuilder& op, Combine how) {
  const Shape& data = op.shape(0);
  const Shape& ids = op.shape(1);
  if (ids.rank() > data.rank() || data.Sub(0, ids.rank()) != ids) {
    return Invalid("data is ", data, ", which does not start with the shape of segment_ids, ", ids);
  }
  ASSIGN_OR_RETURN(const int64_t segments, op.IntOf(2));
  ASSIGN_OR_RETURN(const Combiner combiner, Combiner::For(how, op.dtype(0)));
  op.Output(0, Shape{segments} + data.Sub(ids.rank()));
  return [=, rows = Rows(op.dtype(0), data.size(ids.rank(), data.rank())),
          count = ids.size()](const Call& call) {
    rows.Fill(combiner.finite_identity.data(), call.out(0), 0, segments);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t id = call.indices(1)[i];
      if (id >= segments) return OutOfRange("segment_ids", i, id, segments);
      if (id >= 0) combiner.each(rows.At(call.in(0), i), rows.At(call.out(0), id), rows.width());
    }
    return absl::OkStatus();
  };
}

template <Combine how>
absl::StatusOr<Kernel> UnsortedSegment(OpBuilder& op) {
  return FoldUnsorted(op, how);
}

// Counts each of `batch` rows of input 0 into its own bins. Values past the last bin are dropped.
absl::StatusOr<Kernel> CountIntoBins(OpBuilder& op, const Shape& batch, bool binary) {
  RETURN_IF_ERROR(op.ExpectRank(1, "size", 0));
  ASSIGN_OR_RETURN(const int64_t bins, op.IntOf(1));
  const bool weighted = op.shape(2).size() != 0;
  if (weighted && op.shape(2) != op.shape(0)) {
    return Invalid("weights are ", op.shape(2), " but must be empty or ", op.shape(0));
  }
  op.Output(0, batch + Shape{bins});
  return Dispatch(kFloats + kIndices + kComplexes + Types<uint32_t, uint64_t>(), op.dtype(2),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [=, rows = batch.size(), size = op.shape(0).size()](const Call& call) {
                      T* out = call.out<T>(0);
                      std::fill_n(out, rows * bins, T{0});
                      for (int64_t row = 0, i = 0; row < rows; ++row, out += bins) {
                        for (const int64_t end = i + size / rows; i < end; ++i) {
                          const int64_t bin = call.indices(0)[i];
                          if (bin < 0)
                            return Invalid("element ", i, " is ", bin, " but must not be negative");
                          if (bin < bins)
                            out[bin] =
                                binary ? T{1} : kAdd(out[bin], weighted ? call.in<T>(2)[i] : T{1});
                        }
                      }
                      return absl::OkStatus();
                    };
                  });
}

absl::StatusOr<Kernel> Bincount(OpBuilder& op) { return CountIntoBins(op, {}, /*binary=*/false); }

absl::StatusOr<Kernel> DenseBincount(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  if (shape.rank() > 2) return Invalid("input must have rank 2 or less but is ", shape);
  return CountIntoBins(op, shape.rank() == 2 ? Shape{shape[0]} : Shape(), op.Bool("binary_output"));
}

constexpr std::string_view kSorted = "data: T, segment_ids: index -> output: T; T: number";
constexpr std::string_view kUnsorted =
    "data: T, segment_ids: index, num_segments: index -> output: T; T: number";
constexpr std::string_view kSparse =
    "data: T, indices: index, segment_ids: index -> output: T; T: real";
constexpr std::string_view kCounted =
    "data: T, indices: index, segment_ids: index, num_segments: index -> output: T; T: real";

constexpr OpDef kOps[] = {
    {"SegmentSum", kSorted, Segment<Combine::kAdd>, kWidenHalves},
    {"SegmentProd", kSorted, Segment<Combine::kMultiply>, kWidenHalves},
    {"SegmentMean", kSorted, Segment<Combine::kAdd, Divisor::kCount>, kWidenHalves},
    {"SegmentMax", kSorted, Segment<Combine::kMax>},
    {"SegmentMin", kSorted, Segment<Combine::kMin>},
    {"UnsortedSegmentSum", kUnsorted, UnsortedSegment<Combine::kAdd>, kWidenHalves},
    {"UnsortedSegmentProd", kUnsorted, UnsortedSegment<Combine::kMultiply>, kWidenHalves},
    {"UnsortedSegmentMax", kUnsorted, UnsortedSegment<Combine::kMax>},
    {"UnsortedSegmentMin", kUnsorted, UnsortedSegment<Combine::kMin>},
    {"SparseSegmentSum", kSparse, Segment<Combine::kAdd>, kWidenHalves},
    {"SparseSegmentMean", kSparse, Segment<Combine::kAdd, Divisor::kCount>, kWidenHalves},
    {"SparseSegmentSqrtN", kSparse, Segment<Combine::kAdd, Divisor::kRootOfCount>, kWidenHalves},
    {"SparseSegmentSumWithNumSegments", kCounted, Segment<Combine::kAdd>, kWidenHalves},
    {"SparseSegmentMeanWithNumSegments", kCounted, Segment<Combine::kAdd, Divisor::kCount>,
     kWidenHalves},
    {"SparseSegmentSqrtNWithNumSegments", kCounted, Segment<Combine::kAdd, Divisor::kRootOfCount>,
     kWidenHalves},
    {"Bincount", "arr: int32, size: int32, weights: T -> bins: T; T: number", Bincount,
     kWidenHalves | kWidenSmallIntegers},
    {"DenseBincount",
     "input: Tidx, size: Tidx, weights: T -> output: T; Tidx: index, T: number, "
     "binary_output: b = false",
     DenseBincount, kWidenHalves | kWidenSmallIntegers},
};

}  // namespace

OpTable SegmentOps() { return kOps; }

}  // namespace runnel::internal
