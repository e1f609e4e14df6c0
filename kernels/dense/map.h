#ifndef RUNNEL_KERNELS_DENSE_MAP_H_
#define RUNNEL_KERNELS_DENSE_MAP_H_

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/simd/simd.h"

namespace runnel::internal {

// The attribute "program" of _Map, the op that a chain of float32 elementwise ops becomes. Its
// inputs broadcast against each other. The registers are the inputs, then the output, which only
// the last instruction writes, and then temporaries.
struct MapProgram {
  static constexpr std::string_view kAttrType = "MapProgram";
  static constexpr int kMaxInputs = 24;
  static constexpr int kMaxInstructions = 32;

  std::vector<MapInstruction> code;
  int temporaries = 0;
  // The instructions that stand for Select, whose branches may not broadcast against each other.
  std::bitset<kMaxInstructions> strict;

  std::string ToString() const;

  friend bool operator==(const MapProgram&, const MapProgram&) = default;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_MAP_H_
