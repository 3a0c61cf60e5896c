#pragma once

#include <span>
#include <string>
#include <vector>

#include "recording/hdf5/library.h"

namespace rdmad::recording::hdf5 {

// A dataset that grows by rows. Its failures are left for TakeFailure.
class Series {
 public:
  struct Shape {
    uint64_t row_bytes() const;
    // With so many rows.
    std::vector<hsize_t> Lengths(hsize_t rows) const;

    std::string path;
    Handle type;
    // Of one row. Empty if that is a single value.
    std::vector<hsize_t> lengths;
    hsize_t rows_per_chunk = 1;
    bool is_compressed = false;
    std::string units;
    std::string description;
  };

  static Handle Create(hid_t file, const Shape& shape);
  // `shape` must outlive it. Another program may have given it other chunks, which only Read takes.
  Series(hid_t file, const Shape& shape);

  const Shape& shape() const { return *shape_; }
  // Whether it has that shape, and that too for chunks.
  bool is_readable() const { return is_readable_; }
  bool is_writable() const { return is_writable_; }
  uint64_t rows() const { return lengths_[0]; }

  void Resize(uint64_t rows);
  void Read(uint64_t first_row, std::span<std::byte> rows) const;
  void Write(uint64_t first_row, std::span<const std::byte> rows) const;
  // As it is to be stored.
  void WriteChunk(uint64_t first_row, std::span<const std::byte> chunk) const;

 private:
  struct Selection {
    Handle in_memory;
    Handle in_file;
  };

  Selection Select(uint64_t first_row, size_t bytes) const;

  const Shape* shape_;
  Handle dataset_;
  uint64_t row_bytes_;
  std::vector<hsize_t> lengths_;
  bool is_readable_ = false;
  bool is_writable_ = false;
};

Handle SpaceOf(const std::vector<hsize_t>& lengths);

}  // namespace rdmad::recording::hdf5
