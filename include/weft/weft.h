// Everything that weft offers.
#pragma once

#include "weft/compile.h"
#include "weft/engine.h"
#include "weft/limits.h"
#include "weft/tensor.h"
#include "weft/variable.h"
