/* Devices, their limits and events, and registration at a chosen iova. */
#define _GNU_SOURCE
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static jintArray to_int_array(JNIEnv *env, const jint *values, jsize count) {
  jintArray result = (*env)->NewIntArray(env, count);
  if (result != NULL) {
    (*env)->SetIntArrayRegion(env, result, 0, count, values);
  }
  return result;
}

static jlong list_devices(JNI_ARGS) {
  return check_pointer(env, "ibv_get_device_list", ibv_get_device_list(NULL));
}

static void free_device_list(JNI_ARGS, jlong list) { ibv_free_device_list(POINTER(list)); }

static jlong open_device(JNI_ARGS, jlong list, jint index) {
  struct ibv_device *device = ((struct ibv_device **)POINTER(list))[index];
  return device == NULL ? 0 : check_pointer(env, "ibv_open_device", ibv_open_device(device));
}

static void close_device(JNI_ARGS, jlong context) { ibv_close_device(POINTER(context)); }

/*
 * librdmacm owns the context and may never close it, while the kernel cannot finish removing some
 * devices until it is closed. So its descriptors are replaced with ones on which every call fails.
 */
static void abandon_context(JNI_ARGS, jlong handle) {
  struct ibv_context *context = POINTER(handle);
  int dead = open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (dead < 0) {
    throw_errno(env, "open", errno);
    return;
  }
  if (dup3(dead, context->async_fd, O_CLOEXEC) < 0 || dup3(dead, context->cmd_fd, O_CLOEXEC) < 0) {
    throw_errno(env, "dup3", errno);
  }
  close(dead);
}

static jstring device_name(JNI_ARGS, jlong context) {
  return (*env)->NewStringUTF(
      env, ibv_get_device_name(((struct ibv_context *)POINTER(context))->device));
}

static jintArray query_device(JNI_ARGS, jlong context) {
  struct ibv_device_attr device;
  if (check_status(env, "ibv_query_device", ibv_query_device(POINTER(context), &device)) != 0) {
    return NULL;
  }
  jint transport = ((struct ibv_context *)POINTER(context))->device->transport_type;
  jint values[] = {device.phys_port_cnt,       device.max_qp_wr,      device.max_cqe, device.max_mr,
                   device.max_qp_init_rd_atom, device.max_qp_rd_atom, transport,
                   (jint)device.vendor_id,     device.node_guid != 0};
  return to_int_array(env, values, COUNT(values));
}

static jintArray query_port(JNI_ARGS, jlong context, jint number) {
  struct ibv_port_attr port;
  int result = ibv_query_port(POINTER(context), (uint8_t)number, &port);
  if (check_status(env, "ibv_query_port", result) != 0) {
    return NULL;
  }
  jint values[] = {port.state == IBV_PORT_ACTIVE, 128 << port.active_mtu,
                   port.link_layer == IBV_LINK_LAYER_ETHERNET,
                   port.max_msg_sz > INT32_MAX ? INT32_MAX : (jint)port.max_msg_sz};
  return to_int_array(env, values, COUNT(values));
}

static jint completion_vectors(JNI_ARGS, jlong context) {
  return ((struct ibv_context *)POINTER(context))->num_comp_vectors;
}

static jint async_event_fd(JNI_ARGS, jlong context) {
  return make_nonblocking(env, ((struct ibv_context *)POINTER(context))->async_fd);
}

static jint next_async_event(JNI_ARGS, jlong context, jlongArray element_out) {
  struct ibv_async_event event;
  if (ibv_get_async_event(POINTER(context), &event) != 0) {
    if (errno != EAGAIN && errno != EINTR) {
      throw_errno(env, "ibv_get_async_event", errno);
    }
    return -1;
  }
  jlong element = 0;
  switch (event.event_type) {
  case IBV_EVENT_CQ_ERR:
    element = HANDLE(event.element.cq);
    break;
  case IBV_EVENT_PORT_ERR:
    element = event.element.port_num;
    break;
  default:
    break;
  }
  jint type = event.event_type;
  ibv_ack_async_event(&event);
  (*env)->SetLongArrayRegion(env, element_out, 0, 1, &element);
  return type;
}

