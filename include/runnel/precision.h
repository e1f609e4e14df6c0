// How much accuracy a Session may trade for speed. docs/precision.md helps to choose.

#ifndef RUNNEL_PRECISION_H_
#define RUNNEL_PRECISION_H_

namespace runnel {

// Feeds and fetches keep their types under each. With the two narrow ones, a layer stays wider if
// narrowing would not pay or would ruin it.
enum class Precision : int {
  kExact,     // float32, with no Winograd and with each op's arithmetic in the model's order.
  kFloat32,   // float32, rearranged wherever that is faster.
  kBFloat16,  // Products and convolutions in bfloat16, summed in float32.
  kInt8,      // Weights quantized by channel at load, and activations as they run.
};

}  // namespace runnel

#endif  // RUNNEL_PRECISION_H_
