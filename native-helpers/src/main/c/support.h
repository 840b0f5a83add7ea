/* What the native method tables share. Every handle that crosses JNI is a raw pointer. */
#ifndef RDMASHUFFLE_SUPPORT_H
#define RDMASHUFFLE_SUPPORT_H

#include <jni.h>
#include <stddef.h>
#include <stdint.h>

#define UNUSED __attribute__((unused))
#define JNI_ARGS JNIEnv *env UNUSED, jobject self UNUSED
#define POINTER(handle) ((void *)(uintptr_t)(handle))
#define HANDLE(pointer) ((jlong)(uintptr_t)(pointer))
#define METHOD(name, signature, function) {name, signature, (void *)function}
#define COUNT(array) ((jint)(sizeof(array) / sizeof((array)[0])))

/* Stops the build for a machine on which a field is not where Java reads or writes it. */
#define FIELD_AT(type, field, offset) \
  _Static_assert(offsetof(struct type, field) == (offset), #type "." #field " has moved")

/* Leaves a NativeCallException pending. */
void throw_errno(JNIEnv *env, const char *call, int error);

/* For calls that return NULL and set errno. Returns the handle. */
jlong check_pointer(JNIEnv *env, const char *call, void *result);

/* For calls that return -1 and set errno, or return the errno itself. Returns the result. */
jint check_status(JNIEnv *env, const char *call, int result);

/* Returns fd, or throws and returns -1. */
jint make_nonblocking(JNIEnv *env, int fd);

jint destroy_qp(JNIEnv *env, jobject self, jlong id);
jint vendor_error(JNIEnv *env, jobject self, jlong cq, jint index);
void post_empty_write(JNIEnv *env, jobject self, jlong qp, jlong wr_id);

jint register_disni(JNIEnv *env, jclass dispatcher);
jint register_connection_manager(JNIEnv *env, jclass helpers);
jint register_devices(JNIEnv *env, jclass helpers);
jint register_paging(JNIEnv *env, jclass helpers);
jint register_users(JNIEnv *env, jclass helpers);
jint register_waiting(JNIEnv *env, jclass helpers);

#endif
