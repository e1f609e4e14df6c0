// The kernels for float32 tensors. Each is given a validated op whose output is declared and not
// empty, and applies the op's Fusion.

#ifndef RUNNEL_KERNELS_DENSE_TUNED_H_
#define RUNNEL_KERNELS_DENSE_TUNED_H_

#include <functional>
#include <optional>
#include <string>

#include "kernels/dense/fusion.h"
#include "kernels/dense/matmul.h"
#include "kernels/nn/window.h"

namespace runnel::internal {

// Strides in floats: for the batch dimensions as broadcast, then for rows and for columns.
struct MatrixStrides {
  Dims a;  // Its columns are contiguous, as are the result's.
  Dims b;
  Dims result;
};

absl::StatusOr<Kernel> PackedMatMul(OpBuilder& op, const MatrixProduct& product,
                                    const MatrixStrides& strides);

// Any convolution, as a product of its patches and its filter.
absl::StatusOr<Kernel> DirectConvolution(OpBuilder& op, const Convolution& conv);

// Whether the window is 3x3 and moves a pixel at a time.
bool FitsWinograd(const Window& window);

// The Winograd tile size that is expected to beat a direct convolution, if any.
std::optional<int> WinogradSize(const OpBuilder& op, const Convolution& conv);
absl::StatusOr<Kernel> WinogradConvolution(OpBuilder& op, const Convolution& conv, int size);

// These take two spatial dimensions.
absl::StatusOr<Kernel> DepthwiseConvolution(OpBuilder& op, const Convolution& conv);
Kernel Pool2D(OpBuilder& op, const Window& window, bool maximum);

// Input 1 in a kernel's own layout: packed once if it is constant, and else by each call into the
// start of its scratch space.
class PackedWeights {
 public:
  using Packer =
      std::function<void(const float* weights, const float* scale, float* packed, const Threads&)>;

  // `layout` names everything besides the weights and the Fusion's scale that `packer` depends on.
  // It is given plain weights, unless it `reads_panels`, which they are in.
  static absl::StatusOr<PackedWeights> Make(OpBuilder& op, std::string layout, int64_t floats,
                                            Packer packer, bool reads_panels = false);

  // Whether input 1 is in the GEMM's panels already, of any type.
  static bool InPanels(const OpBuilder& op);

  // Input 1 as it is, and as a plain tensor. Neither has the scale.
  PackedWeights() = default;
  static absl::StatusOr<PackedWeights> Plain(OpBuilder& op);

  // Whether they are constant, and sure to hold no NaN and no infinity.
  absl::StatusOr<bool> AreFinite(OpBuilder& op) const;

  int64_t scratch_floats() const { return scratch_floats_; }
  const float* For(const Call& call) const;

 private:
  Value packed_;
  Value scale_;
  Packer packer_;
  int64_t scratch_floats_ = 0;
};

inline constexpr int64_t kFloatsPerLine = kAlignment / sizeof(float);

inline void ScratchFloats(OpBuilder& op, int64_t floats) {
  op.Scratch(floats * int64_t{sizeof(float)});
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_TUNED_H_
