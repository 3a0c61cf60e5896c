// What crosses the engine seam for each message: work requests in, completions out.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rdmad {

// Requests have no default values, so that an array of them costs nothing until it is filled.
struct ReceiveRequest {
  uint64_t id;
  std::byte* data;
  uint32_t length;
  uint32_t lkey;
};

struct SendRequest {
  uint64_t id;
  const std::byte* data;
  uint32_t length;
  uint32_t lkey;
  // In host byte order.
  uint32_t immediate;
  bool has_immediate;
  // An unsignalled send makes a completion only if it fails. It keeps its place in the send queue
  // until a later signalled one completes.
  bool signalled;
};

// Every status but kSuccess leaves the queue pair in the error state.
enum class CompletionStatus : uint8_t {
  kSuccess,
  // The queue pair was already in the error state.
  kFlushed,
  // A message was larger than the receive posted for it.
  kMessageTooLarge,
  // The responder refused the request, most often for its size.
  kRefusedByPeer,
  // The responder could not carry the request out.
  kFailedAtPeer,
  kRetriesExceeded,
  kRnrRetriesExceeded,
  kOtherFault,
};

struct Completion {
  uint64_t id = 0;
  // Bytes received. With kMessageTooLarge, how many had arrived when it overflowed, or 0 if the
  // engine cannot tell.
  uint32_t length = 0;
  uint32_t immediate = 0;
  bool has_immediate = false;
  CompletionStatus status = CompletionStatus::kSuccess;
  // The engine's own words on a failure: a string that is never freed, or null.
  const char* detail = nullptr;
};

}  // namespace rdmad
