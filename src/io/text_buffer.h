#pragma once

#include <rapidjson/stringbuffer.h>

#include <cstdlib>
#include <new>

namespace weft::io {

/// RapidJSON's own allocator returns null when memory runs out, and RapidJSON then writes through it.
struct ThrowingAllocator : rapidjson::CrtAllocator {
  void* Malloc(std::size_t bytes) { return Realloc(nullptr, 0, bytes); }
  void* Realloc(void* block, std::size_t old_bytes, std::size_t bytes) {
    void* const moved = CrtAllocator::Realloc(block, old_bytes, bytes);
    if (moved == nullptr && bytes > 0) throw std::bad_alloc();
    return moved;
  }
};

using TextBuffer = rapidjson::GenericStringBuffer<rapidjson::UTF8<>, ThrowingAllocator>;

}  // namespace weft::io
