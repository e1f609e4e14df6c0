// The matrix product under every dense layer and convolution: blocking and threading.

#ifndef RUNNEL_KERNELS_DENSE_GEMM_H_
#define RUNNEL_KERNELS_DENSE_GEMM_H_

#include <cstdint>
#include <vector>

#include "kernels/dense/activation.h"
#include "kernels/narrow_panels.h"
#include "kernels/op.h"
#include "kernels/simd/narrow.h"
#include "kernels/simd/simd.h"

namespace runnel::internal {

// What one core sustains on a large product, in operations per nanosecond, for cost estimates.
double GemmRate();

// The floats that a packed `depth` x `columns` matrix takes.
int64_t PackedSize(int64_t depth, int64_t columns);

void PackMatrix(const PackSource& source, int64_t depth, int64_t columns, float* packed,
                const Threads& threads);

// Where the rows of the left operand are. Row numbers count through `rows`, and each row is made of
// runs, so the patches of an image are a matrix with no copy.
struct RowLayout {
  Shape rows;
  Dims strides;  // In floats, one for each dimension of `rows`.
  std::vector<int64_t> runs = {0};
  int64_t run_length = 0;

  static RowLayout Matrix(int64_t rows, int64_t depth, int64_t stride) {
    return {{rows}, {stride}, {0}, depth};
  }

  int64_t depth() const { return std::ssize(runs) * run_length; }
};

// C = activation(Finish(A * B)) for fixed sizes, with B packed. If B is narrow, A is converted a
// block of rows at a time, and C is still float32.
class Gemm {
 public:
  struct Operands {
    const float* a;
    const void* b;
    float* c;
    Finish finish = {};
    const float* next_b = nullptr;  // What this thread multiplies by next, if of the same size.
    int64_t channel = 0;            // The activation's, for the first column.
    bool finite_b = false;          // Whether B is known to hold no NaN and no infinity.
    std::byte* scratch = nullptr;   // Aligned, with scratch_bytes() for each thread.
    float a_step = 0;               // As in Fusion::input_step.
  };

  // The activation, if any, outlives the Gemm.
  Gemm(RowLayout a, int64_t columns, int64_t c_stride, const Activation* activation = nullptr,
       DType element = DType::kFloat32);

  int64_t depth() const { return a_.depth(); }
  double nanoseconds() const { return nanoseconds_; }
  int64_t scratch_bytes() const;

  // On as many threads as pay.
  void Run(const Operands& operands, const Threads& threads) const;

  // The first `rows` rows of a float32 product, on this thread.
  void RunRows(const Operands& operands, int64_t rows) const {
    RunPart(operands, 0, rows, 0, columns_);
  }

 private:
  // A range of the inner dimension whose part of A stays in L1.
  struct Slice {
    int64_t first_run;  // Into runs_.
    int64_t run_count;
    int64_t run_length;
    int64_t start;
  };

  void PlanSlices();
  void PlanNarrowBlocks();

  void RunPart(const Operands& operands, int64_t row, int64_t end_row, int64_t first_column,
               int64_t end_column) const;
  void RunNarrowPart(const Operands& operands, int64_t row, int64_t end_row, int64_t first_column,
                     int64_t end_column, int lane) const;
  int64_t tile_rows() const { return narrow_ != nullptr ? narrow_->tile_rows : simd_->tile_rows; }
  // How many of `left` rows the next block takes.
  int64_t BlockRows(int64_t left) const;
  void FindRows(const float* a, int64_t first, int64_t count, const float** rows) const;

  const SimdTable* simd_;
  RowLayout a_;
  int64_t rows_;
  int64_t columns_;
  int64_t c_stride_;
  const Activation* activation_;
  int64_t block_rows_ = 0;  // At most.
  int64_t block_columns_ = 0;
  Dims runs_;
  absl::InlinedVector<Slice, 1> slices_;
  const NarrowKernel* narrow_;  // Null for float32, and then the next four mean nothing.
  NarrowPanels panels_;
  int64_t row_words_ = 0;    // Between the converted rows of A.
  bool in_place_ = false;    // A needs no conversion.
  int64_t spare_words_ = 0;  // For NarrowBlock::spare.
  double nanoseconds_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_GEMM_H_
