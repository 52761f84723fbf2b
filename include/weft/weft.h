// Everything that weft offers.
#pragma once

#include "weft/autodiff.h"
#include "weft/compile.h"
#include "weft/data.h"
#include "weft/engine.h"
#include "weft/graph_model.h"
#include "weft/image_io.h"
#include "weft/io.h"
#include "weft/json.h"
#include "weft/limits.h"
#include "weft/model.h"
#include "weft/named_tensor.h"
#include "weft/ops.h"
#include "weft/summary_writer.h"
#include "weft/tensor.h"
#include "weft/train.h"
#include "weft/variable.h"
