#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <utility>

#include "core/stage.h"

namespace alula {

/// Where one thread's time goes. What other threads do meanwhile is not counted.
class StageTimes {
 public:
  using Seconds = std::array<double, kStageNames.size()>;

  /// While it lives, `listen` on this thread adds to `times`.
  class Scope {
   public:
    explicit Scope(StageTimes& times) : outer_(std::exchange(current, &times)) {}
    ~Scope() { current = outer_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    StageTimes* outer_;
  };

  /// A StageListener.
  static Stage listen(Stage next) {
    if (current == nullptr) return Stage::kNone;
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> elapsed = now - std::exchange(current->since_, now);
    const Stage ended = std::exchange(current->stage_, next);
    if (ended != Stage::kNone)
      current->seconds_[static_cast<std::size_t>(ended)] += elapsed.count();
    return ended;
  }

  const Seconds& seconds() const { return seconds_; }

 private:
  static inline thread_local StageTimes* current = nullptr;

  Seconds seconds_{};
  Stage stage_ = Stage::kNone;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace alula
