// The op _Attention computes Softmax(program(q k' * scale, operands...)) v, and never holds all the
// scores. q is [batch..., m, d], k is [batch..., n, d] and v is [batch..., n, dv]. They have one
// rank, and their batch dimensions broadcast. The result is [batch..., m, dv].
//
// The MapProgram, if any, has the scaled scores as its first input. The op's other inputs follow,
// and each broadcasts to [batch..., m, n]. If the op is `gated`, its last input is not the
// program's, but multiplies the result of the softmax. That one has n columns.

#ifndef RUNNEL_KERNELS_DENSE_ATTENTION_H_
#define RUNNEL_KERNELS_DENSE_ATTENTION_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "core/shape.h"

namespace runnel::internal {

// The attribute "layout": how q, k, v and the result are stored.
struct AttentionLayout {
  static constexpr std::string_view kAttrType = "AttentionLayout";

  // An input, narrowed to [first, first + count) along its `axis` unless that is negative, and then
  // transposed. An empty permutation means none. Only k's may move the last dimension.
  struct View {
    int axis = -1;
    int64_t first = 0;
    int64_t count = 0;
    Dims permutation;
  };

  std::string ToString() const;

  View q;
  View k;
  View v;
  Dims result;  // The output is this transpose of the result. It keeps the last dimension last.
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_ATTENTION_H_
