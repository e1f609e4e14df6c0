#include <array>

#include "absl/strings/str_join.h"
#include "kernels/dense/gemm.h"
#include "kernels/dense/narrow.h"
#include "kernels/dense/tuned.h"
#include "kernels/engine/loop_nest.h"

namespace runnel::internal {
namespace {

// All the rows of the batch times one right operand, as a single product.
absl::StatusOr<Kernel> SharedRight(OpBuilder& op, const MatrixProduct& product,
                                   const MatrixStrides& strides) {
  const int rank = product.batch.rank();
  const int64_t k = product.k;
  const int64_t n = product.n;
  const Epilogue epilogue(op);
  const auto pack = [k, n, k_stride = strides.b[rank], n_stride = strides.b[rank + 1]](
                        const float* b, const float* scale, float* packed, const Threads& threads) {
    PackMatrix({b, k_stride, n_stride, scale}, k, n, packed, threads);
  };
  const bool ready =
      PackedWeights::InPanels(op) && strides.b[rank] == n && strides.b[rank + 1] == 1;
  ASSIGN_OR_RETURN(
      const PackedWeights weights,
      ready ? PackedWeights()
            : PackedWeights::Make(op, "matrix" + absl::StrJoin(std::span(strides.b).last(2), ","),
                                  PackedSize(k, n), pack));
  RowLayout rows = RowLayout::Matrix(product.batch.size() * product.m, k, k);
  if (!product.transposes.a.empty()) {
    rows.rows = product.batch + Shape{product.m};
    rows.strides.assign(strides.a.begin(), strides.a.end() - 1);
  }
  const DType element = ready ? ElementOf(op.type(1)) : DType::kFloat32;
  const bool skips_zeros = rows.rows.size() == 1 && element == DType::kFloat32;
  ASSIGN_OR_RETURN(const bool finite, skips_zeros ? weights.AreFinite(op) : false);
  const Gemm gemm(std::move(rows), n, n, epilogue.activation(), element);
  // Weights that take scratch space are float32, which leaves it all to them.
  op.Scratch(weights.scratch_floats() * int64_t{sizeof(float)} +
             gemm.scratch_bytes() * op.threads());
  op.ParallelCost(gemm.nanoseconds());
  op.Narrowed(element);
  return [gemm, weights, epilogue, ready, finite](const Call& call) {
    gemm.Run({.a = call.in<float>(0),
              .b = weights.For(call),
              .c = call.out<float>(0),
              .finish = epilogue.For(call, ready),
              .finite_b = finite,
              .scratch = call.scratch(),
              .a_step = epilogue.fusion().input_step},
             call);
  };
}

// Each matrix of the right operand is packed just before it is used, while it is in cache.
absl::StatusOr<Kernel> Batched(OpBuilder& op, const MatrixProduct& product,
                               const MatrixStrides& strides) {
  const int rank = product.batch.rank();
  const auto leading = [&](const Dims& all) { return Dims(all.begin(), all.begin() + rank); };
  const LoopNest batches(
      product.batch, std::array{leading(strides.a), leading(strides.b), leading(strides.result)});
  const Epilogue epilogue(op);
  const Gemm gemm(RowLayout::Matrix(product.m, product.k, strides.a[rank]), product.n,
                  strides.result[rank], epilogue.activation());
  const int64_t packed_size = RoundUp(PackedSize(product.k, product.n), kFloatsPerLine);
  const double each = gemm.nanoseconds() + 0.25 * static_cast<double>(packed_size);
  ASSIGN_OR_RETURN(const PackedWeights right, PackedWeights::Plain(op));
  const bool across = batches.size() >= op.threads();  // Else each product is split.
  ScratchFloats(op, packed_size * (across ? op.threads() : 1));
  op.ParallelCost(each * static_cast<double>(batches.size()));
  return [=, n = product.n, k_stride = strides.b[rank],
          n_stride = strides.b[rank + 1]](const Call& call) {
    call.ParallelForLanes(
        batches.size(), across ? each : 0, [&](int64_t begin, int64_t end, int lane) {
          float* const packed = call.scratch<float>() + lane * packed_size;
          const float* const scale = epilogue.fusion().scale.data<float>();
          const LoopNest::Offsets step = batches.inner().step;
          batches.ForEachRun(begin, end, [&](const LoopNest::Offsets& at, int64_t count) {
            for (int64_t i = 0; i < count; ++i) {
              PackMatrix({right.For(call) + at[1] + i * step[1], k_stride, n_stride, scale},
                         gemm.depth(), n, packed, call);
              const int64_t c = at[2] + i * step[2];
              gemm.Run({call.in<float>(0) + at[0] + i * step[0], packed, call.out<float>(0) + c,
                        Advance(epilogue.For(call), c, 0)},
                       call);
            }
          });
        });
  };
}

}  // namespace

absl::StatusOr<Kernel> PackedMatMul(OpBuilder& op, const MatrixProduct& product,
                                    const MatrixStrides& strides) {
  const bool shared =
      product.batch_b.size() == 1 && strides.result == product.OutputShape().Strides();
  return shared ? SharedRight(op, product, strides) : Batched(op, product, strides);
}

}  // namespace runnel::internal
