// Optimizers, losses, metrics, and the options and callbacks of `fit`.
#pragma once

#include "weft/train/fit.h"
#include "weft/train/objectives.h"
#include "weft/train/optimizer.h"
