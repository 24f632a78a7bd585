#include "program.h"

#include <unistd.h>

#include <cerrno>

#include "alula/errors.h"
#include "bindings.h"
#include "python_env.h"

namespace alula::python {
namespace {

/// `make_batch(id, count, keywords, metadata, seed)` returns a Batch that it keeps alive until
/// `close_batches()`.
int run_program(const std::vector<nb::bytes>& arguments, const nb::callable& make_batch,
                const nb::callable& close_batches) {
  std::vector<const char*> argv = {"alula"};
  for (const nb::bytes& argument : arguments) argv.push_back(argument.c_str());

  const auto make_env = [&make_batch](const std::string& id, int count, const Parameters& keywords,
                                      const detail::EnvMetadata& metadata, std::int64_t seed) {
    const nb::gil_scoped_acquire gil;
    try {
      return make_python_env(make_batch(id, count, keywords, metadata, seed));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_ValueError)) throw;
      throw ConfigError(nb::str(error.value()).c_str());
    }
  };
  const auto close_envs = [&close_batches] {
    const nb::gil_scoped_acquire gil;
    close_batches();
  };
  const auto fork = [] {
    const nb::gil_scoped_acquire gil;
    PyOS_BeforeFork();
    const pid_t child = ::fork();
    const int cause = errno;
    child == 0 ? PyOS_AfterFork_Child() : PyOS_AfterFork_Parent();
    errno = cause;
    return child;
  };
  const nb::gil_scoped_release no_gil;
  return cli::run(static_cast<int>(argv.size()), argv.data(),
                  {.make_env = make_env, .close_envs = close_envs, .fork = fork});
}

}  // namespace

void bind_program(nb::module_& module) { module.def("run_program", run_program); }

}  // namespace alula::python
