#include "kernels/dense/map.h"
#include "kernels/math/vectorized.h"

namespace runnel::internal {

absl::StatusOr<Shape> MapProgram::OutputShape(std::span<const Shape> inputs) const {
  Shape shape;
  for (const Shape& input : inputs) {
    ASSIGN_OR_RETURN(shape, Broadcast(shape, input));
  }
  if (strict.none()) return shape;
  std::vector<Shape> shapes(inputs.begin(), inputs.end());  // Of each register.
  shapes.resize(inputs.size() + 1 + temporaries);
  for (size_t i = 0; i < code.size(); ++i) {
    const auto& [function, out, a, b, c] = code[i];
    const int operands = VectorFunctions()[function].operands;
    if (strict[i] && shapes[b] != shapes[c])
      return Invalid("t is ", shapes[b], " but e is ", shapes[c]);
    ASSIGN_OR_RETURN(const Shape first_two, Broadcast(shapes[a], shapes[operands > 1 ? b : a]));
    ASSIGN_OR_RETURN(shapes[out], Broadcast(first_two, shapes[operands > 2 ? c : a]));
  }
  return shape;
}

double MapProgram::nanoseconds() const {
  double sum = 0;
  for (const MapInstruction& instruction : code)
    sum += VectorFunctions()[instruction.function].nanoseconds;
  return sum;
}

std::string MapProgram::ToString() const {
  std::string text;
  for (const auto& [function, out, a, b, c] : code) {
    const VectorFunction& called = VectorFunctions()[function];
    absl::StrAppend(&text, text.empty() ? "r" : "; r", int{out}, "=", called.op, "(r", int{a});
    if (called.operands > 1) absl::StrAppend(&text, ",r", int{b});
    if (called.operands > 2) absl::StrAppend(&text, ",r", int{c});
    text += ')';
  }
  return text;
}

}  // namespace runnel::internal
