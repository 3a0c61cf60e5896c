// What a Writer does with the files that it finds.
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "recording/writer.h"

namespace rdmad::recording {
namespace {

absl::Status Remove(const Path& data) {
  // The index first: an empty data file without one is what a crash leaves anyway.
  for (const Path& path : {IndexPath(data), data}) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) {
      return SystemError(errno, "cannot remove " + QuotePath(path), "name another file");
    }
  }
  return absl::OkStatus();
}

absl::Status InTheWay(const Path& path, std::string_view cure) {
  return absl::AlreadyExistsError(absl::StrFormat("%s exists; %s", QuotePath(path), cure));
}

// The user has named FILE, and FILE.2024 may be something else.
bool IsPartOf(const Path& recording, uint32_t number) {
  const absl::StatusOr<File> index =
      File::Open(IndexPath(PartPath(recording, number)), File::Mode::kRead);
  const auto header = index.ok() ? ReadIndexHeader(*index).value_or(std::nullopt) : std::nullopt;
  return header && header->part == number;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Writer>> Writer::Open(Options options) {
  if (!options.path.has_filename()) {
    return absl::InvalidArgumentError(QuotePath(options.path) + " names no file; give one");
  }
  std::unique_ptr<Writer> writer(new Writer(std::move(options)));
  const Options& own = writer->options_;
  if (own.if_exists == IfExists::kResume) RDMAD_RETURN_IF_ERROR(writer->Resume());
  if (writer->part_ != nullptr) return writer;
  if (own.if_exists == IfExists::kOverwrite) RDMAD_RETURN_IF_ERROR(writer->RemoveExisting());

  if (const std::set<uint32_t> existing = writer->ExistingParts(); !existing.empty()) {
    const Path path = PartPath(own.path, *existing.begin());
    RDMAD_RETURN_IF_ERROR(File::Open(path, File::Mode::kRead).status());
    return InTheWay(path, "go on with --resume, replace it with --overwrite, or name another file");
  }
  const uint32_t first = own.rotate_bytes ? 1 : 0;
  if (const Path index = IndexPath(PartPath(own.path, first)); Exists(index)) {
    return InTheWay(index, "its data file is gone, so remove it, or name another file");
  }
  RDMAD_RETURN_IF_ERROR(writer->StartPart(first));
  return writer;
}

std::set<uint32_t> Writer::ExistingParts() const {
  std::set<uint32_t> parts = FindParts(options_.path);
  // Both kinds count, since readers take FILE and would not see the parts behind it.
  if (!options_.rotate_bytes) {
    std::erase_if(parts, [this](uint32_t number) { return !IsPartOf(options_.path, number); });
  }
  if (Exists(options_.path)) parts.insert(0);
  return parts;
}

absl::Status Writer::RemoveExisting() const {
  const std::set<uint32_t> parts = ExistingParts();
  for (const uint32_t number : parts) {
    const Path path = PartPath(options_.path, number);
    RDMAD_ASSIGN_OR_RETURN(const File data, File::Open(path, File::Mode::kUpdate));
    RDMAD_RETURN_IF_ERROR(data.Lock());
    if (number > 0 && !IsPartOf(options_.path, number)) {
      return InTheWay(path, "it is no part of a recording, so move it away, or name another file");
    }
  }
  for (const uint32_t number : parts)
    RDMAD_RETURN_IF_ERROR(Remove(PartPath(options_.path, number)));
  return Remove(PartPath(options_.path, options_.rotate_bytes ? 1 : 0));
}

absl::Status Writer::Resume() {
  std::set<uint32_t> parts = ExistingParts();
  if (options_.rotate_bytes && parts.contains(0)) {
    return InTheWay(options_.path, "it was not rotated, so resume it without --rotate");
  }
  if (!options_.rotate_bytes && !parts.empty() && *parts.rbegin() > 0) {
    return InTheWay(PartPath(options_.path, *parts.rbegin()),
                    "resume a rotated recording with --rotate");
  }
  for (; !parts.empty(); parts.erase(*parts.rbegin())) {
    const uint32_t number = *parts.rbegin();
    const Path path = PartPath(options_.path, number);
    RDMAD_ASSIGN_OR_RETURN(auto part, PartWriter::Reopen(path, options_.sync));
    if (part == nullptr) {
      RDMAD_RETURN_IF_ERROR(Remove(path));
      continue;
    }
    RDMAD_RETURN_IF_ERROR(CheckBelongs(*part, number));
    RDMAD_RETURN_IF_ERROR(part->FindEnd(options_.longest_frame));
    RDMAD_RETURN_IF_ERROR(CheckReader(*part));
    RDMAD_ASSIGN_OR_RETURN(cut_, part->CutTornTail(KeptFrom()));
    part_ = std::move(part);
    break;
  }
  return absl::OkStatus();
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
  if (header.part != number || (number > 0 && Exists(PartPath(options_.path, number + 1)))) {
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
