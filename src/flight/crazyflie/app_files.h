#pragma once

#include <string>
#include <vector>

namespace alula::crazyflie {

struct AppFile {
  std::string name;
  std::string text;
  bool suits_any_policy = false;
};

/// Writes the files into a folder that the user works in, and returns the paths written. Those of
/// an earlier export are replaced, unless they have been edited: then one that suits any policy is
/// kept. Any other file in the way is a ConfigError, before anything is written.
std::vector<std::string> write_app_files(const std::string& folder,
                                         const std::vector<AppFile>& files);

}  // namespace alula::crazyflie
