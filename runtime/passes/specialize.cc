// Shape inference and constant folding, both through the ops' own functions. With x: [8,4]:
//
//   Reshape(x, Pack(StridedSlice(Shape(x), 0), -1))   =>   Reshape(x, [8,-1]): [8,4]   =>   x
//
// Expansions take their op's place, nodes under a false guard vanish, and constant inputs move into
// the bodies of loops and conditionals. A node whose function fails is kept with unknown shapes, so
// that it is prepared again, and fails, only if a Run reaches it.
//
// Where an op's function needs more than is known, its rule gives the shapes, with labels for the
// sizes that stay unknown, and arithmetic on those becomes `_Sizes` nodes.
//
// Large half-precision weights are not widened, but stay in their Storage for the ops that pack
// them, so that the Plans for all shapes share one packed copy.

#include <algorithm>
#include <climits>
#include <map>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "core/limits.h"
#include "kernels/held_weights.h"
#include "runtime/graph/prepare.h"
#include "runtime/graph/rewrite.h"
#include "runtime/graph/sizes.h"
#include "runtime/passes/examples.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/size_arithmetic.h"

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

// A rule gives a node's shapes in case it succeeds, and conditions may then settle sizes that its
// function refuses.
bool IsDoomed(const Node& node, Environment& environment) {
  const auto shaped = [](const TensorType& type) { return type != TensorType{type.dtype}; };
  if (node.op == nullptr || (node.flags & kNeverFold) != 0 ||
      std::ranges::none_of(node.types, shaped))
    return false;
  const absl::Status status = PrepareNode(node, environment, Purpose::kShapes).status();
  return !status.ok() && !OpBuilder::NeedsValue(status);
}

class Specializer {
 public:
  // Only `with_symbols` are shapes ever partly known.
  Specializer(Environment& environment, bool with_symbols) : environment_(environment) {
    if (with_symbols) graph_.symbols = std::make_unique<Symbols>();
  }

  // An input with a value in `constants` stays in the signature, and is no longer read.
  absl::Status Read(const Graph& source, std::span<const TensorType> types,
                    std::span<const TensorType> examples = {},
                    std::span<const Value* const> constants = {}) {
    if (!examples.empty()) examples_.emplace(graph_, environment_);
    std::vector<Port> inputs;
    for (size_t i = 0; i < types.size(); ++i) {
      inputs.push_back(graph_.AddInput(types[i].Unlabelled(), source.inputs[i]->name));
      Label(*inputs.back().node);
      if (examples_) examples_->Set(inputs.back(), examples[i]);
      if (i < constants.size() && constants[i] != nullptr) {
        inputs.back() = graph_.AddConstant(*constants[i]);
      }
    }
    ASSIGN_OR_RETURN(graph_.outputs, Copy(source, inputs, {}, 0));
    for (Port& output : graph_.outputs) {
      ASSIGN_OR_RETURN(output, Plain(output));
    }
    return absl::OkStatus();
  }

  // Makes the conditions the last output, and brings what they say to the nodes before them.
  absl::Status AddConditions() {
    const Port conditions = examples_->TakeConditions();
    if (!conditions) return absl::InternalError("a condition has no tensor to be checked on");
    graph_.outputs.push_back(conditions);
    for (const auto& node : graph_.nodes()) {
      for (TensorType& type : node->types) {
        if (!type.partial) continue;
        type =
            TensorType::Of(type.dtype, graph_.symbols->Label(graph_.symbols->Read(*type.partial)));
      }
      if ((node->flags & kReshapes) != 0 && node->inputs[0].type() == node->types[0])
        graph_.Replace(node->output(), node->inputs[0]);
    }
    return absl::OkStatus();
  }

  // Drops the last output, and returns whether those conditions hold.
  bool MeetsConditions() {
    const Value* const conditions = graph_.outputs.back().constant();
    graph_.outputs.pop_back();
    return conditions != nullptr &&
           std::ranges::all_of(conditions->elements<int64_t>(), [](int64_t x) { return x >= 0; });
  }

  Graph Finish() {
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
    const bool symbolic = IsSymbolic(node);
    if (symbolic) {
      if (std::optional<std::vector<Port>> sizes = FoldSizes(node)) return *std::move(sizes);
      // Planning a loop for its example is work that the first Run needs anyway.
      if ((node.flags & kNeverFold) != 0 && examples_ && examples_->Cover(node))
        return KeepByRule(std::move(node), nullptr, depth);
    }
    const bool foldable =
        !node.stateful() && (node.flags & kNeverFold) == 0 && AllConstant(node.inputs);
    const absl::StatusOr<Preparation> prepared =
        PrepareNode(node, environment_, foldable ? Purpose::kFleeting : Purpose::kShapes);
    if (!prepared.ok()) {
      return graph_.symbols != nullptr && OpBuilder::NeedsValue(prepared.status())
                 ? KeepByRule(std::move(node), nullptr, depth)
                 : Keep(std::move(node), nullptr);
    }
    if (prepared->expansion) return Expand(node, *prepared, depth);
    // An op whose results are empty has no kernel.
    const bool computes =
        prepared->kernel ||
        std::ranges::count(prepared->outputs, Declared::kFresh, &Declared::kind) > 0;
    if (foldable && computes && WorthFolding(node, *prepared)) {
      if (auto values = Evaluate(InputsOf(node), *prepared, environment_); values.ok()) {
        std::vector<Port> outputs;
        for (Value& value : *values) outputs.push_back(graph_.AddConstant(std::move(value)));
        return outputs;
      }
    }
    const auto vague = [&](const Declared& output) {
      return !output.type.shape || (symbolic && output.type.dtype == DType::kVariant);
    };
    return graph_.symbols != nullptr && std::ranges::any_of(prepared->outputs, vague)
               ? KeepByRule(std::move(node), &*prepared, depth)
               : Keep(std::move(node), &*prepared);
  }

