#include "recording/hdf5/compressor.h"

#include <blosc.h>
#include <sched.h>

#include <algorithm>
#include <array>

#include "base/thread.h"

namespace rdmad::recording::hdf5 {
namespace {

constexpr H5Z_filter_t kBloscFilter = 32001;
constexpr unsigned kBloscFilterRevision = 2;
constexpr int kLevel = 5;
constexpr int kMostThreads = 16;

size_t Decompress(unsigned flags, size_t /*value_count*/, const unsigned* /*values*/, size_t bytes,
                  size_t* capacity, void** buffer) {
  size_t size = 0;
  if ((flags & H5Z_FLAG_REVERSE) == 0 || blosc_cbuffer_validate(*buffer, bytes, &size) != 0)
    return 0;
  void* result = H5allocate_memory(size, false);
  const bool is_whole =
      result != nullptr && blosc_decompress_ctx(*buffer, result, size, 1) == static_cast<int>(size);
  if (is_whole) {
    std::swap(result, *buffer);
    *capacity = size;
  }
  H5free_memory(result);
  return is_whole ? size : 0;
}

}  // namespace

void SetBloscFilter(hid_t creation, size_t element_bytes, size_t chunk_bytes) {
  const std::array<unsigned, 7> values = {kBloscFilterRevision,
                                          BLOSC_VERSION_FORMAT,
                                          static_cast<unsigned>(element_bytes),
                                          static_cast<unsigned>(chunk_bytes),
                                          kLevel,
                                          BLOSC_BITSHUFFLE,
                                          BLOSC_LZ4};
  H5Pset_filter(creation, kBloscFilter, H5Z_FLAG_OPTIONAL, values.size(), values.data());
}

herr_t RegisterBloscFilter() {
  const H5Z_class2_t filter = {.version = H5Z_CLASS_T_VERS,
                               .id = kBloscFilter,
                               .encoder_present = 1,
                               .decoder_present = 1,
                               .name = "blosc",
                               .filter = Decompress};
  return H5Zregister(&filter);
}

absl::StatusOr<std::unique_ptr<Compressor>> Compressor::Start() {
  cpu_set_t cpus;
  const size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0
                           ? std::min(CPU_COUNT(&cpus), kMostThreads)
                           : kMostThreads;
  std::unique_ptr<Compressor> self(new Compressor(2 * count + 2));
  while (self->threads_.size() < count) {
    RDMAD_ASSIGN_OR_RETURN(std::thread thread, StartThread([own = self.get()] { own->Loop(); }));
    self->threads_.push_back(std::move(thread));
  }
  return self;
}

Compressor::~Compressor() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Compressor::Add(std::span<const std::byte> chunk, bool copies, size_t element_bytes,
                     Done done) {
  FinishUntil(jobs_.size() - 1);
  Job& next = job(added_);
  if (copies) next.copy.assign(chunk.begin(), chunk.end());
  next.chunk = copies ? next.copy : chunk;
  next.element_bytes = element_bytes;
  next.done = std::move(done);
  {
    const std::lock_guard lock(mutex_);
    next.is_done = false;
    ++added_;
  }
  work_.notify_one();
}

void Compressor::FinishUntil(size_t left) {
  for (; finished_ < added_; ++finished_) {
    const Job& oldest = job(finished_);
    std::unique_lock lock(mutex_);
    if (added_ - finished_ <= left && !oldest.is_done) return;
    done_.wait(lock, [&] { return oldest.is_done; });
    lock.unlock();
    oldest.done(std::span(oldest.result).first(std::max(oldest.result_bytes, 0)));
  }
}

void Compressor::Loop() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_.wait(lock, [&] { return begun_ < added_ || is_stopping_; });
    if (is_stopping_) return;
    Job& own = job(begun_++);
    lock.unlock();
    own.result.resize(own.chunk.size() + BLOSC_MAX_OVERHEAD);
    own.result_bytes = blosc_compress_ctx(kLevel, BLOSC_BITSHUFFLE, own.element_bytes,
                                          own.chunk.size(), own.chunk.data(), own.result.data(),
                                          own.result.size(), BLOSC_LZ4_COMPNAME, 0, 1);
    lock.lock();
    own.is_done = true;
    done_.notify_one();
  }
}

}  // namespace rdmad::recording::hdf5
