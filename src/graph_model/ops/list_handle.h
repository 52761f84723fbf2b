#pragma once

#include "graph_model/run/op_call.h"

namespace weft::tf {

/// A TensorList, which ops copy before they change it, or a TensorArray, which they change in place.
class ListHandle : public Handle, public std::enable_shared_from_this<ListHandle> {
 public:
  static constexpr const char* kKind = "a list";

  ListHandle(DType dtype, PartialShape element_shape, bool grows = true)
      : dtype_(dtype), element_shape_(std::move(element_shape)), grows_(grows) {}

  std::shared_ptr<ListHandle> copy(const OpCall& call) const;
  const Handle* origin() const override { return copied_in_loop_from_ != nullptr ? copied_in_loop_from_ : this; }

  std::int64_t size() const { return std::ssize(items_); }
  const PartialShape& element_shape() const { return element_shape_; }

  /// Whether setting an item past the end makes the list longer, and is no error.
  void allow_growth(bool grows) { grows_ = grows; }
  /// -1 for no limit.
  std::int64_t most_items = -1;

  void resize(std::int64_t size);
  void assign_rows(const Tensor& x);
  void set(OpCall& call, std::int64_t index, const Tensor& item);
  /// The same, at the index that an input of the call gives.
  void set_at_input(OpCall& call, int input, const Tensor& item);
  void scatter(OpCall& call, const Ints& indices, const Tensor& rows);
  void assign_pieces(OpCall& call, const Tensor& x, const Ints& lengths);

  /// An item that was never set is zeros.
  Tensor get(OpCall& call, std::int64_t index, const PartialShape& hint) const;
  Tensor get_at_input(OpCall& call, int input, const PartialShape& hint) const;
  Tensor stacked(OpCall& call, const Ints& indices, const PartialShape& hint) const;
  /// The items joined along their first axis, and their lengths. `unset_lengths` has those of items never set.
  Values joined(OpCall& call, const PartialShape& hint, const Ints& unset_lengths = {}) const;

 private:
  /// A tensor, or one of its rows. A row is sliced only when it is read, so a long sequence costs no work up front.
  struct Item {
    Tensor tensor;
    std::int64_t row = -1;
  };

  void require_index(std::int64_t index) const;
  void require_dtype(const Tensor& item) const;
  void note_read(const OpCall& call) const;
  Shape known_shape(const PartialShape& hint) const;

  DType dtype_;
  PartialShape element_shape_;
  PartialShape written_shape_;
  bool grows_;
  std::vector<Item> items_;
  const Handle* copied_in_loop_from_ = nullptr;
};

}  // namespace weft::tf
