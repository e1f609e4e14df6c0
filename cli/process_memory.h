// This process's memory, by the kernel's account.

#ifndef RUNNEL_CLI_PROCESS_MEMORY_H_
#define RUNNEL_CLI_PROCESS_MEMORY_H_

#include <string_view>

namespace runnel::cli {

// A line of /proc/self/status, such as "VmHWM:".
double ProcessMegabytes(std::string_view label);

// What is resident, but for programs and libraries, once malloc has given back all that it can.
double ResidentDataMegabytes();

}  // namespace runnel::cli

#endif  // RUNNEL_CLI_PROCESS_MEMORY_H_
