#include <algorithm>
#include <cerrno>

#include "alula/detail/process.h"
#include "alula/version.h"
#include "bindings.h"

namespace alula::python {
namespace {

void set_error(nb::handle type, const Error& error) {
  PyErr_SetObject(type.ptr(), text_of(error.what()).ptr());
}

nb::object our_error(const char* name) { return nb::module_::import_("alula._errors").attr(name); }

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ConfigError& error) {
    set_error(PyExc_ValueError, error);
  } catch (const FileError& error) {
    set_error(our_error("FileError"), error);
  } catch (const WriteError& error) {
    set_error(PyExc_OSError, error);
  } catch (const TrainingError& error) {
    set_error(our_error("TrainingError"), error);
  }
}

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
    const int child = detail::fork_process();
    const int cause = errno;
    child == 0 ? PyOS_AfterFork_Child() : PyOS_AfterFork_Parent();
    errno = cause;
    return child;
  };
  const nb::gil_scoped_release no_gil;
  return detail::run_program(static_cast<int>(argv.size()), argv.data(),
                             {.make_env = make_env, .close_envs = close_envs, .fork = fork});
}

/// The result as JSON, and the page's path, which need not be UTF-8.
std::pair<std::string, nb::bytes> identify_airframe(const std::vector<nb::bytes>& logs,
                                                    const nb::bytes& airframe,
                                                    const nb::bytes& out) {
  std::vector<std::string> paths(logs.size());
  std::ranges::transform(logs, paths.begin(), string_of);
  const Identification result = [&, name = string_of(airframe), path = string_of(out)] {
    const nb::gil_scoped_release no_gil;
    return identify(paths, name, path);
  }();
  return {detail::to_json(result), bytes_of(result.page)};
}

void bind_config(nb::module_& module) {
  const auto keys = [](const Config& config) {
    nb::dict all;
    for (const auto& [name, value] : detail::list_keys(config)) all[name.c_str()] = value;
    return all;
  };
  nb::class_<Config>(module, "Config")
      .def(nb::init<>())
      .def_rw("env", &Config::env)
      .def("keys", keys)
      .def("set", detail::set_key)
      .def("resolved_for_gymnasium", detail::resolved_for_gymnasium);
  module.def("overlay", detail::with_changes);
  module.def("did_you_mean", detail::suggest);
}

}  // namespace
}  // namespace alula::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own signature
NB_MODULE(_core, module) {
  using namespace alula::python;
  // An agent that a daemon thread still holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = std::string(alula::version());
  bind_config(module);
  bind_envs(module);
  bind_policy(module);
  bind_training(module);
  module.def("identify", identify_airframe);
  module.def("run_program", run_program);
}
