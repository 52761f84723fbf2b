// Attention that stores no scores, as in FlashAttention-2. A group of four warps owns 64 queries, or 64 keys, and the
// tiles of keys, or of queries, stream past it. The gradient takes two kernels, one of each kind, so that no sum needs
// an atomic. Scores are multiplied by log2(e), so that the softmax can use the hardware's exp2.

extern __shared__ __align__(16) char attention_memory[];

constexpr float kLog2E = 1.44269504088896341f;

template <class T>
struct Matrix {
  const T* start;
  u32 rows, columns;
  isize pitch;
  INLINE const T* row(u32 index) const { return start + isize(index) * pitch; }
};
template <class T>
INLINE Matrix<T> matrix(const T* start, u32 rows, u32 columns, isize pitch) {
  return {start, rows, columns, pitch};
}

/// A score on its way through the masks.
struct MaskedScore {
  float score;
  /// False once a mask has replaced the score, which then passes no gradient to the query or the key.
  bool passes = true;

  INLINE MaskedScore add(float bias) const { return {score + bias, passes}; }
  INLINE MaskedScore replace(float fill) const { return fill == INFINITE ? *this : MaskedScore{fill, false}; }
  INLINE MaskedScore limit(bool seen) const { return seen ? *this : MaskedScore{-INFINITE, false}; }
};

/// The masks leave a query's scores alone before key `clear`, and give no weight to the keys from `end` on. Those keys
/// are skipped, so a NaN in one of them, or in its value, may not reach the result.
struct alignas(8) KeyBounds {
  u32 clear, end;
};
struct TileBounds {
  KeyBounds all, of_query[kTileRows];
};

/// What the gradient for the keys needs to know of 64 queries.
struct QueryStats {
  /// `shift` is the softmax's log-sum-exp, `peak + log_sum`. Masked tiles subtract the two parts in turn, since a peak
  /// as large as a mask's numbers would round `log_sum` away.
  float shift[kTileRows], peak[kTileRows], log_sum[kTileRows];
  /// The dot product of the query's result and that result's gradient.
  float delta[kTileRows];
  KeyBounds bounds[kTileRows];
};

/// One block of 1,024 threads for each tile of queries. `masks(query, key, MaskedScore)` gives a MaskedScore.
template <class Masks>
INLINE void find_bounds(TileBounds& tile, u32 first, u32 queries, u32 keys, Masks masks) {
  // A key that is masked this far below another has no weight, whatever their scores.
  constexpr float kHidden = -1e9f, kSeen = -1e8f;
  __shared__ KeyBounds found[kTileRows];
  const u32 lane = threadIdx.x % 32;
  for (u32 row = threadIdx.x / 32; row < kTileRows; row += 32) {
    u32 clear = keys, end = 0;
    bool sees = false;
#pragma unroll 4
    for (u32 key = lane; key < keys; key += 32) {
      const MaskedScore zero = masks(min(first + row, queries - 1), key, MaskedScore{0});
      if (zero.score != 0 || !zero.passes) clear = min(clear, key);
      if (!(zero.score <= kHidden)) end = key + 1;
      sees |= zero.score > kSeen;
    }
    const KeyBounds bounds{__reduce_min_sync(~0u, clear), __any_sync(~0u, sees) ? __reduce_max_sync(~0u, end) : keys};
    if (lane == 0) tile.of_query[row] = found[row] = bounds;
  }
  __syncthreads();
  if (threadIdx.x >= 32) return;
  const KeyBounds all{__reduce_min_sync(~0u, min(found[lane].clear, found[lane + 32].clear)),
                      __reduce_max_sync(~0u, max(found[lane].end, found[lane + 32].end))};
  if (lane == 0) tile.all = all;
}

INLINE float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
template <class Combine>
INLINE float across_row(float x, Combine combine) {
  x = combine(x, __shfl_xor_sync(~0u, x, 1));
  return combine(x, __shfl_xor_sync(~0u, x, 2));
}

/// Which matrix of the batch a block works on, and which of its `parts`. Consecutive blocks work on `together`
/// matrices, which is as many as the L2 cache holds. Among those, the parts start in order, since under a causal mask
/// the first take longest.
struct BlockAssignment {
  u32 batch, part;
  INLINE BlockAssignment(u32 batches, u32 parts, u32 together) {
    const u32 first = blockIdx.x / (together * parts) * together, index = blockIdx.x % (together * parts);
    const u32 count = min(together, batches - first);
    batch = first + index % count;
    part = index / count;
  }
};

