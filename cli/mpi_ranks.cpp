#include "mpi_ranks.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "alula/errors.h"

namespace alula::cli {
namespace {

std::optional<long> variable(const char* name) {
  const char* text = std::getenv(name);
  return text ? std::optional(std::strtol(text, nullptr, 10)) : std::nullopt;
}

/// The innermost launcher decides: under Slurm, mpirun starts its own daemons with srun.
std::optional<long> launched_ranks() {
  if (const auto size = variable("OMPI_COMM_WORLD_SIZE")) return size;
  if (const auto size = variable("PMI_SIZE")) return size;
  // The shell of `srun --pty`. An srun within it inherits the variable, but not the terminal.
  if (variable("SLURM_PTY_PORT") && ::isatty(STDIN_FILENO) != 0) return 1;
  // Not SLURM_NTASKS, which a batch script has too.
  return variable("SLURM_STEP_NUM_TASKS");
}

std::string program_folder() {
#ifdef __APPLE__
  return "@executable_path";
#else
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().string();
#endif
}

}  // namespace

bool is_one_of_several_ranks(const std::string& module) {
  const std::optional<long> size = launched_ranks();
  // PMIx gives only the rank. Whether rank 0 has company is then for MPI to say.
  const bool is_one = size ? *size > 1 : variable("PMIX_RANK") >= (module.empty() ? 1 : 0);
  if (!is_one || !module.empty()) return is_one;
  throw ConfigError(
      fmt::format("the sweep was started on {} ranks, but this alula was built without MPI; start "
                  "one process, or build the program from source with -DALULA_MPI=ON",
                  size ? std::to_string(*size) : "several"));
}

std::unique_ptr<Ranks> join_ranks(const std::string& module) {
  // Global, because MPI's own plug-ins look its symbols up.
  void* library = ::dlopen((program_folder() + "/" + module).c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = library ? ::dlsym(library, "alula_join_ranks_v1") : nullptr;
  if (!entry) {
    throw FileError(
        fmt::format("cannot load the MPI module, which 'make install' puts beside the "
                    "program: {}",
                    ::dlerror()));
  }
  std::unique_ptr<Ranks> ranks(reinterpret_cast<decltype(&alula_join_ranks_v1)>(entry)());
  const long launched = launched_ranks().value_or(variable("PMIX_RANK").value_or(0) + 1);
  if (ranks->size() > 1 || launched == 1) return ranks;
  ranks->finish();
  throw ConfigError(
      "the sweep was started on several ranks, but MPI sees each alone; use the mpirun of the MPI "
      "that alula was built with, or srun --mpi=pmix");
}

}  // namespace alula::cli
