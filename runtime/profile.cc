#include "runnel/profile.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_format.h"
#include "core/utf8.h"
#include "runtime/exec/recorder.h"

namespace runnel {
namespace {

// Names come from the model, so they may hold anything. The result is safe in JSON and on a
// terminal.
std::string Escaped(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto first = static_cast<uint8_t>(text[0]);
    std::string_view rest = text;
    const size_t length = internal::ConsumeUtf8(rest) ? text.size() - rest.size() : 0;
    if (length == 0 || first < ' ' || first == '"' || first == '\\') {
      absl::StrAppendFormat(&escaped, "\\u%04x", first);
    } else {
      escaped += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

// A step with no output, such as an assignment, has none.
std::string_view PrecisionName(const StepProfile& step) {
  return step.precision == DType::kInvalid ? "" : DTypeName(step.precision);
}

double Microseconds(internal::Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

}  // namespace

Profile::Profile() : recorder_(std::make_shared<internal::Recorder>()) {}

std::vector<StepProfile> Profile::Steps() const {
  std::vector<StepProfile> steps = recorder_->data().steps;
  std::ranges::stable_sort(steps, std::greater(), &StepProfile::seconds);
  return steps;
}

std::string Profile::Table() const {
  const std::vector<StepProfile> steps = Steps();
  double total = 0;
  for (const StepProfile& step : steps) total += step.seconds;
  std::string table = absl::StrFormat("%6s %11s %8s %8s  %-9s  %s\n", "share", "us/call", "calls",
                                      "GFLOP/s", "precision", "step");
  for (const StepProfile& step : steps) {
    const std::string rate =
        step.flops > 0 ? absl::StrFormat("%.1f", step.flops / step.seconds * 1e-9) : "";
    absl::StrAppendFormat(&table, "%5.1f%% %11.2f %8d %8s  %-9s  %s  %s  %s\n",
                          100 * step.seconds / total,
                          step.seconds * 1e6 / static_cast<double>(step.calls), step.calls, rate,
                          PrecisionName(step), Escaped(step.op), step.shapes, Escaped(step.name));
  }
  return table;
}

std::string Profile::ChromeTrace() const {
  const internal::Recorder::Data data = recorder_->data();
  std::string json =
      R"({"traceEvents":[{"ph":"M","pid":0,"name":"process_name","args":{"name":"runnel"}})";
  for (size_t thread = 0; thread < data.threads.size(); ++thread) {
    absl::StrAppendFormat(
        &json,
        ",\n"
        R"({"ph":"M","pid":0,"tid":%d,"name":"thread_name","args":{"name":"%s"}})",
        thread, Escaped(data.threads[thread]));
  }
  for (const internal::Recorder::Event& event : data.events) {
    absl::StrAppendFormat(&json,
                          ",\n"
                          R"({"ph":"X","pid":0,"tid":%d,"ts":%.3f,"dur":%.3f,)",
                          event.thread, Microseconds(event.start), Microseconds(event.length));
    if (event.step < 0) {
      absl::StrAppendFormat(&json, R"("name":"%s"})", event.activity);
      continue;
    }
    const StepProfile& step = data.steps[event.step];
    absl::StrAppendFormat(&json,
                          R"("name":"%s","args":{"node":"%s","shapes":"%s",)"
                          R"("precision":"%s"}})",
                          Escaped(step.op), Escaped(step.name), step.shapes, PrecisionName(step));
  }
  return json + "]}\n";
}

}  // namespace runnel
