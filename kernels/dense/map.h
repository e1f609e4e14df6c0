#ifndef RUNNEL_KERNELS_DENSE_MAP_H_
#define RUNNEL_KERNELS_DENSE_MAP_H_

#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "kernels/simd/simd.h"

namespace runnel::internal {

// The attribute "program" of _Map, the op that a chain of float32 elementwise ops becomes. Its
// inputs broadcast against each other. The registers are the inputs, then the output, which only
// the last instruction writes, and then temporaries.
struct MapProgram {
  static constexpr std::string_view kAttrType = "MapProgram";
  static constexpr int kMaxInputs = 24;
  static constexpr int kMaxInstructions = 32;
  static constexpr int kMaxRegisters = kMaxInputs + 1 + kMaxInstructions;
  // A few temporaries this large fit L1 beside the operands, and dispatch is 2% of an instruction.
  static constexpr int64_t kTileFloats = 1024;

  std::vector<MapInstruction> code;
  int temporaries = 0;
  // The instructions that stand for Select, whose branches may not broadcast against each other.
  std::bitset<kMaxInstructions> strict;

  // The shape of the output for inputs of these shapes. Fails where the separate ops would.
  absl::StatusOr<Shape> OutputShape(std::span<const Shape> inputs) const;

  double nanoseconds() const;  // For one vector.
  std::string ToString() const;

  void Run(const MapRegister* registers, int64_t rows, int64_t columns) const {
    Simd().map(code.data(), static_cast<int>(code.size()), registers, rows, columns);
  }

  friend bool operator==(const MapProgram&, const MapProgram&) = default;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_MAP_H_
