#pragma once

#include <array>

namespace alula {

enum class Stage { kEnvironment, kActing, kRecording, kSampling, kCritics, kActor, kNone };

inline constexpr std::array kStageNames = {"environment", "acting",  "recording",
                                           "sampling",    "critics", "actor"};

/// Told of each stage that begins; returns the one that ends. Null when nobody is timing.
using StageListener = Stage (*)(Stage next);

/// Marks a block as part of a stage. An inner mark takes its time away from the outer one.
class InStage {
 public:
  InStage(StageListener listener, Stage stage)
      : listener_(listener), outer_(listener == nullptr ? Stage::kNone : listener(stage)) {}
  ~InStage() {
    if (listener_ != nullptr) listener_(outer_);
  }
  InStage(const InStage&) = delete;
  InStage& operator=(const InStage&) = delete;

 private:
  StageListener listener_;
  Stage outer_;
};

}  // namespace alula
