#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <chrono>

#include "alula/detail/bindings.h"
#include "alula/errors.h"

// alula._core is private to the package, whose Python code is the public interface.

namespace alula::python {

namespace nb = nanobind;

template <class T>
using Array = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<T> span_of(const Array<T>& array) {
  return {array.data(), array.size()};
}

/// Paths come as bytes, because a file's name need not be UTF-8.
inline std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// For messages, which may quote a damaged file.
inline nb::object text_of(const std::string& text) {
  return bytes_of(text).attr("decode")("utf-8", "backslashreplace");
}

/// Calls `work(should_stop)`, which may give up the GIL. Ten times a second `should_stop` takes it
/// back for Python's signal handlers and `on_beat`. What those raise stops the work, and is thrown.
void with_heartbeat(const std::function<void()>& on_beat, const auto& work) {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{100};
  Clock::time_point next_beat = Clock::now() + kPeriod;
  std::exception_ptr raised;
  work([&] {
    if (raised || Clock::now() < next_beat) return static_cast<bool>(raised);
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      on_beat();
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
    next_beat = Clock::now() + kPeriod;
    return static_cast<bool>(raised);
  });
  if (raised) std::rethrow_exception(raised);
}

// These two refer to Python objects weakly, and the package keeps them alive. An environment or
// teacher that refers to its own agent then makes no cycle that Python cannot see. Make them with
// the GIL; use and destroy them with or without it.

/// An alula._batch.Batch as an Env; null for None.
std::unique_ptr<Env> make_python_env(nb::handle batch);
std::shared_ptr<detail::Collectives> make_python_job(nb::handle job);

/// A function of (observation, privileged, episode_start), each as bytes, that returns float32
/// actions; empty for None.
Teacher make_python_teacher(nb::handle function);

void bind_commands(nb::module_& module);
void bind_envs(nb::module_& module);
void bind_policy(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace alula::python
