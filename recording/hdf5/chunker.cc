#include "recording/hdf5/chunker.h"

#include <algorithm>
#include <cstring>

namespace rdmad::recording::hdf5 {

Chunker::Chunker(Series series, Compressor* compressor)
    : series_(std::move(series)),
      compressor_(compressor),
      row_bytes_(series_.shape().row_bytes()),
      chunk_bytes_(row_bytes_ * series_.shape().rows_per_chunk) {}

uint64_t Chunker::Begin(uint64_t rows, uint64_t more) {
  const uint64_t per_chunk = series_.shape().rows_per_chunk;
  if (compressor_ != nullptr && more > 0) rows = (rows + per_chunk - 1) / per_chunk * per_chunk;
  series_.Resize(rows + more);
  chunk_number_ = rows / per_chunk;
  begin_ = end_ = rows % per_chunk * row_bytes_;
  return rows;
}

void Chunker::Add(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const size_t count = std::min(bytes.size(), chunk_bytes_ - end_);
    if (count == chunk_bytes_) {
      WriteChunk(bytes.first(count), /*is_buffer=*/false);
    } else {
      buffer_.resize(chunk_bytes_);
      std::memcpy(&buffer_[end_], bytes.data(), count);
      Took(count);
    }
    bytes = bytes.subspan(count);
  }
}

void Chunker::AddZeros(size_t count) {
  if (count == 0) return;
  buffer_.resize(chunk_bytes_);
  std::memset(&buffer_[end_], 0, count);
  Took(count);
}

void Chunker::Took(size_t count) {
  if ((end_ += count) < chunk_bytes_) return;
  if (begin_ == 0) {
    WriteChunk(buffer_, /*is_buffer=*/true);
  } else {
    WriteRows();
    ++chunk_number_;
  }
  begin_ = end_ = 0;
}

void Chunker::End() {
  if (begin_ == end_) return;
  compressor_ != nullptr ? AddZeros(chunk_bytes_ - end_) : WriteRows();
}

void Chunker::WriteRows() {
  series_.Write((chunk_number_ * chunk_bytes_ + begin_) / row_bytes_,
                std::span(buffer_).subspan(begin_, end_ - begin_));
}

void Chunker::WriteChunk(std::span<const std::byte> chunk, bool is_buffer) {
  const uint64_t row = chunk_number_++ * series_.shape().rows_per_chunk;
  if (compressor_ == nullptr) return series_.WriteChunk(row, chunk);
  // libhdf5 refuses an empty one.
  compressor_->Add(chunk, is_buffer, H5Tget_size(series_.shape().type),
                   [this, row](std::span<const std::byte> done) { series_.WriteChunk(row, done); });
}

}  // namespace rdmad::recording::hdf5
