#ifndef RUNNEL_KERNELS_TEXT_EACH_STRING_H_
#define RUNNEL_KERNELS_TEXT_EACH_STRING_H_

#include <string>

#include "kernels/op.h"

namespace runnel::internal {

// A rough cost for an op that reads a short string and writes another.
inline constexpr double kNanosecondsPerString = 50;

// The kernel of an op whose output has `map(string)` for each string of input 0. `map` returns the
// output's element type.
template <class Map>
Kernel EachString(OpBuilder& op, Map map) {
  const int64_t count = op.shape(0).size();
  op.Output(0, op.shape(0));
  op.Cost(kNanosecondsPerString * static_cast<double>(count));
  return [count, map = std::move(map)](const Call& call) {
    auto* out = call.out<decltype(map(std::string()))>(0);
    for (int64_t i = 0; i < count; ++i) out[i] = map(call.in<std::string>(0)[i]);
  };
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_TEXT_EACH_STRING_H_
