#include "recording/reader.h"

#include "base/status.h"

namespace rdmad::recording {

absl::StatusOr<std::unique_ptr<Reader>> Reader::Open(const PartFormat& format, const Path& path,
                                                     bool read_payloads,
                                                     Findings::OnEvent on_event) {
  std::unique_ptr<Reader> reader(new Reader(format, path, read_payloads, std::move(on_event)));
  RDMAD_RETURN_IF_ERROR(reader->FindParts());
  RDMAD_RETURN_IF_ERROR(reader->OpenNextPart());
  return reader;
}

absl::Status Reader::FindParts() {
  std::error_code error;
  const std::optional<PartFormat::Joined> joined = format_.JoinedIn(path_);
  // The parts are beside the file that a link like "latest.h5" points to.
  if (joined && is_symlink(path_, error)) path_ = canonical(path_, error);
  if (joined || !Exists(path_)) parts_left_ = format_.PartsOf(path_);
  if (parts_left_.empty() && joined) {
    return absl::NotFoundError(QuotePath(path_) + " only joins its parts, and " +
                               QuotePath(format_.PathOf(path_, joined->first_part)) +
                               " and the others are not beside it; bring them, under those names");
  }
  if (parts_left_.empty()) {
    parts_left_ = {0};
    return absl::OkStatus();
  }
  const auto note_missing = [&](uint32_t part) {
    findings_.AddDamage(format_.PathOf(path_, part), 0, "this part is missing");
  };
  if (joined && joined->first_part < *parts_left_.begin()) note_missing(joined->first_part);
  // An index whose data is gone shows that the recording was longer.
  const uint32_t next = *parts_left_.rbegin() + 1;
  const Path after = format_.PathOf(path_, next);
  if (joined ? joined->last_part >= next : Exists(format_.CompanionOf(after)) && !Exists(after)) {
    note_missing(next);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<RecordedFrame>> Reader::Next() {
  while (true) {
    auto frame = part_->Next();
    if (!frame.ok() || *frame || parts_left_.empty()) return frame;
    RDMAD_RETURN_IF_ERROR(OpenNextPart());
  }
}

absl::Status Reader::OpenNextPart() {
  const uint32_t expected = number_ + 1;
  number_ = parts_left_.extract(parts_left_.begin()).value();
  // Parts before the first that is here may have been moved away on purpose.
  if (part_count_++ > 0 && number_ != expected) {
    findings_.AddDamage(format_.PathOf(path_, expected), 0, "this part is missing");
    findings_.Follow(std::nullopt);
  }
  const Path path = format_.PathOf(path_, number_);
  RDMAD_ASSIGN_OR_RETURN(part_, format_.Read(path, read_payloads_, findings_));
  if (!header_) header_ = part_->header();
  if (part_->header() && part_->header()->endpoint_id != header_->endpoint_id) {
    findings_.AddDamage(path, 0, "this part is from another recording");
    findings_.Follow(std::nullopt);
  }
  return absl::OkStatus();
}

}  // namespace rdmad::recording
