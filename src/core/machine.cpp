#include "core/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

namespace alula {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr const char* kGroups = "/sys/fs/cgroup";

/// Reads "LIMIT" or "LIMIT PERIOD". No file, "max" and -1 all mean that there is no limit.
double read_limit(const std::string& path) {
  std::ifstream file(path);
  double limit = 0;
  if (!(file >> limit) || limit <= 0) return kUnlimited;
  double period = 0;
  return file >> period && period > 0 ? limit / period : limit;
}

/// The tightest limit on this process's control group (version 2) and those above it.
double group_limit(const std::string& root, const std::string& name) {
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string group;
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  double limit = read_limit(root + kGroups + name);
  for (; group.size() > 1; group.resize(group.rfind('/'))) {
    limit = std::min(limit, read_limit((root + kGroups).append(group).append(name)));
  }
  return limit;
}

}  // namespace

double cpu_quota(const std::string& root) {
  const std::string version_1 = root + kGroups + "/cpu/cpu.cfs_";
  const double quota = read_limit(version_1 + "quota_us");
  if (quota < kUnlimited) return quota / read_limit(version_1 + "period_us");
  return group_limit(root, "/cpu.max");
}

int available_cores() {
  double cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::min(cores, cpu_quota())));
}

double available_memory() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return std::min({physical, group_limit("", "/memory.max"),
                   read_limit(std::string(kGroups) + "/memory/memory.limit_in_bytes")});
}

}  // namespace alula
