#pragma once

namespace weft::cpu {

inline constexpr int kMostWinogradPoints = 12;
inline constexpr int kLargestWinogradTile = 6;

/// A transform of 2n + 2 points evaluates at 0, at infinity, and at plus and minus each number in row n. Among nearly
/// reciprocal multiples of 1/16 and 1/8, these amplify rounding errors least: by 2.2, 4.5, 10 and 23 for 6, 8, 10 and
/// 12 points.
inline constexpr double kWinogradPoints[kMostWinogradPoints / 2][kMostWinogradPoints / 2 - 1] = {
    {}, {1}, {0.6875, 1.5}, {0.5, 1, 2}, {0.4375, 0.8125, 1.25, 2.25}, {0.375, 0.6875, 1, 1.5, 2.625}};

}  // namespace weft::cpu
