// What is behind <rdmad/reader.h>, but for rdmad_reader_open, which needs gRPC.
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "include/rdmad/reader.h"
#include "ring/attachment.h"
#include "ring/succession.h"
#include "ring/turns.h"

namespace rdmad::ring {

// The gRPC stream that an attachment came by, where the library has made the call itself.
class Lease {
 public:
  // Returns once the daemon has counted the releases.
  virtual ~Lease() = default;
  // Once the daemon has dismissed the reader or gone. Empty if it is going to wait for the next.
  virtual std::string WhyOver() = 0;
  // While it waits. Null after `timeout`, or with an `error` if it gives up.
  virtual std::unique_ptr<Attachment> Rejoin(const ResumePoint& point,
                                             std::chrono::nanoseconds timeout,
                                             std::string& error) = 0;
  // Becomes readable when it is time for another Rejoin.
  virtual int RejoinTimer() = 0;
};

}  // namespace rdmad::ring

struct rdmad_reader {  // NOLINT(readability-identifier-naming)
  rdmad::ring::Succession<rdmad::ring::Attachment> attachments;
  // It may be null. It ends first, so that the daemon sees a reader that leaves and not one that
  // died.
  std::unique_ptr<rdmad::ring::Lease> lease;
  bool in_place = false;
  // Null but for a member that releases by sequence number. With rdmad_ring_open, it is by count.
  const std::unique_ptr<rdmad::ring::Turns> turns;
  const pid_t process = getpid();
  std::atomic<bool> is_interrupted = false;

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
RDMAD_EXPORT void rdmad_ring_keep_alive(rdmad_reader* reader);
RDMAD_EXPORT int rdmad_ring_has_hung(const rdmad_reader* reader);
// As rdmad_reader_close, but the reader can still be called.
RDMAD_EXPORT void rdmad_ring_hang_up(rdmad_reader* reader);
}
