#include <sstream>

#include "runnel/testing.h"
#include "tensor_io/difference.h"
#include "tensor_io/summary.h"

namespace runnel::testing {
namespace {

using MessageMatcher = ::testing::Matcher<const std::string&>;

// A matcher of Outcomes, from its description and its test.
struct OutcomeMatcher {
  using is_gtest_matcher = void;

  bool MatchAndExplain(const Outcome& outcome, std::ostream* why) const {
    return test(outcome, why);
  }
  void DescribeTo(std::ostream* out) const { *out << description; }
  void DescribeNegationTo(std::ostream* out) const { *out << "not (" << description << ")"; }

  std::string description;
  std::function<bool(const Outcome&, std::ostream*)> test;
};

OutcomeMatcher Failure(std::optional<ErrorCode> code, const MessageMatcher& message) {
  std::ostringstream description;
  description << "fails with ";
  if (code) description << "code " << static_cast<int>(*code) << " and ";
  message.DescribeTo(&(description << "a message that "));
  return {description.str(), [=](const Outcome& outcome, std::ostream* /*why*/) {
            return outcome.error && (!code || outcome.error->code() == *code) &&
                   message.Matches(outcome.error->what());
          }};
}

}  // namespace

void PrintTo(const Outcome& outcome, std::ostream* out) {
  if (outcome.error) {
    *out << "error " << static_cast<int>(outcome.error->code()) << ": " << outcome.error->what();
  } else if (outcome.outputs.empty()) {
    *out << "success";
  }
  for (size_t i = 0; i < outcome.outputs.size(); ++i) {
    *out << (i > 0 ? "\nand " : "") << io::Summary(outcome.outputs[i]);
  }
}

bool TensorMatcher::MatchAndExplain(const Tensor& actual, std::ostream* why) const {
  const auto difference = io::Difference(actual, expected_, tolerance_.rtol, tolerance_.atol);
  if (difference && why != nullptr) *why << "where " << *difference;
  return !difference;
}

bool TensorMatcher::MatchAndExplain(const Outcome& actual, std::ostream* why) const {
  return !actual.error && actual.outputs.size() == 1 && MatchAndExplain(actual[0], why);
}

void TensorMatcher::DescribeTo(std::ostream* out) const {
  *out << "is ";
  if (tolerance_.rtol > 0 || tolerance_.atol > 0) {
    *out << "within rtol " << tolerance_.rtol << " and atol " << tolerance_.atol << " of ";
  }
  *out << io::Summary(expected_);
}

void TensorMatcher::DescribeNegationTo(std::ostream* out) const {
  *out << "differs from " << io::Summary(expected_);
}

::testing::Matcher<const Outcome&> Yields(const std::vector<TensorMatcher>& outputs) {
  std::ostringstream description;
  description << "has " << outputs.size() << " outputs";
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i].DescribeTo(&(description << "\noutput " << i << " "));
  return OutcomeMatcher{description.str(), [=](const Outcome& outcome, std::ostream* why) {
                          if (outcome.error || outcome.outputs.size() != outputs.size())
                            return false;
                          for (size_t i = 0; i < outputs.size(); ++i) {
                            if (outputs[i].MatchAndExplain(outcome[i], why)) continue;
                            if (why != nullptr) *why << " (output " << i << ")";
                            return false;
                          }
                          return true;
                        }};
}

::testing::Matcher<const Outcome&> Succeeds() {
  return OutcomeMatcher{"succeeds",
                        [](const Outcome& outcome, std::ostream*) { return !outcome.error; }};
}

::testing::Matcher<const Outcome&> FailsWith(const MessageMatcher& message) {
  return Failure(std::nullopt, message);
}

::testing::Matcher<const Outcome&> FailsWith(ErrorCode code, const MessageMatcher& message) {
  return Failure(code, message);
}

}  // namespace runnel::testing
