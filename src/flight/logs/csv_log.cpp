#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "alula/errors.h"
#include "flight/logs/csv_table.h"
#include "flight/logs/log_builder.h"
#include "flight/logs/readers.h"
#include "formats/plain_text.h"
#include "formats/value.h"

namespace alula::flight::log_reading {
namespace {

constexpr std::string_view kCsvColumns =
    "time_s, motor_0, motor_1, ..., gyro_x, gyro_y, gyro_z, accel_x, accel_y and accel_z";

struct CsvRange {
  double low;
  double high;
  std::string_view rule;
  std::string_view unit;  // none for commands, whose range shows a wrong scale
};

constexpr CsvRange kCsvTimes{-1e19, 1e19, "times are in seconds", "s"};
constexpr CsvRange kCsvCommands{
    -0.001, 1.001, "commands go from 0 to 1; scale pulse widths, percentages or counts to that",
    ""};
constexpr CsvRange kCsvRates{-70, 70, "no gyro reads that many rad/s; convert degrees to radians",
                             "rad/s"};
constexpr CsvRange kCsvAccelerations{-2000, 2000, "accelerations are in m/s^2", "m/s^2"};

/// A crash may give a few rows that are out of range. More than that is another unit.
constexpr std::size_t kRowsPerWildRow = 100;

struct CsvColumn {
  std::string name;
  std::size_t index;  // among the cells
  CsvRange range;
  bool has_numbers = false;
};

// The places of the columns in `CsvReader::columns_`, after the time.
constexpr std::size_t kGyroColumns = 1;
constexpr std::size_t kAccelerometerColumns = 4;
constexpr std::size_t kMotorColumns = 7;

bool is_known_name(const std::string& name) {
  return name == "time_s" ||
         (name.size() <= 8 &&
          (name.starts_with("motor_") || name.starts_with("gyro_") || name.starts_with("accel_")));
}

/// A log may hold "gyro_x (deg/s)" or "gyro_x (raw)" beside the column that is meant.
std::vector<std::size_t> best_places(const std::vector<Heading>& headings, std::string_view name,
                                     std::string_view unit) {
  std::vector<std::size_t> bare;
  std::vector<std::size_t> in_unit;
  std::vector<std::size_t> others;
  for (std::size_t place = 0; place < headings.size(); ++place) {
    const Heading& heading = headings[place];
    if (heading.name != name) continue;
    auto& labelled = is_same_unit(heading.unit, unit) ? in_unit : others;
    (heading.unit.empty() ? bare : labelled).push_back(place);
  }
  if (!bare.empty()) return bare;
  return in_unit.empty() ? others : in_unit;
}

class CsvReader {
 public:
  explicit CsvReader(const ByteSource& source) : name_(source.name()), lines_(source) {}

  FlightLog read() {
    find_header();
    const int motor_count = static_cast<int>(columns_.size() - kMotorColumns);
    LogBuilder builder(motor_count);
    const auto add = [&](Signal signal, std::size_t first, std::size_t count) {
      // Sources with rates of their own leave each other's cells blank.
      const auto values = std::span(numbers_).subspan(first, count);
      if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) return;
      builder.add(signal, numbers_[0], values);
    };
    while (next_row()) {
      if (!read_numbers()) continue;
      add(kMotors, kMotorColumns, motor_count);
      add(kGyro, kGyroColumns, 3);
      add(kAccelerometer, kAccelerometerColumns, 3);
    }

    FlightLog log;
    if (wild_rows_ * kRowsPerWildRow > rows_) throw FileError(first_wild_cell_);
    if (wild_rows_ > 0) {
      log.notes.push_back(fmt::format("Rows that are out of range were left out: {}, as in {}.",
                                      wild_rows_, first_wild_cell_));
    }
    if (skipped_rows_ > 0) {
      log.notes.push_back(
          fmt::format("Rows of text, and incomplete ones, were left out: {}, the first on line {}.",
                      skipped_rows_, first_skipped_line_));
    }
    builder.finish(log);
    log.advice = "Log the motors' commands, the gyro and the accelerometer at 200 Hz or more.";
    check_filled();
    for (const Signal signal : {kMotors, kGyro, kAccelerometer}) check_order(builder[signal]);
    check_time_unit(log.gyro, builder[kGyro].rounding());
    check_gravity(log.accelerometer);
    return log;
  }

