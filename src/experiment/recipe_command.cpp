#include <fmt/format.h>
#include <fmt/ranges.h>

#include "alula/version.h"
#include "core/embedded.h"
#include "deploy/text.h"
#include "experiment/recipe_writer.h"
#include "experiment/setup.h"
#include "mcu/recipe.h"
#include "os/file.h"

namespace alula {
namespace {

std::string header_of(std::span<const std::uint32_t> words, const mcu::Recipe& recipe) {
  constexpr std::size_t kPerLine = 8;
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < words.size(); i += kPerLine) {
    lines.push_back(fmt::format(
        "  {:#x},", fmt::join(words.subspan(i, std::min(kPerLine, words.size() - i)), ", ")));
  }
  const TemplateFields fields{{{"version", std::string(version())},
                               {"algorithm", std::string(recipe.settings.algorithm)},
                               {"task", comment_text(recipe.settings.task)},
                               {"bytes", std::to_string(recipe.object_bytes + recipe.memory_bytes)},
                               {"instances", std::to_string(recipe.instances())},
                               {"observation_size", std::to_string(recipe.row_size())},
                               {"privileged_size", std::to_string(recipe.privileged_size)},
                               {"action_size", std::to_string(recipe.problem.action)},
                               {"steps", std::to_string(recipe.settings.steps)},
                               {"words", fmt::to_string(fmt::join(lines, "\n"))}},
                              {}};
  return fields.fill(embedded_file("src/experiment/templates/recipe.h.in").value_or(""));
}

}  // namespace

detail::RecipeSizes detail::write_recipe(const std::string& source, const Config& flags,
                                         const std::string& path, const Hooks& hooks) {
  const ConfigFile file = resolve_config(source, for_microcontroller(flags), hooks);
  try {
    const Config config = for_microcontroller(file.config);
    const std::vector<std::uint32_t> words =
        recipe_of(Trainer(config, make_run_parts(config, hooks).env));
    const mcu::Recipe recipe = mcu::Recipe::read(words.data()).value_or(mcu::Recipe());
    if (!path.empty()) write_file(path, header_of(words, recipe));
    return {recipe.object_bytes + recipe.memory_bytes,
            static_cast<std::int64_t>(sizeof(words[0]) * words.size())};
  } catch (const KeyError& error) {
    throw file.locate(error);
  }
}

}  // namespace alula
