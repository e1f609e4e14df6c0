// Whatever an op is given, it answers or refuses: no crash, no hang and no internal error, which
// is also what a shape rule that disagrees with its op's function gives. Most useful under the
// sanitizers. Add --gtest_shuffle --gtest_repeat=N for fresh draws.

#include <algorithm>
#include <cstring>
#include <limits>
#include <random>

#include "proto/graph.pb.h"
#include "runnel/testing.h"
#include "tests/oracle/cases.h"

namespace runnel::testing {
namespace {

constexpr int kVariantsOfEachCase = 6;
constexpr int kBlindCallsOfEachOp = 40;

// Turns a request for a huge tensor into a quick error.
constexpr size_t kMemoryLimit = 16 << 20;

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

class OddInput : public ::testing::Test {
 protected:
  size_t Below(size_t count) { return random_() % count; }

  template <class T>
  T Pick(std::initializer_list<T> options) {
    return options.begin()[Below(options.size())];
  }

  int64_t OddInteger() {
    return Pick<int64_t>({0, 0, 1, -1, -2, 3, 33, 1 << 30, INT32_MAX, INT32_MIN, int64_t{1} << 32,
                          int64_t{1} << 62, kHighest, kLowest});
  }
  float OddFloat() {
    return Pick({0.0F, -1.0F, 1e-40F, 3e38F, -3e38F, kInfinity, -kInfinity, kNan});
  }

  DType AnyType() {
    using enum DType;
    return Pick({kFloat32, kFloat32, kInt32, kInt32, kInt64, kFloat64, kFloat16, kUint8, kInt8,
                 kUint64, kBool, kString, kComplex64, kQuint8});
  }

  // A shape near `shape`. One that is empty may have a vast size too.
  Sizes OddShape(Sizes shape) {
    switch (shape.empty() ? 0 : Below(6)) {
      case 0:
        shape.insert(shape.begin() + Below(shape.size() + 1), Below(3));
        break;
      case 1:
        shape.clear();
        break;
      case 2:
        shape.pop_back();
        break;
      case 3:
        if (std::ranges::max(shape) < 1 << 30)
          shape[Below(shape.size())] = int64_t{1} << Pick({20, 30});
        [[fallthrough]];
      case 4:
        shape[Below(shape.size())] = 0;
        break;
      default:
        shape[Below(shape.size())] = Below(8);
    }
    if (std::ranges::count(shape, 0) == 0) {
      for (int64_t& size : shape) size = std::min<int64_t>(size, 64);
    }
    return shape;
  }

  void SetOddElement(Tensor& tensor) {
    if (tensor.size() == 0) return;
    const size_t i = Below(tensor.size());
    if (tensor.dtype() == DType::kFloat32) {
      tensor.mutable_values<float>()[i] = OddFloat();
    } else if (tensor.dtype() == DType::kString) {
      std::string& text = tensor.mutable_values<std::string>()[i];
      if (!text.empty()) text[Below(text.size())] = Pick({'\0', '\xff'});
    } else if (tensor.dtype() != DType::kBool) {
      const int64_t bits = OddInteger();
      const size_t size = tensor.bytes() / tensor.size();
      std::memcpy(static_cast<char*>(tensor.mutable_data()) + i * size, &bits,
                  std::min(size, sizeof(bits)));
    }
  }

  void Disturb(proto::AttrValue& value) {
    if (value.has_i()) value.set_i(OddInteger());
    if (value.has_f()) value.set_f(OddFloat());
    if (value.has_b()) value.set_b(!value.b());
    if (value.has_type()) value.set_type(static_cast<proto::DataType>(AnyType()));
    if (value.has_s()) value.set_s(value.s().substr(Below(value.s().size() + 1)));
    if (value.list().i_size() == 0) return;
    value.mutable_list()->set_i(static_cast<int>(Below(value.list().i_size())), OddInteger());
    if (Below(4) == 0) value.mutable_list()->mutable_i()->RemoveLast();
  }

  void Disturb(proto::NodeDef& node, std::vector<Tensor>& inputs) {
    Tensor& chosen = inputs[Below(inputs.size())];
    const Sizes shape(chosen.shape().begin(), chosen.shape().end());
    const DType dtype = chosen.dtype();
    switch (Below(5)) {
      case 0:
        chosen = Tensor(dtype, OddShape(shape));
        break;
      case 1: {  // Inputs that agreed on a shape still do.
        const Sizes odd = OddShape(shape);
        for (Tensor& input : inputs) {
          if (std::ranges::equal(input.shape(), shape)) input = Tensor(input.dtype(), odd);
        }
        break;
      }
      case 2: {  // Likewise on a type.
        const DType other = AnyType();
        for (Tensor& input : inputs) {
          if (input.dtype() == dtype)
            input = Tensor(other, {input.shape().begin(), input.shape().end()});
        }
        break;
      }
      case 3:
        if (node.attr_size() > 0)
          Disturb(*node.mutable_attr(static_cast<int>(Below(node.attr_size())))->mutable_value());
        break;
      default:
        SetOddElement(chosen);
    }
  }

