#include "bindings/c/function_library.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "bindings/c/status.h"
#include "formats/tensor_decoder.h"

namespace runnel::capi {
namespace {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// Fields that Runnel's messages do not declare are compared too.
bool SameBytes(const google::protobuf::Message& a, const google::protobuf::Message& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

// Whether both have the same keys, in any order, and `same` holds for the items of each. Items with
// an empty key are left out.
template <class T, class Key, class Same>
bool SameByKey(const Repeated<T>& a, const Repeated<T>& b, Key key, Same same) {
  const auto index = [&](const Repeated<T>& items) {
    std::map<std::string_view, const T*> by_key;
    for (const T& item : items) by_key[key(item)] = &item;
    by_key.erase("");
    return by_key;
  };
  return std::ranges::equal(index(a), index(b), [&](const auto& x, const auto& y) {
    return x.first == y.first && same(*x.second, *y.second);
  });
}

bool SameTensor(proto::TensorProto a, proto::TensorProto b) {
  if (SameBytes(a, b)) return true;
  const absl::StatusOr<internal::Value> x = internal::TensorDecoder().Decode(a);
  const absl::StatusOr<internal::Value> y = internal::TensorDecoder().Decode(b);
  return x.ok() && y.ok() && Identical(*x, *y);
}

bool SameAttrs(const Repeated<proto::AttrEntry>& a, const Repeated<proto::AttrEntry>& b);

bool SameReference(const proto::NameAttrList& a, const proto::NameAttrList& b) {
  return a.name() == b.name() && SameAttrs(a.attr(), b.attr());
}

bool SameAttr(const proto::AttrEntry& first, const proto::AttrEntry& second) {
  const proto::AttrValue& a = first.value();
  const proto::AttrValue& b = second.value();
  if (a.has_tensor() && b.has_tensor()) return SameTensor(a.tensor(), b.tensor());
  if (a.has_func() && b.has_func()) return SameReference(a.func(), b.func());
  if (a.list().func().empty()) return SameBytes(a, b);
  return std::ranges::equal(a.list().func(), b.list().func(), SameReference);
}

// Attributes nest through functions, no deeper than the parser lets messages nest.
bool SameAttrs(const Repeated<proto::AttrEntry>& a, const Repeated<proto::AttrEntry>& b) {
  const auto key = [](const proto::AttrEntry& entry) {
    return entry.key().starts_with('_') ? std::string_view() : std::string_view(entry.key());
  };
  return SameByKey(a, b, key, SameAttr);
}

// With the control inputs, which come last, sorted.
std::vector<std::string_view> InputsOf(const proto::NodeDef& node) {
  std::vector<std::string_view> inputs(node.input().begin(), node.input().end());
  const auto is_data = [](std::string_view input) { return !input.starts_with('^'); };
  std::sort(inputs.rbegin(), std::find_if(inputs.rbegin(), inputs.rend(), is_data));
  return inputs;
}

bool SameNode(const proto::NodeDef& a, const proto::NodeDef& b) {
  return a.op() == b.op() && a.device() == b.device() && InputsOf(a) == InputsOf(b) &&
         SameAttrs(a.attr(), b.attr());
}

bool SameFunction(const proto::FunctionDef& a, const proto::FunctionDef& b) {
  const auto name = [](const proto::NodeDef& node) -> std::string_view { return node.name(); };
  const auto key = [](const proto::FunctionDef::Entry& e) -> std::string_view { return e.key(); };
  return SameBytes(a.signature(), b.signature()) &&
         SameByKey(a.node_def(), b.node_def(), name, SameNode) &&
         SameByKey(a.ret(), b.ret(), key, SameBytes) &&
         SameByKey(a.control_ret(), b.control_ret(), key, SameBytes);
}

}  // namespace

proto::FunctionDefLibrary NewFunctions(const proto::FunctionDefLibrary& library,
                                       const proto::FunctionDefLibrary& more) {
  proto::FunctionDefLibrary added;
  if (more.function().empty()) return added;
  std::map<std::string_view, const proto::FunctionDef*> known;
  for (const proto::FunctionDef& function : library.function())
    known.emplace(function.signature().name(), &function);
  for (const proto::FunctionDef& function : more.function()) {
    const auto [found, is_new] = known.emplace(function.signature().name(), &function);
    if (is_new) {
      *added.add_function() = function;
    } else if (!SameFunction(*found->second, function)) {
      Throw(
          Invalid("the graph has a different function called \"", found->first,
                  "\" already; a prefix does not rename functions, so import into another graph"));
    }
  }
  return added;
}

}  // namespace runnel::capi
