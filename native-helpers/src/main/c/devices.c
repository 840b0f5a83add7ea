/* Devices, their limits and events, and registration at a chosen iova. */
#include "support.h"

#include <errno.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

static jintArray to_int_array(JNIEnv *env, const jint *values, jsize count) {
  jintArray result = (*env)->NewIntArray(env, count);
  if (result != NULL) {
    (*env)->SetIntArrayRegion(env, result, 0, count, values);
  }
  return result;
}

/* librdmacm keeps these contexts open for the life of the process, and its ids share them. */
static jlongArray open_devices(JNI_ARGS) {
  int count = 0;
  struct ibv_context **contexts = rdma_get_devices(&count);
  if (contexts == NULL) {
    throw_errno(env, "rdma_get_devices", errno);
    return NULL;
  }
  jlongArray result = (*env)->NewLongArray(env, count);
  for (int i = 0; result != NULL && i < count; i++) {
    jlong handle = HANDLE(contexts[i]);
    (*env)->SetLongArrayRegion(env, result, i, 1, &handle);
  }
  rdma_free_devices(contexts);
  return result;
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
  jint values[] = {device.phys_port_cnt, device.max_qp_wr,           device.max_cqe,
                   device.max_mr,        device.max_qp_init_rd_atom, device.max_qp_rd_atom};
  return to_int_array(env, values, COUNT(values));
}

static jintArray query_port(JNI_ARGS, jlong context, jint number) {
  struct ibv_port_attr port;
  int result = ibv_query_port(POINTER(context), (uint8_t)number, &port);
  if (check_status(env, "ibv_query_port", result) != 0) {
    return NULL;
  }
  jint values[] = {port.state == IBV_PORT_ACTIVE, 128 << port.active_mtu,
                   port.link_layer == IBV_LINK_LAYER_ETHERNET};
  return to_int_array(env, values, COUNT(values));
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
  case IBV_EVENT_QP_FATAL:
  case IBV_EVENT_QP_REQ_ERR:
  case IBV_EVENT_QP_ACCESS_ERR:
    element = event.element.qp->qp_num;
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

static void set_min_rnr_timer(JNI_ARGS, jlong qp, jint code) {
  struct ibv_qp_attr attributes = {.min_rnr_timer = (uint8_t)code};
  check_status(env, "ibv_modify_qp", ibv_modify_qp(POINTER(qp), &attributes, IBV_QP_MIN_RNR_TIMER));
}

static void move_to_error(JNI_ARGS, jlong qp) {
  struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_ERR};
  check_status(env, "ibv_modify_qp", ibv_modify_qp(POINTER(qp), &attributes, IBV_QP_STATE));
}

static jlong address_of(JNI_ARGS, jobject buffer) {
  return HANDLE((*env)->GetDirectBufferAddress(env, buffer));
}

static jint page_bytes(JNI_ARGS) { return (jint)sysconf(_SC_PAGESIZE); }

jint register_devices(JNIEnv *env, jclass helpers) {
  static const JNINativeMethod methods[] = {
      METHOD("openDevices", "()[J", open_devices),
      METHOD("deviceName", "(J)Ljava/lang/String;", device_name),
      METHOD("queryDevice", "(J)[I", query_device),
      METHOD("queryPort", "(JI)[I", query_port),
      METHOD("asyncEventFd", "(J)I", async_event_fd),
      METHOD("nextAsyncEvent", "(J[J)I", next_async_event),
      METHOD("registerMemory", "(JJJJI[I)J", register_memory),
      METHOD("setMinRnrTimer", "(JI)V", set_min_rnr_timer),
      METHOD("moveToError", "(J)V", move_to_error),
      METHOD("addressOf", "(Ljava/nio/ByteBuffer;)J", address_of),
      METHOD("pageBytes", "()I", page_bytes),
  };
  return (*env)->RegisterNatives(env, helpers, methods, COUNT(methods));
}
