// Makes one call of the daemon's into the system fail. The file at RDMAD_FAULT_FILE says which: it
// counts the calls down, and is given the name of the one that has failed.
#include <fcntl.h>
#include <ifaddrs.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <system_error>
#include <thread>

// NOLINTBEGIN: the linker chooses these names, and the C libraries the types.
extern "C" int __real_open(const char*, int, mode_t);
extern "C" void* __real_mmap(void*, size_t, int, int, int, off_t);

namespace {

struct Plan {
  std::atomic<int64_t> calls_left;
  std::array<char, 56> failed;
};

Plan& ThePlan() {
  static Plan* const plan = [] {
    const int fd = __real_open(std::getenv("RDMAD_FAULT_FILE"), O_RDWR, 0);
    void* const shared = __real_mmap(nullptr, sizeof(Plan), PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return static_cast<Plan*>(shared);
  }();
  return *plan;
}

// It looks at its connections by the clock, which would shift the other calls' numbers.
bool IsAcceptor() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return std::string_view(name.data()) == "rdmad-accept";
}

bool Fails(std::string_view call) {
  if (IsAcceptor() || ThePlan().calls_left-- != 1) return false;
  call.copy(ThePlan().failed.data(), ThePlan().failed.size());
  errno = ENOMEM;
  return true;
}

// For the verbs that are reached through a table of the context's.
template <auto kMember, typename... Arguments>
void Divert(auto& table, const char* name, int (*original)(Arguments...)) {
  static const char* const call = name;
  static int (*const real)(Arguments...) = original;
  table.*kMember = [](Arguments... all) { return Fails(call) ? ENOMEM : real(all...); };
}

}  // namespace

#define FAILING(type, call, failure, parameters, arguments)    \
  extern "C" type __real_##call parameters;                    \
  extern "C" type __wrap_##call parameters {                   \
    return Fails(#call) ? (failure) : __real_##call arguments; \
  }
#define FAILING1(type, call, failure, A) FAILING(type, call, failure, (A a), (a))
#define FAILING2(type, call, failure, A, B) FAILING(type, call, failure, (A a, B b), (a, b))
#define FAILING3(type, call, failure, A, B, C) \
  FAILING(type, call, failure, (A a, B b, C c), (a, b, c))
#define FAILING4(type, call, failure, A, B, C, D) \
  FAILING(type, call, failure, (A a, B b, C c, D d), (a, b, c, d))
#define FAILING5(type, call, failure, A, B, C, D, E) \
  FAILING(type, call, failure, (A a, B b, C c, D d, E e), (a, b, c, d, e))
#define FAILING6(type, call, failure, A, B, C, D, E, F) \
  FAILING(type, call, failure, (A a, B b, C c, D d, E e, F f), (a, b, c, d, e, f))

FAILING3(int, bind, -1, int, const sockaddr*, socklen_t)
FAILING2(int, chmod, -1, const char*, mode_t)
FAILING3(int, connect, -1, int, const sockaddr*, socklen_t)
FAILING1(int, epoll_create1, -1, int)
FAILING4(int, epoll_ctl, -1, int, int, int, epoll_event*)
FAILING2(int, eventfd, -1, unsigned, int)
FAILING2(int, fchmod, -1, int, mode_t)
FAILING3(int, fchown, -1, int, uid_t, gid_t)
FAILING3(int, fcntl, -1, int, int, long)
FAILING2(int, flock, -1, int, int)
FAILING2(int, fstatfs, -1, int, struct statfs*)
FAILING1(int, getifaddrs, -1, ifaddrs**)
FAILING3(int, getsockname, -1, int, sockaddr*, socklen_t*)
FAILING5(int, getsockopt, -1, int, int, int, void*, socklen_t*)
FAILING3(int, ioctl, -1, int, unsigned long, void*)
FAILING3(int, lchown, -1, const char*, uid_t, gid_t)
FAILING3(int, madvise, -1, void*, size_t, int)
FAILING6(long, mbind, -1, void*, size_t, int, const unsigned long*, size_t, unsigned)
FAILING1(char*, mkdtemp, nullptr, char*)
FAILING6(void*, mmap, MAP_FAILED, void*, size_t, int, int, int, off_t)
FAILING3(int, open, -1, const char*, int, mode_t)
FAILING3(int, posix_fallocate, ENOSPC, int, off_t, off_t)
FAILING3(int, pthread_setaffinity_np, EINVAL, pthread_t, size_t, const cpu_set_t*)
FAILING5(int, setsockopt, -1, int, int, int, const void*, socklen_t)
FAILING3(int, socket, -1, int, int, int)
FAILING2(int, timerfd_create, -1, int, int)

