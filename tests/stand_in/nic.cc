#include "tests/stand_in/nic.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/copy.h"

namespace rdmad::stand_in {
namespace {

Nic* the_nic = nullptr;

}  // namespace

Nic& TheNic() { return *the_nic; }

Nic::Nic() {
  the_nic = this;
  const std::string sysfs = testing::TempDir() + "/sys";
  const std::string gids = sysfs + "/class/infiniband/nic0/ports/1/gids";
  std::filesystem::create_directories(gids);
  std::ofstream(gids + "/0") << "::ffff:127.0.0.1\n";
  setenv("SYSFS_PATH", sysfs.c_str(), 1);
}

Nic::~Nic() {
  EXPECT_EQ(parents_of.size(), 0) << "leaked after a failure of " << failed_call;
  the_nic = nullptr;
}

bool Nic::Refuses(const std::string& call) {
  const std::lock_guard lock(mutex);
  calls.push_back(call);
  if (!patience || (*patience)-- != 0) return false;
  failed_call = call;
  errno = EIO;
  return true;
}

void Nic::Adopt(const void* object, std::vector<const void*> parents) {
  const std::lock_guard lock(mutex);
  for (const void* parent : parents) EXPECT_TRUE(parent == nullptr || parents_of.contains(parent));
  parents_of[object] = std::move(parents);
}

void Nic::Forget(const void* object, const std::string& call) {
  const std::lock_guard lock(mutex);
  calls.push_back(call);
  EXPECT_EQ(parents_of.erase(object), 1) << call;
  for (const auto& [child, parents] : parents_of) {
    EXPECT_EQ(std::ranges::count(parents, object), 0) << call << " comes too early";
  }
}

void Nic::Complete(const ibv_wc& completion) {
  completions.push_back(completion);
  EXPECT_LE(completions.size(), queue_pair->recv_cq->cqe);
  if (std::exchange(armed, false)) eventfd_write(queue_pair->recv_cq->channel->fd, 1);
}

void Nic::FlushReceives() {
  queue_pair->state = IBV_QPS_ERR;
  for (; !receives.empty(); receives.pop_front()) {
    Complete({.wr_id = receives.front().first, .status = IBV_WC_WR_FLUSH_ERR});
  }
}

bool Nic::Deliver(std::span<const std::byte> frame, bool checksums_hold) {
  const std::lock_guard lock(mutex);
  if (receives.empty() || queue_pair->state != IBV_QPS_RTR) return false;
  const auto [id, buffer] = receives.front();
  receives.pop_front();
  if (frame.size() > buffer.length) {
    Complete({.wr_id = id, .status = IBV_WC_LOC_LEN_ERR});
    FlushReceives();
    return true;
  }
  CopyAll(frame, &registered[buffer.addr - reinterpret_cast<uintptr_t>(registered.data())]);
  Complete({.wr_id = id,
            .opcode = IBV_WC_RECV,
            .byte_len = static_cast<uint32_t>(frame.size()),
            .wc_flags = checksums_hold ? unsigned{IBV_WC_IP_CSUM_OK} : 0});
  return true;
}

void Nic::RaiseFatalEvent() {
  const std::lock_guard lock(mutex);
  eventfd_write(queue_pair->context->async_fd, 1);
}

}  // namespace rdmad::stand_in
