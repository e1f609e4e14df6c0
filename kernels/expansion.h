#ifndef RUNNEL_KERNELS_EXPANSION_H_
#define RUNNEL_KERNELS_EXPANSION_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/attr.h"

namespace runnel::internal {

// An op written in terms of other ops, which the planner puts in its place and fuses as usual.
class Expansion {
 public:
  // A tensor inside the expansion.
  struct Ref {
    int node = kInput;
    int index = 0;

    Ref Output(int other) const { return {node, other}; }  // Another output of the same node.
  };

  struct Node {
    std::string_view op;  // A literal.
    std::vector<Ref> inputs;
    Attrs attrs;
  };

  static constexpr int kInput = -1;

  // Input `i` of the op being expanded.
  static Ref Input(int i) { return {kInput, i}; }

  // Adds a node and returns its first output. Attributes that the inputs decide may be left out.
  Ref Op(std::string_view op, std::vector<Ref> inputs, Attrs attrs = {});

  Ref Const(Value value);
  Ref Int(int64_t value);                     // An int64 scalar.
  Ref Ints(std::span<const int64_t> values);  // An int64 vector.
  Ref Number(DType dtype, double value);      // A scalar of a numeric type.
  // An int64 vector: how many elements each of `shapes` has. They may have the inputs' labels.
  Ref Counts(std::vector<Shape> shapes);

  Ref Cast(Ref x, DType dtype);
  Ref Reshape(Ref x, const Shape& shape);  // That may have labels too.
  Ref Transpose(Ref x, std::span<const int64_t> permutation);

  std::span<const Node> nodes() const { return nodes_; }

 private:
  std::vector<Node> nodes_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_EXPANSION_H_
