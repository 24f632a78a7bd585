#include <algorithm>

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
  module.def("check_changes", detail::check_changes);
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
  bind_commands(module);
  bind_config(module);
  bind_envs(module);
  bind_policy(module);
  bind_training(module);
  module.def("identify", identify_airframe);
}
