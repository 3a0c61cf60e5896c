#pragma once

#include <hdf5.h>

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"

namespace rdmad::recording::hdf5 {

// Marks a dataset's chunks as a Compressor's, for hdf5plugin's Blosc filter.
void SetBloscFilter(hid_t creation, size_t element_bytes, size_t chunk_bytes);
// Lets this process read those.
herr_t RegisterBloscFilter();

// Bit-shuffles and compresses chunks with LZ4, on threads of its own. For one user at a time.
class Compressor {
 public:
  // Gets the chunks in their order, on the user's thread. Empty if one could not be compressed.
  using Done = std::function<void(std::span<const std::byte>)>;

  static absl::StatusOr<std::unique_ptr<Compressor>> Start();
  Compressor(const Compressor&) = delete;
  ~Compressor();

  // Unless it `copies` the chunk, that must stay until Drain.
  void Add(std::span<const std::byte> chunk, bool copies, size_t element_bytes, Done done);
  void Drain() { FinishUntil(0); }

 private:
  struct Job {
    std::span<const std::byte> chunk;
    size_t element_bytes = 1;
    Done done;
    std::vector<std::byte> copy;
    std::vector<std::byte> result;
    int result_bytes = 0;
    bool is_done = false;
  };

  explicit Compressor(size_t job_count) : jobs_(job_count) {}
  Job& job(uint64_t number) { return jobs_[number % jobs_.size()]; }
  // Hands on those that are done, and waits until only so many are left.
  void FinishUntil(size_t left);
  void Loop();

  std::vector<Job> jobs_;
  uint64_t finished_ = 0;

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable done_;
  uint64_t added_ = 0;
  uint64_t begun_ = 0;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace rdmad::recording::hdf5
