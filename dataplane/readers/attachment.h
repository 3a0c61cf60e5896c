#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "base/unique_fd.h"
#include "ring/reader.h"

namespace rdmad {

class Dealer;
struct ReaderAccount;

// Ties a reader's cursor to its account. The ledger's lock guards it.
struct ReaderAttachment {
  // A member's is replaced by that of its seat.
  ring::Cursor* cursor = nullptr;
  // Whether that is in another process.
  bool is_shared = false;

  // Attach fills in the rest.
  std::string name;
  ring::Terms terms;
  // Null once the reader is thrown out, or if it was refused, and then `evicted` says why.
  ReaderAccount* account = nullptr;
  absl::Status evicted;

  // These are a member's. The first keeps its table mapped, and the second has its seat's lock.
  std::shared_ptr<Dealer> dealer;
  UniqueFd table;
  std::string member_name;
  bool leaves_in_order = false;
};

}  // namespace rdmad
