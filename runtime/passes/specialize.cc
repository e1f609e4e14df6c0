// Shape inference and constant folding, both through the ops' own functions. With x: [8,4]:
//
//   Reshape(x, Pack(StridedSlice(Shape(x), 0), -1))   =>   Reshape(x, [8,-1]): [8,4]   =>   x
//
// Expansions take their op's place, nodes under a false guard vanish, and constant inputs move into
// the bodies of loops and conditionals. A node whose function fails is kept with unknown shapes, so
// that it is prepared again, and fails, only if a Run reaches it.
//
// Large half-precision weights are not widened, but stay in their Storage for the ops that pack
// them, so that the Plans for all shapes share one packed copy.

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/cpu.h"
#include "core/limits.h"
#include "kernels/held_weights.h"
#include "runtime/graph/prepare.h"
#include "runtime/graph/rewrite.h"
#include "runtime/passes/passes.h"

namespace runnel::internal {
namespace {

using Declared = Preparation::Output;

// A result that is much larger than its inputs, such as a big Fill, is cheaper to compute in each
// Run than to keep. Dequantised weights, at four times their size, are still worth keeping.
constexpr int64_t kMaxFoldGrowth = 4;
constexpr int64_t kAlwaysFoldBytes = 64 << 10;

bool AllConstant(std::span<const Port> ports) {
  return std::ranges::all_of(ports, [](Port port) { return port.constant() != nullptr; });
}

bool WorthFolding(const Node& node, const Preparation& prepared) {
  int64_t room = kAlwaysFoldBytes;
  for (const Port& input : node.inputs) room += kMaxFoldGrowth * input.constant()->bytes();
  for (const Declared& output : prepared.outputs) {
    if (output.type.shape) room -= output.type.shape->size() * SizeOf(output.type.dtype);
  }
  return room >= 0;
}

// The type of a Cast that widens large weights, with those as its storage.
std::optional<TensorType> NarrowWeights(const Node& node) {
  const Value* source = node.Is("Cast") ? node.inputs[0].constant() : nullptr;
  if (source == nullptr ||
      (source->dtype() != DType::kFloat16 && source->dtype() != DType::kBFloat16))
    return std::nullopt;
  const TensorType type{.dtype = node.types[0].dtype,
                        .shape = source->shape(),
                        .storage = {.element = source->dtype()}};
  return HeldWeights::IsLarge(type) ? std::optional(type) : std::nullopt;
}

// Runs a node whose inputs are all constant.
absl::StatusOr<std::vector<Value>> Evaluate(const Node& node, const Preparation& prepared,
                                            Environment& environment) {
  std::vector<Value> slots;
  std::vector<Operand> operands;
  const auto add = [&](const TensorType* type, Value value = {}) {
    operands.push_back({.slot = static_cast<int32_t>(slots.size()), .type = type});
    slots.push_back(std::move(value));
  };
  for (const Port& input : node.inputs) add(&input.type(), *input.constant());
  add(nullptr);  // Scratch space.
  for (const Declared& output : prepared.outputs) add(&output.type);

  const size_t first_output = node.inputs.size() + 1;
  Call call(environment.pool, environment.allocator, nullptr, slots.data());
  call.Bind(operands.data(), operands.data() + first_output);
  const FlushDenormals flush;
  RETURN_IF_ERROR(RunUnplanned(prepared, call, operands.data() + first_output, slots.data()));
  slots.erase(slots.begin(), slots.begin() + static_cast<ptrdiff_t>(first_output));
  return slots;
}

class Specializer {
 public:
  explicit Specializer(Environment& environment) : environment_(environment) {}

  // An input with a value in `constants` stays in the signature, and is no longer read.
  absl::StatusOr<Graph> Run(const Graph& source, std::span<const TensorType> types,
                            std::span<const Value* const> constants = {}) {
    std::vector<Port> inputs;
    for (size_t i = 0; i < types.size(); ++i) {
      inputs.push_back(graph_.AddInput(types[i], source.inputs[i]->name));
      if (i < constants.size() && constants[i] != nullptr) {
        inputs.back() = graph_.AddConstant(*constants[i]);
      }
    }
    ASSIGN_OR_RETURN(graph_.outputs, Copy(source, inputs, {}, 0));
    for (Port& output : graph_.outputs) {
      ASSIGN_OR_RETURN(output, Plain(output));
    }
    graph_.Tidy();
    return std::move(graph_);
  }

 private:
  // Copies the nodes of `source`, which is in order, and returns what stands for its outputs.
  absl::StatusOr<std::vector<Port>> Copy(const Graph& source, std::span<const Port> inputs,
                                         Port guard, int depth) {
    if (depth > kMaxNesting) return absl::InternalError("an op expands without end");
    std::vector<absl::InlinedVector<Port, 1>> copies(source.nodes().size());
    const auto copy_of = [&](Port port) { return copies[port.node->id][port.index]; };
    for (size_t i = 0; i < inputs.size(); ++i) copies[source.inputs[i]->id] = {inputs[i]};
    for (const auto& original : source.nodes()) {
      if (original->value.has_value()) copies[original->id] = {graph_.Add(*original)->output()};
      if (original->op == nullptr) continue;
      Node node = *original;
      for (Port& input : node.inputs) input = copy_of(input);
      node.guard = node.guard ? copy_of(node.guard) : guard;
      ASSIGN_OR_RETURN(const std::vector<Port> outputs, Place(std::move(node), depth));
      copies[original->id].assign(outputs.begin(), outputs.end());
    }
    std::vector<Port> outputs;
    outputs.reserve(source.outputs.size());
    for (const Port& output : source.outputs) outputs.push_back(copy_of(output));
    return outputs;
  }

