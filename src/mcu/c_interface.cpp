#include "mcu/pilot.h"

using alula::mcu::Pilot, alula::mcu::Recipe;

namespace {

Pilot& pilot_of(alula_learner* learner) { return *reinterpret_cast<Pilot*>(learner); }
const Pilot& pilot_of(const alula_learner* learner) {
  return *reinterpret_cast<const Pilot*>(learner);
}

}  // namespace

size_t alula_learner_buffer_bytes(const uint32_t* recipe) {
  const std::optional<Recipe> read = Recipe::read(recipe);
  return read ? read->object_bytes + read->memory_bytes : 0;
}

alula_status alula_learner_start(const uint32_t* recipe, void* buffer, size_t bytes,
                                 alula_learner** learner) {
  *learner = nullptr;
  const std::optional<Recipe> read = Recipe::read(recipe);
  if (!read) return ALULA_ERROR_BAD_RECIPE;
  const std::span block(static_cast<std::byte*>(buffer), read->object_bytes + read->memory_bytes);
  if (buffer == nullptr || bytes < block.size()) return ALULA_ERROR_BUFFER_TOO_SMALL;
  std::ranges::fill(block, std::byte{});
  alula::Arena objects(block.first(read->object_bytes));
  alula::Arena memory(block.subspan(read->object_bytes));
  auto* pilot = objects.make<Pilot>(*read, objects, memory);
  if (!objects.fits() || !memory.fits()) return ALULA_ERROR_BAD_RECIPE;
  pilot->start();
  *learner = reinterpret_cast<alula_learner*>(pilot);
  return ALULA_OK;
}

alula_status alula_learner_act(alula_learner* learner, const float* observations, float* actions) {
  return pilot_of(learner).act(observations, actions);
}

alula_status alula_learner_record(alula_learner* learner, const float* rewards,
                                  const float* observations, const alula_ending* endings) {
  return pilot_of(learner).record(rewards, observations, endings);
}

alula_status alula_learner_update(alula_learner* learner, void (*between_slices)(void* context),
                                  void* context) {
  return pilot_of(learner).update({between_slices, context});
}

int64_t alula_learner_steps(const alula_learner* learner) {
  return pilot_of(learner).learner().steps;
}

void alula_learner_write_policy(const alula_learner* learner,
                                void (*write)(void* context, const void* bytes, size_t count),
                                void* context) {
  write_policy(pilot_of(learner), write, context);
}
