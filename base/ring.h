#pragma once

#include <bit>
#include <cassert>
#include <cstddef>
#include <utility>
#include <vector>

namespace rdmad {

// A first-in, first-out queue that allocates only in Reserve; std::deque allocates as it moves.
// For one thread.
template <typename T>
class Ring {
 public:
  Ring() = default;
  explicit Ring(size_t capacity) { Reserve(capacity); }

  void Reserve(size_t capacity) {
    if (capacity <= items_.size()) return;
    std::vector<T> larger(std::bit_ceil(capacity));
    for (size_t i = 0; i < size_; ++i) larger[i] = std::move((*this)[i]);
    items_ = std::move(larger);
    front_ = 0;
  }

  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }

  // Counts from the front.
  T& operator[](size_t index) { return items_[(front_ + index) & (items_.size() - 1)]; }
  const T& operator[](size_t index) const { return items_[(front_ + index) & (items_.size() - 1)]; }
  T& front() { return (*this)[0]; }

  void Push(T item) {
    assert(size_ < items_.size());
    (*this)[size_++] = std::move(item);
  }

  T Pop() {
    assert(!empty());
    T item = std::move(front());
    ++front_;
    --size_;
    return item;
  }

  // Keeps the order of the other items.
  template <typename Predicate>
  void RemoveIf(Predicate unwanted) {
    for (size_t left = size_; left > 0; --left) {
      T item = Pop();
      if (!unwanted(item)) Push(std::move(item));
    }
  }

  void Clear() { size_ = 0; }

 private:
  std::vector<T> items_;
  size_t front_ = 0;
  size_t size_ = 0;
};

}  // namespace rdmad
