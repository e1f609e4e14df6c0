// A GoogleTest harness for ops, small graphs and whole models. Link //tests/harness.
//
//   using namespace runnel::testing;
//
//   EXPECT_THAT(Op("Relu").Run(Floats({-1, 2})), Is(Floats({0, 2})));
//   EXPECT_THAT(Op("MatMul").Run(Ones({2, 3}), Ones({4, 2})), FailsWith(HasSubstr("[4,2]")));
//   EXPECT_THAT(TryRun(Session::Load("model"), {{"x", LoadNpy("x.npy")}}),
//   IsNear(LoadNpy("y.npy")));

#ifndef RUNNEL_INCLUDE_RUNNEL_TESTING_H_
#define RUNNEL_INCLUDE_RUNNEL_TESTING_H_

#include <gmock/gmock.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "runnel/runnel.h"

namespace runnel {

void PrintTo(const Tensor& tensor, std::ostream* out);

namespace testing {

// ---- Tensors

using Sizes = std::vector<int64_t>;

template <class T>
Tensor Of(const Sizes& shape, std::initializer_list<T> values) {
  return Tensor::Copy<T>(shape, {values.begin(), values.size()});
}

template <class T>
Tensor Scalar(const T& value) {
  return Tensor::Scalar(value);
}
inline Tensor Scalar(const char* value) { return Tensor::Scalar<std::string>(value); }

// Floats({1, 2, 3}) is a vector, and Floats({2, 2}, {1, 2, 3, 4}) has the shape given first.
template <class T>
struct TensorMaker {
  Tensor operator()(std::initializer_list<T> values) const {
    return Of({std::ssize(values)}, values);
  }
  Tensor operator()(const Sizes& shape, std::initializer_list<T> values) const {
    return Of(shape, values);
  }
};
inline constexpr TensorMaker<float> Floats;
inline constexpr TensorMaker<double> Doubles;
inline constexpr TensorMaker<int32_t> Ints;
inline constexpr TensorMaker<int64_t> Longs;
inline constexpr TensorMaker<bool> Bools;
inline constexpr TensorMaker<std::string> Strings;

Tensor Ones(const Sizes& shape, DType dtype = DType::kFloat32);
Tensor Iota(const Sizes& shape, DType dtype = DType::kFloat32);  // 0, 1, 2 and so on.
Tensor Random(const Sizes& shape, uint32_t seed = 1);            // float32 in [-1, 1).
Tensor As(DType dtype, const Tensor& tensor);                    // Throws if a value does not fit.
Tensor LoadNpy(const std::filesystem::path& path);

// ---- Running

// The outputs of a Run, or its error.
struct Outcome {
  // Throws the error, if there was one.
  const Tensor& operator[](size_t i) const;

  std::vector<Tensor> outputs = {};
  std::optional<Error> error = std::nullopt;
};

void PrintTo(const Outcome& outcome, std::ostream* out);

// The error that `action` throws, if any.
Outcome Try(const std::function<void()>& action);

Outcome TryRun(const Session& session, const Session::Feeds& feeds,
               const std::vector<std::string>& fetches = {},
               const std::vector<std::string>& targets = {});

// ---- Graphs

class Attribute;
using Attributes = std::map<std::string, Attribute>;

// An attribute's value: {{"axis", 1}, {"padding", "SAME"}, {"strides", {1, 2, 2, 1}}}.
class Attribute {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Attribute(int value) : Attribute(int64_t{value}) {}
  Attribute(int64_t value);
  Attribute(bool value);
  Attribute(double value);
  Attribute(const char* value) : Attribute(std::string(value)) {}
  Attribute(const std::string& value);
  Attribute(DType value);
  Attribute(const Tensor& value);
  Attribute(std::initializer_list<Attribute> list) : Attribute(List(list)) {}
  // NOLINTEND(google-explicit-constructor)

  static Attribute List(const std::vector<Attribute>& items);
  static Attribute Shape(const std::optional<Sizes>& shape);  // As in TensorInfo.
  static Attribute Shape(std::initializer_list<int64_t> shape) { return Shape(Sizes(shape)); }
  static Attribute Function(const std::string& name, const Attributes& attributes = {});
  static Attribute Placeholder(const std::string& name);  // In a function: the call's attribute.

  const std::string& text() const { return text_; }  // An AttrValue in text format.

 private:
  Attribute() = default;
  static Attribute FromText(std::string text);

