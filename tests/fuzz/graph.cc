// The fuzz target for import, planning and Run, with a mutator that knows what a graph is.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>

#include "google/protobuf/text_format.h"
#include "proto/saved_model.pb.h"
#include "tests/fixtures/scratch.h"
#include "tests/fuzz/targets.h"
#include "tests/oracle/cases.h"

namespace runnel::testing {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<proto::NodeDef>;

// An oracle case's feeds become defaults, so that the bytes hold them.
proto::GraphDef WithFeeds(const OracleCase& c) {
  proto::GraphDef graph;
  std::ignore = graph.ParseFromString(c.graph);
  for (const auto& [name, tensor] : c.feeds) {
    const auto fed = std::ranges::find(*graph.mutable_node(), name.substr(0, name.find(':')),
                                       &proto::NodeDef::name);
    fed->set_op("PlaceholderWithDefault");
    fed->add_input(fed->name() + "_default");
    proto::NodeDef constant;
    std::ignore = google::protobuf::TextFormat::ParseFromString(
        "name: '" + fed->input(0) + "' op: 'Const' attr { key: 'value' value { " +
            Attribute(tensor).text() + " } }",
        &constant);
    graph.mutable_node()->Add(std::move(constant));
  }
  return graph;
}

const std::vector<proto::GraphDef>& SeedGraphs() {
  static const auto* const graphs = [] {
    constexpr int kCasesOfEachOp = 2;
    auto* all = new std::vector<proto::GraphDef>;
    std::map<std::string, int> taken;
    for (const OracleCase& c : ReadOracleCases()) {
      if (!c.refused && ++taken[c.op] <= kCasesOfEachOp) all->push_back(WithFeeds(c));
    }
    for (const auto& file : std::filesystem::directory_iterator("tests/fixtures/graphs")) {
      std::ignore = all->emplace_back().ParseFromString(Contents(file));
    }
    return all;
  }();
  return *graphs;
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const proto::GraphDef& graph : SeedGraphs()) seeds.push_back(graph.SerializeAsString());
  return seeds;
}

// Runs the graph with its defaults, which folds it, and then with them fed, which plans it.
void Run(std::string_view bytes) {
  constexpr RunOptions kBrief{.timeout = std::chrono::milliseconds(100)};
  const Session session = Session::FromGraphDef(bytes, {.runtime = FuzzRuntime()});
  proto::GraphDef graph;
  if (!graph.ParseFromString(bytes)) return;
  const auto attempt = [](const std::function<void()>& action) {
    const Outcome outcome = Try(action);
    if (outcome.error && outcome.error->code() == ErrorCode::kInternal) throw Error(*outcome.error);
  };
  Session::Feeds feeds;
  for (const proto::NodeDef& node : graph.node()) {
    if (node.name() == "init") attempt([&] { session.Run({}, {}, {"init"}, kBrief); });
    if (node.op() == "PlaceholderWithDefault")
      attempt(
          [&] { feeds.emplace_back(node.name(), session.Run({}, {node.name()}, {}, kBrief)[0]); });
  }
  attempt([&] { session.Run({}, {}, {}, kBrief); });
  attempt([&] { session.Run(feeds, {}, {}, kBrief); });
}

class Mutator {
 public:
  explicit Mutator(uint32_t seed) : random_(seed) {}

  int Below(size_t count) { return static_cast<int>(random_() % count); }

  void Mutate(proto::GraphDef& graph) {
    auto& functions = *graph.mutable_library()->mutable_function();
    Nodes& nodes = !functions.empty() && Below(2) == 0 ? *Any(functions).mutable_node_def()
                                                       : *graph.mutable_node();
    if (nodes.empty()) return;
    proto::NodeDef& node = Any(nodes);
    switch (Below(12)) {
      case 0: {
        static const std::vector<std::string> ops = SupportedOps();
        node.set_op(Any(ops));
        break;
      }
      case 1:
        if (node.input_size() > 0) Any(*node.mutable_input()) = Source(nodes);
        break;
      case 2:
        Below(2) == 0 || node.input().empty() ? node.add_input(Source(nodes))
                                              : node.mutable_input()->RemoveLast();
        break;
      case 3:
      case 4:
        Graft(nodes);
        break;
      default:
        if (node.attr_size() > 0) Mutate(*Any(*node.mutable_attr()).mutable_value());
    }
  }

