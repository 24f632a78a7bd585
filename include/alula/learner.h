/* Training without a heap, files or threads, as on a microcontroller. This header is C and C++.
 * A recipe, which `alula recipe` writes, holds the settings and sizes. */
#ifndef ALULA_LEARNER_H
#define ALULA_LEARNER_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): it is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct alula_learner alula_learner;

typedef enum alula_status {
  ALULA_OK = 0,
  ALULA_IDLE = 1,                   /**< No update is due. */
  ALULA_ERROR_BAD_RECIPE = 2,       /**< It is none, or another version of Alula wrote it. */
  ALULA_ERROR_BUFFER_TOO_SMALL = 3, /**< alula_learner_buffer_bytes says what is needed. */
  ALULA_ERROR_OUT_OF_TURN = 4,      /**< A record without its act, or an update within an update. */
  ALULA_ERROR_NOT_FINITE = 5, /**< A number that was given is not, and the call did nothing else. */
  ALULA_ERROR_DIVERGED = 6    /**< An action, loss or gradient is not finite, and was not used. */
} alula_status;

/** What a step did to its episode. */
typedef enum alula_ending {
  ALULA_GOES_ON = 0,
  ALULA_TERMINATED = 1, /**< The task itself ended it. */
  ALULA_TRUNCATED = 2   /**< A time limit or anything else ended it. */
} alula_ending;

/** The size of the buffer that the recipe needs, however it is aligned; 0 if the recipe is bad. */
size_t alula_learner_buffer_bytes(const uint32_t* recipe);

/** Builds a learner in the buffer, which is all that it ever writes to. The recipe must stay. */
alula_status alula_learner_start(const uint32_t* recipe, void* buffer, size_t bytes,
                                 alula_learner** learner);

/** Chooses an exploring action within its bounds. Here and below, each instance has a row. */
alula_status alula_learner_act(alula_learner* learner, const float* observations, float* actions);

/** What came of that action. Where an episode ended, the observation is its last. If an act is not
 * recorded, the next one begins new episodes. */
alula_status alula_learner_record(alula_learner* learner, const float* rewards,
                                  const float* observations, const alula_ending* endings);

/** Makes one update, if one is due. After each short slice of it, it calls `between_slices` unless
 * that is null, and there you may act and record. */
alula_status alula_learner_update(alula_learner* learner, void (*between_slices)(void* context),
                                  void* context);

/** The steps that it has learnt from, summed over instances. */
int64_t alula_learner_steps(const alula_learner* learner);

/** Gives `write` the bytes of a policy file, in their order, some hundred at a time.
 * `write` must not call the learner, whose state the checksum already covers. */
void alula_learner_write_policy(const alula_learner* learner,
                                void (*write)(void* context, const void* bytes, size_t count),
                                void* context);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
