#include <cstring>
#include <exception>

#include "alula/errors.h"
#include "alula/version.h"
#include "bindings.h"

namespace alula::python {
namespace {

void set_error(nb::handle type, const Error& error) {
  // A message may quote a damaged file.
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
      error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "backslashreplace"));
  if (message.is_valid()) PyErr_SetObject(type.ptr(), message.ptr());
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
  bind_evaluation(module);
  bind_training(module);
  bind_program(module);
}