 private:
  std::string at(std::size_t line, std::string_view cause) const {
    return fmt::format("{}:{}: {}", name_, line, cause);
  }

  std::string at(std::size_t line, const CsvColumn& column, std::string_view cause) const {
    return at(line, fmt::format("column {} ({}): {}", column.index + 1, column.name, cause));
  }

  [[noreturn]] void fail(std::size_t line, std::string_view cause) const {
    throw FileError(at(line, cause));
  }

  [[noreturn]] void fail(std::size_t line, const CsvColumn& column, std::string_view cause) const {
    throw FileError(at(line, column, cause));
  }

  [[noreturn]] void fail_unit(std::size_t line, const CsvColumn& column,
                              std::string_view unit) const {
    fail(line, column,
         fmt::format("the unit is {}; convert the column to {}", in_quotes(unit),
                     column.range.unit));
  }

  /// Titles and comments may stand above it, and may name some of the columns.
  void find_header() {
    constexpr std::size_t kLatestHeader = 200;
    std::string refusal = fmt::format(
        "{}: not a PX4 ULog, a Crazyflie micro-SD log, or CSV with a header that names {}", name_,
        kCsvColumns);
    std::ptrdiff_t most_known = 0;
    std::size_t searched = 0;
    while (lines_.next(row_) && lines_.number() <= kLatestHeader) {
      searched += row_.size();
      if (searched >= TextLines::kLongestLine) break;
      for (const char separator : {',', ';', '\t', '|', ' '}) {
        separator_ = separator;
        std::string_view row = row_;
        if (row.starts_with("# ")) row.remove_prefix(2);
        split_cells(row, separator, cells_);
        std::vector<Heading> headings(cells_.size());
        std::ranges::transform(cells_, headings.begin(), read_heading);
        const auto known = std::ranges::count_if(headings, is_known_name, &Heading::name);
        // A sentence about the columns may have one of their names between spaces or commas.
        if (known < 3) continue;
        try {
          return find_columns(headings);
        } catch (const FileError& error) {
          if (known > most_known) refusal = error.what();
          most_known = std::max(most_known, known);
          break;
        }
      }
    }
    throw FileError(refusal);
  }

  void find_columns(const std::vector<Heading>& headings) {
    header_line_ = lines_.number();
    header_cells_ = headings.size();
    columns_.clear();
    needed_cells_ = 0;
    std::vector<std::string> missing;
    const auto require = [&](const std::string& name, const CsvRange& range) {
      const std::vector<std::size_t> places = best_places(headings, name, range.unit);
      if (places.empty()) return missing.push_back(name);
      if (places.size() > 1)
        fail(header_line_, fmt::format("{} columns are named {}", places.size(), name));
      columns_.push_back({name, places[0], range});
      needed_cells_ = std::max(needed_cells_, places[0] + 1);
      const std::string& unit = headings[places[0]].unit;
      if (!unit.empty() && !range.unit.empty() && !is_same_unit(unit, range.unit)) {
        fail_unit(header_line_, columns_.back(), unit);
      }
    };
    require("time_s", kCsvTimes);
    for (const char* name : {"gyro_x", "gyro_y", "gyro_z"}) require(name, kCsvRates);
    for (const char* name : {"accel_x", "accel_y", "accel_z"}) require(name, kCsvAccelerations);
    const auto motor = [](int index) { return fmt::format("motor_{}", index); };
    int last = kMaxRotors;
    while (last > 0 && std::ranges::count(headings, motor(last), &Heading::name) == 0) --last;
    if (last == kMaxRotors) fail(header_line_, fmt::format("more than {} motors", kMaxRotors));
    for (int index = 0; index <= last; ++index) require(motor(index), kCsvCommands);
    if (!missing.empty()) {
      fail(header_line_, fmt::format("the header lacks {}; a log needs {}",
                                     fmt::join(missing, ", "), kCsvColumns));
    }
    numbers_.resize(columns_.size());
  }

