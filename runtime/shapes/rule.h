// The shapes of an op's outputs where its function cannot tell, since it would need all the sizes
// or some input's elements. A rule says what they are if the op succeeds, and may say nothing.

#ifndef RUNNEL_RUNTIME_SHAPES_RULE_H_
#define RUNNEL_RUNTIME_SHAPES_RULE_H_

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/registry.h"
#include "runtime/shapes/symbols.h"

namespace runnel::internal {

// What a rule works with. The op's signature has been checked, and nothing else has been.
class Inference {
 public:
  struct Input {
    std::optional<Sizes> sizes;
    std::optional<Sizes> elements;  // Of a small integer tensor whose shape is known.
  };

  // Applies the op's rule, if it has one.
  Inference(const Op& op, const Attrs& attrs, std::vector<Input> inputs, size_t outputs,
            Symbols& symbols);

  // ---- The result

  // None if not even the rank is known, which is also so if the op is sure to fail.
  const std::optional<Sizes>& output(size_t i) const { return outputs_[i]; }

  // Whether the op cannot fail, and gives just the elements of its first input.
  bool relabels() const { return relabels_ && proven_ && outputs_[0]; }

  // ---- For rules

  bool Is(std::string_view name) const { return op_.name == name; }
  const Attr& attr(std::string_view name) const { return op_.parsed->Get(attrs_, name); }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }

  const std::optional<Sizes>& sizes(int i) const { return inputs_[i].sizes; }
  const std::optional<Sizes>& elements(int i) const { return inputs_[i].elements; }
  std::optional<Dims> Ints(int i) const;    // The elements, if they are all constant.
  std::optional<int64_t> Int(int i) const;  // Likewise the only one.

  // The sizes of an input that must have this rank, so that there is an answer in any case.
  Sizes Ranked(int i, int64_t rank);
  // `axis` counted from the start. Out of range, it fails the op and gives none.
  std::optional<int> Axis(std::optional<int64_t> axis, int64_t rank);

  // The size of two that the op requires to be equal, and of two that it broadcasts.
  Size Unify(const Size& a, const Size& b);
  Sizes Unify(const Sizes& a, const Sizes& b);
  Size Broadcast(const Size& a, const Size& b);
  Sizes Broadcast(const Sizes& a, const Sizes& b);

  bool Equal(const Size& a, const Size& b) { return symbols_.Equal(a, b); }
  std::optional<bool> AtLeast(const Size& a, const Size& b) { return symbols_.AtLeast(a, b); }

  void Output(int i, std::optional<Sizes> sizes) { outputs_[i] = std::move(sizes); }
  void Relabel(Sizes sizes);  // Output 0 is input 0 in this shape.
  void MayFail() { proven_ = false; }
  void Fail() { failed_ = true; }

 private:
  const Op& op_;
  const Attrs& attrs_;
  Symbols& symbols_;
  std::vector<Input> inputs_;
  std::vector<std::optional<Sizes>> outputs_;
  bool relabels_ = false;
  bool proven_ = true;
  bool failed_ = false;
};

// A row of a table of rules.
struct Rule {
  std::string_view ops;  // Separated by spaces.
  void (*apply)(Inference&);
};

std::span<const Rule> ArrayRules();
std::span<const Rule> SliceRules();
std::span<const Rule> MathRules();
std::span<const Rule> WindowRules();

// The rule of each op with kVectorized.
void BroadcastRule(Inference& op);

inline Sizes Unknowns(int64_t count) { return Sizes(count, Size::Unknown()); }
Sizes Sub(const Sizes& sizes, int64_t from, int64_t to);
Sizes Sub(const Sizes& sizes, int64_t from);
Sizes Join(Sizes outer, const Sizes& inner);

// The sizes of a transpose. No permutation means none, and an invalid one gives no result.
std::optional<Sizes> Permute(const Sizes& sizes, const Dims& permutation);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_SHAPES_RULE_H_
