#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "alula/version.h"
#include "command.h"
#include "ops/cpu/bf16.h"
#include "ops/cpu/blas.h"
#include "ops/cpu/target.h"
#include "os/machine.h"
#include "output.h"

namespace alula::cli {
namespace {

int show_info(const Arguments& arguments, const Hooks& hooks) {
  std::vector<std::string> targets = simd_targets();
  std::vector<std::string> features;
  if (hooks.make_env) features.emplace_back("gymnasium");
  if (has_blas()) features.emplace_back("blas");
  use_simd_target_from_environment();
  if (has_native_bf16()) features.emplace_back("bf16");
  if (!hooks.mpi_module.empty()) features.emplace_back("mpi");

  if (!arguments.has("--json")) {
    print_table(
        {{"version", std::string(version())},
         {"simd", simd_target()},
         {"simd_targets", fmt::format("{}", fmt::join(targets, " "))},
         {"threads", std::to_string(available_cores())},
         {"features", features.empty() ? "none" : fmt::format("{}", fmt::join(features, " "))}});
    return kSuccess;
  }
  std::ranges::transform(targets, targets.begin(), json_string);
  std::ranges::transform(features, features.begin(), json_string);
  print_line(json_object({{"version", json_string(version())},
                          {"simd", json_string(simd_target())},
                          {"simd_targets", json_array(targets)},
                          {"threads", std::to_string(available_cores())},
                          {"features", json_array(features)}}));
  return kSuccess;
}

}  // namespace

Command info_command() {
  return {"info",
          "Show the version, SIMD target, threads and optional features",
          {json_option()},
          show_info};
}

}  // namespace alula::cli
