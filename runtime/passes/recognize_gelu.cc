// JAX writes erfc as some fifty ops, and each of its versions in its own way. So a GELU that holds
// one is known by its values, and not by its ops.
//
//   0.5 * x * <a long function of x alone>   =>   _Gelu(x), if the two agree on a fine grid

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

constexpr size_t kMinOps = 16;
constexpr size_t kMaxOps = 128;

// Every 1/256 where a GELU bends, and then powers of two.
std::vector<float> Probes() {
  std::vector<float> probes;
  for (int i = -2048; i <= 2048; ++i) probes.push_back(static_cast<float>(i) / 256);
  for (int exponent = 3; exponent < 127; ++exponent) {
    for (const float sign : {-1.0F, 1.0F}) probes.push_back(std::ldexp(sign, exponent));
  }
  return probes;
}

// Copies elementwise ops into a graph of their own, with `probes` in place of one tensor.
class Copier {
 public:
  Copier(Port variable, const std::vector<float>& probes) {
    copies_[variable] = graph_.AddConstant(Value::Of<float>({std::ssize(probes)}, probes));
  }

  // No Port unless `port` depends on nothing else but numbers.
  Port Copy(Port port) {
    if (const auto found = copies_.find(port); found != copies_.end()) return found->second;
    if (IsNumber(port) && port.shape()->rank() == 0) return graph_.CopyConstant(port);
    const Node& node = *port.node;
    const bool elementwise =
        (node.flags & kVectorized) != 0 || node.IsAnyOf({"SelectV2", "Less", "LessEqual", "Greater",
                                                         "GreaterEqual", "Equal", "NotEqual"});
    if (!elementwise || ++ops_ > kMaxOps) return {};
    Node copy = node;
    copy.guard = {};
    copy.types = {{port.dtype()}};
    for (Port& input : copy.inputs) {
      if (input = Copy(input); !input) return {};
    }
    return copies_[port] = graph_.Add(std::move(copy))->output();
  }

  // The values of `port`, if it is a long function of the one tensor.
  std::optional<Value> Evaluate(Port port, Environment& environment) {
    const Port copy = Copy(port);
    if (!copy || ops_ < kMinOps) return std::nullopt;
    graph_.outputs = {copy};
    graph_.Tidy();
    const absl::StatusOr<Graph> folded = Specialize(graph_, environment);
    if (!folded.ok() || folded->outputs[0].constant() == nullptr) return std::nullopt;
    return *folded->outputs[0].constant();
  }

 private:
  Graph graph_;
  absl::flat_hash_map<Port, Port> copies_;
  size_t ops_ = 0;
};

bool IsGelu(float y, float x) {
  const double gelu = 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
  return std::abs(y - gelu) <= 1e-6 * std::abs(gelu) + 2e-7;
}

}  // namespace

absl::Status RecognizeGelu(Graph& graph, Environment& environment) {
  if (!MayReassociate(environment)) return absl::OkStatus();
  const Pattern x;
  return Rewrite(graph, environment, 0.5F * x * Is("SelectV2", {Pattern::Rest()}),
                 [&](Rewriter& m) {
                   if (!IsFloatOp(m.root())) return Port();
                   const std::vector<float> probes = Probes();
                   const std::optional<Value> values =
                       Copier(m[x], probes).Evaluate(m.root().output(), environment);
                   if (!values || !std::ranges::equal(values->elements<float>(), probes, IsGelu))
                     return Port();
                   m.Label("Gelu");
                   return m.Add("_Gelu", {m[x]});
                 });
}

}  // namespace runnel::internal