FAILING6(int, _ibv_query_gid_ex, ENOMEM, ibv_context*, uint32_t, uint32_t, ibv_gid_entry*, uint32_t,
         size_t)
FAILING5(ssize_t, _ibv_query_gid_table, -ENOMEM, ibv_context*, ibv_gid_entry*, size_t, uint32_t,
         size_t)
FAILING1(ibv_pd*, ibv_alloc_pd, nullptr, ibv_context*)
FAILING1(ibv_comp_channel*, ibv_create_comp_channel, nullptr, ibv_context*)
FAILING5(ibv_cq*, ibv_create_cq, nullptr, ibv_context*, int, void*, ibv_comp_channel*, int)
FAILING2(ibv_qp*, ibv_create_qp, nullptr, ibv_pd*, ibv_qp_init_attr*)
FAILING1(ibv_device**, ibv_get_device_list, nullptr, int*)
FAILING3(int, ibv_get_pkey_index, -1, ibv_context*, uint8_t, __be16)
FAILING3(int, ibv_modify_qp, ENOMEM, ibv_qp*, ibv_qp_attr*, int)
FAILING2(int, ibv_query_device, ENOMEM, ibv_context*, ibv_device_attr*)
FAILING4(int, ibv_query_qp, ENOMEM, ibv_qp*, ibv_qp_attr*, int, ibv_qp_init_attr*)
FAILING5(ibv_mr*, ibv_reg_mr_iova2, nullptr, ibv_pd*, void*, size_t, uint64_t, unsigned)

FAILING2(int, rdma_accept, -1, rdma_cm_id*, rdma_conn_param*)
FAILING2(int, rdma_bind_addr, -1, rdma_cm_id*, sockaddr*)
FAILING2(int, rdma_connect, -1, rdma_cm_id*, rdma_conn_param*)
FAILING(rdma_event_channel*, rdma_create_event_channel, nullptr, (), ())
FAILING4(int, rdma_create_id, -1, rdma_event_channel*, rdma_cm_id**, void*, rdma_port_space)
FAILING1(int, rdma_establish, -1, rdma_cm_id*)
FAILING3(int, rdma_init_qp_attr, -1, rdma_cm_id*, ibv_qp_attr*, int*)
FAILING2(int, rdma_listen, -1, rdma_cm_id*, int)
FAILING4(int, rdma_resolve_addr, -1, rdma_cm_id*, sockaddr*, sockaddr*, int)
FAILING2(int, rdma_resolve_route, -1, rdma_cm_id*, int)

extern "C" ibv_context* __real_ibv_open_device(ibv_device*);
extern "C" ibv_context* __wrap_ibv_open_device(ibv_device* device) {
  ibv_context* const context = Fails("ibv_open_device") ? nullptr : __real_ibv_open_device(device);
  if (context == nullptr) return nullptr;
  verbs_context& more = *verbs_get_ctx(context);
  Divert<&ibv_context_ops::post_recv>(context->ops, "ibv_post_recv", context->ops.post_recv);
  Divert<&verbs_context::query_port>(more, "ibv_query_port", more.query_port);
  Divert<&verbs_context::query_device_ex>(more, "ibv_query_device_ex", more.query_device_ex);
  return context;
}

// The part of std::thread's constructor that calls pthread_create, from inside libstdc++.
#define START_THREAD(prefix) \
  prefix##_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE
using ThreadState = std::unique_ptr<std::thread::_State>;
extern "C" void START_THREAD(__real_)(std::thread*, ThreadState, void (*)());
extern "C" void START_THREAD(__wrap_)(std::thread* self, ThreadState state, void (*keep)()) {
  if (Fails("pthread_create")) throw std::system_error(EAGAIN, std::generic_category());
  START_THREAD(__real_)(self, std::move(state), keep);
}
// NOLINTEND
