#pragma once

namespace weft::cpu {

inline constexpr int kMostWinogradPoints = 12;
inline constexpr int kLargestWinogradTile = 6;

/// Row n has the magnitudes of the n pairs of opposite points that go with 0 and infinity. Of the nearly reciprocal
/// sixteenths and eighths, these amplify rounding errors least: by 2.2, 4.5, 10 and 23 for 6, 8, 10 and 12 points.
inline constexpr double kWinogradPoints[kMostWinogradPoints / 2][kMostWinogradPoints / 2 - 1] = {
    {}, {1}, {0.6875, 1.5}, {0.5, 1, 2}, {0.4375, 0.8125, 1.25, 2.25}, {0.375, 0.6875, 1, 1.5, 2.625}};

}  // namespace weft::cpu
