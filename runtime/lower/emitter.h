// The inside of Lower().

#ifndef RUNNEL_RUNTIME_LOWER_EMITTER_H_
#define RUNNEL_RUNTIME_LOWER_EMITTER_H_

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/lower/cut.h"
#include "runtime/lower/guards.h"
#include "runtime/lower/post_order.h"

namespace runnel::internal {

// What one call of Lower() shares among all the functions and loops that it meets.
struct Lowering {
  const Model& model;
  std::map<const ModelFunction*, Scope> scopes = {};
  std::vector<std::string_view> nesting = {};  // The functions and loops that are open.
  int64_t size = 0;
};

// A Graph under construction.
struct Target {
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  Guards guards{*graph};

  // The value of `wire`, which is read now, under `origin`'s guard, if it is a reference.
  absl::StatusOr<Port> Read(const Wire& wire, const Node& origin) const;

  // Makes `wire` the graph's next output.
  absl::Status AddOutput(const Wire& wire, Node origin);
};

// Adds vertices of a Cut to a Target, each after those that it needs.
class Emitter final : private PostOrder::Visitor {
 public:
  // Where the Cut is being instantiated.
  struct Site {
    Lowering& lowering;
    const Cut& cut;
    std::string prefix;  // For the names of nodes.
    Attrs attrs;         // Of the call, for placeholder attributes.
  };

  // Everything emitted is under `guard`.
  Emitter(const Site& site, Target& target, Guard guard = Guard::kAlways)
      : site_(site), target_(target), guard_(guard) {}

  // From now on `edge`, or the only output of `vertex`, is `wire`.
  void Feed(Edge edge, Wire wire) { fed_[edge] = wire; }
  void Bind(int vertex, Wire wire);

  // Emits what `edge` needs. A control edge gives a wire with no port.
  absl::StatusOr<Wire> Emit(Edge edge);

 private:
  struct Emitted {
    std::vector<Wire> outputs;
    Guard guard = Guard::kAlways;
  };
  using Wires = std::vector<Wire>;

  // A function and the attributes that it is called with.
  struct Callee {
    std::string_view name;
    Attrs attrs;
  };

  // One node on its way in.
  struct Pending {
    const Cut::Vertex& vertex;
    Node origin;  // With the node's name, label, attributes and guard.
    Guard guard;
    Wires inputs;
  };

  // emitter.cc. The vertices past the Cut's stand for its loops.
  absl::StatusOr<std::vector<int>> Needs(int vertex) override;
  absl::Status Finish(int vertex) override;
  std::string NameOf(int vertex) const override;
  absl::StatusOr<Wire> WireOf(Edge edge) const;
  absl::StatusOr<Pending> Gather(const Cut::Vertex& vertex, Guard guard);
  absl::StatusOr<Wires> EmitNode(Pending& node);
  absl::StatusOr<Wires> EmitOp(Pending& node, const Op& op);
  absl::StatusOr<Wires> EmitFrozenUpdate(const Pending& node, const Op& op);
  absl::StatusOr<Wires> EmitSwitch(const Pending& node);
  bool IsLoopSwitch(const Cut::Vertex& vertex) const;

  // calls.cc
  static absl::StatusOr<std::vector<Callee>> Callees(const Node& origin, std::string_view attr);
  absl::StatusOr<Wires> Inline(const Callee& callee, const Pending& node, Target& target,
                               const Wires& arguments, Guard guard,
                               std::span<const int> wanted) const;
  absl::StatusOr<std::shared_ptr<Graph>> LowerFunction(const Callee& callee, const Pending& node,
                                                       std::span<const Wire> like) const;
  absl::StatusOr<Wires> EmitCase(Pending& node);
  absl::StatusOr<Wires> EmitWhile(Pending& node);

  // loops.cc
  absl::StatusOr<Emitted> EmitFrame(const Cut::Loop& loop);
  absl::StatusOr<Wires> EmitExit(const Cut::Vertex& exit) const;
  absl::StatusOr<Wires> AddLoop(const Node& origin, Guard guard, const Wires& inputs,
                                std::shared_ptr<Graph> condition, std::shared_ptr<Graph> body);

  const Site& site_;
  Target& target_;
  const Guard guard_;
  PostOrder order_;
  absl::flat_hash_map<Edge, Wire> fed_;
  absl::flat_hash_map<int, Emitted> emitted_;
};

// Keeps `name` among the open functions and loops while it lives.
class Nesting {
 public:
  Nesting(Lowering& lowering, std::string_view name) : lowering_(lowering) {
    lowering.nesting.push_back(name);
  }
  ~Nesting() { lowering_.nesting.pop_back(); }

  // Fails past the limits on depth and on size, which grows by `nodes`.
  absl::Status Check(int64_t nodes) const;

 private:
  Lowering& lowering_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_LOWER_EMITTER_H_
