// Calls of single ops, and scripts of a few nodes around one, with TensorFlow's answers, as
// tools/oracle/generate.py records them.

#ifndef RUNNEL_TESTS_ORACLE_CASES_H_
#define RUNNEL_TESTS_ORACLE_CASES_H_

#include <string>
#include <vector>

#include "runnel/testing.h"

namespace runnel::testing {

struct OracleCase {
  std::string op;
  std::string description;
  std::string graph;
  Session::Feeds feeds;
  bool refused = false;
  std::vector<std::string> fetches;
  std::vector<TensorMatcher> expected;  // Unless it is refused.
};

// The committed cases, or those in the folder that RUNNEL_ORACLE_CASES names.
std::vector<OracleCase> ReadOracleCases();

}  // namespace runnel::testing

#endif  // RUNNEL_TESTS_ORACLE_CASES_H_
