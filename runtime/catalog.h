#ifndef RUNNEL_RUNTIME_CATALOG_H_
#define RUNNEL_RUNTIME_CATALOG_H_

#include <map>
#include <string>
#include <string_view>

#include "runnel/model_info.h"
#include "runtime/import/model.h"
#include "runtime/lower/scope.h"

namespace runnel::internal {

// A model's names as users write them: signatures, their keys, and tensors. Immutable.
class Catalog {
 public:
  enum class Use { kFeed, kFetch };

  // `model` outlives the Catalog. `signature` is as in SessionOptions.
  static absl::StatusOr<Catalog> Make(const Model& model, const std::string& signature);

  const Scope& scope() const { return scope_; }

  // The signature or function called `name`, or with an empty name the default. See
  // Session::signature().
  absl::StatusOr<Signature> FindSignature(std::string_view name) const;

  // The placeholders, and the likely outputs.
  Signature Guess() const;

  // `name` is a key of the signature called `signature`, or else a tensor of the graph.
  absl::StatusOr<Edge> Resolve(std::string_view name, std::string_view signature, Use use) const;

  // See Selection::keys.
  std::map<int, std::string> KeysOfInputs(std::string_view signature) const;

  // The dtype is kInvalid if it depends on an unknown op that does not declare it.
  TensorInfo Describe(std::string name, Edge edge) const;

  // The shape that a feed of this tensor must have.
  PartialShape RequiredShape(Edge edge) const;

 private:
  explicit Catalog(Scope scope) : scope_(std::move(scope)) {}

  const Signature* Declared(std::string_view name) const;
  DType DTypeOf(Edge edge) const;

  Scope scope_;
  std::string default_;  // Empty if there is none.
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_CATALOG_H_
