#include "flight/logs/series_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace alula::flight::log_reading {
namespace {

/// Marks a longest subsequence that never falls.
std::vector<bool> longest_ordered_part(const std::vector<double>& times) {
  std::vector<std::int32_t> ends;  // for each length, the subsequence that ends lowest
  std::vector<std::int32_t> previous(times.size());
  for (std::int32_t i = 0; i < std::ssize(times); ++i) {
    const auto end =
        std::ranges::upper_bound(ends, times[i], {}, [&](std::int32_t at) { return times[at]; });
    previous[i] = end == ends.begin() ? -1 : *(end - 1);
    if (end == ends.end()) {
      ends.push_back(i);
    } else {
      *end = i;
    }
  }
  std::vector<bool> is_member(times.size());
  for (std::int32_t i = ends.back(); i >= 0; i = previous[i]) is_member[i] = true;
  return is_member;
}

/// Replaces rounded times by evenly spaced ones, in pieces so short that rounding explains the
/// difference.
void space_evenly(std::span<double> times, double rounding) {
  if (times.size() < 3) return;
  const auto count = static_cast<double>(times.size());
  const auto from_middle = [&](std::size_t i) { return static_cast<double>(i) - (count - 1) / 2; };
  const double origin = times.front();
  double mean = 0;
  double slope = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    mean += (times[i] - origin) / count;
    slope += (times[i] - origin) * from_middle(i) * 12 / (count * (count * count - 1));
  }
  const auto even = [&](std::size_t i) { return origin + (mean + slope * from_middle(i)); };
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (std::abs(even(i) - times[i]) <= 0.75 * rounding) continue;
    space_evenly(times.first(times.size() / 2), rounding);
    space_evenly(times.subspan(times.size() / 2), rounding);
    return;
  }
  for (std::size_t i = 0; i < times.size(); ++i) times[i] = even(i);
}

}  // namespace

double upper_median(std::vector<double> numbers) {
  if (numbers.empty()) return 0;
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

double usual_step(std::span<const double> times) {
  std::vector<double> steps;
  steps.reserve(times.size());
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (times[i] > times[i - 1]) steps.push_back(times[i] - times[i - 1]);
  }
  return upper_median(std::move(steps));
}

void SeriesBuilder::add(double time, std::span<const double> values) {
  constexpr double kLatestTime = 1e20;
  constexpr double kLargestValue = 2000;  // 200 g, and more than any gyro reads
  ++added_;
  values = values.first(series_.width);
  const auto is_possible = [](double value) { return std::abs(value) <= kLargestValue; };
  if (!(std::abs(time) < kLatestTime) || !std::ranges::all_of(values, is_possible)) {
    ++impossible_;
    return;
  }
  series_.times.push_back(time);
  for (const double value : values) series_.values.push_back(static_cast<float>(value));
}

Series& SeriesBuilder::ordered() {
  if (std::ranges::is_sorted(series_.times)) return series_;
  const std::vector<bool> is_ordered = longest_ordered_part(series_.times);
  strays_ += keep_samples(series_, [&](std::size_t i) { return is_ordered[i]; });
  return series_;
}

/// A stray time among the first or last few samples may well be in order.
void SeriesBuilder::drop_distant_ends() {
  constexpr std::size_t kFew = 3;
  const std::vector<double>& times = ordered().times;
  const std::size_t size = times.size();
  if (size <= 2 * kFew) return;
  const double far = std::max(10.0, 100 * usual_step(times));
  std::size_t first = 0;
  std::size_t end = size;
  for (std::size_t i = 1; i <= kFew; ++i) {
    if (times[i] - times[i - 1] > far) first = i;
    if (times[size - i] - times[size - i - 1] > far) end = size - i;
  }
  strays_ += keep_samples(series_, [&](std::size_t i) { return i >= first && i < end; });
}

void SeriesBuilder::spread_repeats() {
  const std::span<double> times = series_.times;
  std::size_t repeats = 0;
  for (std::size_t i = 1; i < times.size(); ++i) repeats += times[i] == times[i - 1] ? 1 : 0;
  // A few are samples that were written twice.
  if (repeats <= std::max<std::size_t>(3, times.size() / 100)) return;
  rounding_ = usual_step(times);
  for (std::size_t start = 0, end = 1; end <= times.size(); ++end) {
    if (end < times.size() && times[end] - times[end - 1] < 1.5 * rounding_) continue;
    space_evenly(times.subspan(start, end - start), rounding_);
    start = end;
  }
}

Series SeriesBuilder::finish(std::vector<std::string>& notes) {
  drop_distant_ends();
  spread_repeats();
  double latest = -HUGE_VAL;
  const std::size_t repeats = keep_samples(series_, [&](std::size_t i) {
    return series_.times[i] > std::exchange(latest, std::max(latest, series_.times[i]));
  });

  const auto note_left_out = [&](std::size_t count, std::string_view cause) {
    if (count == 0) return;
    notes.push_back(
        fmt::format("{} samples with {} were left out: {} of {}.", name_, cause, count, added_));
  };
  note_left_out(impossible_, "missing or impossible values");
  note_left_out(strays_, "stray times");
  note_left_out(repeats, "repeated times");
  if (rounding_ > 0) {
    notes.push_back(
        fmt::format("{} times repeat, in steps of {:.3g} s, so the samples were spaced evenly.",
                    name_, rounding_));
  }
  return std::move(series_);
}

double SeriesBuilder::stray_share() const {
  return static_cast<double>(strays_) / static_cast<double>(std::max<std::size_t>(added_, 1));
}

}  // namespace alula::flight::log_reading
