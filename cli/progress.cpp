#include "progress.h"

#include <algorithm>
#include <cmath>

#include "alula/detail/process.h"
#include "output.h"

namespace alula::cli {
namespace {

constexpr unsigned kCallsPerClockReading = 16;
constexpr double kSecondsPerBar = 0.1;
constexpr double kSecondsPerLine = 10;
constexpr double kSecondsOfRate = 2;
constexpr std::int64_t kLinesPerRun = 10;
constexpr std::size_t kBarCells = 20;
constexpr const char* kClearLine = "\r\x1b[K";

std::string short_count(double count) {
  if (count >= 999500) return fmt::format("{:.4g}M", std::round(count / 1e4) / 100);
  return count >= 999.5 ? fmt::format("{:.3g}k", count / 1e3) : fmt::format("{:.0f}", count);
}

std::string short_duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

Progress::Progress(std::int64_t first_step, std::int64_t total_steps)
    : total_steps_(total_steps),
      is_terminal_(detail::terminal_columns() > 0),
      shown_step_(first_step) {}

Progress::~Progress() {
  if (is_terminal_) std::fputs(kClearLine, stderr);
}

void Progress::record(const Metrics& metrics) {
  if (metrics.contains("episode_return")) training_return_ = metrics.at("episode_return");
  if (metrics.contains("eval/mean_return")) evaluation_return_ = metrics.at("eval/mean_return");
}

void Progress::update(std::int64_t step) {
  if (++calls_ % kCallsPerClockReading != 0 || step == shown_step_) return;
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  const bool is_due = is_terminal_
                          ? seconds - shown_seconds_ >= kSecondsPerBar || shown_seconds_ == 0
                          : seconds - shown_seconds_ >= kSecondsPerLine ||
                                step - shown_step_ >= total_steps_ / kLinesPerRun;
  if (!is_due) return;
  // Warm-up is far faster than learning, so an average over the whole run would mislead.
  const double kept = std::exp((shown_seconds_ - seconds) / kSecondsOfRate);
  recent_steps_ = kept * recent_steps_ + static_cast<double>(step - shown_step_);
  recent_seconds_ = kept * recent_seconds_ + seconds - shown_seconds_;
  shown_step_ = step;
  shown_seconds_ = seconds;
  if (is_terminal_) {
    draw_bar(step, describe(step));
  } else {
    note(describe(step));
  }
}

std::string Progress::describe(std::int64_t step) const {
  const double rate = recent_steps_ / recent_seconds_;
  const auto left = static_cast<double>(std::max<std::int64_t>(total_steps_ - step, 0));
  std::string text = fmt::format("{}/{} steps", short_count(static_cast<double>(step)),
                                 short_count(static_cast<double>(total_steps_)));
  if (training_return_) text += fmt::format("  return {:.5g}", *training_return_);
  if (evaluation_return_) text += fmt::format("  eval {:.5g}", *evaluation_return_);
  return text + fmt::format("  {}/s  {} left", short_count(rate), short_duration(left / rate));
}

void Progress::draw_bar(std::int64_t step, const std::string& description) const {
  // A line that wraps could not be redrawn, so the bar gives way to the text.
  const std::size_t room = std::max<std::size_t>(detail::terminal_columns(), 1) - 1;
  const std::size_t cells = std::min(kBarCells, room - std::min(room, description.size() + 3));
  const double share = std::min(1.0, static_cast<double>(step) / static_cast<double>(total_steps_));
  const std::string done(static_cast<std::size_t>(share * static_cast<double>(cells)), '#');
  const std::string bar = cells == 0 ? "" : fmt::format("[{:-<{}}] ", done, cells);
  std::fputs(fmt::format("{}{:.{}}", kClearLine, bar + description, room).c_str(), stderr);
}

}  // namespace alula::cli
