/*
 * For tests only. Preloaded into a JVM, it changes what Soft-RoCE answers to what an adapter might,
 * and notes what an adapter would have been asked. A value of zero changes nothing.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <jni.h>
#include <limits.h>
#include <rdma/rdma_cma.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JNI_METHOD(name) Java_io_rdmashuffle_transport_verbs_Answers_##name
#define JNI_ARGS JNIEnv *env __attribute__((unused)), jclass owner __attribute__((unused))
#define ORIGINAL(call) ((__typeof__(call) *)dlsym(dlopen("librdmacm.so.1", RTLD_NOW), #call))
#define SYSFS "/sys/class/infiniband/"

/* Mirrored by Answers.Value. */
enum value {
  TRANSPORT_TYPE,
  VENDOR_ID,
  MAX_QP_WR,
  MAX_CQE,
  MAX_MR,
  MAX_READS,
  VENDOR_ERROR,
  HOLD_CREATE_QP,
  CHANGE_ADDRESS,
  REFUSE_BINDS,
  NO_GUID,
  NAMED_MANA,
  HELD,
  LAST_ACCESS,
  LAST_VECTOR,
  EMPTY_SEGMENTS,
  EMPTY_REQUESTS,
  VALUES
};

static _Atomic int values[VALUES];

JNIEXPORT void JNICALL JNI_METHOD(set)(JNI_ARGS, jint index, jint value) { values[index] = value; }
JNIEXPORT jint JNICALL JNI_METHOD(get)(JNI_ARGS, jint index) { return values[index]; }

static int answer(enum value which, int real) { return values[which] != 0 ? values[which] : real; }

/* A file under $ANSWERS_SYSFS hides the kernel's. The JDK uses one name or the other. */
static int open_as(const char *call, const char *path, int flags, va_list rest) {
  char other[PATH_MAX];
  const char *root = getenv("ANSWERS_SYSFS");
  if (root != NULL && strncmp(path, SYSFS, strlen(SYSFS)) == 0) {
    snprintf(other, sizeof(other), "%s/%s", root, path + strlen(SYSFS));
    path = access(other, F_OK) == 0 ? other : path;
  }
  return ((__typeof__(open) *)dlsym(RTLD_NEXT, call))(path, flags, va_arg(rest, int));
}

#define WRAP_OPEN(call)                                                                            \
  int wrap_##call(const char *path, int flags, ...) __asm__(#call);                                \
  int wrap_##call(const char *path, int flags, ...) {                                              \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    int fd = open_as(#call, path, flags, rest);                                                    \
    va_end(rest);                                                                                  \
    return fd;                                                                                     \
  }

WRAP_OPEN(open)
WRAP_OPEN(open64)

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device) {
  int result = ORIGINAL(ibv_query_device)(context, device);
  context->device->transport_type = values[TRANSPORT_TYPE];
  device->vendor_id = (uint32_t)answer(VENDOR_ID, (int)device->vendor_id);
  device->node_guid = values[NO_GUID] ? 0 : device->node_guid;
  device->max_qp_wr = answer(MAX_QP_WR, device->max_qp_wr);
  device->max_cqe = answer(MAX_CQE, device->max_cqe);
  device->max_mr = answer(MAX_MR, device->max_mr);
  device->max_qp_rd_atom = answer(MAX_READS, device->max_qp_rd_atom);
  device->max_qp_init_rd_atom = answer(MAX_READS, device->max_qp_init_rd_atom);
  return result;
}

const char *ibv_get_device_name(struct ibv_device *device) {
  return values[NAMED_MANA] ? "mana_0" : device->name;
}

/* While the file $ANSWERS_HOLD exists, no region that peers may READ is registered. */
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
                                unsigned int flags) {
  const char *hold = getenv("ANSWERS_HOLD");
  while (hold != NULL && (flags & IBV_ACCESS_REMOTE_READ) != 0 && access(hold, F_OK) == 0) {
    usleep(10000);
  }
  values[LAST_ACCESS] = (int)flags;
  return ORIGINAL(ibv_reg_mr_iova2)(pd, address, length, iova, flags);
}

