#include "flight/crazyflie/app_files.h"

#include <fmt/format.h>

#include <deque>
#include <filesystem>
#include <string_view>

#include "alula/errors.h"
#include "formats/checksum.h"
#include "formats/value.h"
#include "os/file.h"

namespace alula::crazyflie {
namespace {

constexpr std::string_view kStampLabel = "Alula's checksum of the lines below, to notice edits:";

std::string stamped(const AppFile& file, std::string_view text) {
  const bool is_c = file.name.ends_with(".c") || file.name.ends_with(".h");
  return fmt::format("{} {} {:08x}\n{}", is_c ? "//" : "#", kStampLabel, crc32c(text), text);
}

bool should_write(const AppFile& file, const std::string& path) {
  std::string present = read_if_present(path);
  std::erase(present, '\r');  // Git on Windows adds them
  if (present.empty() || present == stamped(file, present.substr(present.find('\n') + 1))) {
    return true;
  }
  const bool is_edited = present.find(kStampLabel) != std::string::npos;
  if (is_edited && file.suits_any_policy) return false;
  throw ConfigError(fmt::format(
      "{} {}, and would be lost; move it, or choose another folder", in_quotes(path),
      is_edited ? "has been edited" : "is not from an earlier export for the Crazyflie"));
}

}  // namespace

std::vector<std::string> write_app_files(const std::string& folder,
                                         const std::vector<AppFile>& files) {
  std::vector<std::string> paths, texts;
  for (const AppFile& file : files) {
    const std::string path = (std::filesystem::path(folder) / file.name).string();
    if (!should_write(file, path)) continue;
    paths.push_back(path);
    texts.push_back(stamped(file, file.text));
  }

  // All are written before any is replaced, or a full disk could pair a policy with the motor order
  // of another.
  std::deque<AtomicFile> drafts;
  for (std::size_t i = 0; i < paths.size(); ++i) drafts.emplace_back(paths[i]).write(texts[i]);
  for (AtomicFile& draft : drafts) draft.commit();
  return paths;
}

}  // namespace alula::crazyflie