template <class T, int WIDTH, int GROUPS, int STAGES, class Masks>
struct Attention {
  using Tile = Tiles<T, WIDTH>;
  static constexpr int kThreads = 128 * GROUPS;
  static constexpr u32 kBlockRows = kTileRows * GROUPS;

  Matrix<T> query, key, value;
  float scale;
  /// Null if there is no mask.
  const TileBounds* bounds;
  Masks masks;

  const u32 memory = (u32(__cvta_generic_to_shared(attention_memory)) + 1023) / 1024 * 1024;
  const u32 group = __shfl_sync(~0u, threadIdx.x / 128, 0);
  /// This lane's first row in its group's tile, and its first column in each block of eight.
  const u32 lane_row = threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4, lane_column = threadIdx.x % 4 * 2;

  INLINE u32 query_tiles() const { return (query.rows + kTileRows - 1) / kTileRows; }
  INLINE KeyBounds bounds_of_tile(u32 tile) const {
    if (tile >= query_tiles()) return {0, 0};
    return bounds != nullptr ? bounds[tile].all : KeyBounds{key.rows, key.rows};
  }
  INLINE KeyBounds bounds_of_query(u32 tile, u32 row) const {
    return bounds != nullptr && tile < query_tiles() ? bounds[tile].of_query[row] : KeyBounds{key.rows, key.rows};
  }

  /// The score for a product of a query and a key.
  INLINE MaskedScore masked(float product, u32 of_query, u32 of_key, KeyBounds within) const {
    MaskedScore result{of_key < within.end ? product * scale : -INFINITE};
    if (of_key >= within.clear && of_key < within.end) result = masks(min(of_query, query.rows - 1), of_key, result);
    // A mask near the lowest float must not overflow to -infinity when it is scaled: a row with only such scores weighs
    // its keys equally.
    result.score = fmaxf(result.score * kLog2E, result.score - 1e30f);
    return result;
  }

  /// Shared memory has OWNED tiles for each group, then the stages with two tiles each, then a QueryStats for each
  /// stage.
  template <int OWNED>
  INLINE u32 stage(u32 step) const {
    return memory + (GROUPS * OWNED + step % STAGES * 2) * Tile::kBytes;
  }
  INLINE u32 owned(int index) const { return memory + (index * GROUPS + group) * Tile::kBytes; }
  INLINE void fetch_owned(int index, const Matrix<T>& from, u32 first) const {
    UNROLL for (int g = 0; g < GROUPS; ++g) {
      Tile::template fetch<kThreads>(memory + (index * GROUPS + g) * Tile::kBytes, from, first + g * kTileRows);
    }
  }

  /// Calls `use(step, a's tile, b's tile)` for the tiles of rows from `first` to `end`, while later ones arrive.
  template <int OWNED, class Also, class Use>
  INLINE void stream(const Matrix<T>& a, const Matrix<T>& b, u32 first, u32 end, Also also_fetch, Use use) const {
    const auto fetch = [&](u32 step) {
      if (step < end) {
        Tile::template fetch<kThreads>(stage<OWNED>(step), a, step * kTileRows);
        Tile::template fetch<kThreads>(stage<OWNED>(step) + Tile::kBytes, b, step * kTileRows);
        also_fetch(step);
      }
      commit_copies();
    };
    UNROLL for (int ahead = 0; ahead < STAGES - 1; ++ahead) fetch(first + ahead);
    await_copies<STAGES - 2>();
    for (int tile = 0; tile < OWNED * GROUPS; ++tile) Tile::template publish<kThreads>(memory + tile * Tile::kBytes);
#pragma unroll 1
    for (u32 step = first; step < end; ++step) {
      await_copies<STAGES - 2>();
      Tile::template publish<kThreads>(stage<OWNED>(step));
      Tile::template publish<kThreads>(stage<OWNED>(step) + Tile::kBytes);
      Tile::barrier();
      fetch(step + STAGES - 1);
      use(step, stage<OWNED>(step), stage<OWNED>(step) + Tile::kBytes);
    }
    __syncthreads();
  }

