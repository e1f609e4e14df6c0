#include "formats/mlir/bytecode.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/limits.h"

namespace runnel::internal::mlir {
namespace {

constexpr std::string_view kMagic = "ML\xEFR";

constexpr size_t kMaxNameLength = 128;

// The versions that brought each.
constexpr uint64_t kDialectVersions = 1;
constexpr uint64_t kNestedSections = 2;
constexpr uint64_t kUseOrders = 3;
constexpr uint64_t kOptionalLocations = 4;
constexpr uint64_t kProperties = 5;
constexpr uint64_t kNewestVersion = 6;

enum Section {
  kStrings,
  kDialects,
  kEntries,
  kEntrySizes,
  kOperations,
  kPropertyBytes = 8,
  kSections
};

// What an operation has.
enum Part {
  kHasDictionary = 0x01,
  kHasResults = 0x02,
  kHasOperands = 0x04,
  kHasSuccessors = 0x08,
  kHasRegions = 0x10,
  kHasUseOrders = 0x20,
  kHasProperties = 0x40,
};

class Reader {
 public:
  explicit Reader(std::string_view file) : file_(file), values_left_(file.size()) {}

  Module Read() && {
    if (!file_.starts_with(kMagic)) Refuse("it is not MLIR bytecode");
    Cursor file(file_.substr(kMagic.size()));
    version_ = file.Number();
    module_.producer = file.Bytes(file.rest().find('\0'));
    file.Byte();
    if (version_ > kNewestVersion) {
      Refuse("it has bytecode version ", version_, ", from ", module_.producer,
             ", and Runnel reads up to version ", kNewestVersion);
    }
    std::array<std::string_view, kSections> sections;
    while (!file.rest().empty()) {
      const auto [id, bytes] = ReadSection(file);
      sections.at(id) = bytes;
    }
    ReadStrings(Cursor(sections[kStrings]));
    ReadNames(Cursor(sections[kDialects]));
    ReadEntries(Cursor(sections[kEntrySizes]), Cursor(sections[kEntries]));
    if (Cursor all(sections[kPropertyBytes]); !all.rest().empty()) {
      for (uint64_t left = all.Count(); left > 0; --left)
        properties_.push_back(all.Bytes(all.Number()));
    }
    Cursor operations(sections[kOperations]);
    std::vector<uint64_t> scope;
    ReadBlock(operations, scope, 0, 0, module_.top);
    return std::move(module_);
  }

 private:
  std::pair<int, std::string_view> ReadSection(Cursor& cursor) const {
    constexpr int kAligned = 0x80;
    const int id = cursor.Byte();
    const uint64_t size = cursor.Number();
    if ((id & kAligned) != 0) {
      const uint64_t alignment = std::max<uint64_t>(cursor.Number(), 1);
      cursor.Bytes((alignment - (cursor.rest().data() - file_.data()) % alignment) % alignment);
    }
    return {id & ~kAligned, cursor.Bytes(size)};
  }

  // The sizes come last first, and each counts a closing zero.
  void ReadStrings(Cursor cursor) {
    std::vector<uint64_t> sizes(cursor.Count());
    for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) *size = cursor.Number();
    for (const uint64_t size : sizes)
      module_.strings.push_back(cursor.Bytes(size).substr(0, size - 1));
  }

  void ReadNames(Cursor cursor) {
    const auto name = [&](bool flagged) {
      const Cursor::Flagged read =
          flagged ? cursor.NumberAndFlag() : Cursor::Flagged{cursor.Number(), false};
      if (module_.strings.at(read.number).size() > kMaxNameLength)
        Refuse("an operation has a very long name");
      return std::pair(module_.strings[read.number], read.flag);
    };
    for (uint64_t left = cursor.Count(); left > 0; --left) {
      const auto [dialect, has_version] = name(version_ >= kDialectVersions);
      dialects_.push_back(dialect);
      if (has_version) ReadSection(cursor);
    }
    if (version_ >= kOptionalLocations) cursor.Number();
    while (!cursor.rest().empty()) {
      const std::string_view dialect = dialects_.at(cursor.Number());
      for (uint64_t left = cursor.Count(); left > 0; --left)
        names_.emplace_back(dialect, name(version_ >= kProperties).first);
    }
  }

