#include "os/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <thread>
#include <vector>

namespace alula {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr const char* kGroups = "/sys/fs/cgroup/";

/// Reads "LIMIT" or "LIMIT PERIOD". No file, "max" and -1 all mean that there is no limit.
double read_limit(const std::string& path) {
  std::ifstream file(path);
  double limit = 0;
  if (!(file >> limit) || limit <= 0) return kUnlimited;
  double period = 0;
  return file >> period && period > 0 ? limit / period : limit;
}

/// The folders of this process's control group and of those above it. Version 1 has a hierarchy
/// for each `controller`, and version 2 one without a name.
std::vector<std::string> group_folders(const std::string& root, const std::string& controller) {
  const std::string top = root + kGroups + controller;
  std::vector<std::string> folders = {top};
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, names, group; std::getline(groups, id, ':') &&
                                     std::getline(groups, names, ':') &&
                                     std::getline(groups, group);) {
    if (("," + names + ",").find("," + controller + ",") == std::string::npos) continue;
    for (; group.starts_with('/'); group.resize(group.rfind('/'))) folders.push_back(top + group);
  }
  return folders;
}

}  // namespace

double cpu_quota(const std::string& root) {
  double cores = kUnlimited;
  for (const std::string& group : group_folders(root, "")) {
    cores = std::min(cores, read_limit(group + "/cpu.max"));
  }
  for (const std::string& group : group_folders(root, "cpu")) {
    const double quota = read_limit(group + "/cpu.cfs_quota_us");
    if (quota < kUnlimited)
      cores = std::min(cores, quota / read_limit(group + "/cpu.cfs_period_us"));
  }
  return cores;
}

double memory_limit(const std::string& root) {
  double bytes = kUnlimited;
  for (const std::string& group : group_folders(root, "")) {
    bytes = std::min(bytes, read_limit(group + "/memory.max"));
  }
  for (const std::string& group : group_folders(root, "memory")) {
    bytes = std::min(bytes, read_limit(group + "/memory.limit_in_bytes"));
    // This figure covers the parents that a container cannot see.
    std::ifstream figures(group + "/memory.stat");
    double value = 0;
    for (std::string name; figures >> name >> value;) {
      if (name == "hierarchical_memory_limit") bytes = std::min(bytes, value);
    }
  }
  return bytes;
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
  return std::min(physical, memory_limit());
}

}  // namespace alula