  /// A quoted cell may hold line ends.
  bool next_row() {
    constexpr std::size_t kMostLines = 50;
    if (!lines_.next(row_)) return false;
    line_ = lines_.number();
    std::string more;
    while (!split_cells(row_, separator_, cells_) && lines_.has_line_end()) {
      if (lines_.number() - line_ == kMostLines || row_.size() >= TextLines::kLongestLine ||
          !lines_.next(more)) {
        fail(line_, "a quote is never closed");
      }
      row_.append(" ").append(more);
    }
    return true;
  }

  bool skip_row() {
    if (skipped_rows_++ == 0) {
      first_skipped_line_ = line_;
      first_skipped_cells_ = cells_.size();
    }
    return false;
  }

  /// A last line without its end is whole if an editor saved it, and not after a power loss.
  bool is_cut_in_a_number() {
    if (cells_.size() > needed_cells_) return false;
    const std::string_view last = cells_.back();
    if (!lines_.has_line_end()) return last.size() < shortest_last_cell_ || !cell_number(last);
    if (!last.empty() && (shortest_last_cell_ == 0 || last.size() < shortest_last_cell_)) {
      shortest_last_cell_ = last.size();
    }
    return false;
  }

  /// Fills `numbers_`, if the row is one of data.
  bool read_numbers() {
    while (cells_.size() > header_cells_ && cells_.back().empty()) cells_.pop_back();
    if (std::ranges::all_of(cells_, &std::string_view::empty)) return false;
    // Zeros are what a file system leaves of blocks that were never written.
    if (cells_.size() < needed_cells_ || row_.find('\0') != std::string::npos) return skip_row();
    if (row_.size() >= TextLines::kLongestLine) fail(line_, "the line is longer than 1 MB");

    const CsvColumn* unreadable = nullptr;
    bool has_number = false;
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      const std::optional<double> number = cell_number(cells_[columns_[k].index]);
      if (!number && unreadable == nullptr) unreadable = &columns_[k];
      numbers_[k] = number.value_or(NAN);
      has_number |= !std::isnan(numbers_[k]);
    }
    if (!has_number && rows_ == 0) check_row_of_units();
    if (!has_number || is_cut_in_a_number()) return skip_row();
    if (cells_.size() > header_cells_) {
      fail(line_,
           fmt::format("{} cells, but the header has {}{}", cells_.size(), header_cells_,
                       separator_ == ',' ? "; decimal commas need semicolons between cells" : ""));
    }
    if (unreadable != nullptr) {
      fail(line_, *unreadable, in_quotes(cells_[unreadable->index]) + " is not a number");
    }
    if (std::isnan(numbers_[0])) return skip_row();
    if (is_wild()) return false;
    take_row();
    return true;
  }

  /// Degrees are the one usual unit that the numbers may not give away.
  void check_row_of_units() const {
    for (const CsvColumn& column : std::span(columns_).subspan(kGyroColumns, 3)) {
      const std::string unit = lower_case(cells_[column.index]);
      for (const char* degrees : {"deg", "dps", "\xb0/"}) {  // ° ends so in UTF-8 and Windows-1252
        if (unit.find(degrees) != std::string::npos) fail_unit(line_, column, cells_[column.index]);
      }
    }
  }

