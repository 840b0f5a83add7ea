/* Keeps a host's users apart. Java can neither open a path without touching what it leads to, nor
 * learn the number of a socket's user. */
#define _GNU_SOURCE
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static jint peer_user(JNI_ARGS, jobject channel) {
  jfieldID number = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, channel), "fdVal", "I");
  if (number == NULL) {
    return -1;
  }
  struct ucred peer;
  socklen_t length = sizeof(peer);
  if (getsockopt((*env)->GetIntField(env, channel, number), SOL_SOCKET, SO_PEERCRED, &peer,
                 &length) != 0) {
    throw_errno(env, "getsockopt", errno);
    return -1;
  }
  return (jint)peer.uid;
}

/* Judges the descriptor and not the name, which its user can point elsewhere at any time. */
static int reopen_if_owned(int place, uid_t user) {
  struct stat file;
  /* glibc has had the function only since 2.33. */
  if (syscall(SYS_fstat, place, &file) != 0) {
    return -errno;
  }
  if (!S_ISREG(file.st_mode) || file.st_uid != user || (file.st_mode & S_IRUSR) == 0) {
    return -EPERM;
  }
  char name[32];
  snprintf(name, sizeof(name), "/proc/self/fd/%d", place);
  /* Without blocking, since the owner could hold a lease on the file. */
  int opened = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  return opened < 0 ? -errno : opened;
}

static jint open_owned(JNI_ARGS, jstring path, jint user) {
  const char *name = (*env)->GetStringUTFChars(env, path, NULL);
  if (name == NULL) {
    return -ENOMEM;
  }
  /* O_PATH opens no device and waits for no pipe. */
  int place = open(name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  int result = place < 0 ? -errno : reopen_if_owned(place, (uid_t)user);
  if (place >= 0) {
    close(place);
  }
  (*env)->ReleaseStringUTFChars(env, path, name);
  return result;
}

static void close_file(JNI_ARGS, jint fd) {
  close(fd);
}

jint register_users(JNIEnv *env, jclass helpers) {
  static const JNINativeMethod methods[] = {
      METHOD("peerUser", "(Ljava/nio/channels/SocketChannel;)I", peer_user),
      METHOD("openOwned", "(Ljava/lang/String;I)I", open_owned),
      METHOD("closeFile", "(I)V", close_file),
  };
  return (*env)->RegisterNatives(env, helpers, methods, COUNT(methods));
}
