// What the rule for one StableHLO op works with. A rule may assume nothing: it indexes with at(),
// and leaves to the ops that it writes whatever they check themselves.

#ifndef RUNNEL_RUNTIME_STABLEHLO_TRANSLATION_H_
#define RUNNEL_RUNTIME_STABLEHLO_TRANSLATION_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "runtime/stablehlo/writer.h"

namespace runnel::internal::stablehlo {

struct Source {
  const mlir::Module& module;
  absl::flat_hash_map<std::string_view, const mlir::Region*> functions;
  absl::flat_hash_map<const void*, Value> constants;  // A function may be inlined many times.
  int depth = 0;
};

// The operands for the values that a region can see.
using Bindings = absl::flat_hash_map<uint64_t, Operand>;

// Writes the ops of `region`, and gives what it returns.
Operands Translate(Source& source, Writer& w, const mlir::Region& region, const Operands& arguments,
                   Bindings bindings = {});

// One op.
struct Step {
  const Operand& operator[](size_t i) const { return operands.at(i); }
  mlir::Type type(size_t i = 0) const { return mlir::TypeOfValue(source.module, op.results.at(i)); }
  mlir::Attribute attr(std::string_view attribute) const;
  // Empty if this version of the op does not have it.
  Ints ints(std::string_view attribute) const;
  // An attribute that is an axis of a tensor of `rank`.
  int64_t axis(std::string_view attribute, int64_t rank) const;
  const mlir::Region& function(std::string_view symbol) const;

  // The result, which `x` holds as it is.
  Operands Gives(const Ref& x) const { return {w.Whole(x, type())}; }
  // Results from a node that names what Runnel lacks, and fails any Run that needs it.
  Operands Lacks(std::string_view form = "") const;

  Source& source;
  Writer& w;
  const mlir::Operation& op;
  std::string name;  // Such as "stablehlo.add".
  Operands operands;
  const Bindings& bindings;
};

// What a function that is written apart needs of the values from outside. Constants are written
// again, and the rest are passed as its last arguments.
class Closure {
 public:
  Closure(const Step& step, std::span<const mlir::Region> regions);

  const Refs& passed() const { return passed_; }
  // Adds the arguments to `inner`, and their names to `arguments`.
  Bindings Bind(Writer& inner, Refs& arguments) const;

 private:
  const Step& step_;
  std::vector<uint64_t> values_;
  Refs passed_;
};

// A loop over tensors. Both callbacks are given a function's Writer, its state, and the Closure's
// values.
using LoopPart = absl::FunctionRef<Refs(Writer&, const Refs&, const Bindings&)>;
Refs WriteLoop(const Step& step, const Refs& state, LoopPart condition, LoopPart body);

// Applies a region over scalars to whole tensors at once.
Refs ApplyElementwise(Source& source, Writer& w, const mlir::Region& region, const Refs& tensors,
                      const Bindings& bindings);

// The op, such as "stablehlo.add", if all that `region` does is apply it to its two arguments.
std::string SoleOpOf(const mlir::Region& region);

// Pads each axis at its ends, or trims it, and between its elements. No `filler` means zeros.
struct Padding {
  Count low;
  Count high;
  Count interior;
};
Operand Pad(Writer& w, const Operand& x, const Ref& filler, const std::vector<Padding>& padding);

struct Rule {
  std::string_view op;  // Without "stablehlo.". A custom call's target follows "@".
  Operands (*apply)(const Step& step);
};

std::span<const Rule> ControlRules();
std::span<const Rule> ElementwiseRules();
std::span<const Rule> IndexingRules();
std::span<const Rule> MovementRules();
std::span<const Rule> ProductRules();
std::span<const Rule> ReductionRules();

}  // namespace runnel::internal::stablehlo

#endif  // RUNNEL_RUNTIME_STABLEHLO_TRANSLATION_H_
