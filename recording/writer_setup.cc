// What a Writer does with the files that it finds.
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "recording/writer.h"

namespace rdmad::recording {
namespace {

absl::Status InTheWay(const Path& path, std::string_view cure) {
  return absl::AlreadyExistsError(absl::StrFormat("%s exists; %s", QuotePath(path), cure));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Writer>> Writer::Open(const PartFormat& format, Options options,
                                                     Disk& disk) {
  if (!options.path.has_filename()) {
    return absl::InvalidArgumentError(QuotePath(options.path) + " names no file; give one");
  }
  std::unique_ptr<Writer> writer(new Writer(format, std::move(options), disk));
  const Options& own = writer->options_;
  if (own.if_exists == IfExists::kResume) {
    RDMAD_RETURN_IF_ERROR(writer->CheckIsRotatedAlike());
    RDMAD_RETURN_IF_ERROR(writer->Resume(/*checks=*/true));
  }
  if (writer->part_ != nullptr) return writer;
  if (own.if_exists == IfExists::kOverwrite) RDMAD_RETURN_IF_ERROR(writer->RemoveExisting());

  if (const std::set<uint32_t> existing = writer->ExistingParts(); !existing.empty()) {
    const Path path = writer->PathOf(*existing.begin());
    RDMAD_RETURN_IF_ERROR(File::Open(path, File::Mode::kRead).status());
    return InTheWay(path, "go on with --resume, replace it with --overwrite, or name another file");
  }
  if (Exists(own.path)) {
    return InTheWay(own.path,
                    "its parts are gone, so replace it with --overwrite, or name another file");
  }
  const uint32_t first = own.rotate_bytes ? 1 : 0;
  if (const Path index = format.CompanionOf(writer->PathOf(first));
      format.keeps_companions() && Exists(index)) {
    return InTheWay(index, "its data file is gone, so remove it, or name another file");
  }
  RDMAD_RETURN_IF_ERROR(writer->StartPart(first));
  return writer;
}

absl::StatusOr<PartWriter::Cut> Writer::Mend(const PartFormat& format, const Path& path,
                                             Disk& disk) {
  Writer writer(format, {.path = path}, disk);
  const std::set<uint32_t> parts = writer.ExistingParts();
  if (parts.empty())
    return absl::NotFoundError("there is no " + QuotePath(path) + "; check the path");
  if (!parts.contains(0)) writer.options_.rotate_bytes = UINT64_MAX;
  RDMAD_RETURN_IF_ERROR(writer.Resume(/*checks=*/false));
  if (writer.part_ == nullptr) return writer.cut_;
  RDMAD_RETURN_IF_ERROR(writer.Close());
  RDMAD_RETURN_IF_ERROR(writer.Sync());
  return writer.cut_;
}

bool Writer::IsOwnPart(uint32_t number) const {
  const std::optional<IndexHeader> header = format_.HeaderOf(PathOf(number));
  return header && header->part == number;
}

std::set<uint32_t> Writer::ExistingParts() const {
  std::set<uint32_t> parts = format_.PartsOf(options_.path);
  // Both kinds count, since readers take FILE and would not see the parts behind it.
  if (!options_.rotate_bytes) {
    std::erase_if(parts, [this](uint32_t number) { return !IsOwnPart(number); });
  }
  if (Exists(options_.path) && !format_.JoinedIn(options_.path)) parts.insert(0);
  return parts;
}

absl::Status Writer::RemovePart(uint32_t number) const {
  // The index first: an empty data file without one is what a crash leaves anyway. Any format's
  // file may take the place of one of Rogue's.
  const Path path = PathOf(number);
  for (const Path& each : {IndexPath(path), format_.CompanionOf(path), path}) {
    RDMAD_RETURN_IF_ERROR(RemoveFile(each));
  }
  return absl::OkStatus();
}

absl::Status Writer::RemoveExisting() const {
  std::set<uint32_t> parts = ExistingParts();
  for (const uint32_t number : parts) {
    RDMAD_RETURN_IF_ERROR(format_.CheckNotInUse(PathOf(number)));
    if (number > 0 && !IsOwnPart(number)) {
      return InTheWay(PathOf(number),
                      "it is no part of a recording, so move it away, or name another file");
    }
  }
  if (Exists(options_.path)) parts.insert(0);
  parts.insert(options_.rotate_bytes ? 1 : 0);
  for (const uint32_t number : parts) RDMAD_RETURN_IF_ERROR(RemovePart(number));
  return absl::OkStatus();
}

absl::Status Writer::CheckIsRotatedAlike() const {
  const std::set<uint32_t> parts = ExistingParts();
  if (options_.rotate_bytes && parts.contains(0)) {
    return InTheWay(options_.path, "it was not rotated, so resume it without --rotate");
  }
  if (!options_.rotate_bytes && !parts.empty() && *parts.rbegin() > 0) {
    return InTheWay(PathOf(*parts.rbegin()), "resume a rotated recording with --rotate");
  }
  return absl::OkStatus();
}

absl::Status Writer::Resume(bool checks) {
  for (std::set<uint32_t> parts = ExistingParts(); !parts.empty(); parts.erase(*parts.rbegin())) {
    const uint32_t number = *parts.rbegin();
    RDMAD_ASSIGN_OR_RETURN(auto part, format_.Reopen(PathOf(number), disk()));
    if (part == nullptr) {
      RDMAD_RETURN_IF_ERROR(RemovePart(number));
      continue;
    }
    if (checks) RDMAD_RETURN_IF_ERROR(CheckBelongs(*part, number));
    RDMAD_RETURN_IF_ERROR(part->FindEnd(options_.contents.longest_frame));
    if (checks) RDMAD_RETURN_IF_ERROR(CheckReader(*part));
    // It would go on showing only the frames so far.
    if (number > 0 && format_.JoinedIn(options_.path)) {
      RDMAD_RETURN_IF_ERROR(RemoveFile(options_.path));
    }
    RDMAD_ASSIGN_OR_RETURN(cut_, part->CutTornTail(KeptFrom()));
    if (const Contents* const own = part->contents()) options_.contents = *own;
    part_ = std::move(part);
    parts.erase(number);
    for (const uint32_t earlier : parts) RDMAD_RETURN_IF_ERROR(FinishEarlier(earlier));
    break;
  }
  return absl::OkStatus();
}

absl::Status Writer::FinishEarlier(uint32_t number) {
  if (!format_.IsUnfinished(PathOf(number))) return absl::OkStatus();
  RDMAD_ASSIGN_OR_RETURN(const auto part, format_.Reopen(PathOf(number), disk()));
  if (part == nullptr) return RemovePart(number);
  RDMAD_RETURN_IF_ERROR(part->FindEnd(options_.contents.longest_frame));
  RDMAD_ASSIGN_OR_RETURN(const PartWriter::Cut cut, part->CutTornTail(UINT64_MAX));
  cut_.lost_frames += cut.lost_frames;
  return part->Close();
}

absl::Status Writer::CheckBelongs(const PartWriter& part, uint32_t number) const {
  const IndexHeader& header = part.header();
  const std::string what = "cannot resume " + QuotePath(part.path());
  if (const std::string name = EndpointNameOf(header); name != options_.endpoint_name) {
    return absl::FailedPreconditionError(
        absl::StrFormat("%s: it is a recording of endpoint \"%s\", not \"%s\"; name another file",
                        what, name, options_.endpoint_name));
  }
  if (header.endpoint_id != options_.endpoint_id) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s: it is from another daemon, or the endpoint has been created again "
        "(its id was %d and is %d), so the sequence numbers do not carry on; name another file",
        what, header.endpoint_id, options_.endpoint_id));
  }
  // The next part exists only if a recorder has moved on to it since the folder was listed.
  if (header.part != number || (number > 0 && Exists(PathOf(number + 1)))) {
    return absl::FailedPreconditionError(
        absl::StrFormat("%s: it is not the end of this recording; give the name and --rotate that "
                        "it was recorded with, once no other recorder is at work",
                        what));
  }
  return absl::OkStatus();
}

absl::Status Writer::CheckReader(const PartWriter& part) const {
  const std::string what = "cannot resume " + QuotePath(part.path());
  for (const auto& [name, first] : options_.kept_from) {
    if (name == options_.reader || Checksum(name) != part.header().reader_checksum) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s: it was recorded by reader %s, which has kept its frames; give that as --reader, or "
        "delete it first",
        what, Quote(name)));
  }
  // Those before the end will be released unwritten.
  RDMAD_ASSIGN_OR_RETURN(const bool has_all, part.HasAllFrom(KeptFrom()));
  if (has_all) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "%s: reader %s has frames, from %d on, that are missing before the recording's end, where "
      "they cannot go; record them to another file",
      what, Quote(options_.reader), KeptFrom()));
}

uint64_t Writer::KeptFrom() const {
  const auto found = options_.kept_from.find(options_.reader);
  return found == options_.kept_from.end() ? UINT64_MAX : found->second;
}

}  // namespace rdmad::recording
