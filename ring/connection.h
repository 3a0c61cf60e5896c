#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ring/handover.h"
#include "ring/member.h"

namespace rdmad::ring {

// Why a ring cannot be had.
struct Refusal {
  // As errno, or 0.
  int error = 0;
  std::string what;
};

// A client's socket to the daemon, and the memory that it has mapped. A forked child does not keep
// the socket, so that the daemon sees the reader's end even if the child lives on.
class Connection {
 public:
  // Null if it has filled in `refusal`.
  static std::unique_ptr<Connection> Open(std::string_view ticket, Refusal& refusal);
  Connection(const Connection&) = delete;
  ~Connection();

  const Welcome& welcome() const { return welcome_; }
  const View& view() const { return view_; }
  Cursor& cursor() const { return *reinterpret_cast<Cursor*>(&cursor_[cursor_offset_]); }
  std::optional<Member::Place> place() const;
  std::span<const std::byte> slots() const { return slots_.first(welcome_.trailer_offset); }
  std::span<const std::byte> pages() const { return region_; }

  int socket() const { return socket_; }
  // Whether this process is a child of the one that opened it, and so must not touch the cursor.
  bool is_inherited() const { return socket_ < 0; }
  // Takes the wakes that have come. Returns false if the socket has ended.
  bool Drain() const;
  void WakeWriter() const;
  // Ends the attachment. The memory stays.
  void HangUp() const;

 private:
  Connection() = default;

  bool Connect(std::string_view ticket, Refusal& refusal);
  bool ReceiveWelcome(Refusal& refusal);
  bool MapFiles(Refusal& refusal);
  static void LeaveInChild();

  std::atomic<int> socket_ = -1;
  Welcome welcome_;
  // Or a member's table, whose mapping keeps its seat locked.
  std::span<std::byte> cursor_;
  size_t cursor_offset_ = 0;
  std::span<std::byte> slots_;
  std::span<std::byte> region_;
  View view_;
};

}  // namespace rdmad::ring
