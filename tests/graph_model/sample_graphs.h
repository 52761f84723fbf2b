// Graphs that several tests run.
#pragma once

namespace weft::test {

/// Doubles x until its sum reaches 100, as TensorFlow 1 writes a loop. It gives `y` and `count`.
inline constexpr const char* kFrameLoop = R"(
  x = Placeholder()
  zero = 0
  limit = 100.0
  x_in = Enter(x) {"frame_name": "loop"}
  n_in = Enter(zero) {"frame_name": "loop"}
  limit_in = Enter(limit) {"frame_name": "loop", "is_constant": true}
  x_now = Merge(x_in, x_next)
  n_now = Merge(n_in, n_next)
  axis = Enter(zero) {"frame_name": "loop", "is_constant": true}
  total = Sum(x_now, axis)
  small = Less(total, limit_in)
  go = LoopCond(small)
  x_way = Switch(x_now, go)
  n_way = Switch(n_now, go)
  doubled = Add(x_way:1, x_way:1)
  one = OnesLike(n_way:1)
  counted = Add(n_way:1, one)
  x_next = NextIteration(doubled)
  n_next = NextIteration(counted)
  y = Exit(x_way)
  count = Exit(n_way)
)";

/// A running product of the rows of x, as TensorFlow 2 writes a recurrent layer.
inline constexpr const char* kListLoop = R"(
  def more(i, n, state, rows, history)
    less = Less(i, n)
  return less:z:0
  def advance(i, n, state, rows, history)
    any_shape = -1
    row = TensorListGetItem(rows, i, any_shape:output:0)
    next = Mul(state, row:item:0)
    written = TensorListSetItem(history, i, next:z:0)
    one = 1
    j = AddV2(i, one:output:0)
  return j:z:0, n, next:z:0, rows, written:output_handle:0
  x = Placeholder()
  unknown = -1
  zero = 0
  start = 1.0
  shape = Shape(x)
  sizes = Unpack(shape)
  rows = TensorListFromTensor(x, unknown)
  history = TensorListReserve(unknown, sizes:0)
  loop = While(zero, sizes:0, start, rows, history) {"cond": "@more", "body": "@advance"}
  y = TensorListStack(loop:4, unknown)
)";

}  // namespace weft::test
