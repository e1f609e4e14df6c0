// Patterns over a Graph, written as the arithmetic that they match:
//
//   const Pattern x;
//   const Pattern swish = x * Is("Sigmoid", {x});

#ifndef RUNNEL_RUNTIME_GRAPH_PATTERN_H_
#define RUNNEL_RUNTIME_GRAPH_PATTERN_H_

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// Describes a tensor. Copies are the same Pattern, which stands for one tensor wherever it appears.
class Pattern {
 public:
  Pattern();              // Any tensor.
  Pattern(float number);  // NOLINT(google-explicit-constructor): a constant float32 scalar.

  // As the last of an op's inputs: any number of others.
  static Pattern Rest();

  // This, if it also passes `test`.
  Pattern Where(std::function<bool(Port)> test) const;

  // This, if its node has one reader, and so goes away with that.
  Pattern Unshared() const;

  friend Pattern operator|(const Pattern& first, const Pattern& otherwise);
  friend Pattern Is(std::string_view ops, std::vector<Pattern> inputs);

 private:
  friend class Match;
  struct Term;

  explicit Pattern(Term term);

  std::shared_ptr<const Term> term_;
};

// The first output of one of `ops`, a literal such as "Conv2D|Conv3D", on exactly these inputs: in
// either order, if the op has kCommutative. It never matches a stateful node, or one under another
// guard than the root's, so a rewrite may compute it again in the root's place.
Pattern Is(std::string_view ops, std::vector<Pattern> inputs);

// A constant float32 scalar within a millionth of `number`, which files write with varying digits.
Pattern About(double number);

// In the spelling that Canonicalize() leaves.
inline Pattern operator+(const Pattern& a, const Pattern& b) { return Is("AddV2", {a, b}); }
inline Pattern operator-(const Pattern& a, const Pattern& b) { return Is("Sub", {a, b}); }
inline Pattern operator*(const Pattern& a, const Pattern& b) { return Is("Mul", {a, b}); }
inline Pattern operator/(const Pattern& a, const Pattern& b) { return Is("RealDiv", {a, b}); }
inline Pattern operator-(const Pattern& a) { return Is("Neg", {a}); }

// The tensor that each part of a Pattern stands for.
class Match {
 public:
  // Whether `root` fits `pattern`. Forgets any earlier match.
  bool Find(const Pattern& pattern, Port root);

  // No Port if `part` is only in alternatives that were not taken.
  Port operator[](const Pattern& part) const;

 private:
  // Matches whatever is left to match, so that a failure there can revisit a choice made here.
  using Then = absl::FunctionRef<bool()>;

  bool Bind(const Pattern& pattern, Port port, Then then);
  bool BindOp(const Pattern::Term& term, Port port, Then then);
  bool BindAll(std::span<const Pattern> patterns, std::span<const Port> ports, Then then);

  Port guard_;
  absl::InlinedVector<std::pair<const Pattern::Term*, Port>, 16> bound_;
};

// The value of a constant float32 scalar.
std::optional<float> ConstantFloat(Port port);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_PATTERN_H_
