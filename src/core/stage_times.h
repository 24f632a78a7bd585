#pragma once

#include <array>
#include <cstddef>

namespace alula {

enum class Stage { kEnvironment, kActing, kRecording, kSampling, kCritics, kActor, kCount };

inline constexpr std::array kStageNames = {"environment", "acting",  "recording",
                                           "sampling",    "critics", "actor"};
static_assert(kStageNames.size() == static_cast<std::size_t>(Stage::kCount));

/// Where one thread's time goes. What other threads do meanwhile is not counted.
class StageTimes {
 public:
  using Seconds = std::array<double, kStageNames.size()>;

  /// While it lives, this thread's InStage marks add to `times`, unless that is null.
  class Scope {
   public:
    explicit Scope(StageTimes* times);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    StageTimes* outer_;
  };

  const Seconds& seconds() const { return seconds_; }

 private:
  friend class InStage;

  /// Charges the time since the last switch to the stage that ends, and returns that stage.
  Stage switch_to(Stage next);

  Seconds seconds_{};
  Stage stage_ = Stage::kCount;  // none
  double since_ = 0;             // in seconds
};

/// Marks a block as part of a stage. An inner mark takes its time away from the outer one.
class InStage {
 public:
  explicit InStage(Stage stage);
  ~InStage() {
    if (times_ != nullptr) times_->switch_to(outer_);
  }
  InStage(const InStage&) = delete;
  InStage& operator=(const InStage&) = delete;

 private:
  StageTimes* times_;
  Stage outer_ = Stage::kCount;
};

}  // namespace alula