  void ReadEntries(Cursor sizes, Cursor bytes) {
    const uint64_t attributes = sizes.Count();
    sizes.Number();
    while (!sizes.rest().empty()) {
      const std::string_view dialect = dialects_.at(sizes.Number());
      for (uint64_t left = sizes.Count(); left > 0; --left) {
        const auto [size, encoded] = sizes.NumberAndFlag();
        (module_.attributes.size() < attributes ? module_.attributes : module_.types)
            .push_back({dialect, bytes.Bytes(size), !encoded});
      }
    }
  }

  // The order of a value's uses means nothing to its result.
  static void SkipUseOrders(Cursor& cursor, size_t values) {
    for (uint64_t left = values > 1 ? cursor.Count() : 1; left > 0; --left) {
      if (values > 1) cursor.Number();
      for (uint64_t uses = cursor.NumberAndFlag().number; uses > 0; --uses) cursor.Number();
    }
  }

  // `scope` has the module's number for each value in sight, by the file's. This block's are from
  // `next` on.
  void ReadBlock(Cursor& cursor, std::vector<uint64_t>& scope, size_t next, int depth,
                 Region& region) {
    const auto define = [&](uint64_t type) {
      module_.value_types.at(scope.at(next)) = type;
      return scope[next++];
    };
    const auto [count, has_arguments] = cursor.NumberAndFlag();
    for (uint64_t left = has_arguments ? cursor.Count() : 0; left > 0; --left) {
      const auto [type, located] = version_ >= kOptionalLocations
                                       ? cursor.NumberAndFlag()
                                       : Cursor::Flagged{cursor.Number(), true};
      if (located) cursor.Number();
      region.arguments.push_back(define(type));
    }
    if (has_arguments && version_ >= kUseOrders && cursor.Byte() != 0)
      SkipUseOrders(cursor, region.arguments.size());

    for (uint64_t i = 0; i < count; ++i) {
      Operation& op = region.operations.emplace_back();
      std::tie(op.dialect, op.name) = names_.at(cursor.Number());
      const int parts = cursor.Byte();
      const auto count_if = [&](Part part) { return (parts & part) != 0 ? cursor.Count() : 0; };
      cursor.Number();  // Its location.
      if ((parts & kHasDictionary) != 0) op.dictionary = cursor.Number();
      if ((parts & kHasProperties) != 0) op.properties = properties_.at(cursor.Number());
      for (uint64_t left = count_if(kHasResults); left > 0; --left)
        op.results.push_back(define(cursor.Number()));
      for (uint64_t left = count_if(kHasOperands); left > 0; --left)
        op.operands.push_back(scope.at(cursor.Number()));
      if (count_if(kHasSuccessors) > 0)
        Refuse(op.dialect, ".", op.name, " is a branch between blocks");
      if ((parts & kHasUseOrders) != 0) SkipUseOrders(cursor, op.results.size());
      if ((parts & kHasRegions) != 0) ReadRegions(cursor, scope, depth + 1, op);
    }
  }

  void ReadRegions(Cursor& outer, std::vector<uint64_t>& outer_scope, int depth, Operation& op) {
    if (depth > kMaxNesting) Refuse("its regions nest deeper than the limit of ", kMaxNesting);
    const auto [count, isolated] = outer.NumberAndFlag();
    const bool nested = isolated && version_ >= kNestedSections;
    Cursor inner(nested ? ReadSection(outer).second : "");
    Cursor& cursor = nested ? inner : outer;
    std::vector<uint64_t> own_scope;
    std::vector<uint64_t>& scope = isolated ? own_scope : outer_scope;
    for (uint64_t i = 0; i < count; ++i) {
      Region& region = op.regions.emplace_back(Region{.first_value = module_.value_types.size()});
      const uint64_t blocks = cursor.Number();
      if (blocks == 0) continue;
      if (blocks > 1) Refuse("a region of ", op.dialect, ".", op.name, " has several blocks");
      const uint64_t values = cursor.Number();
      if (values > values_left_) Refuse("it has more values than bytes");
      values_left_ -= values;
      const size_t first = scope.size();
      for (uint64_t k = 0; k < values; ++k) scope.push_back(region.first_value + k);
      module_.value_types.resize(region.first_value + values);
      ReadBlock(cursor, scope, first, depth, region);
      scope.resize(first);
    }
  }

  const std::string_view file_;
  uint64_t values_left_;
  uint64_t version_ = 0;
  Module module_;
  std::vector<std::string_view> dialects_;
  std::vector<std::pair<std::string_view, std::string_view>>
      names_;  // Of operations, with their dialects.
  std::vector<std::string_view> properties_;
};

}  // namespace

Module Module::Read(std::string_view bytes) { return Reader(bytes).Read(); }

}  // namespace runnel::internal::mlir
