#pragma once

#include <memory>
#include <vector>

#include "base/clock.h"
#include "dataplane/reader.h"
#include "dataplane/reader_stats.h"
#include "dataplane/readers/attachment.h"
#include "dataplane/readers/table_file.h"
#include "ring/links.h"

namespace rdmad {

// The daemon's side of a group. Members take their frames by themselves; this seats them, and puts
// back what they leave. The ledger's lock guards it. It trusts nothing in the table.
class Dealer {
 public:
  // `account` is the group's link, which must be among `links`. Seats that an earlier daemon has
  // left in the file hold their frames until those are released, or their members die or hang.
  Dealer(std::unique_ptr<TableFile> file, const ring::View& view, ring::Links& links,
         ring::Link& account);

  // Gives the attachment its seat and cursor.
  absl::Status Seat(ReaderAttachment& attachment, const Reader::Options& options);
  // Others get its frames, unless `keeps_frames`: those wait in the seat for the next daemon.
  void Dismiss(ReaderAttachment& attachment, absl::Status why, bool keeps_frames);
  void DismissAll(const absl::Status& why, bool keeps_frames);
  void KeepAlive(const ReaderAttachment& attachment) {
    ++table_.seat(attachment.terms.place->seat).signs_of_life;
  }
  ring::Link& LinkOf(const ReaderAttachment& attachment) {
    return link_.seats[attachment.terms.place->seat];
  }

  // Dismisses those that hang, and wakes those that have something to do. Returns whether the
  // daemon's own streams have news.
  bool Tend(Clock::time_point now);

  GroupStats stats() const;
  uint64_t missed() const { return table_.head().missed.load(); }

 private:
  struct Occupant {
    // Null if the seat is empty, or an earlier daemon's.
    ReaderAttachment* attachment = nullptr;
    std::string client;
    std::chrono::nanoseconds hold_timeout{};
    // It has given so many releases and signs of life, and none since then though it holds frames.
    uint64_t signs = 0;
    Clock::time_point since;
  };

  void Adopt();
  void Unseat(uint32_t seat, absl::Status why);
  // Makes repeats of all that it holds.
  void TakeBack(uint32_t index, bool is_blamed);
  void AddRepeats(std::vector<uint64_t> sequences, bool is_blamed);
  // Returns which seats hold one.
  std::vector<bool> ReviewRepeats();
  void Watch(uint32_t index, bool holds_repeat, Clock::time_point now);
  void ChangeEpoch();
  void CountMembers();

  const std::unique_ptr<TableFile> file_;
  const ring::Header& header_;
  ring::Links& links_;
  ring::Link& account_;
  ring::GroupLink link_;
  const ring::DealTable& table_ = link_.table;
  std::vector<Occupant> occupants_;
  uint64_t joined_count_ = 0;
  // Whether every member is to be woken.
  bool has_news_ = false;
};

}  // namespace rdmad
