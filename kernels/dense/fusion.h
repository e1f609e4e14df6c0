#ifndef RUNNEL_KERNELS_DENSE_FUSION_H_
#define RUNNEL_KERNELS_DENSE_FUSION_H_

#include <limits>
#include <memory>

#include "kernels/op.h"
#include "kernels/simd/simd.h"

namespace runnel::internal {

// What the passes have folded into a float32 convolution or matrix product, as the node's opaque
// attribute "fusion". The node computes
//
//   clamp(product * scale + bias + addend, low, high)
//
// where the addend is a third input, with as many elements as the output.
struct Fusion {
  Value scale;  // One number for each output channel, or no Value.
  Value bias;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  // For a matrix product, Transposes of its operands and of its result. Empty means none. Those of
  // `a` and of the result keep the last dimension last.
  Dims permute_a;
  Dims permute_b;
  Dims permute_result;

  // The weights, which are constant, are in the GEMM's panels; see HeldWeights.
  bool in_panels = false;

  static constexpr int kAddend = 2;

  static Fusion Of(const Attr& attr) {
    return attr.opaque != nullptr ? *static_cast<const Fusion*>(attr.opaque.get()) : Fusion();
  }
  Attr AsAttr() const { return Attr::Opaque(std::make_shared<Fusion>(*this)); }
};

// A copy of weights that are in panels, in row-major order.
absl::StatusOr<Value> FromPanels(const Value& panels);

// A Fusion as a kernel keeps it.
class Epilogue {
 public:
  explicit Epilogue(OpBuilder& op)
      : fusion_(Fusion::Of(op.attr("fusion"))), has_addend_(op.input_count() > Fusion::kAddend) {}

  const Fusion& fusion() const { return fusion_; }
  bool has_addend() const { return has_addend_; }

  // With `scales`, for weights that do not have the scale folded in.
  Finish For(const Call& call, bool scales = false) const {
    return {fusion_.bias.data<float>(), has_addend_ ? call.in<float>(Fusion::kAddend) : nullptr,
            fusion_.low, fusion_.high, scales ? fusion_.scale.data<float>() : nullptr};
  }

 private:
  Fusion fusion_;
  bool has_addend_;
};

// The Finish for the output from element `offset` on, which is in channel `channel`.
inline Finish Advance(Finish finish, int64_t offset, int64_t channel) {
  if (finish.bias != nullptr) finish.bias += channel;
  if (finish.scale != nullptr) finish.scale += channel;
  if (finish.addend != nullptr) finish.addend += offset;
  return finish;
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_FUSION_H_
