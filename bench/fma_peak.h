#pragma once

/// The most float32 operations a second that one core reaches with its widest vectors, measured on the first call.
double fma_peak_flops();
