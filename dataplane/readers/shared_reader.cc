#include "dataplane/shared_reader.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/status.h"
#include "dataplane/readers/reader_ledger.h"

namespace rdmad {

struct SharedReader::Parts {
  const std::shared_ptr<ReaderLedger> ledger;
  UniqueFd file;
  const Mapping memory;
  ReaderAttachment attachment;
};

absl::StatusOr<std::unique_ptr<SharedReader>> SharedReader::Attach(
    std::shared_ptr<ReaderLedger> ledger, const Reader::Options& options) {
  // Sealed, since a file that the client cut short would end the daemon with SIGBUS.
  UniqueFd file(memfd_create("rdmad-cursor", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file.valid() || ftruncate(file.get(), sizeof(ring::Cursor)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return SystemError(errno, "cannot make a reader's cursor");
  }
  RDMAD_ASSIGN_OR_RETURN(Mapping memory, Mapping::OfFile(file.get(), sizeof(ring::Cursor)));
  auto* const cursor = new (memory.bytes().data()) ring::Cursor();
  std::unique_ptr<Parts> parts(new Parts{std::move(ledger),
                                         std::move(file),
                                         std::move(memory),
                                         {.cursor = cursor, .is_shared = true}});
  parts->ledger->Attach(parts->attachment, options);
  std::unique_ptr<SharedReader> reader(new SharedReader(std::move(parts)));
  if (reader->name().empty()) return reader->status();
  return reader;
}

SharedReader::SharedReader(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

SharedReader::~SharedReader() { Detach(); }

const std::string& SharedReader::name() const { return parts_->attachment.name; }
const std::string& SharedReader::member_name() const { return parts_->attachment.member_name; }
void SharedReader::Hear(Reader::Word word) { parts_->ledger->Hear(parts_->attachment, word); }
const ring::Terms& SharedReader::terms() const { return parts_->attachment.terms; }

UniqueFd SharedReader::HandOver(int socket) {
  parts_->ledger->SetSocket(parts_->attachment, socket);
  return std::move(terms().place ? parts_->attachment.table : parts_->file);
}

void SharedReader::NoteRelease() {
  parts_->ledger->Follow(parts_->attachment, terms().is_lossless).IgnoreError();
}

void SharedReader::Detach() { parts_->ledger->Detach(parts_->attachment); }

absl::Status SharedReader::status() const {
  return parts_->ledger->Follow(parts_->attachment, false);
}

std::optional<absl::Status> SharedReader::ending() const {
  return parts_->ledger->EndingFor(parts_->attachment);
}

bool SharedReader::is_at_end() const {
  if (const auto& place = terms().place) {
    const ring::Seat& seat =
        ring::DealTable(place->table, parts_->ledger->log().view()).seat(place->seat);
    return seat.cursor.released >= seat.taken;
  }
  return parts_->attachment.cursor->released >= parts_->ledger->log().end();
}

}  // namespace rdmad
