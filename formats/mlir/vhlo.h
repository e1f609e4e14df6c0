// The types and attributes of VHLO, the versioned dialect in which StableHLO is stored.

#ifndef RUNNEL_FORMATS_MLIR_VHLO_H_
#define RUNNEL_FORMATS_MLIR_VHLO_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "formats/mlir/bytecode.h"

namespace runnel::internal::mlir {

struct Type {
  static constexpr int64_t kDynamic = -1;

  DType dtype;
  std::vector<int64_t> sizes;
};

// The type of a value, which is a ranked tensor.
Type TypeOfValue(const Module& module, uint64_t value);

// Each accessor throws unless the attribute is of its kind.
class Attribute {
 public:
  Attribute(const Module& module, uint64_t index)
      : module_(&module), entry_(module.attributes.at(index)) {}

  const void* id() const { return entry_.bytes.data(); }

  // An integer, a boolean or a member of an enumeration.
  int64_t Int() const;
  std::string_view String() const;
  std::vector<Attribute> List() const;
  // From a dictionary.
  std::optional<Attribute> Find(std::string_view name) const;
  // A tensor whose elements are all the same comes as one of them, with rank 0.
  Value Tensor() const;
  // The elements of a small tensor of integers or booleans.
  std::vector<int64_t> Ints() const;

 private:
  const Module* module_;
  Entry entry_;
};

// An operation's name in StableHLO, such as "stablehlo.gather" for "vhlo.gather_v2". If its version
// is newer than those that Runnel knows, the name says so.
std::string NameOf(const Operation& op);

// An attribute of `op`, wherever this version of the bytecode keeps it.
std::optional<Attribute> FindAttribute(const Module& module, const Operation& op,
                                       std::string_view name);

}  // namespace runnel::internal::mlir

#endif  // RUNNEL_FORMATS_MLIR_VHLO_H_
