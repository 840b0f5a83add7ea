/* Loading, method registration and error reporting. */
#define _GNU_SOURCE
#include "support.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* glibc 2.34 gave these two a new version. The first one exists everywhere. */
#if defined(__x86_64__)
__asm__(".symver dlopen,dlopen@GLIBC_2.2.5");
__asm__(".symver dladdr,dladdr@GLIBC_2.2.5");
#elif defined(__aarch64__)
__asm__(".symver dlopen,dlopen@GLIBC_2.17");
__asm__(".symver dladdr,dladdr@GLIBC_2.17");
#endif

static jclass exception_class;
static jmethodID exception_constructor;

void throw_errno(JNIEnv *env, const char *call, int error) {
  char text[128];
  jstring name = (*env)->NewStringUTF(env, call);
  if (name == NULL) {
    return;
  }
  jstring description = (*env)->NewStringUTF(env, strerror_r(error, text, sizeof(text)));
  if (description == NULL) {
    return;
  }
  jobject exception =
      (*env)->NewObject(env, exception_class, exception_constructor, name, error, description);
  if (!(*env)->ExceptionCheck(env)) {
    (*env)->Throw(env, exception);
  }
}

jlong check_pointer(JNIEnv *env, const char *call, void *result) {
  if (result == NULL) {
    throw_errno(env, call, errno);
  }
  return HANDLE(result);
}

jint check_status(JNIEnv *env, const char *call, int result) {
  if (result != 0) {
    throw_errno(env, call, result > 0 ? result : errno);
  }
  return result;
}

jint make_nonblocking(JNIEnv *env, int fd) {
  int flags = fcntl(fd, F_GETFL);
  if (flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) < 0) {
    throw_errno(env, "fcntl", errno);
    return -1;
  }
  return fd;
}

static void bind_disni(JNI_ARGS, jclass dispatcher) {
  register_disni(env, dispatcher);
}

/* JNI's mark of a statically linked library: System.loadLibrary("disni") then needs no file. */
JNIEXPORT jint JNICALL JNI_OnLoad_disni(JavaVM *vm UNUSED, void *reserved UNUSED) {
  return JNI_VERSION_1_8;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved UNUSED) {
  static const JNINativeMethod methods[] = {
      METHOD("bindDisni", "(Ljava/lang/Class;)V", bind_disni),
  };
  JNIEnv *env;
  Dl_info library;
  if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8) != JNI_OK) {
    return JNI_ERR;
  }
  /* The JVM looks for JNI_OnLoad_disni among the global symbols only. */
  if (dladdr(methods, &library) == 0 ||
      dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL) == NULL) {
    return JNI_ERR;
  }
  jclass exception = (*env)->FindClass(env, "io/rdmashuffle/nativehelpers/NativeCallException");
  if (exception == NULL) {
    return JNI_ERR;
  }
  exception_constructor =
      (*env)->GetMethodID(env, exception, "<init>", "(Ljava/lang/String;ILjava/lang/String;)V");
  if (exception_constructor == NULL) {
    return JNI_ERR;
  }
  exception_class = (*env)->NewGlobalRef(env, exception);
  jclass helpers = (*env)->FindClass(env, "io/rdmashuffle/nativehelpers/NativeHelpers");
  if (exception_class == NULL || helpers == NULL ||
      (*env)->RegisterNatives(env, helpers, methods, COUNT(methods)) != JNI_OK ||
      register_connection_manager(env, helpers) != JNI_OK ||
      register_devices(env, helpers) != JNI_OK || register_paging(env, helpers) != JNI_OK ||
      register_users(env, helpers) != JNI_OK || register_waiting(env, helpers) != JNI_OK) {
    return JNI_ERR;
  }
  return JNI_VERSION_1_8;
}