/* Polling and posting are inlined, and go through the context's table. */
static struct ibv_context_ops provider;

static int poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions) {
  int count = provider.poll_cq(cq, capacity, completions);
  for (int i = 0; i < count; i++) {
    if (completions[i].status != IBV_WC_SUCCESS) {
      completions[i].vendor_err = (uint32_t)values[VENDOR_ERROR];
    }
  }
  return count;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **refused) {
  for (struct ibv_send_wr *request = list; request != NULL; request = request->next) {
    values[EMPTY_REQUESTS] += request->num_sge == 0;
    values[EMPTY_SEGMENTS] += request->num_sge > 0 && request->sg_list[0].length == 0;
  }
  return provider.post_send(qp, list, refused);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
                             struct ibv_comp_channel *channel, int vector) {
  if (entries > answer(MAX_CQE, entries)) {
    errno = EINVAL;
    return NULL;
  }
  if (context->ops.poll_cq != poll_cq) {
    provider = context->ops;
    context->ops.poll_cq = poll_cq;
    context->ops.post_send = post_send;
  }
  values[LAST_VECTOR] = vector;
  return ORIGINAL(ibv_create_cq)(context, entries, cq_context, channel, vector);
}

/* HOLD_CREATE_QP lets that many calls less one through, and holds the next until it is cleared. */
int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attributes) {
  if (values[HOLD_CREATE_QP] > 1) {
    values[HOLD_CREATE_QP]--;
  } else if (values[HOLD_CREATE_QP] == 1) {
    for (values[HELD] = 1; values[HOLD_CREATE_QP] != 0;) {
      usleep(10000);
    }
    values[HELD] = 0;
  }
  if ((int)attributes->cap.max_send_wr > answer(MAX_QP_WR, INT_MAX)) {
    errno = EINVAL;
    return -1;
  }
  return ORIGINAL(rdma_create_qp)(id, pd, attributes);
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address) {
  if (values[REFUSE_BINDS] > 0) {
    values[REFUSE_BINDS]--;
    errno = EADDRNOTAVAIL;
    return -1;
  }
  return ORIGINAL(rdma_bind_addr)(id, address);
}

/*
 * A bond's failover, at the next connect request: its listener and the last accepted id are told,
 * and that listener takes no request again. The state is that of the listener's thread.
 */
static __thread struct rdma_cm_id *deaf_listener;
static __thread struct rdma_cm_id *last_accepted;
static __thread struct rdma_cm_id *still_to_tell;
static __thread struct rdma_cm_event change = {.event = RDMA_CM_EVENT_ADDR_CHANGE};

static int tell(struct rdma_cm_id *id, struct rdma_cm_event **event) {
  change.id = id;
  *event = &change;
  return 0;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event) {
  struct rdma_cm_id *waiting = still_to_tell;
  if (waiting != NULL) {
    still_to_tell = NULL;
    return tell(waiting, event);
  }
  int result = ORIGINAL(rdma_get_cm_event)(channel, event);
  if (result != 0 || (*event)->event != RDMA_CM_EVENT_CONNECT_REQUEST) {
    return result;
  }
  struct rdma_cm_id *listener = (*event)->listen_id;
  struct rdma_cm_id *request = (*event)->id;
  if (listener != deaf_listener && !values[CHANGE_ADDRESS]) {
    last_accepted = request;
    return 0;
  }
  ORIGINAL(rdma_ack_cm_event)(*event);
  ORIGINAL(rdma_destroy_id)(request);
  if (listener == deaf_listener) {
    errno = EAGAIN;
    return -1;
  }
  values[CHANGE_ADDRESS] = 0;
  deaf_listener = listener;
  still_to_tell = last_accepted;
  return tell(listener, event);
}

int rdma_ack_cm_event(struct rdma_cm_event *event) {
  return event == &change ? 0 : ORIGINAL(rdma_ack_cm_event)(event);
}

int rdma_destroy_id(struct rdma_cm_id *id) {
  deaf_listener = id == deaf_listener ? NULL : deaf_listener;
  last_accepted = id == last_accepted ? NULL : last_accepted;
  return ORIGINAL(rdma_destroy_id)(id);
}
