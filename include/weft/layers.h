// Layers, and models made of them.
#pragma once

#include "weft/layers/builtin.h"
#include "weft/layers/layer.h"
#include "weft/layers/model.h"
#include "weft/layers/weights.h"
