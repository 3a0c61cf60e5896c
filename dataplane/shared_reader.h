#pragma once

#include <memory>
#include <optional>

#include "base/unique_fd.h"
#include "dataplane/reader.h"

namespace rdmad {

// The daemon's side of a reader in another process, which reads the ring itself. Thread-safe.
class SharedReader {
 public:
  static absl::StatusOr<std::unique_ptr<SharedReader>> Attach(std::shared_ptr<ReaderLedger> ledger,
                                                              const Reader::Options& options);
  SharedReader(const SharedReader&) = delete;
  ~SharedReader();

  const std::string& name() const;
  // These two are as Reader's.
  const std::string& member_name() const;
  void Hear(Reader::Word word);
  const ring::Terms& terms() const;

  // Once: the memory of its cursor, whose size nobody can change. From now on `socket` is where it
  // is woken, and must stay open until Detach.
  UniqueFd HandOver(int socket);
  // It says that it has released frames.
  void NoteRelease();
  // Releases all that it holds, unless it is named.
  void Detach();

  // OK, or why it is no longer attached.
  absl::Status status() const;
  // Why the log has ended, if it has.
  std::optional<absl::Status> ending() const;
  // Whether it has released every frame that there is.
  bool is_at_end() const;

 private:
  struct Parts;
  explicit SharedReader(std::unique_ptr<Parts> parts);

  const std::unique_ptr<Parts> parts_;
};

}  // namespace rdmad