  // Whether the node reads anything that depends on a symbol.
  bool IsSymbolic(const Node& node) const {
    const auto depends = [&](Port input) {
      return input.type().partial || input.node->Is("_Sizes") ||
             (examples_ && examples_->KnowsMoreOf(input));
    };
    return graph_.symbols != nullptr &&
           (node.inputs.empty() ? node.Is("_Counts") : std::ranges::any_of(node.inputs, depends));
  }

  std::optional<std::vector<Port>> FoldSizes(const Node& node) {
    const std::optional<std::vector<SizesTensor>> tensors =
        ComputeSizes(graph_, node, environment_);
    if (!tensors) return std::nullopt;
    std::vector<Port> outputs;
    for (const auto& [type, elements] : *tensors) {
      if (!outputs.emplace_back(SizesNode(elements, type, node))) return std::nullopt;
    }
    return outputs;
  }

  // One node serves all that ask for the same.
  Port SizesNode(const Sizes& elements, const TensorType& type, const Node& origin) {
    Port& port = sizes_[{elements, type.ToString(), origin.guard.node, origin.guard.index}];
    if (!port)
      port = AddSizes(graph_, elements, type,
                      {.name = origin.name, .label = "Sizes", .guard = origin.guard}, INT_MAX);
    return port;
  }

  // Gives each size of the node that is -1 a label, or else forgets the partly known shapes.
  void Label(Node& node) {
    for (TensorType& type : node.types) {
      if (!type.partial) continue;
      if (graph_.symbols == nullptr) type.partial.reset();
      if (type.partial) type.partial = graph_.symbols->Label(graph_.symbols->Read(*type.partial));
    }
    graph_.NoteAnchors(node);
  }

  // Adds a node of which its function says too little, if anything.
  absl::StatusOr<std::vector<Port>> KeepByRule(Node original, const Preparation* prepared,
                                               int depth) {
    const Inference inference = Infer(graph_, original);
    if (prepared == nullptr) {
      if (const std::optional<Preparation> partly = ExpandPartly(graph_, original, environment_))
        return Expand(original, *partly, depth);
    }
    const bool symbolic = IsSymbolic(original);
    const auto id = graph_.nodes().size();
    ASSIGN_OR_RETURN(std::vector<Port> outputs, Keep(std::move(original), prepared));
    Node& node = *graph_.nodes()[id];
    AdoptSizes(graph_, node, inference);
    if (examples_ && symbolic) RETURN_IF_ERROR(examples_->Learn(node));
    if ((node.flags & kReshapes) != 0) outputs[0] = Shortcut(node);
    return outputs;
  }

  // What stands for a reshape. A run of them becomes one, so that no pass has far to look for the
  // elements.
  Port Shortcut(Node& reshape) {
    Port source = reshape.inputs[0];
    if (source.type() == reshape.types[0]) return source;
    if ((source.node->flags & kReshapes) == 0) return reshape.output();
    Builder builder(graph_, environment_, reshape);
    const Port direct = builder.Reshape(source, *reshape.types[0].sizes());
    return direct ? direct : reshape.output();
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
    node.flags &= ~kReshapes;
    if (prepared != nullptr) {
      AdoptTypes(node, *prepared);
      Label(node);
    }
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
      } else if ((node.flags & kReshapes) != 0) {
        outputs[i] = Shortcut(node);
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
      Specializer inner(environment_, /*with_symbols=*/false);
      RETURN_IF_ERROR(inner.Read(*body, types, {}, constants));
      body = std::make_shared<Graph>(inner.Finish());
      node.flags |= body->StateFlags();
    }
    return absl::OkStatus();
  }

  Environment& environment_;
  Graph graph_;
  std::optional<Examples> examples_;
  absl::flat_hash_map<Port, Port> unpacked_;
  std::map<std::tuple<Sizes, std::string, const Node*, int>, Port> sizes_;
};

}  // namespace

absl::StatusOr<Graph> Specialize(const Graph& graph, std::span<const TensorType> inputs,
                                 Environment& environment) {
  Specializer specializer(environment, /*with_symbols=*/true);
  RETURN_IF_ERROR(specializer.Read(graph, inputs));
  return specializer.Finish();
}

absl::StatusOr<Graph> Specialize(const Graph& graph, Environment& environment) {
  std::vector<TensorType> types;
  types.reserve(graph.inputs.size());
  for (const Node* input : graph.inputs) types.push_back(input->types[0]);
  Specializer specializer(environment, /*with_symbols=*/false);
  RETURN_IF_ERROR(specializer.Read(graph, types));
  return specializer.Finish();
}

absl::StatusOr<std::optional<Graph>> Generalize(const Graph& graph,
                                                std::span<const TensorType> inputs,
                                                std::span<const TensorType> examples,
                                                Environment& environment) {
  Specializer specializer(environment, /*with_symbols=*/true);
  RETURN_IF_ERROR(specializer.Read(graph, inputs, examples));
  RETURN_IF_ERROR(specializer.AddConditions());
  Graph general = specializer.Finish();
  const auto doomed = [&](const auto& node) { return IsDoomed(*node, environment); };
  if (std::ranges::any_of(general.nodes(), doomed)) return std::nullopt;
  return general;
}

absl::StatusOr<std::optional<Graph>> Bind(const Graph& general, std::span<const TensorType> inputs,
                                          Environment& environment) {
  Specializer specializer(environment, /*with_symbols=*/true);
  RETURN_IF_ERROR(specializer.Read(general, inputs));
  if (!specializer.MeetsConditions()) return std::nullopt;
  return specializer.Finish();
}

}  // namespace runnel::internal
