#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <utility>

#include "bindings.h"

namespace alula::python {

/// Lets Python handle signals while native code runs without the GIL.
class Heartbeat {
 public:
  /// `on_beat` is called with the GIL.
  explicit Heartbeat(std::function<void()> on_beat) : on_beat_(std::move(on_beat)) {}

  /// True once a signal handler or `on_beat` has raised. Cheap enough to ask at every step.
  bool should_stop() {
    if (raised_ || Clock::now() < next_beat_) return static_cast<bool>(raised_);
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      on_beat_();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
    }
    next_beat_ = Clock::now() + kPeriod;
    return static_cast<bool>(raised_);
  }

  /// Throws what was raised, if anything.
  void rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{100};

  std::function<void()> on_beat_;
  Clock::time_point next_beat_ = Clock::now() + kPeriod;
  std::exception_ptr raised_;
};

}  // namespace alula::python
