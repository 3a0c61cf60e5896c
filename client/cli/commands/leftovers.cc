#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/leftover.h"
#include "client/cli/output/format.h"
#include "client/cli/support/flags.h"
#include "config/kept_endpoint.h"
#include "recording/file.h"
#include "rpc/channel.h"

namespace rdmad::cli {
namespace {

struct LeftoversFlags {
  std::string shm_dir{kDefaultShmDir};
  std::string daemon;
  std::string endpoint;
  std::optional<state::Path> save_in;
  bool discard = false;
  bool force = false;
};

// A daemon's folder, which no daemon can start on while this has the lock.
struct OpenFolder {
  state::Folder folder;
  UniqueFd lock;
  bool is_in_use = false;
  std::vector<Leftover> leftovers;
};

absl::StatusOr<OpenFolder> LookInto(const state::Folder& folder, const LeftoversFlags& flags) {
  OpenFolder opened{folder,
                    UniqueFd(open(folder.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
  if (!opened.lock.valid()) {
    const int error = errno;
    return SystemError(error, "cannot open " + recording::QuotePath(folder.path),
                       "run this as that daemon's user, or root");
  }
  opened.is_in_use = flock(opened.lock.get(), LOCK_SH | LOCK_NB) != 0;
  if (!flags.discard) opened.lock = {};
  for (const uint64_t id : state::FindEndpoints(folder.path)) {
    if (opened.is_in_use && !state::Exists(state::FileOf(folder.path, id, state::kSetAside)))
      continue;
    Leftover leftover = Leftover::Of(folder, id);
    if (flags.endpoint.empty() || flags.endpoint == leftover.name ||
        flags.endpoint == std::to_string(id)) {
      opened.leftovers.push_back(std::move(leftover));
    }
  }
  return opened;
}

void PrintLeftovers(const Session& session, const std::vector<const Leftover*>& all) {
  Rows rows = {{"DAEMON", "ENDPOINT", "ID", "PENDING", "MEMORY", "READERS"}};
  Json list = Json::array();
  std::string problems;
  for (const Leftover* const each : all) {
    const state::Pending& pending = each->pending;
    Json readers = Json::object();
    for (const auto& [name, count] : pending.by_reader) readers[Printable(name)] = count;
    list.push_back({{"daemon", Printable(each->folder.daemon_name)},
                    {"path", Printable(each->folder.path.native())},
                    {"name", each->name},
                    {"id", std::to_string(each->id)},
                    {"pendingCount", pending.fault.ok() ? Json(pending.count()) : Json()},
                    {"readers", readers},
                    {"memoryBytes", each->memory_bytes},
                    {"problem", each->problem}});
    rows.push_back({each->folder.daemon_name, each->name, std::to_string(each->id),
                    pending.fault.ok() ? std::to_string(pending.count()) : "unknown",
                    FormatBytes(each->memory_bytes),
                    absl::StrJoin(pending.by_reader, ", ", absl::PairFormatter(": "))});
    if (!each->problem.empty())
      problems += absl::StrFormat("%s, id %d: %s\n", each->name, each->id, each->problem);
  }
  std::cout << (session.json  ? Json{{"leftovers", list}}.dump() + "\n"
                : all.empty() ? "nothing is left\n"
                              : FormatTable(rows) + problems);
}

absl::Status SaveAll(const std::vector<const Leftover*>& all, const state::Path& folder,
                     LossTally& losses) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return SystemError(error.value(), "cannot make " + recording::QuotePath(folder));
  // One that fails does not keep the others from being saved.
  absl::Status saved;
  for (const Leftover* const each : all) {
    if (each->pending.is_surely_none()) continue;
    const state::Path path = folder / absl::StrFormat("%s-%d.dat", each->name, each->id);
    const absl::Status written =
        recording::Exists(path)
            ? absl::AlreadyExistsError(recording::QuotePath(path) +
                                       " exists; name another folder, or if you have saved it, "
                                       "give --discard --force alone")
            : each->Save(path, losses);
    if (written.ok()) {
      std::cerr << absl::StrFormat("saved %d frames to %s\n", each->pending.count(),
                                   recording::QuotePath(path));
    } else {
      saved.Update(WithContext("cannot save " + each->name, written));
    }
  }
  return saved;
}

absl::Status Discard(const OpenFolder& opened) {
  const state::Path& path = opened.folder.path;
  for (const Leftover& each : opened.leftovers) {
    RDMAD_RETURN_IF_ERROR(state::RemoveEndpoint(path, each.id));
    std::cerr << absl::StrFormat("discarded %s, id %d\n", each.name, each.id);
  }
  if (opened.is_in_use) {
    // Only its own, since the daemon may be making another just now.
    for (const Leftover& each : opened.leftovers) {
      if (!each.settings || !each.settings->last().region().name().empty()) continue;
      RDMAD_RETURN_IF_ERROR(state::RemoveFile(state::FileOf(path, each.id, state::kRegion)));
    }
    return absl::OkStatus();
  }
  RDMAD_RETURN_IF_ERROR(config::RemoveUnusedRegions(path));
  for (const state::Path& file : ListFolder(path)) {
    if (file.extension() == ".socket" || file.extension() == state::kUnfinished)
      unlink(file.c_str());
  }
  rmdir(path.c_str());
  return absl::OkStatus();
}

absl::Status RunLeftovers(const Session& session, const LeftoversFlags& flags) {
  if (flags.force && !flags.discard) return UsageError("--force is for --discard; give that too");
  if (std::error_code error; !std::filesystem::is_directory(flags.shm_dir, error)) {
    return absl::NotFoundError(Quote(flags.shm_dir) + " is no folder; give the daemon's --shm-dir");
  }
  std::vector<OpenFolder> folders;
  for (const state::Folder& folder : state::Folder::FindAll(flags.shm_dir)) {
    if (!flags.daemon.empty() && flags.daemon != folder.daemon_name) continue;
    if (absl::StatusOr<OpenFolder> opened = LookInto(folder, flags); opened.ok()) {
      folders.push_back(*std::move(opened));
    } else {
      std::cerr << "warning: " << opened.status().message() << "\n";
    }
  }
  std::vector<const Leftover*> all;
  for (const OpenFolder& opened : folders) {
    for (const Leftover& each : opened.leftovers) all.push_back(&each);
  }
  if (all.empty() && !flags.endpoint.empty()) {
    return absl::NotFoundError(absl::StrFormat(
        "nothing is left of %s; `rdmactl leftovers` lists what is, and `rdmactl list` what runs",
        Quote(flags.endpoint)));
  }
  PrintLeftovers(session, all);
  LossTally losses;
  if (const absl::Status saved =
          flags.save_in ? SaveAll(all, *flags.save_in, losses) : absl::OkStatus();
      !saved.ok()) {
    return flags.discard ? WithContext("nothing is discarded", saved) : saved;
  }
  if (!flags.discard) return losses.Verdict();
  const auto unsaved =
      std::ranges::find_if(all, [](auto* it) { return !it->pending.is_surely_none(); });
  if (!flags.save_in && !flags.force && unsaved != all.end()) {
    return absl::FailedPreconditionError(
        (*unsaved)->name +
        " has frames pending, or may have, so nothing is discarded; add --save=DIR, or --force");
  }
  for (const OpenFolder& opened : folders) RDMAD_RETURN_IF_ERROR(Discard(opened));
  return losses.Verdict();
}

}  // namespace

Command LeftoversCommand() {
  const auto flags = std::make_shared<LeftoversFlags>();
  return {
      "leftovers",
      "List, save or discard the endpoints that stopped daemons have left on this host",
      {Optional(NameArgument([=](auto& name) { flags->endpoint = name; })),
       PathFlag("--shm-dir", "The daemon's (default: /dev/shm)",
                [=](auto& path) { flags->shm_dir = path; }),
       TextFlag("--name", "NAME", "Only the daemon of this name",
                [=](auto& name) { flags->daemon = name; }),
       PathFlag("--save", "Write each one's pending frames as a recording in this folder",
                [=](auto& path) { flags->save_in = path; }),
       Switch("--discard", "Remove them, and free their memory", [=] { flags->discard = true; }),
       Switch("--force", "Discard pending frames too", [=] { flags->force = true; })},
      [=](const Session& session) { return RunLeftovers(session, *flags); }};
}

}  // namespace rdmad::cli
