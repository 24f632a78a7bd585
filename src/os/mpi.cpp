#include "os/mpi.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "alula/errors.h"
#include "os/file.h"

namespace alula {
namespace {

std::optional<long> variable(const char* name) {
  const char* text = std::getenv(name);
  return text ? std::optional(std::strtol(text, nullptr, 10)) : std::nullopt;
}

/// Whether this is a command in the shell of `srun --pty`, which has the variables of its step's
/// task 0. The tasks of an srun within it inherit SLURM_PTY_PORT, but have no terminal.
bool is_in_slurm_shell() {
  const bool has_terminal = Descriptor(::open("/dev/tty", O_RDONLY | O_CLOEXEC)).get() >= 0;
  return variable("SLURM_PTY_PORT") && has_terminal && variable("SLURM_TASK_PID") != ::getpid();
}

/// The innermost launcher decides: under Slurm, mpirun starts its own daemons with srun.
std::optional<long> launched_ranks() {
  if (const auto size = variable("OMPI_COMM_WORLD_SIZE")) return size;
  // MPICH's and Intel's mpiexec. Slurm's PMI-2 sets PMI_SIZE too, and later steps inherit it.
  if (variable("MPI_LOCALNRANKS")) return variable("PMI_SIZE");
  if (is_in_slurm_shell()) return 1;
  // Not SLURM_NTASKS, which a batch script has too.
  if (const auto size = variable("SLURM_STEP_NUM_TASKS")) return size;
  return variable("PMI_SIZE");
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
                  "one process, pass --local, or build the program from source with -DALULA_MPI=ON",
                  size ? std::to_string(*size) : "several"));
}

std::unique_ptr<Ranks> load_ranks(const std::string& module) {
  // Global, because MPI's own plug-ins look its symbols up.
  void* library = ::dlopen((program_folder() + "/" + module).c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = library ? ::dlsym(library, "alula_join_ranks_v3") : nullptr;
  if (!entry) {
    throw FileError(
        fmt::format("cannot load the MPI module, which 'make install' puts beside the "
                    "program: {}",
                    ::dlerror()));
  }
  return std::unique_ptr<Ranks>(reinterpret_cast<decltype(&alula_join_ranks_v3)>(entry)());
}

void require_company(detail::Collectives& ranks) {
  const long launched = launched_ranks().value_or(variable("PMIX_RANK").value_or(0) + 1);
  if (ranks.size() > 1 || launched == 1) return;
  ranks.finish();
  throw ConfigError(
      "several ranks were started, but MPI sees each alone; use the mpirun of the MPI that alula "
      "was built with, srun --mpi=pmix, or for a sweep --local");
}

}  // namespace alula
