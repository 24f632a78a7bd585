#pragma once

// All of Alula's C++ interface.

#include "alula/batch_env.h"
#include "alula/config.h"
#include "alula/differentiable.h"
#include "alula/env.h"
#include "alula/errors.h"
#include "alula/evaluate.h"
#include "alula/export.h"
#include "alula/identify.h"
#include "alula/math.h"
#include "alula/parameters.h"
#include "alula/policy.h"
#include "alula/program.h"
#include "alula/random.h"
#include "alula/report.h"
#include "alula/run.h"
#include "alula/state.h"
#include "alula/sweep.h"
#include "alula/tasks.h"
#include "alula/trainer.h"
#include "alula/version.h"