  bool is_wild() {
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      const CsvColumn& column = columns_[k];
      if (!(numbers_[k] < column.range.low || numbers_[k] > column.range.high)) continue;
      if (wild_rows_++ > 0) return true;
      first_wild_cell_ = at(line_, column,
                            fmt::format("{} is out of range: {}", in_quotes(cells_[column.index]),
                                        column.range.rule));
      return true;
    }
    return false;
  }

  void take_row() {
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      CsvColumn& column = columns_[k];
      if (std::isnan(numbers_[k])) continue;
      if (k >= kMotorColumns) numbers_[k] = std::clamp(numbers_[k], 0.0, 1.0);
      column.has_numbers = true;
    }
    if (const double fall = latest_time_ - numbers_[0]; fall > deepest_fall_) {
      deepest_fall_ = fall;
      falling_line_ = line_;
    }
    latest_time_ = numbers_[0];
    ++rows_;
  }

  void check_filled() const {
    if (rows_ == 0 && skipped_rows_ > 1 && first_skipped_cells_ < needed_cells_) {
      fail(first_skipped_line_,
           fmt::format(
               "the row has only {} of the header's {} cells; separate the cells of both alike",
               first_skipped_cells_, header_cells_));
    }
    if (rows_ == 0) fail(header_line_, "no complete row of numbers follows the header");
    for (const CsvColumn& column : columns_) {
      if (!column.has_numbers) fail(header_line_, column, "it holds no numbers");
    }
  }

  void check_order(const SeriesBuilder& builder) const {
    if (builder.stray_share() <= 0.02 || falling_line_ == 0) return;
    fail(falling_line_, columns_[0],
         fmt::format("the time goes back by {:.6g} s; sort the rows by rising time, and give each "
                     "flight a file of its own",
                     deepest_fall_));
  }

  void check_time_unit(const Series& gyro, double rounding) const {
    constexpr std::size_t kEnoughRows = 10;
    if (rows_ < kEnoughRows) return;
    if (gyro.size() == 1 || rounding > 1.001) {
      fail(header_line_, columns_[0],
           "the times have too few digits to tell rows apart; save them with more decimals");
    }
    if (const double step = usual_step(gyro.times); step >= 0.5) {
      fail(
          header_line_, columns_[0],
          fmt::format("rows lie {:.6g} apart; times are in seconds, not ms or microseconds", step));
    }
  }

  void check_gravity(const Series& accelerometer) const {
    std::vector<double> upward(accelerometer.size());
    for (std::size_t i = 0; i < upward.size(); ++i) upward[i] = accelerometer.at(i)[2];
    const double median = upper_median(std::move(upward));
    const auto refuse = [&](std::string_view cause) {
      fail(header_line_, columns_[kAccelerometerColumns + 2],
           fmt::format("it is mostly near {:.3g}, where 9.81 is expected; {}", median, cause));
    };
    const double size = std::abs(median);
    if (size > 0.7 && size < 1.4) refuse("accelerations are in m/s^2, not in g");
    if (size > 100) refuse(kCsvAccelerations.rule);
    if (median < -5) {
      refuse(
          "the axes are forward, left, up: from forward, right, down, negate y and z of both "
          "the gyro and the accelerometer");
    }
  }

  std::string name_;
  TextLines lines_;
  char separator_ = ',';
  std::vector<CsvColumn> columns_;
  std::size_t header_line_ = 0;
  std::size_t header_cells_ = 0;
  std::size_t needed_cells_ = 0;

  std::string row_;
  std::size_t line_ = 0;
  std::vector<std::string_view> cells_;
  std::vector<double> numbers_;  // for each column

  std::size_t rows_ = 0;
  std::size_t skipped_rows_ = 0;
  std::size_t first_skipped_line_ = 0;
  std::size_t first_skipped_cells_ = 0;
  std::size_t wild_rows_ = 0;
  std::string first_wild_cell_;
  std::size_t shortest_last_cell_ = 0;
  double latest_time_ = -HUGE_VAL;
  double deepest_fall_ = 0;
  std::size_t falling_line_ = 0;
};

}  // namespace

FlightLog read_csv_log(const ByteSource& source) { return CsvReader(source).read(); }

}  // namespace alula::flight::log_reading