 private:
  template <class List>
  auto Any(List& list) -> decltype(list[0]) {
    return list[Below(list.size())];
  }

  int64_t Integer() {
    static constexpr std::array<int64_t, 10> kOdd = {
        -1,        -2,       33, 1 << 20, INT32_MAX, INT32_MIN, int64_t{1} << 32, int64_t{1} << 62,
        INT64_MAX, INT64_MIN};
    return Below(3) == 0 ? Any(kOdd) : Below(9);
  }

  std::string Source(Nodes& nodes) {
    const std::string& name = Any(nodes).name();
    return Below(8) == 0 ? "^" + name : Below(4) == 0 ? name + ":1" : name;
  }

  // Adds a seed's nodes, with one of them reading from this graph.
  void Graft(Nodes& nodes) {
    const std::string prefix = std::to_string(random_() % 1000);
    Nodes more = Any(SeedGraphs()).node();
    for (proto::NodeDef& node : more) {
      node.mutable_name()->insert(0, prefix);
      for (std::string& input : *node.mutable_input())
        input.insert(input.starts_with('^') ? 1 : 0, prefix);
    }
    if (proto::NodeDef& reader = Any(more); reader.input_size() > 0)
      Any(*reader.mutable_input()) = Source(nodes);
    nodes.MergeFrom(more);
  }

  void Mutate(proto::TensorShapeProto& shape) {
    const int change = shape.dim().empty() ? 0 : Below(4);
    if (change == 1) {
      shape.mutable_dim()->RemoveLast();
    } else {
      (change == 0 ? *shape.add_dim() : Any(*shape.mutable_dim())).set_size(Integer());
    }
  }

  void Mutate(proto::TensorProto& tensor) {
    std::string& content = *tensor.mutable_tensor_content();
    const size_t width = tensor.dtype() == proto::DT_INT64 ? 8 : 4;
    if (const int64_t number = Integer(); Below(2) == 0) {
      if (content.size() >= width)
        std::memcpy(&content[Below(content.size() / width) * width], &number, width);
      if (tensor.int_val_size() > 0) Any(*tensor.mutable_int_val()) = static_cast<int32_t>(number);
      if (tensor.int64_val_size() > 0) Any(*tensor.mutable_int64_val()) = number;
      return;
    }
    content.clear();  // Listed elements are repeated to fill any shape.
    Below(4) == 0 ? tensor.set_dtype(Type()) : Mutate(*tensor.mutable_tensor_shape());
  }

  proto::DataType Type() { return static_cast<proto::DataType>(1 + Below(proto::DT_UINT64)); }

  void Mutate(proto::AttrValue& value) {
    static constexpr std::array kFloats = {0.0F, -1.0F, 1e-30F, 3e38F, INFINITY, NAN};
    static constexpr std::array kWords = {"",     "SAME", "VALID",    "EXPLICIT",
                                          "NCHW", "NHWC", "ab,bc->ac"};
    if (value.has_i()) value.set_i(Integer());
    if (value.has_f()) value.set_f(Any(kFloats));
    if (value.has_b()) value.set_b(!value.b());
    if (value.has_s()) value.set_s(Any(kWords));
    if (value.has_type()) value.set_type(Type());
    if (value.has_shape()) Mutate(*value.mutable_shape());
    if (value.has_tensor()) Mutate(*value.mutable_tensor());
    if (value.list().i_size() > 0) Any(*value.mutable_list()->mutable_i()) = Integer();
  }

  std::mt19937 random_;
};

bool Mutate(std::string& bytes, uint32_t seed) {
  Mutator mutator(seed);
  proto::GraphDef graph;
  if (mutator.Below(8) == 0 || !graph.ParseFromString(bytes)) return false;
  mutator.Mutate(graph);
  bytes = graph.SerializeAsString();
  return true;
}

}  // namespace

FuzzTarget GraphTarget() { return {Seeds, Run, Mutate}; }

}  // namespace runnel::testing
