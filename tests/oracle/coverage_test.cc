// Each supported op has a test. That is a case that TensorFlow answered, a string in the code of a
// test, or a node of a graph file whose path is such a string.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "proto/graph.pb.h"
#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"
#include "tests/oracle/cases.h"

namespace runnel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// The string literals of C++ code, as they are spelt.
std::vector<std::string> Literals(std::string_view code) {
  std::vector<std::string> literals;
  const auto skip_past = [&](std::string_view end) {
    const size_t at = code.find(end);
    code.remove_prefix(at == std::string_view::npos ? code.size() : at + end.size());
  };
  while (!code.empty()) {
    if (code.starts_with("//")) {
      skip_past("\n");
    } else if (code.starts_with("/*")) {
      skip_past("*/");
    } else if (code.starts_with("R\"(")) {
      skip_past(")\"");
    } else if (code.starts_with("'\"'") || code.starts_with("'\\\"")) {
      code.remove_prefix(3);
    } else if (code.starts_with('"')) {
      size_t end = 1;
      while (end < code.size() && code[end] != '"') end += code[end] == '\\' ? 2 : 1;
      literals.emplace_back(code.substr(1, end - 1));
      code.remove_prefix(std::min(end + 1, code.size()));
    } else {
      code.remove_prefix(1);
    }
  }
  return literals;
}

TEST(Literals, LeaveOutComments) {
  EXPECT_THAT(Literals("f(\"a//b\", '\"'); // \"c\"\n/* \"d\" */ g(\"e\\\"\", R\"(\"f\")\");"),
              ElementsAre("a//b", "e\\\""));
}

// The tests' sources are this target's data. This file is not among them.
std::set<std::string> TestedOps() {
  std::set<std::string> ops;
  for (const OracleCase& c : ReadOracleCases()) {
    if (!c.refused) ops.insert(c.op);
  }
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests")) {
    if (!entry.path().string().ends_with("_test.cc")) continue;
    for (const std::string& literal : Literals(Contents(entry))) {
      ops.insert(literal);
      proto::GraphDef graph;
      if (!literal.ends_with(".pb") || !graph.ParseFromString(Contents(literal))) continue;
      for (const proto::NodeDef& node : graph.node()) ops.insert(node.op());
    }
  }
  return ops;
}

TEST(SupportedOps, EachHasATest) {
  std::vector<std::string> untested = SupportedOps();
  const std::set<std::string> tested = TestedOps();
  std::erase_if(untested, [&](const std::string& op) { return tested.contains(op); });
  EXPECT_THAT(untested, IsEmpty()) << "Add a recipe in tools/oracle, or a test in tests/kernels";
}

}  // namespace
}  // namespace runnel::testing
