// Ops of the host's own, for SessionOptions::custom_ops.
//
//   runnel::CustomOp twice{"Twice", "x: float32 -> y: float32", [](runnel::OpSetup& op) {
//     op.Output(0, op.shape(0));
//     return [](std::span<const runnel::Tensor> in, std::span<runnel::Tensor> out) { ... };
//   }};

#ifndef RUNNEL_CUSTOM_OP_H_
#define RUNNEL_CUSTOM_OP_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/export.h"
#include "runnel/tensor.h"

namespace runnel {

namespace internal {
class OpBuilder;
struct CustomOpAccess;
}  // namespace internal

// One node of a custom op, for inputs of known shapes. Valid only during CustomOp::prepare. Each
// method throws if there is no such input, output or attribute.
class RUNNEL_API OpSetup {
 public:
  int input_count() const;
  DType dtype(int input) const;
  std::vector<int64_t> shape(int input) const;

  // Attributes that the signature declares. A single value reads as a list of one too.
  int64_t Int(std::string_view name) const;
  bool Bool(std::string_view name) const;
  float Float(std::string_view name) const;
  std::string String(std::string_view name) const;
  std::vector<int64_t> Ints(std::string_view name) const;
  std::vector<float> Floats(std::string_view name) const;
  std::vector<std::string> Strings(std::string_view name) const;

  // Says an output's shape, which lets the ops after it be planned and fused.
  void Output(int output, const std::vector<int64_t>& shape);

 private:
  friend struct internal::CustomOpAccess;
  explicit OpSetup(internal::OpBuilder& op) : op_(op) {}

  internal::OpBuilder& op_;
  std::vector<std::pair<int, std::vector<int64_t>>> shapes_;
};

// Whatever either function throws fails the Run, with the node's name and the message.
struct CustomOp {
  // Computes the outputs. Those with a declared shape come as zeros to be filled in, and it assigns
  // the others. The inputs are borrowed for the call. Concurrent Runs call it at once.
  using Kernel = std::function<void(std::span<const Tensor> inputs, std::span<Tensor> outputs)>;

  // As models call it. It takes the place of any op of that name in Runnel's tables.
  std::string name;

  // Such as "x: T, n: int32 -> y: T; T: float32|float64, alpha: f = 0.5". See docs/extending.md.
  std::string signature;

  // Called for each node and each set of input shapes, perhaps many times, so it has no effects.
  std::function<Kernel(OpSetup&)> prepare;

  // Whether the kernel has effects, or a result that depends on more than its inputs. If not, it
  // may be run once ahead of time, or not at all.
  bool stateful = false;
};

}  // namespace runnel

#endif  // RUNNEL_CUSTOM_OP_H_