  static proto::AttrValue& AddAttr(proto::NodeDef& node, const std::string& name) {
    proto::AttrEntry& entry = *node.add_attr();
    entry.set_key(name);
    return *entry.mutable_value();
  }

  // Feeds `inputs` to `node`. If `by_rule`, the placeholders declare sizes that vary, and small
  // integers are mostly constants, so that the op's shape rule is asked.
  Outcome Call(proto::NodeDef node, const std::vector<Tensor>& inputs,
               const std::vector<std::string>& fetches, bool by_rule) {
    proto::GraphDef graph;
    Session::Feeds feeds;
    node.clear_input();
    for (const Tensor& input : inputs) {
      proto::NodeDef& source = *graph.add_node();
      source.set_name("input" + std::to_string(node.input_size()));
      node.add_input(source.name());
      const auto dtype = static_cast<proto::DataType>(input.dtype());
      AddAttr(source, "dtype").set_type(dtype);
      const bool integers = input.dtype() == DType::kInt32 || input.dtype() == DType::kInt64;
      if (by_rule && integers && node.input_size() > 1 && input.size() <= 16 && Below(4) > 0) {
        source.set_op("Const");
        proto::TensorProto& tensor = *AddAttr(source, "value").mutable_tensor();
        tensor.set_dtype(dtype);
        for (const int64_t size : input.shape())
          tensor.mutable_tensor_shape()->add_dim()->set_size(size);
        tensor.set_tensor_content(
            std::string_view(static_cast<const char*>(input.data()), input.bytes()));
        continue;
      }
      source.set_op("Placeholder");
      feeds.emplace_back(source.name(), input);
      if (!by_rule) continue;
      auto& shape = *AddAttr(source, "shape").mutable_shape();
      for (const int64_t size : input.shape()) shape.add_dim()->set_size(Below(4) > 0 ? -1 : size);
    }
    *graph.add_node() = node;
    Outcome outcome;
    outcome.error = Try([&] {
                      outcome.outputs =
                          Session::FromGraphDef(graph.SerializeAsString(), {.runtime = runtime_})
                              .Run(feeds, fetches);
                    }).error;
    return outcome;
  }

  void ExpectAnswerOrRefusal(const proto::NodeDef& node, const std::vector<Tensor>& inputs,
                             const std::vector<std::string>& fetches) {
    const Outcome outcome = Call(node, inputs, fetches, /*by_rule=*/Below(2) == 0);
    EXPECT_THAT(outcome, ::testing::Not(FailsWith(ErrorCode::kInternal)))
        << node.DebugString() << ::testing::PrintToString(inputs);
  }

  std::mt19937_64 random_{
      GTEST_FLAG_GET(shuffle)
          ? static_cast<uint64_t>(::testing::UnitTest::GetInstance()->random_seed())
          : 0};
  Runtime runtime_{{.threads = 1, .memory_limit = kMemoryLimit}};
};

// A valid call with a few things changed gets past an op's first checks.
TEST_F(OddInput, NearAValidCall) {
  for (const OracleCase& c : ReadOracleCases()) {
    proto::GraphDef graph;
    ASSERT_TRUE(graph.ParseFromString(c.graph));
    const proto::NodeDef& valid = *graph.node().rbegin();
    if (graph.node_size() != valid.input_size() + 1 || valid.input().empty() ||
        graph.library().function_size() > 0)
      continue;  // A script.
    const std::vector<Tensor> valid_inputs =
        Session::FromGraphDef(c.graph, {.runtime = runtime_})
            .Run(c.feeds, {valid.input().begin(), valid.input().end()});
    if (!c.refused) {
      EXPECT_THAT(Call(valid, valid_inputs, c.fetches, /*by_rule=*/true), Yields(c.expected))
          << "in " << c.op << " of " << c.description;
    }
    for (int variant = 0; variant < kVariantsOfEachCase; ++variant) {
      proto::NodeDef node = valid;
      std::vector<Tensor> inputs = valid_inputs;
      for (size_t changes = 1 + Below(3); changes > 0; --changes) Disturb(node, inputs);
      ExpectAnswerOrRefusal(node, inputs, c.fetches);
    }
  }
}

TEST_F(OddInput, ToEveryOp) {
  for (const std::string& op : SupportedOps()) {
    proto::NodeDef node;
    node.set_name("node");
    node.set_op(op);
    for (int call = 0; call < kBlindCallsOfEachOp; ++call) {
      const DType usual = AnyType();
      std::vector<Tensor> inputs(Below(6));
      for (Tensor& input : inputs) {
        input = Tensor(Pick({usual, usual, DType::kInt32}), OddShape(Sizes(Below(4), 2)));
        SetOddElement(input);
      }
      ExpectAnswerOrRefusal(node, inputs, {"node"});
    }
  }
}

}  // namespace
}  // namespace runnel::testing
