#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "runnel/testing.h"

namespace runnel::testing {
namespace {

std::string Field(std::string_view name, std::string_view bytes) {
  return absl::StrCat(name, ": \"", absl::CEscape(bytes), "\" ");
}

std::string ShapeFields(std::span<const int64_t> shape) {
  std::string text;
  for (const int64_t size : shape) absl::StrAppend(&text, "dim { size: ", size, " } ");
  return text;
}

std::string AttrFields(const Attributes& attributes) {
  std::string text;
  for (const auto& [name, value] : attributes) {
    absl::StrAppend(&text, "attr { ", Field("key", name), "value { ", value.text(), "} } ");
  }
  return text;
}

}  // namespace

const Tensor& Outcome::operator[](size_t i) const {
  if (error) throw *error;
  return outputs.at(i);
}

Outcome Try(const std::function<void()>& action) try {
  action();
  return {};
} catch (const Error& error) {
  return {.error = error};
}

Outcome TryRun(const Session& session, const Session::Feeds& feeds,
               const std::vector<std::string>& fetches,
               const std::vector<std::string>& targets) try {
  return {session.Run(feeds, fetches, targets)};
} catch (const Error& error) {
  return {.error = error};
}

Attribute::Attribute(int64_t value) : text_(absl::StrCat("i: ", value, " ")) {}
Attribute::Attribute(bool value) : text_(value ? "b: true " : "b: false ") {}
Attribute::Attribute(double value) : text_(absl::StrFormat("f: %.9g ", value)) {}
Attribute::Attribute(const std::string& value) : text_(Field("s", value)) {}
Attribute::Attribute(DType value) : text_(absl::StrCat("type: ", static_cast<int>(value), " ")) {}

Attribute::Attribute(const Tensor& value)
    : text_(absl::StrCat("tensor { dtype: ", static_cast<int>(value.dtype()), " tensor_shape { ",
                         ShapeFields(value.shape()), "} ")) {
  if (value.dtype() == DType::kString) {
    for (const std::string& item : value.values<std::string>()) text_ += Field("string_val", item);
  } else {
    text_ += Field("tensor_content", {static_cast<const char*>(value.data()), value.bytes()});
  }
  text_ += "} ";
}

Attribute Attribute::FromText(std::string text) {
  Attribute attribute;
  attribute.text_ = std::move(text);
  return attribute;
}

Attribute Attribute::List(const std::vector<Attribute>& items) {
  std::string text = "list { ";
  for (const Attribute& item : items) text += item.text();
  return FromText(text + "} ");
}

Attribute Attribute::Shape(const std::optional<Sizes>& shape) {
  return FromText(
      absl::StrCat("shape { ", shape ? ShapeFields(*shape) : "unknown_rank: true ", "} "));
}

Attribute Attribute::Function(const std::string& name, const Attributes& attributes) {
  return FromText(absl::StrCat("func { ", Field("name", name), AttrFields(attributes), "} "));
}

Attribute Attribute::Placeholder(const std::string& name) {
  return FromText(Field("placeholder", name));
}

std::string Graph::Input(const std::string& name, DType dtype, const std::optional<Sizes>& shape) {
  return Node(name, "Placeholder", {}, {{"dtype", dtype}, {"shape", Attribute::Shape(shape)}});
}

std::string Graph::Const(const Tensor& value) {
  return Op("Const", {}, {{"dtype", value.dtype()}, {"value", value}});
}

std::string Graph::Op(const std::string& op, const std::vector<Source>& inputs,
                      const Attributes& attributes) {
  return Node(absl::StrCat(op, "_", nodes_.size()), op, inputs, attributes);
}

std::string Graph::Node(const std::string& name, const std::string& op,
                        const std::vector<Source>& inputs, const Attributes& attributes) {
  // Its place is taken first, so that the constants it adds get other numbers.
  const size_t place = nodes_.size();
  nodes_.emplace_back();
  std::string text = Field("name", name) + Field("op", op);
  for (const Source& input : inputs) {
    text += Field("input", input.name.empty() ? Const(input.constant) : input.name);
  }
  nodes_[place] = text + AttrFields(attributes);
  return name;
}

Attribute Graph::Function(const std::string& name, const std::vector<std::string>& arguments,
                          const Graph& body, const std::vector<std::string>& results,
                          const std::vector<std::string>& effects) {
  std::string signature = Field("name", name);
  for (const std::string& argument : arguments) {
    absl::StrAppend(&signature, "input_arg { ", Field("name", argument), "} ");
  }
  std::string rest;
  for (const std::string& node : body.nodes_) absl::StrAppend(&rest, "node_def { ", node, "}\n");
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string key = absl::StrCat("result_", i);
    absl::StrAppend(&signature, "output_arg { ", Field("name", key), "} ");
    absl::StrAppend(&rest, "ret { ", Field("key", key), Field("value", results[i]), "}\n");
  }
  for (const std::string& node : effects) {
    absl::StrAppend(&rest, "control_ret { ", Field("key", node), Field("value", node), "}\n");
  }
  absl::StrAppend(&functions_, body.functions_, "function { signature { ", signature, "}\n", rest,
                  "}\n");
  return Attribute::Function(name);
}

std::string Graph::Text() const {
  // Any version that is free of the oldest producers' quirks.
  std::string text = "versions { producer: 1000 }\n";
  for (const std::string& node : nodes_) absl::StrAppend(&text, "node { ", node, "}\n");
  return absl::StrCat(text, "library {\n", functions_, "}\n");
}

Session Graph::Load(const SessionOptions& options) const {
  return Session::FromGraphDef(Text(), options);
}

Outcome Graph::Run(const Session::Feeds& feeds, const std::vector<std::string>& fetches,
                   const std::vector<std::string>& targets) const try {
  return TryRun(Load(), feeds, fetches, targets);
} catch (const Error& error) {
  return {.error = error};
}

Outcome Op::RunOn(const std::vector<Tensor>& inputs, bool constants) const {
  Graph graph;
  std::vector<Graph::Source> sources;
  Session::Feeds feeds;
  for (const Tensor& input : inputs) {
    const std::string name = absl::StrCat("input_", sources.size());
    sources.emplace_back(constants ? graph.Const(input) : graph.Input(name, input.dtype()));
    if (!constants) feeds.emplace_back(name, input);
  }
  const std::string node = graph.Node("op", op_, sources, attributes_);
  if (outputs_ == 0) return graph.Run(feeds, {}, {node});
  std::vector<std::string> fetches(outputs_);
  for (int i = 0; i < outputs_; ++i) fetches[i] = absl::StrCat(node, ":", i);
  return graph.Run(feeds, fetches);
}

}  // namespace runnel::testing