  /// The tiles of keys that any query of the block sees.
  INLINE u32 steps_for_queries(u32 first) const {
    u32 end = 0;
    UNROLL for (int g = 0; g < GROUPS; ++g) end = max(end, bounds_of_tile(first / kTileRows + g).end);
    return (end + kTileRows - 1) / kTileRows;
  }

  /// Calls `finish(row, column, four elements)`. The sums go through shared memory first, so that the stores to global
  /// memory are whole cache lines.
  template <class Finish>
  INLINE void store_rows(const Sums<WIDTH>& sums, u32 first, u32 rows, u32 columns, Finish finish) const {
    constexpr u32 kPitch = WIDTH + 8, kPieces = WIDTH / 4;
    const u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    float* mine = shared_pointer<float>(memory) + warp * 16 * kPitch;
    __syncwarp();
    UNROLL for (int j = 0; j < WIDTH / 4; ++j) {
      const float* pair = sums[j / 2] + j % 2 * 2;
      store(mine + (lane / 4 + j % 2 * 8) * kPitch + j / 2 * 8 + lane_column, Pack<float, 2>{{pair[0], pair[1]}});
    }
    __syncwarp();
    UNROLL for (u32 start = 0; start < 16 * kPieces; start += 32) {
      const u32 row = (start + lane) / kPieces, column = (start + lane) % kPieces * 4;
      if (first + warp * 16 + row < rows && column < columns)
        finish(first + warp * 16 + row, column, load<4>(mine + row * kPitch + column));
    }
  }

  /// `statistics`, unless it is null, gets the peak and the logarithm of the sum for each query.
  template <bool ZEROES_NAN, class Finish>
  INLINE void forward(u32 part, float* statistics, Finish finish) const {
    const u32 first = part * kBlockRows, tile = first / kTileRows + group, row = tile * kTileRows + lane_row;
    fetch_owned(0, query, first);
    const KeyBounds all = bounds_of_tile(tile);
    const KeyBounds own[2] = {bounds_of_query(tile, lane_row), bounds_of_query(tile, lane_row + 8)};
    Sums<WIDTH> result = {};
    float peak[2] = {-INFINITE, -INFINITE}, total[2] = {};
    stream<1>(
        key, value, 0, steps_for_queries(first), [](u32) {},
        [&](u32 step, u32 keys, u32 values) {
          if (step * kTileRows >= all.end) return;
          Sums<64> scores;
          Tile::begin();
          Tile::multiply_rows(scores, owned(0), keys);
          Tile::end();
          Tile::settle(scores);
          float factor = scale * kLog2E;
          if ((step + 1) * kTileRows > all.clear) {
            factor = 1;
            UNROLL for (int i = 0; i < 32; ++i) {
              const u32 column = step * kTileRows + i / 4 * 8 + lane_column + i % 2;
              scores[i / 4][i % 4] = masked(scores[i / 4][i % 4], row + i / 2 % 2 * 8, column, own[i / 2 % 2]).score;
            }
          }
          UNROLL for (int r = 0; r < 2; ++r) {
            float best = -INFINITE;
            UNROLL for (int i = 0; i < 16; ++i) best = fmaxf(best, scores[i / 2][2 * r + i % 2]);
            best = fmaxf(peak[r], across_row(best, [](float a, float b) { return fmaxf(a, b); }) * factor);
            const float shift = best == -INFINITE ? 0 : best, decay = power_of_two(peak[r] - shift);
            peak[r] = best;
            total[r] *= decay;
            UNROLL for (int i = 0; i < 16; ++i) {
              float& score = scores[i / 2][2 * r + i % 2];
              total[r] += score = power_of_two(fmaf(score, factor, -shift));
            }
            UNROLL for (int i = 0; i < WIDTH / 4; ++i) result[i / 2][2 * r + i % 2] *= decay;
          }
          const typename Tile::Weights weights(scores);
          Tile::settle(result);
          Tile::begin();
          Tile::add_weighted(result, weights, values);
          Tile::end();
          Tile::settle(result);
        });
    UNROLL for (int r = 0; r < 2; ++r) {
      const float sum = across_row(total[r], [](float a, float b) { return a + b; }), share = 1 / sum;
      UNROLL for (int i = 0; i < WIDTH / 4; ++i) {
        float& element = result[i / 2][2 * r + i % 2];
        // With no weight at all, the element is already zero, or the NaN that a value brought.
        element = !ZEROES_NAN || sum > 0 ? element * share : sum == 0 ? element : 0;
      }
      if (statistics != nullptr && lane_column == 0 && row + 8 * r < query.rows)
        store(statistics + 2 * (row + 8 * r), Pack<float, 2>{{peak[r], log2f(sum)}});
    }
    store_rows(result, first, query.rows, value.columns, finish);
  }

