/* A control loop that keeps its period while the learner trains in the time between. */
#include <alula/learner.h>

#include "board.h"
#include "pendulum.h"
#include "recipe.h"

static unsigned char buffer[RECIPE_BUFFER_BYTES];
static alula_learner* learner;
static alula_status failure = ALULA_OK;
static uint64_t due, slice_start, longest_slice, longest_step;

static void note(alula_status status) {
  if (status != ALULA_OK && status != ALULA_IDLE) failure = status;
}

static void note_longest(uint64_t* longest, uint64_t took) {
  if (took > *longest) *longest = took;
}

static bool is_done(void) { return alula_learner_steps(learner) >= RECIPE_STEPS; }

static void control_step(void) {
  const uint64_t start = board_clock();
  float observation[RECIPE_OBSERVATION_SIZE] = {0};
  float action[RECIPE_ACTION_SIZE] = {0};
  pendulum_observe(observation);
  note(alula_learner_act(learner, observation, action));

  const float reward = pendulum_step(action[0]);
  const alula_ending ending = pendulum_is_over() ? ALULA_TRUNCATED : ALULA_GOES_ON;
  pendulum_observe(observation);
  note(alula_learner_record(learner, &reward, observation, &ending));
  if (ending != ALULA_GOES_ON) pendulum_reset();

  due = start + PERIOD;
  slice_start = board_clock();
  note_longest(&longest_step, slice_start - start);
}

static void between_slices(void* unused) {
  (void)unused;
  const uint64_t now = board_clock();
  note_longest(&longest_slice, now - slice_start);
  slice_start = now;
  if (PERIOD > 0 && now >= due && !is_done()) control_step();
}

/* APG practises on the equations in its recipe, so to it the pendulum is only a load. */
int main(void) {
  _Static_assert(RECIPE_INSTANCES == 1 && RECIPE_OBSERVATION_SIZE >= 3, "there is one pendulum");
  note(alula_learner_start(recipe, buffer, sizeof buffer, &learner));
  pendulum_reset();
  slice_start = board_clock();
  while (failure == ALULA_OK) {
    const alula_status status = alula_learner_update(learner, between_slices, NULL);
    note(status);
    between_slices(NULL);
    if (status != ALULA_IDLE) continue;
    if (is_done()) break;
    control_step(); /* at once, where a robot would sleep until it is due */
  }
  if (failure != ALULA_OK) {
    board_report("status", failure);
    return 1;
  }
  alula_learner_write_policy(learner, board_write_policy, NULL);
  board_report("instructions", board_clock());
  board_report("longest slice", longest_slice);
  board_report("longest control step", longest_step);
  board_report("stack bytes", board_stack_use());
  return 0;
}
