#pragma once

#include <string>
#include <vector>

#include "capi/elements.h"
#include "capi/handles.h"
#include "capi/job_queue.h"

struct weft_context {  // NOLINT(readability-identifier-naming)
  weft::capi::Handles handles;
  weft::capi::JobQueue jobs;
  std::vector<double> results;
  weft::capi::ElementsScratch elements;
  char error[4096] = {};  // Fixed, so that reporting a lack of memory needs none.
};
