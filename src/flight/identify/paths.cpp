// Whether the files that `identify` is given can be read and written without a loss.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "alula/errors.h"
#include "flight/identify/stages.h"
#include "formats/value.h"
#include "os/file.h"

namespace alula::identification {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

/// Whether nothing is there but an empty file, or one with `mark` near its start.
bool is_replaceable(const std::string& path, const std::string& mark) {
  constexpr std::uint64_t kStartBytes = 1024;
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return true;
  if (!fs::is_regular_file(path, ignored)) return false;
  const ByteSource file = ByteSource::open(path);
  std::string start(std::min(file.size(), kStartBytes), '\0');
  file.read(0, start);
  return start.empty() || start.find(mark) != std::string::npos;
}

/// Tries the nearest folder that exists, so that none is left behind if the fit fails.
void require_writable(const std::string& path) {
  fs::path first_new = path;
  std::error_code ignored;
  while (first_new.has_relative_path() && first_new.has_parent_path() &&
         !fs::exists(first_new.parent_path(), ignored)) {
    first_new = first_new.parent_path();
  }
  Location trial(first_new.string());
  trial.path = path;
  const AtomicFile never_committed(trial);
}

void check_output(const std::string& path, const std::string& mark, const Texts& logs,
                  const std::string& airframe) {
  const auto refuse = [&](std::string_view what) {
    throw ConfigError(fmt::format("writing {} would replace {}; choose another name for the result",
                                  in_quotes(path), what));
  };
  const auto is_output = [&](const std::string& input) { return is_same_file(input, path); };
  if (std::ranges::any_of(logs, is_output)) refuse("a log");
  if (is_output(airframe)) refuse("the given airframe");
  if (!is_replaceable(path, mark)) refuse("something that identify did not write");
  require_writable(path);
}

}  // namespace

std::string page_beside(const std::string& path) {
  return fs::path(path).replace_extension(".html").string();
}

void check_paths(const Texts& logs, const std::string& airframe, const std::string& path) {
  if (lower_case(fs::path(path).extension().string()) != ".toml") {
    throw ConfigError("the result must be a file that ends in .toml, not " + in_quotes(path));
  }
  if (logs.empty()) throw ConfigError("identify needs at least one flight log");
  for (auto log = logs.begin(); log != logs.end(); ++log) {
    ByteSource::open(*log);
    // It would count as more evidence.
    if (std::any_of(logs.begin(), log,
                    [&](const auto& each) { return is_same_file(each, *log); })) {
      throw ConfigError(fmt::format("the log {} is given twice", in_quotes(*log)));
    }
  }
  check_output(path, std::string(kFileHeading), logs, airframe);
  check_output(page_beside(path), fmt::format("<title>Alula {}<", kPageKind), logs, airframe);
}

}  // namespace alula::identification
