#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <span>
#include <string>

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

void bind_config(nb::module_& module);
void bind_envs(nb::module_& module);
void bind_evaluation(nb::module_& module);
void bind_policy(nb::module_& module);
void bind_program(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace alula::python