  /// Also writes `query_stats`, which `key_gradients` reads.
  template <class Result, class Finish>
  INLINE void query_gradient(u32 part, const Matrix<T>& dy, const Result& result, const float* statistics,
                             QueryStats* query_stats, Finish finish) const {
    const u32 first = part * kBlockRows, tile = first / kTileRows + group, row = tile * kTileRows + lane_row;
    fetch_owned(0, query, first);
    fetch_owned(1, dy, first);
    const KeyBounds all = bounds_of_tile(tile);
    float peak[2], log_sum[2], delta[2];
    UNROLL for (int r = 0; r < 2; ++r) {
      const u32 at = row + 8 * r, in_tile = lane_row + 8 * r;
      float sum = 0;
      UNROLL for (u32 start = 0; start < WIDTH; start += 32) {
        const u32 column = start + 4 * lane_column;
        if (at >= query.rows || column >= dy.columns) continue;
        UNROLL for (int half = 0; half < 8; half += 4) {
          const Pack<float, 4> a = read_elements<4>(dy.row(at) + column + half);
          const Pack<float, 4> b = read_elements<4>(result.row(at) + column + half);
          UNROLL for (int e = 0; e < 4; ++e) sum = fmaf(a[e], b[e], sum);
        }
      }
      delta[r] = across_row(sum, [](float a, float b) { return a + b; });
      // The rows past the end get no weight.
      const Pack<float, 2> known = at < query.rows ? load<2>(statistics + 2 * at) : Pack<float, 2>{{INFINITE, 0}};
      peak[r] = known[0];
      log_sum[r] = known[1];
      if (lane_column != 0 || tile >= query_tiles()) continue;
      query_stats[tile].shift[in_tile] = peak[r] + log_sum[r];
      query_stats[tile].peak[in_tile] = peak[r];
      query_stats[tile].log_sum[in_tile] = log_sum[r];
      query_stats[tile].delta[in_tile] = delta[r];
      query_stats[tile].bounds[in_tile] = bounds_of_query(tile, in_tile);
    }
    Sums<WIDTH> gradient = {};
    stream<2>(
        key, value, 0, steps_for_queries(first), [](u32) {},
        [&](u32 step, u32 keys, u32 values) {
          if (step * kTileRows >= all.end) return;
          Sums<64> scores, slopes;
          Tile::begin();
          Tile::multiply_rows(scores, owned(0), keys);
          Tile::multiply_rows(slopes, owned(1), values);
          Tile::end();
          Tile::settle(scores);
          Tile::settle(slopes);
          if ((step + 1) * kTileRows > all.clear) {
            UNROLL for (int r = 0; r < 2; ++r) {
              const KeyBounds own = bounds_of_query(tile, lane_row + 8 * r);
              UNROLL for (int i = 0; i < 16; ++i) {
                float& score = scores[i / 2][2 * r + i % 2];
                const MaskedScore seen =
                    masked(score, row + 8 * r, step * kTileRows + i / 2 * 8 + lane_column + i % 2, own);
                score = seen.passes ? seen.score - peak[r] - log_sum[r] : -INFINITE;
              }
            }
          } else {
            UNROLL for (int i = 0; i < 32; ++i) {
              scores[i / 4][i % 4] =
                  fmaf(scores[i / 4][i % 4], scale * kLog2E, -(peak[i / 2 % 2] + log_sum[i / 2 % 2]));
            }
          }
          UNROLL for (int i = 0; i < 32; ++i) {
            slopes[i / 4][i % 4] = power_of_two(scores[i / 4][i % 4]) * (slopes[i / 4][i % 4] - delta[i / 2 % 2]);
          }
          const typename Tile::Weights weights(slopes);
          Tile::begin();
          Tile::add_weighted(gradient, weights, keys);
          Tile::end();
          Tile::settle(gradient);
        });
    UNROLL for (int i = 0; i < WIDTH / 2; ++i) gradient[i / 4][i % 4] *= scale;
    store_rows(gradient, first, query.rows, query.columns, finish);
  }

