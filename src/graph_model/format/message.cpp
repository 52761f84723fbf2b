#include "graph_model/format/message.h"

namespace weft::tf {

PartialShape shape_from_proto(Message proto) {
  enum { Dim = 2, UnknownRank, DimSize = 1 };
  Shape sizes;
  while (proto.next()) {
    if (proto.field() == UnknownRank && proto.integer() != 0) return std::nullopt;
    if (proto.field() != Dim) continue;
    sizes.push_back(0);
    for (Message dim = proto.message(); dim.next();) {
      if (dim.field() == DimSize) sizes.back() = dim.integer();
    }
  }
  return sizes;
}

}  // namespace weft::tf
