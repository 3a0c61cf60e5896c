// What is behind <rdmad/reader.h>, but for rdmad_reader_open, which needs gRPC.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "include/rdmad/reader.h"
#include "ring/attachment.h"

namespace rdmad::ring {

// The gRPC stream that an attachment came by, where the library has made the call itself.
class Lease {
 public:
  // Returns once the daemon has counted the releases.
  virtual ~Lease() = default;
  // Once the daemon has dismissed the reader or gone.
  virtual std::string WhyOver() = 0;
};

}  // namespace rdmad::ring

struct rdmad_reader {  // NOLINT(readability-identifier-naming)
  std::unique_ptr<rdmad::ring::Attachment> attachment;
  // It may be null. It ends first, so that the daemon sees a reader that leaves and not one that
  // died.
  std::unique_ptr<rdmad::ring::Lease> lease;
  bool in_place = false;

  rdmad::ring::Batch batch;
  std::string copies;
  bool has_copies = false;
  rdmad::LostBefore lost;
  std::vector<rdmad_frame> frames;
  std::vector<rdmad_event> events;
  std::string error;
};

// These are for a client that makes the gRPC call itself, and checks the payloads itself too.
extern "C" {
RDMAD_EXPORT rdmad_reader* rdmad_ring_open(const char* ticket, char* error, size_t error_bytes);
RDMAD_EXPORT void rdmad_ring_note_missed(rdmad_reader* reader, uint64_t count);
// As rdmad_reader_close, but the reader can still be called.
RDMAD_EXPORT void rdmad_ring_hang_up(rdmad_reader* reader);
}
