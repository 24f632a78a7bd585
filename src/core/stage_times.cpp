#include "core/stage_times.h"

#include <chrono>
#include <utility>

namespace alula {
namespace {

thread_local StageTimes* current_times = nullptr;

}  // namespace

StageTimes::Scope::Scope(StageTimes* times) : outer_(std::exchange(current_times, times)) {}

StageTimes::Scope::~Scope() { current_times = outer_; }

Stage StageTimes::switch_to(Stage next) {
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  const double elapsed = now.count() - std::exchange(since_, now.count());
  if (stage_ != Stage::kCount) seconds_[static_cast<std::size_t>(stage_)] += elapsed;
  return std::exchange(stage_, next);
}

InStage::InStage(Stage stage) : times_(current_times) {
  if (times_ != nullptr) outer_ = times_->switch_to(stage);
}

}  // namespace alula
