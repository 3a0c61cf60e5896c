#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recording/file.h"

struct gzFile_s;

namespace rdmad::recording {

// The packets of a pcap or pcapng file, which may be gzipped. libpcap refuses a file whose
// interfaces differ in link type or snapshot length.
class CaptureFile {
 public:
  struct Packet {
    int64_t time_ns = 0;
    uint32_t interface = 0;
    // As the file numbers it.
    uint16_t link_type = 0;
    uint32_t original_bytes = 0;
    // Valid until the next call.
    std::span<const std::byte> bytes;
  };

  static absl::StatusOr<CaptureFile> Open(const Path& path);
  // Whether it starts as such a file does.
  static bool Recognizes(const Path& path);

  // Nothing after the last, or where the file is broken.
  std::optional<Packet> Next();
  // What is wrong there, or empty.
  const std::string& breakage() const { return breakage_; }

 private:
  using Stream = std::unique_ptr<gzFile_s, int (*)(gzFile_s*)>;

  struct Interface {
    uint16_t link_type = 0;
    uint32_t snapshot_bytes = 0;
    uint64_t ticks_per_second = 1'000'000;
    int64_t offset_seconds = 0;
  };

  explicit CaptureFile(Stream stream) : stream_(std::move(stream)) {}

  // Makes `buffer_` the next `count` bytes. With `may_end`, it is no breakage if there are none.
  bool Read(size_t count, bool may_end = false);
  bool Break(const char* why);
  // From `buffer_`, in the file's byte order.
  template <typename T>
  T NumberAt(size_t offset) const;

  bool ReadFileHeader();
  std::optional<Packet> NextRecord();
  // Leaves the block's body in `buffer_`. Its type has been read.
  bool ReadBlock(uint32_t type);
  bool AddInterface();
  std::optional<Packet> PacketOfBlock(uint32_t type);

  Stream stream_;
  std::vector<std::byte> buffer_;
  bool is_pcapng_ = false;
  bool is_swapped_ = false;
  // Those of the present section. A pcap file has one.
  std::vector<Interface> interfaces_;
  int64_t last_time_ns_ = 0;
  std::string breakage_;
};

}  // namespace rdmad::recording
