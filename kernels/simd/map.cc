// The interpreter of fused elementwise programs: one instruction at a time over a tile in L1.

#include "kernels/simd/leaves.h"
#include "kernels/simd/vec_math.h"
// It needs Eigen's core first.
#include <unsupported/Eigen/SpecialFunctions>

namespace runnel::internal::RUNNEL_ISA {
namespace {

// Walks along one row of a register. A single number is spread into a vector that is read again
// and again, so that one loop serves every mix of operands.
class Cursor {
 public:
  RUNNEL_INLINE Cursor(const MapRegister& source, int64_t row, Vec& spread)
      : at_(source.data + row * source.row_stride), step_(source.step * kLanes) {
    if (step_ != 0) return;
    spread = Splat(*at_);
    at_ = reinterpret_cast<const float*>(&spread);
  }

  template <class Access>
  RUNNEL_INLINE Vec Next(Access access) {
    const Vec value = access.Load(at_);
    at_ += step_;
    return value;
  }

 private:
  const float* at_;
  int64_t step_;
};

struct Tile {
  const MapInstruction& instruction;
  const MapRegister* registers;
  int64_t rows;
  int64_t columns;

  template <class Function>
  [[gnu::noinline, gnu::flatten]] void Apply(Function function) const {
    const MapRegister out = registers[instruction.out];
    for (int64_t row = 0; row < rows; ++row) {
      Vec spread[3];
      float* const to = out.data + row * out.row_stride;
      const auto run = [&](auto... cursors) {
        ForEachVec(columns, [&](int64_t i, auto access) {
          access.Store(to + i, function(cursors.Next(access)...));
        });
      };
      const Cursor a(registers[instruction.a], row, spread[0]);
      if constexpr (requires { function(Vec()); }) {
        run(a);
      } else if constexpr (requires { function(Vec(), Vec()); }) {
        run(a, Cursor(registers[instruction.b], row, spread[1]));
      } else {
        run(a, Cursor(registers[instruction.b], row, spread[1]),
            Cursor(registers[instruction.c], row, spread[2]));
      }
    }
  }
};

RUNNEL_INLINE Vec Bits(Mask mask) { return reinterpret_cast<Vec>(mask); }

void Execute(const Tile& tile) {
  switch (tile.instruction.op) {
      // clang-format off
    case MapOp::kAbs: return tile.Apply([](Vec x) { return Abs(x); });
    case MapOp::kCeil: return tile.Apply([](Vec x) { return Ceil(x); });
    case MapOp::kCube: return tile.Apply([](Vec x) { return x * x * x; });
    case MapOp::kElu: return tile.Apply([](Vec x) { return x < 0 ? Exp(x) - 1 : x; });
    case MapOp::kErf: return tile.Apply([](Vec x) -> Vec { return Eigen::internal::perf<Packet>(x); });
    case MapOp::kErfc: return tile.Apply([](Vec x) -> Vec { return Eigen::internal::perfc<Packet>(x); });
    case MapOp::kExp: return tile.Apply([](Vec x) { return Exp(x); });
    case MapOp::kFloor: return tile.Apply([](Vec x) { return Floor(x); });
    case MapOp::kLog: return tile.Apply([](Vec x) { return Log(x); });
    case MapOp::kNeg: return tile.Apply([](Vec x) { return -x; });
    case MapOp::kReciprocal: return tile.Apply([](Vec x) { return 1 / x; });
    case MapOp::kRelu: return tile.Apply([](Vec x) { return FastMax(Splat(0), x); });
    case MapOp::kRelu6: return tile.Apply([](Vec x) { return Clamp(x, Splat(0), Splat(6)); });
    case MapOp::kRsqrt: return tile.Apply([](Vec x) { return 1 / Sqrt(x); });
    case MapOp::kSigmoid: return tile.Apply([](Vec x) { return Sigmoid(x); });
    case MapOp::kSign: return tile.Apply([](Vec x) { return x > 0 ? Splat(1) : x < 0 ? Splat(-1) : Abs(x); });
    case MapOp::kSqrt: return tile.Apply([](Vec x) { return Sqrt(x); });
    case MapOp::kSquare: return tile.Apply([](Vec x) { return x * x; });
    case MapOp::kTanh: return tile.Apply([](Vec x) { return Tanh(x); });
    case MapOp::kAdd: return tile.Apply([](Vec x, Vec y) { return x + y; });
    case MapOp::kDiv: return tile.Apply([](Vec x, Vec y) { return x / y; });
    case MapOp::kLeakyRelu: return tile.Apply([](Vec x, Vec slope) { return x > 0 ? x : x * slope; });
    case MapOp::kMax: return tile.Apply([](Vec x, Vec y) { return Max(x, y); });
    case MapOp::kMin: return tile.Apply([](Vec x, Vec y) { return Min(x, y); });
    case MapOp::kMul: return tile.Apply([](Vec x, Vec y) { return x * y; });
    case MapOp::kSquaredDifference: return tile.Apply([](Vec x, Vec y) { return (x - y) * (x - y); });
    case MapOp::kSub: return tile.Apply([](Vec x, Vec y) { return x - y; });
    case MapOp::kEqual: return tile.Apply([](Vec x, Vec y) { return Bits(x == y); });
    case MapOp::kLess: return tile.Apply([](Vec x, Vec y) { return Bits(x < y); });
    case MapOp::kLessEqual: return tile.Apply([](Vec x, Vec y) { return Bits(x <= y); });
    case MapOp::kNotEqual: return tile.Apply([](Vec x, Vec y) { return Bits(x != y); });
    case MapOp::kSelect: return tile.Apply([](Vec mask, Vec x, Vec y) { return reinterpret_cast<Mask>(mask) < 0 ? x : y; });
      // clang-format on
  }
}

}  // namespace

void Map(const MapInstruction* code, int count, const MapRegister* registers, int64_t rows,
         int64_t columns) {
  for (int i = 0; i < count; ++i) Execute({code[i], registers, rows, columns});
}

}  // namespace runnel::internal::RUNNEL_ISA
