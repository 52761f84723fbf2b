#include "graph_model/format/message.h"

namespace weft::tf {

PartialShape shape_from_proto(Message proto) {
  Shape sizes;
  while (proto.next()) {
    if (proto.field() == 3 && proto.integer() != 0) return std::nullopt;
    if (proto.field() != 2) continue;
    sizes.push_back(0);
    for (Message dim = proto.message(); dim.next();) {
      if (dim.field() == 1) sizes.back() = dim.integer();
    }
  }
  return sizes;
}

}  // namespace weft::tf