  absl::StatusOr<std::vector<Port>> Place(Node node, int depth) {
    if (const Value* live = node.guard ? node.guard.constant() : nullptr) {
      if (!*live->data<bool>()) return Unreachable(node);
      node.guard = {};
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (i == 1 && (node.op->flags & kPacksWeights) != 0) continue;
      ASSIGN_OR_RETURN(node.inputs[i], Plain(node.inputs[i]));
    }
    if (const std::optional<TensorType> narrow = NarrowWeights(node)) {
      return std::vector{
          graph_.Add({.types = {*narrow}, .value = *node.inputs[0].constant()})->output()};
    }
    if (!node.bodies.empty()) {
      RETURN_IF_ERROR(SpecializeBodies(node));
      return Keep(std::move(node), nullptr);
    }
    const bool foldable =
        !node.stateful() && (node.flags & kNeverFold) == 0 && AllConstant(node.inputs);
    const absl::StatusOr<Preparation> prepared = PrepareNode(node, environment_, !foldable);
    if (!prepared.ok()) return Keep(std::move(node), nullptr);
    if (prepared->expansion) return Expand(node, *prepared, depth);
    if (foldable && prepared->kernel && WorthFolding(node, *prepared)) {
      if (auto values = Evaluate(node, *prepared, environment_); values.ok()) {
        std::vector<Port> outputs;
        for (Value& value : *values) outputs.push_back(graph_.AddConstant(std::move(value)));
        return outputs;
      }
    }
    return Keep(std::move(node), &*prepared);
  }

  absl::StatusOr<Port> Plain(Port port) {
    if (port.type().storage.plain()) return port;
    Port& plain = unpacked_[port];
    if (plain) return plain;
    ASSIGN_OR_RETURN(Value value, Unpack(port.type(), *port.constant(), environment_.allocator));
    return plain = graph_.AddConstant(std::move(value));
  }

  // Stand-ins for the outputs of a node that never runs. Nothing that runs reads them.
  absl::StatusOr<std::vector<Port>> Unreachable(const Node& node) {
    std::vector<Port> outputs;
    for (const TensorType& type : node.types) {
      ASSIGN_OR_RETURN(Value zero, Value::Zeros(type.dtype, {}));
      outputs.push_back(graph_.AddConstant(std::move(zero)));
    }
    return outputs;
  }

  absl::StatusOr<std::vector<Port>> Expand(const Node& node, const Preparation& prepared,
                                           int depth) {
    Graph expansion;
    std::vector<Port> inputs;
    inputs.reserve(node.inputs.size());
    for (const Port& input : node.inputs) inputs.push_back(expansion.AddInput({input.dtype()}));
    const Node origin{.name = node.name, .label = node.label, .types = node.types};
    ASSIGN_OR_RETURN(expansion.outputs, AddExpansion(expansion, prepared, inputs, origin));
    return Copy(expansion, node.inputs, node.guard, depth + 1);
  }

  // Adds the node, and bypasses it for each output that needs no computing.
  absl::StatusOr<std::vector<Port>> Keep(Node original, const Preparation* prepared) {
    Node& node = *graph_.Add(std::move(original));
    if (prepared != nullptr) AdoptTypes(node, *prepared);
    std::vector<Port> outputs;
    for (int i = 0; i < std::ssize(node.types); ++i) {
      outputs.push_back(node.output(i));
      if (prepared == nullptr) {
        node.types[i] = {node.types[i].dtype};
        continue;
      }
      const Declared& output = prepared->outputs[i];
      if (output.kind == Declared::kKnown) outputs[i] = graph_.AddConstant(output.value);
      if (output.kind != Declared::kAlias) continue;
      const Port input = node.inputs[output.input];
      if (input.type() == output.type) {
        outputs[i] = input;
      } else if (const Value* value = input.constant()) {
        outputs[i] = graph_.AddConstant(
            value->View(output.type.dtype, *output.type.shape, output.byte_offset));
      } else if ((node.flags & input.node->flags & kReshapes) != 0) {
        // A run of reshapes becomes one, so that no pass has far to look for the elements.
        Builder builder(graph_, environment_, node);
        outputs[i] = builder.Reshape(input.node->inputs[0], *output.type.shape);
        RETURN_IF_ERROR(builder.status());
      }
    }
    return outputs;
  }

  absl::Status SpecializeBodies(Node& node) {
    const size_t carried = node.Is("_While") ? node.types.size() : 0;
    node.flags = kNeverFold;
    for (std::shared_ptr<Graph>& body : node.bodies) {
      std::vector<TensorType> types;
      std::vector<const Value*> constants;
      for (const Port& input : std::span(node.inputs).last(body->inputs.size())) {
        constants.push_back(types.size() < carried ? nullptr : input.constant());
        types.push_back({input.dtype()});
      }
      ASSIGN_OR_RETURN(Graph special, Specializer(environment_).Run(*body, types, constants));
      body = std::make_shared<Graph>(std::move(special));
      node.flags |= body->StateFlags();
    }
    return absl::OkStatus();
  }

  Environment& environment_;
  Graph graph_;
  absl::flat_hash_map<Port, Port> unpacked_;
};

}  // namespace

absl::StatusOr<Graph> Specialize(const Graph& graph, std::span<const TensorType> inputs,
                                 Environment& environment) {
  return Specializer(environment).Run(graph, inputs);
}

absl::StatusOr<Graph> Specialize(const Graph& graph, Environment& environment) {
  std::vector<TensorType> types;
  types.reserve(graph.inputs.size());
  for (const Node* input : graph.inputs) types.push_back(input->types[0]);
  return Specialize(graph, types, environment);
}

}  // namespace runnel::internal
