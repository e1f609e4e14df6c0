// Nodes that follow each other, and work row by row, run on a slice of rows at a time where their
// whole results would spill from the cache, or would make threads wait for each other.
//
//   Conv2D(Depthwise(Conv2D(x: [1,112,112,16], a), b), c)   =>   _Chain(x) { those three }, in 14
//   bands

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/cpu.h"
#include "kernels/dense/gemm.h"
#include "kernels/dense/narrow.h"
#include "kernels/dense/tuned.h"
#include "runtime/graph/chain.h"
#include "runtime/graph/prepare.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

// These bound the search and the plan.
constexpr size_t kMaxStages = 8;
constexpr int64_t kMaxSlices = 1024;

// Each in nanoseconds of one core.
constexpr double kSpilledFloat = 0.6;  // Writing it past L2, and reading it back.
constexpr double kSharedFloat = 0.1;   // Its chance of crossing between cores.
constexpr double kMeeting = 1'500;     // For each thread.
constexpr double kStep = 400;          // Starting a kernel, with its weights out of L1.
constexpr double kLeastForFloat = 0.15;

int64_t FloatsOf(Port port) { return port.shape()->size(); }

int64_t StoredFloatsOf(Port port) {
  return FloatsOf(port) * static_cast<int64_t>(SizeOf(ElementOf(port.type()))) /
         int64_t{sizeof(float)};
}

// A Winograd filter is several times as large, and its tiles want whole images.
bool MayBeWinograd(const Node& node) {
  const std::optional<Window> window = node.Is("Conv2D") ? WindowOf(node) : std::nullopt;
  return window && FitsWinograd(*window);
}

bool WorksByRows(const Node& node) {
  const auto known = [](Port input) { return input.shape() && FloatsOf(input) > 0; };
  if (!IsFloatOp(node) || node.guard || !node.types[0].shape || node.types[0].shape->rank() < 2 ||
      node.types[0].shape->size() == 0 || !std::ranges::all_of(node.inputs, known))
    return false;
  if (node.Is("MaxPool")) return IsChannelsLast(node) && node.attr("ksize").AsInts()[3] == 1;
  if (node.IsAnyOf({"_Map", "Softmax", "LogSoftmax"})) return true;
  if (IsTunedConvolution(node))
    return node.inputs[1].constant() != nullptr && !node.Is("Conv3D") && !MayBeWinograd(node);
  if (!IsTunedMatMul(node) || !node.Is("MatMul") || node.inputs[1].constant() == nullptr)
    return false;
  return Transposes::Of(node.attr("transposes")).empty();
}

class Slicer {
 public:
  Slicer(Graph& graph, Environment& environment)
      : graph_(graph), environment_(environment), threads_(environment.pool->threads()) {}

  absl::Status Run() {
    std::vector<bool> taken(graph_.nodes().size());
    for (Node* node : graph_.Snapshot()) {
      std::vector<Link> path;
      while (node != nullptr && !taken[node->id] && WorksByRows(*node)) {
        if (path.empty() && (node->only_reader() == nullptr || !MayGain(*node))) break;
        taken[node->id] = true;
        ASSIGN_OR_RETURN(const Preparation prepared,
                         PrepareNode(*node, environment_, Purpose::kShapes));
        const auto floats = static_cast<double>(FloatsOf(node->output()));
        path.push_back({node, std::max(prepared.flops / GemmRate(), kLeastForFloat * floats)});
        node = node->only_reader();
      }
      RETURN_IF_ERROR(CutAndFuse(path));
    }
    return absl::OkStatus();
  }

 private:
  struct Link {
    Node* node;
    double nanoseconds;
  };

  struct Proposal {
    Chain chain;
    double gain = 0;  // In nanoseconds of one core.
  };

  // A quarter of the cache is left for what streams through.
  static int64_t RoomInFloats() { return CacheBytes() * 3 / 4 / int64_t{sizeof(float)}; }

  // A quick test, which keeps graphs of many small nodes away from the search.
  static bool MayGain(Node& node) { return FloatsOf(node.output()) >= 4096; }

  // What it costs to hand a whole result to the next step.
  double Passing(const Link& link) const {
    const auto floats = static_cast<double>(FloatsOf(link.node->output()));
    const auto threads = static_cast<double>(threads_);
    const double spilled =
        std::max(0.0, floats - threads * static_cast<double>(RoomInFloats()) / 2);
    const bool split = Threads(environment_.pool).Parts(link.nanoseconds) > 1;
    return kSpilledFloat * spilled + (split ? kMeeting * threads + kSharedFloat * floats : 0);
  }