static jlong register_memory(JNI_ARGS, jlong pd, jlong address, jlong length, jlong iova,
                             jint access, jintArray keys_out) {
  struct ibv_mr *mr = ibv_reg_mr_iova2(POINTER(pd), POINTER(address), (size_t)length,
                                       (uint64_t)iova, (unsigned int)access);
  if (check_pointer(env, "ibv_reg_mr_iova2", mr) != 0) {
    jint keys[] = {(jint)mr->lkey, (jint)mr->rkey};
    (*env)->SetIntArrayRegion(env, keys_out, 0, COUNT(keys), keys);
  }
  return HANDLE(mr);
}

static void lock_pages(JNI_ARGS, jlong address, jlong length) {
  check_status(env, "mlock", mlock(POINTER(address), (size_t)length));
}

static void set_min_rnr_timer(JNI_ARGS, jlong qp, jint code) {
  struct ibv_qp_attr attributes = {.min_rnr_timer = (uint8_t)code};
  check_status(env, "ibv_modify_qp", ibv_modify_qp(POINTER(qp), &attributes, IBV_QP_MIN_RNR_TIMER));
}

static void move_to_error(JNI_ARGS, jlong qp) {
  struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_ERR};
  check_status(env, "ibv_modify_qp", ibv_modify_qp(POINTER(qp), &attributes, IBV_QP_STATE));
}

static jintArray query_qp(JNI_ARGS, jlong qp) {
  struct ibv_qp_attr now;
  struct ibv_qp_init_attr first;
  int mask = IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER |
             IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_TIMEOUT;
  if (check_status(env, "ibv_query_qp", ibv_query_qp(POINTER(qp), &now, mask, &first)) != 0) {
    return NULL;
  }
  jint values[] = {now.max_rd_atomic,   now.max_dest_rd_atomic,
                   now.min_rnr_timer,   now.ah_attr.grh.traffic_class,
                   128 << now.path_mtu, now.timeout};
  return to_int_array(env, values, COUNT(values));
}

static jlong memlock_limit(JNI_ARGS) {
  struct rlimit limit;
  int known = getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < INT64_MAX;
  return known ? (jlong)limit.rlim_cur : INT64_MAX;
}

static jlong address_of(JNI_ARGS, jobject buffer) {
  return HANDLE((*env)->GetDirectBufferAddress(env, buffer));
}

jint register_devices(JNIEnv *env, jclass helpers) {
  static const JNINativeMethod methods[] = {
      METHOD("listDevices", "()J", list_devices),
      METHOD("freeDeviceList", "(J)V", free_device_list),
      METHOD("openDevice", "(JI)J", open_device),
      METHOD("closeDevice", "(J)V", close_device),
      METHOD("abandonContext", "(J)V", abandon_context),
      METHOD("deviceName", "(J)Ljava/lang/String;", device_name),
      METHOD("queryDevice", "(J)[I", query_device),
      METHOD("queryPort", "(JI)[I", query_port),
      METHOD("completionVectors", "(J)I", completion_vectors),
      METHOD("asyncEventFd", "(J)I", async_event_fd),
      METHOD("nextAsyncEvent", "(J[J)I", next_async_event),
      METHOD("registerMemory", "(JJJJI[I)J", register_memory),
      METHOD("lockPages", "(JJ)V", lock_pages),
      METHOD("setMinRnrTimer", "(JI)V", set_min_rnr_timer),
      METHOD("moveToError", "(J)V", move_to_error),
      METHOD("queryQp", "(J)[I", query_qp),
      METHOD("destroyQpAgain", "(J)I", destroy_qp),
      METHOD("vendorError", "(JI)I", vendor_error),
      METHOD("postEmptyWrite", "(JJ)V", post_empty_write),
      METHOD("memlockLimit", "()J", memlock_limit),
      METHOD("addressOf", "(Ljava/nio/ByteBuffer;)J", address_of),
  };
  return (*env)->RegisterNatives(env, helpers, methods, COUNT(methods));
}
