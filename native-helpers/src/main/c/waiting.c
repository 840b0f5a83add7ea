/* Sleeping on a device's descriptors, and waking the thread that sleeps. */
#include "support.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_DESCRIPTORS 8

static jint completion_channel_fd(JNI_ARGS, jlong channel) {
  return make_nonblocking(env, ((struct ibv_comp_channel *)POINTER(channel))->fd);
}

static jint create_wakeup(JNI_ARGS) {
  int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  if (fd < 0) {
    throw_errno(env, "eventfd", errno);
  }
  return fd;
}

/* Neither call can fail in a way that matters: a full counter is readable, an empty one clear. */
static void wake(JNI_ARGS, jint fd) { eventfd_write(fd, 1); }

static void clear_wakeup(JNI_ARGS, jint fd) {
  eventfd_t count;
  eventfd_read(fd, &count);
}

static void close_wakeup(JNI_ARGS, jint fd) { close(fd); }

static jint await_readable(JNI_ARGS, jintArray descriptors, jint timeout_millis) {
  jint fds[MAX_DESCRIPTORS];
  struct pollfd polled[MAX_DESCRIPTORS];
  jsize count = (*env)->GetArrayLength(env, descriptors);
  if (count > MAX_DESCRIPTORS) {
    throw_errno(env, "poll", EINVAL);
    return 0;
  }
  (*env)->GetIntArrayRegion(env, descriptors, 0, count, fds);
  for (jsize i = 0; i < count; i++) {
    polled[i] = (struct pollfd){.fd = fds[i], .events = POLLIN};
  }
  if (poll(polled, (nfds_t)count, timeout_millis) < 0) {
    if (errno != EINTR) {
      throw_errno(env, "poll", errno);
    }
    return 0;
  }
  jint ready = 0;
  for (jsize i = 0; i < count; i++) {
    ready |= (polled[i].revents != 0) << i;
  }
  return ready;
}

jint register_waiting(JNIEnv *env, jclass helpers) {
  static const JNINativeMethod methods[] = {
      METHOD("completionChannelFd", "(J)I", completion_channel_fd),
      METHOD("createWakeup", "()I", create_wakeup),
      METHOD("wake", "(I)V", wake),
      METHOD("clearWakeup", "(I)V", clear_wakeup),
      METHOD("closeWakeup", "(I)V", close_wakeup),
      METHOD("awaitReadable", "([II)I", await_readable),
  };
  return (*env)->RegisterNatives(env, helpers, methods, COUNT(methods));
}
