/* For tests only. Preloaded into a JVM, it fails chosen calls that our library makes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <jni.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>

#define JNI_METHOD(name) Java_io_rdmashuffle_transport_verbs_Faults_##name
#define JNI_ARGS JNIEnv *env __attribute__((unused)), jclass owner __attribute__((unused))
#define FAULT EMFILE

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char target[64]; /* Empty: any call that sets something up. */
static int to_skip;
static _Atomic int to_fail;
static const char *last_failed;

static int should_fail(const char *call, int sets_up) {
  int fail = 0;
  pthread_mutex_lock(&lock);
  if (to_fail > 0 && (target[0] ? strcmp(target, call) == 0 : sets_up) && to_skip-- <= 0) {
    to_fail--;
    last_failed = call;
    fail = 1;
  }
  pthread_mutex_unlock(&lock);
  return fail;
}

static int is_ours(void *caller) {
  Dl_info info;
  return dladdr(caller, &info) != 0 && strstr(info.dli_fname, "librdmashuffle") != NULL;
}

/* librdmacm depends on libibverbs and libc, so their symbols are found through it too. */
static void *original(const char *call) { return dlsym(dlopen("librdmacm.so.1", RTLD_NOW), call); }

/* Every wrapped call takes at most six integers or pointers, which travel in registers. */
typedef long any_call(long, long, long, long, long, long);

#define WRAP(call, failure, sets_up)                                                               \
  any_call wrap_##call __asm__(#call);                                                             \
  long wrap_##call(long a, long b, long c, long d, long e, long f) {                               \
    static any_call *_Atomic next;                                                                 \
    if (to_fail > 0 && is_ours(__builtin_return_address(0)) && should_fail(#call, sets_up)) {      \
      errno = FAULT;                                                                               \
      return failure;                                                                              \
    }                                                                                              \
    if (next == NULL) {                                                                            \
      next = (any_call *)original(#call);                                                          \
    }                                                                                              \
    return next(a, b, c, d, e, f);                                                                 \
  }

WRAP(eventfd, -1, 1)
WRAP(ibv_get_device_list, 0, 1)
WRAP(ibv_open_device, 0, 1)
WRAP(ibv_query_device, FAULT, 1)
WRAP(ibv_alloc_pd, 0, 1)
WRAP(ibv_create_comp_channel, 0, 1)
WRAP(ibv_create_cq, 0, 1)
WRAP(ibv_reg_mr_iova2, 0, 1)
WRAP(ibv_modify_qp, FAULT, 1)
WRAP(rdma_create_event_channel, 0, 1)
WRAP(rdma_create_id, -1, 1)
WRAP(rdma_set_option, -1, 1)
WRAP(rdma_bind_addr, -1, 1)
WRAP(rdma_listen, -1, 1)
WRAP(rdma_resolve_addr, -1, 1)
WRAP(rdma_resolve_route, -1, 1)
WRAP(rdma_connect, -1, 1)
WRAP(rdma_accept, -1, 1)
WRAP(ibv_destroy_qp, FAULT, 0)
WRAP(ibv_dereg_mr, FAULT, 0)

/* Posting is inlined, and goes through the context's table. */
static struct ibv_context_ops provider;

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **refused) {
  return should_fail("ibv_post_recv", 1) ? FAULT : provider.post_recv(qp, list, refused);
}

/* Posts a list's first request and refuses the rest. */
static int post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **refused) {
  if (!should_fail("ibv_post_send", 0)) {
    return provider.post_send(qp, list, refused);
  }
  struct ibv_send_wr first = *list;
  first.next = NULL;
  provider.post_send(qp, &first, refused);
  *refused = list->next;
  return FAULT;
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attributes) {
  if (should_fail("rdma_create_qp", 1)) {
    errno = FAULT;
    return -1;
  }
  pthread_mutex_lock(&lock);
  if (id->verbs->ops.post_send != post_send) {
    provider = id->verbs->ops;
    id->verbs->ops.post_send = post_send;
    id->verbs->ops.post_recv = post_recv;
  }
  pthread_mutex_unlock(&lock);
  return ((__typeof__(rdma_create_qp) *)original("rdma_create_qp"))(id, pd, attributes);
}

JNIEXPORT void JNICALL JNI_METHOD(arm)(JNI_ARGS, jstring call, jint skip, jint times) {
  const char *name = (*env)->GetStringUTFChars(env, call, NULL);
  pthread_mutex_lock(&lock);
  snprintf(target, sizeof(target), "%s", name);
  to_skip = skip;
  to_fail = times;
  last_failed = NULL;
  pthread_mutex_unlock(&lock);
  (*env)->ReleaseStringUTFChars(env, call, name);
}

JNIEXPORT jstring JNICALL JNI_METHOD(lastFailed)(JNI_ARGS) {
  pthread_mutex_lock(&lock);
  const char *call = last_failed;
  pthread_mutex_unlock(&lock);
  return (*env)->NewStringUTF(env, call == NULL ? "" : call);
}