  // Whether the weights fit the cache beside what any stage of a slice reads and writes.
  static bool Fits(const Chain& chain) {
    const std::vector<RowRange> rows = chain.RowsOf(chain.slices / 2);
    int64_t weights = 0;
    int64_t previous = 0;
    int64_t most = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const Chain::Stage& stage = chain.stages[i];
      for (const auto [source, sliced] : stage.inputs)
        weights += sliced ? 0 : StoredFloatsOf(chain.inputs[source]);
      const int64_t result = rows[i].count * chain.RowFloats(*stage.node->types[0].shape);
      most = std::max(most, result + std::exchange(previous, result));
    }
    return weights + most <= RoomInFloats();
  }

  // What slicing `links` as `chain` says would save.
  double Gain(std::span<const Link> links, const Chain& chain) const {
    const std::vector<RowRange> rows = chain.RowsOf(chain.slices / 2);
    const auto items = static_cast<double>(chain.images() * chain.slices);
    const auto share = [&](size_t i) {
      return static_cast<double>(rows[i].count) /
             static_cast<double>((*links[i].node->types[0].shape)[chain.axis]);
    };
    double gain = 0;
    for (size_t i = 0; i < links.size(); ++i) {
      const double nanoseconds = links[i].nanoseconds;
      const double repeated = std::max(0.0, share(i) / share(links.size() - 1) - 1);
      // The threads that the node would use on its own, and that now get no slice, only wait.
      const auto unsliced = std::min(threads_, Threads(environment_.pool).Parts(nanoseconds));
      const double idle = std::max(0.0, static_cast<double>(unsliced) / items - 1);
      gain += (i + 1 < links.size() ? Passing(links[i]) : 0) -
              (repeated + idle * (1 + repeated)) * nanoseconds - kStep * items;
    }
    return gain;
  }

  // The fewest slices that fit the cache and keep all threads busy, as far as there are rows. No
  // gain if there are none.
  Proposal Propose(std::span<const Link> links, int axis) const {
    absl::InlinedVector<const Node*, kMaxStages> path;
    for (const Link& link : links) path.push_back(link.node);
    std::optional<Chain> lined_up = Chain::Of(path, axis);
    if (!lined_up) return {};
    Chain& chain = *lined_up;
    const int64_t most = std::min(kMaxSlices, chain.shape()[axis]);
    const int64_t unit = std::min(CeilDiv(threads_, chain.images()), most);
    for (chain.slices = unit; chain.slices <= most && !Fits(chain);)
      chain.slices += RoundUp(CeilDiv(chain.slices, 8), unit);
    if (chain.slices > most || chain.images() * chain.slices == 1) return {};
    const double gain = Gain(links, chain);
    return {std::move(chain), gain};
  }

  // Cuts the path into the chains that gain most together.
  absl::Status CutAndFuse(std::span<const Link> path) {
    std::vector<double> gains(path.size() + 1);
    std::vector<Proposal> lasts(path.size() + 1);  // The chain that ends there, if any does.
    for (size_t end = 1; end <= path.size(); ++end) {
      gains[end] = gains[end - 1];
      for (size_t length = 2; length <= std::min(end, kMaxStages); ++length) {
        for (const int axis : {0, 1}) {
          Proposal proposal = Propose(path.subspan(end - length, length), axis);
          const double gain = gains[end - length] + proposal.gain;
          if (proposal.gain <= 0 || gain <= gains[end]) continue;
          gains[end] = gain;
          lasts[end] = std::move(proposal);
        }
      }
    }
    for (size_t end = path.size(); end > 0;) {
      const size_t length = lasts[end].chain.stages.size();
      if (length > 0) RETURN_IF_ERROR(Fuse(path.subspan(end - length, length), lasts[end]));
      end -= std::max<size_t>(length, 1);
    }
    return absl::OkStatus();
  }

  absl::Status Fuse(std::span<const Link> links, const Proposal& proposal) {
    Graph body;
    std::vector<Port> inputs;
    Port previous;
    for (const Chain::Stage& stage : proposal.chain.stages) {
      Node node = *stage.node;
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        Port& input = node.inputs[i];
        if (stage.inputs[i].source == Chain::Input::kPrevious) {
          input = previous;
        } else if (input.constant() != nullptr) {
          input = body.CopyConstant(input);
        } else {
          input = body.AddInput(inputs.emplace_back(input).type());
        }
      }
      previous = body.Add(std::move(node))->output();
    }
    body.outputs = {previous};
    body.Tidy();
    Builder builder(graph_, environment_, *links.back().node);
    builder.Label(absl::StrJoin(
        links, " > ", [](std::string* text, const Link& link) { *text += link.node->label; }));
    const Attrs attrs = {{"axis", proposal.chain.axis}, {"slices", proposal.chain.slices}};
    return builder.Replace(builder.AddNested("_Chain", std::move(inputs), attrs, std::move(body)));
  }

  Graph& graph_;
  Environment& environment_;
  const int64_t threads_;
};

}  // namespace

absl::Status SliceChains(Graph& graph, Environment& environment) {
  if (environment.one_dnn == true) return absl::OkStatus();  // It does its own blocking.
  return Slicer(graph, environment).Run();
}

}  // namespace runnel::internal
