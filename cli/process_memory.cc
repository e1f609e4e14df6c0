#include "cli/process_memory.h"

#include <malloc.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>

namespace runnel::cli {

double ProcessMegabytes(std::string_view label) {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == label) status >> kilobytes;
  }
  return kilobytes / 1024;
}

double ResidentDataMegabytes() {
  malloc_trim(0);
  // By inode, which is 0 for memory that no file backs.
  std::map<std::string, double> kilobytes;
  std::set<std::string> programs;
  std::string inode;
  std::ifstream mappings("/proc/self/smaps");
  for (std::string line; std::getline(mappings, line);) {
    std::istringstream words(line);
    std::string first;
    words >> first;
    if (double resident = 0; first == "Rss:" && words >> resident) kilobytes[inode] += resident;
    if (first.ends_with(':')) continue;
    std::string permissions;
    std::string skipped;
    words >> permissions >> skipped >> skipped >> inode;
    if (inode != "0" && permissions.find('x') != std::string::npos) programs.insert(inode);
  }
  double total = 0;
  for (const auto& [file, resident] : kilobytes) total += programs.contains(file) ? 0 : resident;
  return total / 1024;
}

}  // namespace runnel::cli
