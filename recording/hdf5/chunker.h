#pragma once

#include <span>
#include <vector>

#include "recording/hdf5/compressor.h"
#include "recording/hdf5/series.h"

namespace rdmad::recording::hdf5 {

// Appends bytes to a series, in whole chunks as far as it can.
class Chunker {
 public:
  // `compressor` is null unless the series is compressed.
  Chunker(Series series, Compressor* compressor);

  uint64_t rows() const { return series_.rows(); }
  // Makes room for so many after `rows`, and returns where they start. A compressed chunk cannot be
  // added to, so that may be later.
  uint64_t Begin(uint64_t rows, uint64_t more);
  // They must stay until the compressor is drained.
  void Add(std::span<const std::byte> bytes);
  void AddZeros(size_t count);
  void End();

 private:
  void WriteChunk(std::span<const std::byte> chunk, bool is_buffer);
  void WriteRows();
  // Of the bytes that it has taken into the buffer.
  void Took(size_t count);

  Series series_;
  Compressor* const compressor_;
  const size_t row_bytes_;
  const size_t chunk_bytes_;
  uint64_t chunk_number_ = 0;
  // What lies from `begin_` up to `end_` of that chunk.
  std::vector<std::byte> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace rdmad::recording::hdf5
