#include <fmt/format.h>

#include <filesystem>

#include "alula/errors.h"
#include "experiment/report/stages.h"
#include "run/run_folder.h"

namespace alula::report {
namespace {

constexpr std::size_t kMostVideos = 4;
constexpr std::uintmax_t kLargestVideo = 20'000'000;

std::string video_of(const Group& group, const detail::Hooks& hooks) {
  for (const RunRecord* run : group.runs) {
    const std::string path = path_in(run->folder, kVideoFile);
    std::error_code absent;
    const std::uintmax_t size = std::filesystem::file_size(path, absent);
    if (absent) continue;
    if (size > kLargestVideo) throw FileError(fmt::format("its {} exceeds 20 MB", kVideoFile));
    return read_file(path);
  }
  if (!hooks.record_video) return {};
  return hooks.record_video(load_policy(group.played->folder), {}, 0, true);
}

}  // namespace

void add_videos(std::vector<Comparison>& comparisons, const detail::Hooks& hooks,
                Warnings& warnings) {
  std::size_t tries = 0;
  for (std::size_t rank = 0; rank < kMostVideos; ++rank) {
    for (Comparison& each : comparisons) {
      if (rank >= each.groups.size()) continue;
      Group& group = each.groups[rank];
      if (group.played == nullptr || !group.is_own_task || tries++ >= kMostVideos) continue;
      try {
        group.video = video_of(group, hooks);
      } catch (const Error& error) {
        warnings.push_back(fmt::format("no video of {}: {}", group.played->name,
                                       without_path(error.what(), group.played->folder)));
      }
    }
  }
}

}  // namespace alula::report