  /// The scores are transposed here: a row for each key.
  template <class FinishKeys, class FinishValues>
  INLINE void key_gradients(u32 part, const Matrix<T>& dy, const QueryStats* query_stats, FinishKeys finish_keys,
                            FinishValues finish_values) const {
    const u32 first = part * kBlockRows, own_first = first + group * kTileRows;
    fetch_owned(0, key, first);
    fetch_owned(1, value, first);
    u32 start = query_tiles();
    for (u32 tile = 0; tile < query_tiles() && start == query_tiles(); tile += 32) {
      const u32 seeing = __ballot_sync(~0u, bounds_of_tile(tile + threadIdx.x % 32).end > first);
      if (seeing != 0) start = tile + __ffs(seeing) - 1;
    }
    const auto stats_at = [&](u32 step) { return stage<2>(0) + STAGES * 2 * Tile::kBytes + step % STAGES * 1536; };
    static_assert(sizeof(QueryStats) == 1536);
    const auto fetch_stats = [&](u32 step) {
      if (threadIdx.x < 1536 / 16)
        copy_chunk(stats_at(step) + 16 * threadIdx.x,
                   reinterpret_cast<const char*>(query_stats + step) + 16 * threadIdx.x, true);
    };
    Sums<WIDTH> of_keys = {}, of_values = {};
    KeyBounds next = bounds_of_tile(start);
    stream<2>(query, dy, start, query_tiles(), fetch_stats, [&](u32 step, u32 queries, u32 dys) {
      const KeyBounds all = next;
      next = bounds_of_tile(step + 1);
      if (own_first >= all.end) return;
      const QueryStats& tile_stats = *shared_pointer<QueryStats>(stats_at(step));
      Sums<64> scores, slopes;
      Tile::begin();
      Tile::multiply_rows(scores, owned(0), queries);
      Tile::multiply_rows(slopes, owned(1), dys);
      Tile::end();
      Tile::settle(scores);
      Tile::settle(slopes);
      if (own_first + kTileRows > all.clear) {
        UNROLL for (int i = 0; i < 32; ++i) {
          const u32 column = i / 4 * 8 + lane_column + i % 2;
          float &score = scores[i / 4][i % 4], &slope = slopes[i / 4][i % 4];
          const MaskedScore seen =
              masked(score, step * kTileRows + column, own_first + lane_row + i / 2 % 2 * 8, tile_stats.bounds[column]);
          score = power_of_two(seen.score - tile_stats.peak[column] - tile_stats.log_sum[column]);
          slope = seen.passes ? score * (slope - tile_stats.delta[column]) : 0;
        }
      } else {
        UNROLL for (int j = 0; j < 8; ++j) {
          const Pack<float, 2> shift = load<2>(tile_stats.shift + 8 * j + lane_column);
          const Pack<float, 2> delta = load<2>(tile_stats.delta + 8 * j + lane_column);
          UNROLL for (int e = 0; e < 4; ++e) {
            scores[j][e] = power_of_two(fmaf(scores[j][e], scale * kLog2E, -shift[e % 2]));
            slopes[j][e] = scores[j][e] * (slopes[j][e] - delta[e % 2]);
          }
        }
      }
      const typename Tile::Weights weights(scores), score_gradients(slopes);
      Tile::begin();
      Tile::add_weighted(of_values, weights, dys);
      Tile::add_weighted(of_keys, score_gradients, queries);
      Tile::end();
      Tile::settle(of_values);
      Tile::settle(of_keys);
    });
    UNROLL for (int i = 0; i < WIDTH / 2; ++i) of_keys[i / 4][i % 4] *= scale;
    store_rows(of_keys, first, key.rows, key.columns, finish_keys);
    store_rows(of_values, first, key.rows, value.columns, finish_values);
  }
};
