#ifndef RUNNEL_KERNELS_DENSE_FUSION_H_
#define RUNNEL_KERNELS_DENSE_FUSION_H_

#include <cmath>
#include <memory>
#include <string>
#include <string_view>

#include "kernels/dense/activation.h"
#include "kernels/op.h"
#include "kernels/simd/simd.h"

namespace runnel::internal {

// The attribute "fusion" of a float32 convolution or matrix product, with which the node computes
//
//   activation(clamp(product * scale + bias + addend, low, high))
//
// where the addend is a third input, of the output's shape.
struct Fusion {
  static constexpr std::string_view kAttrType = "Fusion";
  static constexpr int kAddend = 2;

  static Fusion Of(const Attr& attr) {
    const auto fusion = attr.As<Fusion>();
    return fusion != nullptr ? *fusion : Fusion();
  }

  bool clamps() const { return low != -INFINITY || high != INFINITY; }
  // Whether it ends in more than a sum, so that no later op can move into it.
  bool closed() const { return clamps() || activation != nullptr; }
  std::string ToString() const;

  Value scale;  // One number for each output channel, or no Value.
  Value bias;
  float low = -INFINITY;
  float high = INFINITY;
  std::shared_ptr<const Activation> activation;  // Or null.
  float input_step = 0;  // If set, each element of the first input is a multiple of it.
};

// Fails unless the op's Fusion, if it has one, fits an output of `shape`.
absl::Status CheckFusion(const OpBuilder& op, const Shape& shape);

// A Fusion as a kernel keeps it.
class Epilogue {
 public:
  explicit Epilogue(const OpBuilder& op)
      : fusion_(Fusion::Of(op.attr("fusion"))), has_addend_(op.input_count() > Fusion::kAddend) {}

  const Fusion& fusion() const { return fusion_; }
  bool has_addend() const { return has_addend_; }
  const Activation* activation() const { return fusion_.activation.get(); }

  // All but the activation. With `scales`, for weights that do not have the scale folded in.
  Finish For(const Call& call, bool scales = false) const {
    return {fusion_.bias.data<float>(), has_addend_ ? call.in<float>(Fusion::kAddend) : nullptr,
            fusion_.low, fusion_.high, scales ? fusion_.scale.data<float>() : nullptr};
  }

 private:
  Fusion fusion_;
  bool has_addend_;
};

// `kernel`, which leaves the op's activation out, and then that over its output of `shape`.
Kernel ThenActivate(const OpBuilder& op, const Shape& shape, Kernel kernel);

// The Finish for the output from element `offset` on, which is in channel `channel`.
inline Finish Advance(Finish finish, int64_t offset, int64_t channel) {
  if (finish.bias != nullptr) finish.bias += channel;
  if (finish.scale != nullptr) finish.scale += channel;
  if (finish.addend != nullptr) finish.addend += offset;
  return finish;
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_FUSION_H_