  std::string text_;
};

// Builds a GraphDef. Methods that add a node return its name. Attributes that the types of the
// inputs decide may be left out.
//
//   Graph g;
//   auto x = g.Input("x");
//   auto y = g.Op("Relu", {g.Op("Mul", {x, Scalar(2.0F)})});
//   EXPECT_THAT(g.Run({{x, Floats({-1, 3})}}, {y}), Is(Floats({0, 6})));
class Graph {
 public:
  // "node", "node:1", "^node" for a control input, a function's argument, or a new constant.
  struct Source {
    // NOLINTBEGIN(google-explicit-constructor)
    Source(const char* tensor) : name(tensor) {}
    Source(std::string tensor) : name(std::move(tensor)) {}
    Source(Tensor value) : constant(std::move(value)) {}
    // NOLINTEND(google-explicit-constructor)

    std::string name;
    Tensor constant;
  };

  std::string Input(const std::string& name, DType dtype = DType::kFloat32,
                    const std::optional<Sizes>& shape = std::nullopt);
  std::string Const(const Tensor& value);

  // With a name of the Graph's choosing, or with `name`. Inputs may name nodes that come later.
  std::string Op(const std::string& op, const std::vector<Source>& inputs,
                 const Attributes& attributes = {});
  std::string Node(const std::string& name, const std::string& op,
                   const std::vector<Source>& inputs, const Attributes& attributes = {});

  // Adds a function with the nodes of `body`, and returns it as an attribute. `results` are tensors
  // of the body, and `effects` are nodes of it that must run.
  Attribute Function(const std::string& name, const std::vector<std::string>& arguments,
                     const Graph& body, const std::vector<std::string>& results,
                     const std::vector<std::string>& effects = {});

  std::string Text() const;
  Session Load(const SessionOptions& options = {.threads = 1}) const;

  // Loads the graph afresh and runs it. An error in loading is the outcome too.
  Outcome Run(const Session::Feeds& feeds, const std::vector<std::string>& fetches,
              const std::vector<std::string>& targets = {}) const;

 private:
  std::vector<std::string> nodes_;
  std::string functions_;
};

// A graph of one op.
class Op {
 public:
  explicit Op(std::string op, Attributes attributes = {})
      : op_(std::move(op)), attributes_(std::move(attributes)) {}

  // How many outputs to fetch. The default is 1.
  Op& Outputs(int count) {
    outputs_ = count;
    return *this;
  }

  // With the inputs fed, or as constants, which an op may fold or pack.
  template <class... Tensors>
  Outcome Run(const Tensors&... inputs) const {
    return RunOn({inputs...}, false);
  }
  template <class... Tensors>
  Outcome RunOnConstants(const Tensors&... inputs) const {
    return RunOn({inputs...}, true);
  }

 private:
  Outcome RunOn(const std::vector<Tensor>& inputs, bool constants) const;

  std::string op_;
  Attributes attributes_;
  int outputs_ = 1;
};

// ---- Matchers

// Floating elements agree if |actual - expected| <= atol + rtol * |expected|, or both are NaN.
struct Tolerance {
  double rtol = 1e-4;
  double atol = 1e-5;
};

// Matches a Tensor, or an Outcome with one output. A mismatch names the worst element.
class TensorMatcher {
 public:
  using is_gtest_matcher = void;

  // NOLINTNEXTLINE(google-explicit-constructor): a Tensor stands for Is(tensor) in Yields().
  TensorMatcher(Tensor expected, Tolerance tolerance = {0, 0})
      : expected_(std::move(expected)), tolerance_(tolerance) {}

  bool MatchAndExplain(const Tensor& actual, std::ostream* why) const;
  bool MatchAndExplain(const Outcome& actual, std::ostream* why) const;
  void DescribeTo(std::ostream* out) const;
  void DescribeNegationTo(std::ostream* out) const;

 private:
  Tensor expected_;
  Tolerance tolerance_;
};

// The same type and shape, and elements that are equal, or within `tolerance`.
inline TensorMatcher Is(Tensor expected) { return {std::move(expected)}; }
inline TensorMatcher IsNear(Tensor expected, Tolerance tolerance = {}) {
  return {std::move(expected), tolerance};
}

// An Outcome with these outputs: Yields({Ints({1}), IsNear(Floats({0.5}))}).
::testing::Matcher<const Outcome&> Yields(const std::vector<TensorMatcher>& outputs);

::testing::Matcher<const Outcome&> Succeeds();
::testing::Matcher<const Outcome&> FailsWith(const ::testing::Matcher<const std::string&>& message);
::testing::Matcher<const Outcome&> FailsWith(
    ErrorCode code, const ::testing::Matcher<const std::string&>& message = ::testing::_);

}  // namespace testing
}  // namespace runnel

#endif  // RUNNEL_INCLUDE_RUNNEL_TESTING_H_
