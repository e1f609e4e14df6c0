// The container of MLIR's bytecode, versions 0 to 6, which knows no dialect.

#ifndef RUNNEL_FORMATS_MLIR_BYTECODE_H_
#define RUNNEL_FORMATS_MLIR_BYTECODE_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/mlir/cursor.h"

namespace runnel::internal::mlir {

struct Region;

// Values are numbered through the whole module, and types and attributes by their tables.
struct Operation {
  std::string_view dialect;
  std::string_view name;
  std::vector<uint64_t> operands;
  std::vector<uint64_t> results;
  std::optional<uint64_t> dictionary;  // Of attributes.
  std::optional<std::string_view> properties;
  std::vector<Region> regions;
};

// It has one block. Its values, and those of the regions within it, are numbered from
// `first_value`.
struct Region {
  uint64_t first_value = 0;
  std::vector<uint64_t> arguments;
  std::vector<Operation> operations;
};

// An attribute or a type, as its dialect has encoded it.
struct Entry {
  std::string_view dialect;
  std::string_view bytes;
  bool is_text = false;
};

// It refers to the bytes that it was read from.
struct Module {
  static Module Read(std::string_view bytes);

  std::string_view producer;
  std::vector<std::string_view> strings;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
  std::vector<uint64_t> value_types;
  Region top;
};

}  // namespace runnel::internal::mlir

#endif  // RUNNEL_FORMATS_MLIR_BYTECODE_H_
